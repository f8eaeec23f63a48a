"""Checks that C can use an array as it lies in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.kernels._library import library
from crosslane.kernels._types import TypeInfo, types

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = Sequence[int] | NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Rows:
    """One row or a matrix, checked. It keeps its array alive."""

    array: Array
    length: int  # in elements
    count: int
    stride: int
    address: int

    def pointer(self, row: int = 0) -> Any:
        return library().ffi.cast("void *", self.address + row * self.stride)

    def shape_with(self, last: int) -> tuple[int, ...]:
        return (*self.array.shape[:-1], last)


def rows_of(name: str, array: Array, info: TypeInfo, dimensions: tuple[int, ...] = (1, 2)) -> Rows:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if array.dtype != info.dtype:
        raise TypeError(f"{name} must have dtype {info.dtype} for {info.name}, not {array.dtype}")
    if array.ndim not in dimensions:
        allowed = " or ".join(f"{count}-D" for count in dimensions)
        raise ValueError(f"{name} must be {allowed}, but has shape {array.shape}")
    row_bytes = array.shape[-1] * array.itemsize
    if row_bytes % info.block_bytes:
        raise ValueError(
            f"{name} has rows of {row_bytes} bytes, "
            f"which is no whole number of {info.block_bytes}-byte {info.name} blocks"
        )
    count = array.shape[0] if array.ndim == 2 else 1
    stride = array.strides[0] if count > 1 and array.size else row_bytes
    address = array.ctypes.data
    gaps_in_row = array.shape[-1] > 1 and array.strides[-1] != array.itemsize
    if array.size and (gaps_in_row or stride < row_bytes):
        raise ValueError(
            f"{name} has strides {array.strides}, but its rows must be contiguous and follow "
            "one another; np.ascontiguousarray makes such a copy"
        )
    if array.size and (address % info.alignment or stride % info.alignment):
        raise ValueError(f"{name} has rows that are not aligned to {info.alignment} bytes")
    return Rows(array, row_bytes // info.block_bytes * info.block_elements, count, stride, address)


def float_rows(name: str, array: Array) -> Rows:
    return rows_of(name, array, types()["f32"])


def table_of(name: str, array: Array, info: TypeInfo) -> Rows:
    """A matrix with no gaps between its rows."""
    rows = rows_of(name, array, info, dimensions=(2,))
    if not array.flags.c_contiguous:
        raise ValueError(f"{name} has strides {array.strides}, but must be contiguous")
    return rows


def output_rows(out: Array | None, info: TypeInfo, shape: tuple[int, ...], *inputs: Array) -> Rows:
    """The caller's `out`, which must lie apart from the inputs, or else a new array."""
    if out is None:
        return rows_of("out", np.empty(shape, info.dtype), info)
    rows = rows_of("out", out, info)
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if any(np.shares_memory(out, array) for array in inputs):
        raise ValueError("out overlaps an input")
    return rows


def require_below(name: str, values: Floats, limit: float, purpose: str) -> None:
    if values.size and not (largest := max(values.max(), -values.min())) < limit:
        wanted = "finite" if limit == np.inf else f"finite and of a magnitude below {limit:,}"
        raise ValueError(f"{name} must be {wanted} {purpose}, but reach {largest:g}")


def require_same_length(weights: int, activations: int) -> None:
    if weights != activations:
        raise ValueError(
            f"weights have rows of {weights} elements, but activations of {activations}"
        )


def indexes(name: str, ids: Ids, limit: int) -> NDArray[np.int32]:
    """A private int32 copy of any integers, so that no other thread can change a checked id."""
    given = np.array(ids)
    if given.size and given.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not {given.dtype}")
    if given.ndim != 1:
        raise ValueError(f"{name} must be 1-D, but has shape {given.shape}")
    limit = min(limit, 2**31)
    if (outside := given[(given < 0) | (given >= limit)]).size:
        raise IndexError(f"{name} holds {outside[0]}, which is outside 0 to {limit - 1}")
    return given.astype(np.int32, copy=False)


def pointer_to(array: Array) -> Any:
    """The caller keeps the array alive."""
    return library().ffi.cast("void *", array.ctypes.data)
