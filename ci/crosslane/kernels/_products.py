"""Dot products, repacking and matrix products."""

import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosslane.kernels._arrays import (
    Array,
    Floats,
    float_rows,
    output_rows,
    pointer_to,
    require_below,
    require_same_length,
    rows_of,
)
from crosslane.kernels._library import library
from crosslane.kernels._types import TypeInfo, TypeLike, types, weight_type

# q8_0 keeps max / 127 in a half float, and from 65520 on that rounds to infinity.
_ACTIVATION_LIMITS = {"q8_0": 127 * 65520, "q8_K": np.inf}


@dataclass(frozen=True, eq=False)
class Repacked:
    """Weights in the layout of the tier that packed them."""

    type: str
    layout: str
    shape: tuple[int, int]  # rows, and elements in a row
    data: NDArray[np.uint8]


def dot(type: TypeLike, weights: Array, activations: Array) -> np.float32:
    """One weight row times one row of its activation type. f16 weights take float16 rows too."""
    lib, info = library(), weight_type(type)
    both_f16 = info.name == "f16" and getattr(activations, "dtype", None) == np.float16
    activation = info if both_f16 else types()[info.activation]
    left = rows_of("weights", weights, info, dimensions=(1,))
    right = rows_of("activations", activations, activation, dimensions=(1,))
    require_same_length(left.length, right.length)
    result = lib.ffi.new("float *")
    operands = info.id, left.pointer(), activation.id, right.pointer()
    lib.check(lib.c.cl_dot(*operands, left.length, result))
    return np.float32(result[0])


def repack(type: TypeLike, weights: Array) -> Repacked:
    """Rearrange a weight matrix for a faster `mul_mat` with the same bits."""
    lib, info = library(), weight_type(type)
    if not info.can_repack:
        able = ", ".join(name for name, other in types().items() if other.can_repack)
        raise ValueError(f"{info.name} has no repacked layout; these have one: {able}")
    rows = rows_of("weights", weights, info, dimensions=(2,))
    data = _on_cache_line(lib.c.cl_repack_size(info.id, rows.length, rows.count))
    source = info.id, rows.pointer(), rows.stride, rows.length, rows.count
    lib.check(lib.c.cl_repack(*source, pointer_to(data)))
    data.flags.writeable = False
    return Repacked(info.name, _layout(info), (rows.count, rows.length), data)


def mul_mat(
    type: TypeLike,
    weights: Array | Repacked,
    activations: Floats,
    *,
    threads: int = 1,
    out: Floats | None = None,
) -> Floats:
    """activations @ weights.T, with each activation row quantized first. Releases the GIL."""
    lib, info = library(), weight_type(type)
    if not 1 <= operator.index(threads) < 2**31:
        raise ValueError(f"threads must be a positive 32-bit number, not {threads}")
    product = lib.ffi.new("cl_product *", {"type": info.id, "threads": threads})
    if isinstance(weights, Repacked):
        _check_repacked(weights, info)
        data, product.repacked = weights.data, True
        product.m, product.k = weights.shape
    else:
        rows = rows_of("weights", weights, info, dimensions=(2,))
        data, product.weight_stride = weights, rows.stride
        product.m, product.k = rows.count, rows.length
    source = float_rows("activations", activations)
    require_same_length(product.k, source.length)
    target = output_rows(out, types()["f32"], source.shape_with(product.m), data, activations)
    if limit := _ACTIVATION_LIMITS.get(info.activation):
        require_below("activations", activations, limit, f"to be quantized to {info.activation}")
    product.weights, product.n = pointer_to(data), source.count
    product.activations, product.activation_stride = source.pointer(), source.stride
    product.output, product.output_stride = target.pointer(), target.stride
    lib.check(lib.c.cl_mul_mat(product))
    return target.array


def release_threads() -> None:
    """End the pool's threads. The next threaded product starts them again."""
    library().c.cl_release_threads()


def _layout(info: TypeInfo) -> str:
    return library().text(library().c.cl_repack_layout(info.id))


def _on_cache_line(size: int) -> NDArray[np.uint8]:
    line = 64
    padded = np.empty(size + line, np.uint8)
    return padded[-padded.ctypes.data % line :][:size]


def _check_repacked(weights: Repacked, info: TypeInfo) -> None:
    if weights.type != info.name:
        raise ValueError(f"weights were repacked as {weights.type}, not {info.name}")
    if weights.layout != _layout(info):
        raise ValueError(
            f"weights have layout {weights.layout}, but this tier reads {_layout(info)}; "
            "repack them again"
        )
    size = library().c.cl_repack_size(info.id, *reversed(weights.shape))
    if weights.data.nbytes != size or not weights.data.flags.c_contiguous:
        raise ValueError(f"repacked weights of shape {weights.shape} take {size} contiguous bytes")
