"""A product with the Hadamard matrix, which ggml is told of and may do as a fast transform.

The inputs are that matrix, scaled to be orthonormal, and the rows. The type is that of the rows.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import output_of, shaped_by, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import classes
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.rounding import float_sums
from crosslane.ops.rows import first_input, row_input
from crosslane.ops.workload import Workload, workload_at

_NAME = "mul_mat_hadamard"


def _matrix(size: int) -> Reals:
    """By Sylvester's construction."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    scaled: Reals = matrix / np.sqrt(size)
    return scaled


def _expect(call: Call, _: Arithmetic) -> Numbers:
    x = row_input(call, 1)
    k = x.shape[1]
    magnitudes = np.abs(x).sum(axis=1, keepdims=True).repeat(k, axis=1) / np.sqrt(k)
    # The hint may be ignored, so the bound is a plain product's, with a scale of two roundings.
    return float_sums(x @ _matrix(k), magnitudes, k + 1)


def _axes(call: Call, _: int) -> Iterator[Axis]:
    sizes = shape_of(call.inputs[1])
    for name, dimension in ("batches", 3), ("planes", 2), ("rows", 1):
        yield across(name, {1: dimension}, sizes[dimension])


def _space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        rows = replace(first_input(source, info, point), name="activations")
        matrix = tensor_of("matrix", "f32", _matrix(point["k"]))
        return (matrix, rows), output_of(classes.sizes_at(point))

    dimensions = {
        "k": ((64, 128), (1, 2, 4), 8, (16, 32), (256, 512)),
        "m": ((2, 3), (1, 4, 7, 17)),
        **classes.with_views(info, "padded", "permuted"),
    }
    return classes.space_of(
        _NAME,
        info,
        dimensions,
        recipe,
        is_legal=lambda point: classes.elements_at(point) >= classes.FEWEST_OUTPUTS,
    )


def _workloads(info: OfferedType) -> Iterator[Workload]:
    if info.name == "f32":
        yield workload_at(_NAME, info, _space(info), k=128, m=32)


OPS = (
    Op(
        _NAME,
        lambda _: (),
        _expect,
        _workloads,
        lambda info: [_space(info)],
        axes=_axes,
        may_zero_inputs=False,
        oracle_work=lambda call: call.inputs[1].elements ** 2 * (call.inputs[1].rows + 8),
        stops=lambda *_: ["ggml_compute_forward_fwht"],
        **shaped_by(lambda call: shape_of(call.inputs[1])),
    ),
)
