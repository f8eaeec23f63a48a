"""Additions of rows at places that ids or an offset give: add_id, acc and get_rows_back."""

from collections.abc import Iterator

import numpy as np

from crosslane.ops.arrays import array_of, integers_of, output_of, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import classes
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.rounding import float_sums
from crosslane.ops.rows import first_input, row_input, row_values
from crosslane.ops.workload import Workload, workload_at

_ROWS = {"k": (*classes.LENGTHS, classes.MODEL_LENGTHS), "m": ((2, 3), (1, 4, 7))}
_TABLE_ROWS = 5
_CORNERS = {"start": (0, 0), "inside": (3, 1), "end": (5, 2)}  # a column and a row


def _add_id(call: Call, _: Arithmetic) -> Numbers:
    """Each row gets the bias of its expert. An id of -1 adds nothing."""
    rows, biases, ids = call.inputs
    chosen = integers_of(ids).ravel()
    sums = rows.values() + biases.values()[chosen]
    return Numbers.exactly(np.where(chosen[:, None] >= 0, sums, rows.values()))


def _add_id_space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        k, m, tokens, _ = sizes = classes.sizes_at(point)
        ids = source.rng.integers(0, _TABLE_ROWS, (tokens, m))
        # The first and the last bias lie beside the guard pages.
        ids[0, 0], ids[-1, -1] = 0, -1 if point["ids"] == "none" else _TABLE_ROWS - 1
        values = row_values(source, "random", (k, _TABLE_ROWS, 1, 1))
        layout = "packed" if point["view"] == "packed" else "padded"
        others = tensor_of("biases", "f32", values, layout), tensor_of("ids", "i32", ids, layout)
        return (first_input(source, info, point), *others), output_of(sizes)

    dimensions = {
        **_ROWS,
        "planes": ("1x1", ("3x1", "8x1")),
        "view": ("packed", ("padded", "permuted")),
        "ids": ("all", *classes.offered(info, "add-id", "none")),
    }
    return classes.space_of("add_id", info, dimensions, recipe)


def _add_id_axes(call: Call, _: int) -> Iterator[Axis]:
    k, experts, tokens, _ = shape_of(call.inputs[0])
    yield across("tokens", {0: 2, 2: 1}, tokens)
    yield across("experts", {0: 1, 2: 0}, experts)
    yield across("blocks", {0: 0, 1: 0}, k)


def _add_id_workloads(info: OfferedType) -> Iterator[Workload]:
    yield workload_at("add_id", info, _add_id_space(info), k=2880, m=4)


def _acc(call: Call, _: Arithmetic) -> Numbers:
    """The second input is added to a part of the first, from the parameters' column and row."""
    whole, part = (array_of(tensor).astype(np.float32) for tensor in call.inputs)
    column, row = map(int, call.parameters)
    corner = zip((0, 0, row, column), part.shape, strict=True)
    whole[*(slice(start, start + size) for start, size in corner)] += part
    return Numbers.exactly(whole)


def _acc_space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        k, m, *planes = sizes = classes.sizes_at(point)
        outer = k + _CORNERS["end"][0], m + _CORNERS["end"][1], planes[0], planes[1]
        whole = tensor_of("source", "f32", row_values(source, "random", outer))
        part = tensor_of("part", "f32", row_values(source, "random", sizes), point["view"])
        return (whole, part), output_of(outer)

    dimensions = {
        **_ROWS,
        "planes": classes.PLANES,
        "view": ("packed", ("padded", "permuted")),
        "corner": tuple(_CORNERS),
        "path": ("", "in-place"),
    }
    return classes.space_of(
        "acc", info, dimensions, recipe, parameters=lambda point: _CORNERS[point["corner"]]
    )


def _acc_axes(call: Call, _: int) -> Iterator[Axis]:
    k, m, planes, batches = shape_of(call.inputs[1])
    yield across("batches", {0: 3, 1: 3}, batches)
    yield across("planes", {0: 2, 1: 2}, planes)
    yield across("rows", {1: 1}, m)
    yield across("blocks", {1: 0}, k)


def _get_rows_back(call: Call, _: Arithmetic) -> Numbers:
    """Each row is added to the one that its id names, in a table of zeros of the given height."""
    rows, ids = row_input(call), integers_of(call.inputs[1]).ravel()
    sums, magnitudes = np.zeros((2, int(call.parameters[0]), rows.shape[1]))
    np.add.at(sums, ids, rows)
    np.add.at(magnitudes, ids, np.abs(rows))
    return float_sums(sums, magnitudes, len(rows))


def _get_rows_back_space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        ids = source.rng.integers(0, _TABLE_ROWS, int(point["m"]))
        ids[0], ids[-1] = 0, _TABLE_ROWS - 1
        inputs = first_input(source, info, point), tensor_of("ids", "i32", ids)
        return inputs, output_of((point["k"], _TABLE_ROWS, 1, 1))

    dimensions = {**_ROWS, "m": ((2, 3), (1, 9, 20)), "view": ("packed", "padded")}
    return classes.space_of(
        "get_rows_back", info, dimensions, recipe, parameters=lambda _: [_TABLE_ROWS]
    )


def _get_rows_back_axes(call: Call, _: int) -> Iterator[Axis]:
    yield across("rows", {0: 1, 1: 0}, call.inputs[0].rows)
    yield across("blocks", {0: 0}, call.inputs[0].elements)


OPS = (
    Op(
        "add_id",
        lambda _: (),
        _add_id,
        _add_id_workloads,
        lambda info: [_add_id_space(info)],
        axes=_add_id_axes,
    ),
    Op("acc", lambda _: (), _acc, spaces=lambda info: [_acc_space(info)], axes=_acc_axes),
    Op(
        "get_rows_back",
        lambda _: (),
        _get_rows_back,
        spaces=lambda info: [_get_rows_back_space(info)],
        output_shape=lambda call: (int(call.parameters[0]), call.inputs[0].elements),
        axes=_get_rows_back_axes,
    ),
)
