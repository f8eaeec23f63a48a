"""What dot products and matrix products share: weights times rows of activations."""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace

from crosslane.formats.blocks import FORMATS
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Call, Output, Reply, Tensor, shape_of
from crosslane.ops.cases import activations, weights
from crosslane.ops.cases.activations import ActivationMaker
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.weights import WeightMaker
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, Use
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import OUTLIERS

# Families that are not listed have random data, and differ in their shapes.
_MAKERS: dict[str, tuple[WeightMaker, ActivationMaker]] = {
    "exact": (weights.exact, activations.exact),
    "sparse": (weights.exact, activations.sparse),
    "extreme": (weights.extreme, activations.extreme),
    "same-sign": (weights.random, activations.same_sign),
    "one-hot": (weights.random, activations.one_hot),
    "large-scales": (weights.large, activations.large),
    OUTLIERS: (weights.strong, activations.outliers),
    "tiny-weights": (weights.tiny, activations.large),
    "tiny-activations": (weights.large, activations.tiny),
    "underflow": (weights.tiny, activations.underflowing),
    "negative-zero": (weights.smallest, activations.barely_negative),
    "every-scale": (weights.every_scale, activations.random),
    "zero-blocks": (weights.random, activations.with_zero_blocks),
    "non-finite": (weights.non_finite, activations.random),
}
# The fewest activation rows that take each of ggml's special paths.
SPECIAL_PATHS = {"llamafile": 2, "tiled": 8}
_WITH_OWN_LAYOUTS = "mul_mat_repack", "mul_mat_kleidiai"
SCALE_FAMILIES = ("large-scales", "tiny-weights", "tiny-activations", "zero-blocks")


def row_unit(info: OfferedType) -> int:
    """A row is whole blocks of the weights and of the activations."""
    return max(info.block, FORMATS[info.activation].block)


def can_underflow(info: OfferedType) -> bool:
    """Two halves never multiply to less than a float can hold."""
    return info.activation in ("f32", "q8_K")


def product_inputs(
    source: InputSource,
    info: OfferedType,
    family: str,
    sizes: tuple[int, int, int],
    is_converted: bool,
    given_weights: WeightMaker | None = None,
) -> tuple[Tensor, Tensor]:
    """The sizes are k, m and n. Activations that are not converted yet are floats."""
    k, m, n = sizes
    make_weights, make_activations = _MAKERS.get(family, (weights.random, activations.telling))
    x = (given_weights or make_weights)(source, info, m, k)
    made = make_activations(source, info.activation, n, x)
    return x, made.packed() if is_converted else made.clear_of_ties(source)


def product_case(
    op: str,
    info: OfferedType,
    family: str,
    k: int,
    m: int = 1,
    n: int = 1,
    given_weights: WeightMaker | None = None,
    **more: int | str,
) -> Case:
    """`more` may hold path, threads, guard, strided, and `act` for another activation type."""
    taking = replace(info, activation=str(more["act"])) if "act" in more else info

    def recipe(source: InputSource) -> Made:
        x, y = product_inputs(source, taking, family, (k, m, n), op == "vec_dot", given_weights)
        if not more.get("strided"):
            return (x, y), Output.of("f32", n, m)
        # ggml counts strides in blocks, takes repacked weights dense, and writes a dense matrix.
        own_layout = "strided-output" in info.offers
        x = replace(x, gap=info.size if own_layout or op not in _WITH_OWN_LAYOUTS else 0)
        y = replace(y, gap=3 * FORMATS[y.type].size)
        return (x, y), Output.of("f32", n, m, gap=20 if own_layout or op == "vec_dot" else 0)

    return Case(op, info, family, {"k": k, "m": m, "n": n, **more}, recipe)


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    matrix, activations = map(shape_of, call.inputs)
    for at in 2, 3:
        yield across(f"planes {at}", {0: at, 1: at}, matrix[at])
        yield across(f"repeats {at}", {1: at}, activations[at] // matrix[at])
    step = 2 if call.path == "two-rows" else 1
    yield Axis("columns", (1,), False, activations[1] // step, SPECIAL_PATHS.get(call.path, 1))
    yield Axis("rows", (0,), False, matrix[1] // step)
    yield Axis("blocks", (0, 1), True, matrix[0] // unit)


def _relies_on(use: Use) -> Iterator[str]:
    if use.path != "tiled" and (use.has_plain_remainder or not use.is_repacked):
        yield f"vec_dot/{use.type}"
    for op in ("repack", "mul_mat_repack") if use.is_repacked else ("mul_mat",):
        yield f"{op}/{use.type}"
    yield f"quantize/{use.activation}"


def _stops(call: Call, reply: Reply) -> Iterator[str]:
    if reply.kernel and reply.layout:  # rows past the last tile go to plain dots
        yield rf"{re.escape(reply.kernel)}|cl_dot_{re.escape(call.type)}_\w+"
    if reply.layout:
        yield rf"ggml_gem[mv]_{re.escape(reply.layout)}_q8_\w"
    if call.path == "llamafile":
        yield "llamafile_sgemm"
    if call.path == "amx":
        yield "ggml_backend_amx_mul_mat"
    if call.path == "kleidiai":
        yield r"kai_run_matmul\w+"
    if call.path == "tiled":
        yield f"ggml_compute_forward_{call.op}_tiled"


def measured_product(one: Workload) -> Case:
    """The same floats for every subject, whatever it converts them to."""
    row = FORMATS[one.type]
    natural = {1: "f16", 256: "q8_K"}.get(row.block, "q8_0")
    info = OfferedType(row.name, row.block, row.size, natural, frozenset())
    return product_case("mul_mat", info, "workload", one.k, one.m, one.n)


product_op = functools.partial(
    Op,
    output_shape=lambda call: (call.inputs[-1].rows, shape_of(call.inputs[0])[1]),
    output_planes=lambda call: [call.inputs[1].view.planes],
    axes=_axes,
    work=lambda call: call.output.rows * call.output.elements * call.inputs[0].elements,
    oracle_work=lambda call: call.inputs[1].rows * call.inputs[0].rows * call.inputs[0].elements,
)
matrix_op = functools.partial(
    product_op, converts_activations=True, relies_on=_relies_on, stops=_stops
)
