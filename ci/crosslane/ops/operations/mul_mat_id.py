"""Matrix products routed to experts. The first parameter counts the experts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals, as_bytes
from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.oracle.products import converted_product
from crosslane.ops.product_spaces import (
    activation_rows,
    leads,
    shared_dimensions,
    thread_work,
    threaded,
    weight_rows,
    work_limit,
)
from crosslane.ops.products import (
    SPECIAL_PATHS,
    matrix_op,
    measured_product,
    product_case,
    row_unit,
)
from crosslane.ops.workload import PLAIN, REPACKED, Workload
from crosslane.support.vocabulary import OUTLIERS

_EXPERTS = 4
MEASURED_EXPERTS = 2  # every token uses them all


def _cases(info: OfferedType) -> Iterator[Case]:
    unit = max(row_unit(info), 32)
    for path in (PLAIN, REPACKED) if "mul_mat_repack" in info.offers else (PLAIN,):
        yield _case(info, unit, 16, 1, 2, path=path)
        yield _case(info, 3 * unit, 16, 3, 2, shared=1, path=path)
        yield _case(info, 2 * unit, 16, 5, 1, threads=2, path=path)
    yield _case(info, 2 * unit, 5, 4, 3, path="plain")
    if info.activation == "f16":
        yield from (_case(info, 128, 16, n, 2, path=PLAIN, data=OUTLIERS) for n in (1, 9))
    if "tiled" in info.offers:
        yield _case(info, 2 * unit, 5, 19, 3, path="tiled")
        yield _case(info, unit, 17, 35, 2, shared=1, path="tiled")


def _spaces(info: OfferedType) -> Iterator[Space]:
    def make(point: Point) -> Case:
        more = {name: value for name, value in point.items() if name not in ("k", "m", "n", "used")}
        return _case(info, point["k"], point["m"], point["n"], point["used"], **more)

    def work(point: Point) -> int:
        rows = point["n"] * point["used"] + point["experts"]  # idle experts cost their weights
        return int(point["k"] * point["m"] * rows + thread_work(point))

    def is_legal(point: Point) -> bool:
        rows = point["n"] * point["used"] / point["used" if point["crowded"] else "experts"]
        is_on_path = point["path"] != "tiled" or rows >= SPECIAL_PATHS["tiled"]
        return bool(is_on_path and point["used"] <= point["experts"])

    for path, offer in (PLAIN, "mul_mat_id"), (REPACKED, "mul_mat_repack"), ("tiled", "tiled"):
        if offer in info.offers:
            own: Dimensions = {
                "m": weight_rows(info, path == REPACKED),
                "n": activation_rows(SPECIAL_PATHS.get(path, 1)),
                "used": (1, (2, 3), (4, 6, 8)),
                "experts": ((1, 2, 3), range(4, 10), (16, 32, 60, 128)),
                **dict.fromkeys(("shared", "crowded", "strided"), (0, 1)),
            }
            dimensions = {**threaded(info, own), **shared_dimensions(info, path)}
            space = Space(dimensions, make, work, work_limit(info), is_legal, leads(info))
            # On the plain path, only the dot product is a type's own.
            yield replace(space, is_covered=leads(info) or path != PLAIN)


def _case(info: OfferedType, k: int, m: int, tokens: int, used: int, **more: int | str) -> Case:
    """With `shared`, a token has one activation row for all the experts that it uses.

    With `crowded`, all tokens use the same experts, and the others are idle.
    """
    rows = tokens if more.get("shared") else tokens * used
    experts, strided = int(more.get("experts", _EXPERTS)), int(more.get("strided", 0))
    op = "mul_mat_repack" if more["path"] == REPACKED else "mul_mat"
    data = str(more.get("data", "routed"))
    dense = product_case(op, info, data, k, m * experts, rows, strided=strided)

    def recipe(source: InputSource) -> Made:
        inputs, *_ = dense.recipe(source)
        ranks = source.rng.random((tokens, experts))
        if more.get("crowded"):
            ranks += source.rng.permutation(experts) >= used
        ids = as_bytes(ranks.argsort()[:, :used].astype(np.int32))
        chosen = Tensor.of("ids", "i32", ids, gap=4 * (experts - used) * strided)
        return (*inputs, chosen), Output.of("f32", tokens * used, m)

    dimensions = {"k": k, "m": m, "n": tokens, "used": used, **more}
    return Case("mul_mat_id", info, "routed", dimensions, recipe, (experts,))


def _expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    """Each token's rows meet the experts that its ids name."""
    every_pair = converted_product(replace(call, inputs=call.inputs[:2]), arithmetic)
    ids = call.inputs[2].data.view("<i4")
    tokens, used = ids.shape

    def routed(pairs: Reals) -> Reals:
        by_expert = pairs.reshape(tokens, -1, int(call.parameters[0]), call.output.elements)
        row = np.arange(used) % by_expert.shape[1]
        chosen: Reals = by_expert[np.arange(tokens)[:, None], row, ids]
        return chosen.reshape(tokens * used, -1)

    return replace(every_pair, values=routed(every_pair.values), bounds=routed(every_pair.bounds))


def _output_shape(call: Call) -> tuple[int, int]:
    ids = call.inputs[-1]
    return ids.rows * ids.elements, call.inputs[0].rows // int(call.parameters[0])


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    tokens, experts = call.inputs[-1].rows, int(call.parameters[0])
    # Fewer tokens could leave a special path.
    yield Axis("columns", (1, 2), False, tokens, tokens if call.path in SPECIAL_PATHS else 1)
    yield Axis("rows", (0,), False, call.inputs[0].rows // experts, groups=experts)
    yield Axis("blocks", (0, 1), True, call.inputs[0].elements // unit)


def routed(dense: Call, path: str) -> Call:
    m, n = (tensor.rows for tensor in dense.inputs)
    ids = np.tile(np.arange(MEASURED_EXPERTS, dtype=np.int32), (n, 1))
    return replace(
        dense,
        op="mul_mat_id",
        inputs=(*dense.inputs, Tensor.of("ids", "i32", as_bytes(ids))),
        output=Output.of("f32", n * MEASURED_EXPERTS, m // MEASURED_EXPERTS),
        parameters=(MEASURED_EXPERTS,),
        path=path,
    )


def _workloads(info: OfferedType) -> Iterator[Workload]:
    experts = Workload("mul_mat_id", info.name, 256, case=measured_product, taking=routed)
    sizes = (PLAIN, "mul_mat", 8, 2), (REPACKED, "mul_mat_repack", 32, 5), ("tiled", "tiled", 8, 8)
    for path, offer, m, n in sizes:
        if offer in info.offers:
            yield replace(experts, scene="experts", m=m, n=n, path=path)


OPS = (
    matrix_op(
        "mul_mat_id", _cases, _expect, _workloads, _spaces, output_shape=_output_shape, axes=_axes
    ),
)
