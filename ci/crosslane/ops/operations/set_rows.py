"""Convert rows, and put them in a table at given places, as a cache of keys is written."""

import math
from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, RULE_QUANTIZED, Bytes, as_bytes
from crosslane.ops.arrays import integers_of, laid_out, output_of, repeated, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, Tensor, shape_of
from crosslane.ops.cases import classes, floats, weights
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.conversions import source_maker
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers
from crosslane.ops.workload import Workload, workload_at

_SPARE_ROWS = 3  # of the table, which must keep their bytes


def _expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    table, rows, ids = call.inputs
    _, count, planes, batches = shape_of(rows)
    places = repeated(integers_of(ids)[0], (batches, planes, count)).reshape(-1, count)
    places = places + np.arange(len(places))[:, None] * shape_of(table)[1]

    def written(encoded: Bytes) -> Bytes:
        content = table.data.copy()
        content[places.ravel()] = encoded
        return content

    if table.type == "f32":
        return Numbers.exactly(written(as_bytes(rows.values())).view("<f4"))
    encodings = legal_encodings(table.type, rows.values(), arithmetic.same_bits)
    return LegalBytes(tuple(map(written, encodings)), FORMATS[table.type].size)


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    table, _, ids = call.inputs
    for name, dimension in ("batches", 3), ("planes", 2):
        size = shape_of(table)[dimension]
        own_ids = {2: dimension - 1} if shape_of(ids)[dimension - 1] == size else {}
        yield across(name, {0: dimension, 1: dimension, **own_ids}, size)
    yield across("rows", {1: 1, 2: 0}, ids.elements)
    yield across("blocks", {0: 0, 1: 0}, table.elements // unit)


def _spaces(info: OfferedType) -> Iterator[Space]:
    make = source_maker(info)
    if make is None:
        return

    def recipe(source: InputSource, point: Point) -> Made:
        k, m, planes, batches = classes.sizes_at(point)
        height, layout = m + _SPARE_ROWS, point["view"]
        old = weights.random(source, info, height * planes * batches, k)
        table = laid_out(Tensor.of("table", info.name, old.data), (planes, batches), layout)
        # A half cannot hold all the edges of a float's range.
        maker = floats.random if info.name in FLOAT_TYPES and point["source"] != "f32" else make
        values = maker(source, (m * planes * batches, k // info.block, info.block))
        rows = tensor_of("source", point["source"], values.reshape(batches, planes, m, k), layout)
        lists = (batches, planes) if point["places"] == "own" else (1, 1)
        places = [source.rng.permutation(height)[:m] for _ in range(math.prod(lists))]
        ids = tensor_of("ids", point["ids"], np.reshape(places, (*lists, m)))
        return (table, rows, ids), output_of((k, height, planes, batches), info.name, layout)

    # In bf16, the values for a weight quantizer would no longer be clear of ties.
    halves = ("f16",) if info.name in RULE_QUANTIZED else ("f16", "bf16")
    dimensions = {
        "k": classes.lengths_of(info),
        "m": ((2, 3), (1, 7, 17)),
        "planes": classes.PLANES,
        "view": ("packed", "padded", "permuted"),
        "source": ("f32", *classes.offered(info, "set-rows", *halves)),
        "ids": ("i64", *classes.offered(info, "set-rows", "i32")),
        "places": ("shared", "own"),
    }
    yield classes.space_of("set_rows", info, dimensions, recipe)


def _workloads(info: OfferedType) -> Iterator[Workload]:
    if info.name in ("f16", "q8_0"):
        yield from (workload_at("set_rows", info, one, k=1024, m=2) for one in _spaces(info))


OPS = (
    Op(
        "set_rows",
        lambda _: (),
        _expect,
        _workloads,
        _spaces,
        axes=_axes,
        may_zero_inputs=False,
        relies_on=lambda use: [f"quantize/{use.type}"],
    ),
)
