"""Look rows of a table up, as floats. Each plane of the table has its own row of ids."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import as_bytes
from crosslane.ops.arrays import (
    Sizes,
    array_of,
    integers_of,
    laid_out,
    output_of,
    shaped_by,
    tensor_of,
)
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, Output, Tensor, shape_of
from crosslane.ops.cases import classes, weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.conversions import row_sizes
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, conversion_kernels
from crosslane.ops.oracle.expectation import Expectation, Numbers

_TABLE_ROWS = 7


def _cases(info: OfferedType) -> Iterator[Case]:
    sizes = row_sizes(info)
    yield from (_case(info, k, count) for k in sizes for count in (1, 9))
    yield _case(info, sizes[-1], 5, threads=3)
    yield _case(info, sizes[-1], 5, guard="start")


def _case(info: OfferedType, k: int, count: int, **more: int | str) -> Case:
    def recipe(source: InputSource) -> Made:
        table = replace(weights.random(source, info, _TABLE_ROWS, k), name="table")
        ids = source.rng.integers(0, _TABLE_ROWS, (1, count), np.int32)
        ids[0, 0], ids[0, -1] = 0, _TABLE_ROWS - 1  # the rows beside the guard pages
        return (table, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", count, k)

    return Case("get_rows", info, "random", {"k": k, "m": count, **more}, recipe)


def _spaces(info: OfferedType) -> Iterator[Space]:
    def recipe(source: InputSource, point: Point) -> Made:
        k, m, planes, _ = sizes = classes.sizes_at(point)
        layout = point.get("view", "packed")
        table = replace(weights.random(source, info, _TABLE_ROWS * planes, k), name="table")
        ids = tensor_of("ids", "i32", source.rng.integers(0, _TABLE_ROWS, (planes, m)), layout)
        return (laid_out(table, (planes, 1), layout), ids), output_of(sizes)

    dimensions = {"k": classes.lengths_of(info), "m": ((2, 3), (1, 9, 17))}
    if "row-views" in info.offers:
        dimensions |= {"planes": ("1x1", "3x1"), "view": ("packed", "padded")}
    yield classes.space_of("get_rows", info, dimensions, recipe)


def _expect(call: Call, _: Arithmetic) -> Expectation:
    table, ids = array_of(call.inputs[0])[0], integers_of(call.inputs[1])[0, 0]
    return Numbers.exactly(np.vstack([plane[row] for plane, row in zip(table, ids, strict=True)]))


def _sizes(call: Call) -> Sizes:
    k, _, planes, _ = shape_of(call.inputs[0])
    return k, call.inputs[-1].elements, planes, 1


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    k, count, planes, _ = _sizes(call)
    yield across("planes", {0: 2, 1: 1}, planes)
    yield across("ids", {1: 0}, count)
    yield across("blocks", {0: 0}, k // unit)


OPS = (
    Op(
        "get_rows",
        _cases,
        _expect,
        spaces=_spaces,
        axes=_axes,
        relies_on=conversion_kernels,
        **shaped_by(_sizes),
    ),
)
