"""Named inputs as arrays of four dimensions.

Dimensions are numbered as in ggml, where 0 runs along a row. NumPy lists them in reverse.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import Reals, encode
from crosslane.ops.axis import Axis, Indices, across
from crosslane.ops.call import Call, Tensor, View, shape_of


def array_of(tensor: Tensor) -> Reals:
    return tensor.values().astype(np.float64).reshape(shape_of(tensor)[::-1])


def tensor_of(name: str, array: NDArray[Any], type_name: str = "f32") -> Tensor:
    outer, inner, _, elements = (1, 1, 1, *array.shape)[-4:]
    flat = Tensor.of(name, type_name, encode(type_name, array.reshape(-1, elements)))
    return replace(flat, view=View((inner, outer)))


def inputs_by_name(call: Call) -> dict[str, Tensor]:
    return {tensor.name: tensor for tensor in call.inputs}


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
