"""The dimensions along which a failing call can be cut."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.ops.call import Call, Tensor, shape_of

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

        data = cut(tensor.data)
        return replace(
            tensor,
            data=data,
            elements=tensor.elements * data.shape[1] // tensor.data.shape[1],
            decoded=None if tensor.decoded is None else cut(tensor.decoded),
        )


def rows_and_blocks(call: Call, unit: int, step: int = 1) -> Iterator[Axis]:
    """For an operation that works row by row, on `step` rows at a time."""
    elements, rows, *_ = shape_of(call.inputs[0])
    alike = tuple(i for i, tensor in enumerate(call.inputs) if shape_of(tensor)[1] == rows)
    yield Axis("rows", alike, False, rows // step)
    yield Axis("blocks", tuple(range(len(call.inputs))), True, elements // unit)
