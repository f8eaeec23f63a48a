"""Look rows of a table up, as floats."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import as_bytes
from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, Made, Source
from crosslane.ops.cases.conversions import row_sizes
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op, conversion_kernels
from crosslane.ops.oracle.expectation import Expectation, Numbers

_TABLE_ROWS = 7


def _cases(info: TypeInfo) -> Iterator[Case]:
    sizes = row_sizes(info)
    yield from (_case(info, k, count) for k in sizes for count in (1, 9))
    yield _case(info, sizes[-1], 5, threads=3)
    yield _case(info, sizes[-1], 5, guard="start")


def _case(info: TypeInfo, k: int, count: int, **more: int | str) -> Case:
    def recipe(source: Source) -> Made:
        table = replace(weights.random(source, info, _TABLE_ROWS, k), name="table")
        ids = source.rng.integers(0, _TABLE_ROWS, (1, count), np.int32)
        ids[0, 0], ids[0, -1] = 0, _TABLE_ROWS - 1  # the rows beside the guard pages
        return (table, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", count, k)

    return Case("get_rows", info, "random", {"k": k, "m": count, **more}, recipe)


def _expect(call: Call, _: Arithmetic) -> Expectation:
    table, ids = call.inputs
    return Numbers.exactly(table.values()[ids.data.view("<i4")[0]])


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    table, ids = call.inputs
    yield Axis("ids", (1,), True, ids.elements)
    yield Axis("blocks", (0,), True, table.elements // unit)


OPS = (
    Op(
        "get_rows",
        _cases,
        _expect,
        output_shape=lambda call: (call.inputs[-1].elements, call.inputs[0].elements),
        axes=_axes,
        relies_on=conversion_kernels,
    ),
)
