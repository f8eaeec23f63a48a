"""Tensors as arrays of four dimensions. NumPy lists them in the reverse of ggml's order."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import Reals, as_bytes, encode
from crosslane.ops.call import Call, Output, Tensor, View, shape_of

Sizes = tuple[int, int, int, int]  # in ggml's order

_ORDERS: dict[str, Sizes] = {
    "packed": (0, 1, 2, 3),
    "padded": (0, 1, 2, 3),  # with a gap after each row
    "permuted": (0, 2, 1, 3),  # as heads and tokens are in attention
    "transposed": (1, 0, 2, 3),
    "channels": (2, 0, 1, 3),  # an image whose channels lie together
    "channel-kernel": (3, 2, 0, 1),  # a depthwise kernel for such an image
}
_ROW_GAP = 24  # a multiple of every type's alignment, and of no vector's length
_INTEGERS = {"i32": "<i4", "i64": "<i8"}


def array_of(tensor: Tensor) -> Reals:
    return tensor.values().astype(np.float64).reshape(shape_of(tensor)[::-1])


def integers_of(tensor: Tensor) -> NDArray[np.int64]:
    values = np.ascontiguousarray(tensor.data).view(_INTEGERS[tensor.type])
    return values.astype(np.int64).reshape(shape_of(tensor)[::-1])


def repeated(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """As ggml broadcasts: whole copies follow one another along each dimension."""
    return np.tile(array, [wanted // has for wanted, has in zip(shape, array.shape, strict=True)])


def _gap(layout: str) -> int:
    return _ROW_GAP if layout == "padded" else 0


def laid_out(tensor: Tensor, planes: tuple[int, int], layout: str) -> Tensor:
    return replace(tensor, gap=_gap(layout), view=View(planes, _ORDERS[layout]))


def tensor_of(name: str, type_name: str, array: NDArray[Any], layout: str = "packed") -> Tensor:
    batches, planes, _, elements = (1,) * (4 - array.ndim) + array.shape
    rows = array.reshape(-1, elements)
    if type_name in _INTEGERS:
        data = as_bytes(rows.astype(_INTEGERS[type_name]))
    else:
        data = encode(type_name, rows)
    return laid_out(Tensor.of(name, type_name, data), (planes, batches), layout)


def output_of(sizes: Sizes, type_name: str = "f32", layout: str = "packed") -> Output:
    packed = Output.of(type_name, math.prod(sizes[1:]), sizes[0], _gap(layout))
    return replace(packed, view=View(sizes[2:], _ORDERS[layout]))


class Shaping(TypedDict):
    output_shape: Callable[[Call], tuple[int, int]]
    output_planes: Callable[[Call], Iterable[tuple[int, int]]]


def shaped_by(sizes: Callable[[Call], Sizes]) -> Shaping:
    """The fields of an `Op` whose one output has these sizes."""
    return {
        "output_shape": lambda call: (math.prod(sizes(call)[1:]), sizes(call)[0]),
        "output_planes": lambda call: [sizes(call)[2:]],
    }
