"""The sum of the outer products of two inputs' rows. Each plane of the first may serve several.

In a case, k and m are the lengths of their rows, and n counts the products.
"""

import math
from collections.abc import Iterator

import numpy as np

from crosslane.ops.arrays import Sizes, array_of, laid_out, output_of, shaped_by, tensor_of
from crosslane.ops.axis import Axis, across, planes_of
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import classes, factors, weights
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.rounding import float_sums
from crosslane.ops.workload import Workload, workload_at

_SHARING = {"none": (1, 1), "planes": (2, 1), "both": (3, 2)}  # the planes that one serves


def _expect(call: Call, _: Arithmetic) -> Numbers:
    a, b = map(array_of, call.inputs)
    for axis in 0, 1:
        a = a.repeat(b.shape[axis] // a.shape[axis], axis)
    columns = b.swapaxes(2, 3)
    return float_sums(columns @ a, np.abs(columns) @ np.abs(a), a.shape[2], a, b)


def _sizes(call: Call) -> Sizes:
    length, _, *planes = shape_of(call.inputs[1])
    return call.inputs[0].elements, length, planes[0], planes[1]


def _work(call: Call) -> int:
    return math.prod(_sizes(call)) * shape_of(call.inputs[0])[1]


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    k, n, *_ = shape_of(call.inputs[0])
    yield from planes_of(call)
    yield across("rows", {1: 0}, call.inputs[1].elements)
    yield across("products", {0: 1, 1: 1}, n)
    yield across("blocks", {0: 0}, k // unit)


def _sizes_at(point: Point) -> Sizes:
    k, m, planes, batches = classes.sizes_at(point)
    across_planes, across_batches = _SHARING[point.get("sharing", "none")]
    return k, m, planes * across_planes, batches * across_batches


def _space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        k, m, *served = sizes = _sizes_at(point)
        planes, n, data = classes.planes_at(point), point["n"], point.get("data", "random")
        if info.name == "f32":
            rows = tensor_of("weights", "f32", factors.factor(source, data, (k, n, *planes)))
        else:
            rows = weights.random(source, info, n * math.prod(planes), k)
        first = laid_out(rows, planes, point["view"])
        values = factors.factor(source, data, (m, n, served[0], served[1]))
        return (first, tensor_of("second source", "f32", values, point["second"])), output_of(sizes)

    dimensions = {
        "k": classes.lengths_of(info),
        "m": ((2, 3), (1, 17, 35)),
        "n": (range(1, 32), (32, 64), range(33, 100, 2)) if info.name == "f32" else (range(1, 9),),
        "planes": classes.PLANES,
        "view": ("packed", "padded"),
        "second": ("packed", "transposed"),
    }
    if info.name == "f32":
        can_share = "out-prod-broadcast" in info.offers
        dimensions |= {
            "data": factors.DATA,
            "sharing": ["none", ("planes", "both")] if can_share else ["none"],
        }
    return classes.space_of(
        "out_prod",
        info,
        dimensions,
        recipe,
        work=lambda point: math.prod(_sizes_at(point)) * point["n"],
        limit=60_000 if info.name == "f32" else 20_000,
        is_legal=lambda point: classes.elements_at(point) >= classes.FEWEST_OUTPUTS,
    )


def _workloads(info: OfferedType) -> Iterator[Workload]:
    if info.name == "f32":
        yield workload_at("out_prod", info, _space(info), k=256, m=4, n=40)


OPS = (
    Op(
        "out_prod",
        lambda _: (),
        _expect,
        _workloads,
        lambda info: [_space(info)],
        axes=_axes,
        work=_work,
        relies_on=lambda use: [f"dequantize/{use.type}"],
        **shaped_by(_sizes),
    ),
)
