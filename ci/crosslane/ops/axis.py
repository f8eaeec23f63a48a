"""The dimensions along which a failing call can be cut."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import MATRIX, Call, Tensor, shape_of

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Axis:
    """A dimension that some inputs share, in the smallest units that leave the call legal."""

    name: str
    inputs: tuple[int, ...]
    is_along_rows: bool  # its units are parts of a row, and not whole rows
    units: int
    fewest: int = 1
    groups: int = 1  # the rows of a plane repeat the axis this often, once for each expert

    def keep(self, call: Call, units: Indices) -> tuple[Tensor, ...]:
        return tuple(
            self._cut(tensor, units) if index in self.inputs else tensor
            for index, tensor in enumerate(call.inputs)
        )

    def _cut(self, tensor: Tensor, units: Indices) -> Tensor:
        def cut(array: NDArray[Any]) -> NDArray[Any]:
            groups = self.groups * math.prod(tensor.view.planes)
            outer = tensor.rows if self.is_along_rows else groups
            kept = array.reshape(outer, self.units, -1)[:, units]
            shape = (tensor.rows, -1) if self.is_along_rows else (-1, array.shape[1])
            return np.ascontiguousarray(kept.reshape(shape))

        if self.is_along_rows:
            data = self._cut_blocks(tensor, units)
            elements = tensor.elements * len(units) // self.units
        else:
            data, elements = cut(tensor.data), tensor.elements
        decoded = None if tensor.decoded is None else cut(tensor.decoded)
        return replace(tensor, data=data, elements=elements, decoded=decoded)

    def _cut_blocks(self, tensor: Tensor, units: Indices) -> NDArray[Any]:
        """A row keeps its header."""
        layout = FORMATS[tensor.type if tensor.decoded is None else "f32"]
        headers, body = layout.split(tensor.data)
        kept = body.reshape(len(body), self.units, -1)[:, units].reshape(len(body), -1)
        return np.hstack([headers, kept]).reshape(tensor.rows, -1)


@dataclass(frozen=True)
class _Across(Axis):
    dimensions: tuple[int, ...] = ()  # for each of the inputs

    def keep(self, call: Call, units: Indices) -> tuple[Tensor, ...]:
        inputs = list(call.inputs)
        for index, dimension in zip(self.inputs, self.dimensions, strict=True):
            tensor = inputs[index]
            outer = math.prod(shape_of(tensor)[dimension + 1 :])
            planes = list(tensor.view.planes)
            if dimension > 1:
                planes[dimension - 2] = planes[dimension - 2] // self.units * len(units)
            flat = replace(tensor, view=MATRIX)
            cut = Axis(self.name, (), dimension == 0, self.units, groups=outer)._cut(flat, units)
            inputs[index] = replace(cut, view=replace(tensor.view, planes=(planes[0], planes[1])))
        return tuple(inputs)


def across(name: str, dimensions: Mapping[int, int], units: int, fewest: int = 1) -> Axis:
    """An axis that is any dimension, 0 to 3, of each input: `dimensions` maps input to dimension.

    Each of those is a whole number of `units`, so heads that share a key stay together.
    """
    return _Across(name, tuple(dimensions), False, units, fewest, 1, tuple(dimensions.values()))


@dataclass(frozen=True)
class _Together(Axis):
    parts: tuple[Axis, ...] = ()

    def keep(self, call: Call, units: Indices) -> tuple[Tensor, ...]:
        for part in self.parts:
            call = replace(call, inputs=part.keep(call, units))
        return call.inputs


def along(
    call: Call, name: str, units: int, places: Mapping[str, int | tuple[int, ...]], fewest: int = 1
) -> Axis:
    """`places` has the dimensions of inputs, by name. One of size 1 is broadcast, and stays."""
    parts = tuple(
        across(name, {index: int(dimension)}, units)
        for index, tensor in enumerate(call.inputs)
        for dimension in np.atleast_1d(places.get(tensor.name, ()))
        if shape_of(tensor)[dimension] > 1
    )
    return _Together(name, (), False, units, fewest, parts=parts)


def planes_of(call: Call, leader: int = 0) -> Iterator[Axis]:
    """Dimensions 2 and 3 of one input, and of those that are no smaller there."""
    for name, dimension in ("planes", 2), ("batches", 3):
        sizes = [shape_of(tensor)[dimension] for tensor in call.inputs]
        alike = {i: dimension for i, size in enumerate(sizes) if size % sizes[leader] == 0}
        # An input that repeats a few planes would no longer fit.
        is_free = all(i in alike or size == 1 for i, size in enumerate(sizes))
        yield across(name, alike, sizes[leader] if is_free else 1)


def rows_and_blocks(call: Call, unit: int, step: int = 1) -> Iterator[Axis]:
    """For an operation that works row by row, on `step` rows at a time."""
    elements, rows, *_ = shape_of(call.inputs[0])
    alike = tuple(i for i, tensor in enumerate(call.inputs) if shape_of(tensor)[1] == rows)
    yield from planes_of(call)
    yield Axis("rows", alike, False, rows // step)
    yield Axis("blocks", tuple(range(len(call.inputs))), True, elements // unit)
