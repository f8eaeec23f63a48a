"""What dot products and matrix products share: weights times rows of activations."""

import functools
import re
from collections.abc import Iterator

from crosslane.formats.blocks import FORMATS
from crosslane.ops.axis import Axis
from crosslane.ops.call import Call, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.products import SPECIAL_PATHS, product_case
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op, Use
from crosslane.ops.workload import Workload


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    matrix, activations = call.inputs
    step = 2 if call.path == "two-rows" else 1
    yield Axis("columns", (1,), False, activations.rows // step, SPECIAL_PATHS.get(call.path, 1))
    yield Axis("rows", (0,), False, matrix.rows // step)
    yield Axis("blocks", (0, 1), True, matrix.elements // unit)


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
    if call.path == "tiled":
        yield f"ggml_compute_forward_{call.op}_tiled"


def measured_product(one: Workload) -> Case:
    """The same floats for every subject, whatever it converts them to."""
    row = FORMATS[one.type]
    natural = {1: "f16", 256: "q8_K"}.get(row.block, "q8_0")
    info = TypeInfo(row.name, row.block, row.size, natural, frozenset())
    return product_case("mul_mat", info, "workload", one.k, one.m, one.n)


product_op = functools.partial(
    Op,
    output_shape=lambda call: (call.inputs[-1].rows, call.inputs[0].rows),
    axes=_axes,
    work=lambda call: call.output.rows * call.output.elements * call.inputs[0].elements,
    oracle_work=lambda call: call.inputs[1].rows * call.inputs[0].rows * call.inputs[0].elements,
)
matrix_op = functools.partial(
    product_op, converts_activations=True, relies_on=_relies_on, stops=_stops
)
