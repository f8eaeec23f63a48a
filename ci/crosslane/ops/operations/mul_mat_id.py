"""Matrix products routed to experts. The first parameter counts the experts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals, as_bytes
from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases.case import Case, Made, Source
from crosslane.ops.description import TypeInfo
from crosslane.ops.oracle.expectation import Expectation, Numbers
from crosslane.ops.oracle.products import converted_product
from crosslane.ops.products import (
    SPECIAL_PATHS,
    matrix_op,
    measured_product,
    product_case,
    row_unit,
)
from crosslane.ops.workload import PLAIN, REPACKED, Workload

_EXPERTS = 4
_MEASURED_EXPERTS = 2  # every token uses them all


def _cases(info: TypeInfo) -> Iterator[Case]:
    unit = max(row_unit(info), 32)
    for path in (PLAIN, REPACKED) if "mul_mat_repack" in info.offers else (PLAIN,):
        yield _case(info, unit, 16, 1, 2, path=path)
        yield _case(info, 3 * unit, 16, 3, 2, shared=1, path=path)
        yield _case(info, 2 * unit, 16, 5, 1, threads=2, path=path)
    yield _case(info, 2 * unit, 5, 4, 3, path="plain")
    if "tiled" in info.offers:
        yield _case(info, 2 * unit, 5, 19, 3, path="tiled")
        yield _case(info, unit, 17, 35, 2, shared=1, path="tiled")


def _case(info: TypeInfo, k: int, m: int, tokens: int, used: int, **more: int | str) -> Case:
    """With `shared`, a token has one activation row for all the experts that it uses."""
    rows = tokens if more.get("shared") else tokens * used
    dense = product_case("mul_mat", info, "routed", k, m * _EXPERTS, rows)

    def recipe(source: Source) -> Made:
        inputs, *_ = dense.recipe(source)
        ids = source.rng.random((tokens, _EXPERTS)).argsort()[:, :used].astype(np.int32)
        return (*inputs, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", tokens * used, m)

    dimensions = {"k": k, "m": m, "n": tokens, "used": used, **more}
    return Case("mul_mat_id", info, "routed", dimensions, recipe, (_EXPERTS,))


def _expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    """Each token's rows meet the experts that its ids name."""
    every_pair = converted_product(replace(call, inputs=call.inputs[:2]), arithmetic)
    if not isinstance(every_pair, Numbers):
        return every_pair
    ids = call.inputs[2].data.view("<i4")
    tokens, used = ids.shape

    def routed(pairs: Reals) -> Reals:
        by_expert = pairs.reshape(tokens, -1, int(call.parameters[0]), call.output.elements)
        row = np.arange(used) % by_expert.shape[1]
        chosen: Reals = by_expert[np.arange(tokens)[:, None], row, ids]
        return chosen.reshape(tokens * used, -1)

    return Numbers(routed(every_pair.values), routed(every_pair.bounds))


def _output_shape(call: Call) -> tuple[int, int]:
    ids = call.inputs[-1]
    return ids.rows * ids.elements, call.inputs[0].rows // int(call.parameters[0])


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    tokens, experts = call.inputs[-1].rows, int(call.parameters[0])
    # Fewer tokens could leave a special path.
    yield Axis("columns", (1, 2), False, tokens, tokens if call.path in SPECIAL_PATHS else 1)
    yield Axis("rows", (0,), False, call.inputs[0].rows // experts, groups=experts)
    yield Axis("blocks", (0, 1), True, call.inputs[0].elements // unit)


def _workloads(info: TypeInfo) -> Iterator[Workload]:
    def routed(dense: Call, path: str) -> Call:
        m, n = (tensor.rows for tensor in dense.inputs)
        ids = np.tile(np.arange(_MEASURED_EXPERTS, dtype=np.int32), (n, 1))
        return replace(
            dense,
            op="mul_mat_id",
            inputs=(*dense.inputs, Tensor.of("ids", "i32", as_bytes(ids))),
            output=Output.of("f32", n * _MEASURED_EXPERTS, m // _MEASURED_EXPERTS),
            parameters=(_MEASURED_EXPERTS,),
            path=path,
        )

    experts = Workload("mul_mat_id", info.name, 256, case=measured_product, taking=routed)
    sizes = (PLAIN, "mul_mat", 8, 2), (REPACKED, "mul_mat_repack", 32, 5), ("tiled", "tiled", 8, 8)
    for path, offer, m, n in sizes:
        if offer in info.offers:
            yield replace(experts, scene="experts", m=m, n=n, path=path)


OPS = (
    matrix_op("mul_mat_id", _cases, _expect, _workloads, output_shape=_output_shape, axes=_axes),
)
