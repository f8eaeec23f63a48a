"""Operations that treat each row by itself."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.kernels._arrays import (
    Array,
    Floats,
    Ids,
    Rows,
    float_rows,
    indexes,
    output_rows,
    pointer_to,
    require_below,
    rows_of,
    table_of,
)
from crosslane.kernels._library import library
from crosslane.kernels._types import TypeLike, find_type, types, weight_type


def quantize(
    type: TypeLike, values: Floats, *, out: NDArray[np.uint8] | None = None
) -> NDArray[np.uint8]:
    """Quantize rows of finite activations to q8_0 or q8_K.

    As in ggml, a q8_0 block with a magnitude of 8,321,040 or more gets an infinite scale.
    """
    info = find_type(type)
    if info.name not in ("q8_0", "q8_K"):
        raise ValueError(f"only q8_0 and q8_K have a quantizer, not {info.name}")
    source = float_rows("values", values)
    blocks, rest = divmod(source.length, info.block_elements)
    if rest:
        raise ValueError(
            f"values has rows of {source.length} elements, "
            f"which is no whole number of {info.block_elements}-element {info.name} blocks"
        )
    target = output_rows(out, info, source.shape_with(blocks * info.block_bytes), values)
    require_below("values", values, np.inf, f"to be quantized to {info.name}")
    return _each_row(partial(library().c.cl_quantize, info.id), source, target)


def dequantize(type: TypeLike, blocks: Array, *, out: Floats | None = None) -> Floats:
    """Decode rows of weights."""
    info = weight_type(type)
    source = rows_of("blocks", blocks, info)
    target = output_rows(out, types()["f32"], source.shape_with(source.length), blocks)
    return _each_row(partial(library().c.cl_dequantize, info.id), source, target)


def get_rows(type: TypeLike, table: Array, ids: Ids) -> Floats:
    """Decode the rows `ids` of a table."""
    lib, info = library(), weight_type(type)
    rows = table_of("table", table, info)
    chosen = indexes("ids", ids, rows.count)
    values = np.empty((len(chosen), rows.length), np.float32)
    source = info.id, rows.pointer(), rows.length, rows.count
    lib.check(lib.c.cl_get_rows(*source, pointer_to(chosen), len(chosen), pointer_to(values)))
    return values


def rms_norm(x: Floats, epsilon: float, *, out: Floats | None = None) -> Floats:
    """x / sqrt(mean(x^2) + epsilon) for each row. `out` may be `x`.

    A row whose sum of squares passes float32's 3.4e38 gives zeros.
    """
    return _map_floats(library().c.cl_rms_norm, x, out, epsilon)


def soft_max(x: Floats, scale: float = 1.0, *, out: Floats | None = None) -> Floats:
    """exp(scale * x) / sum(exp(scale * x)) for each row. `out` may be `x`."""
    return _map_floats(library().c.cl_soft_max, x, out, scale)


def silu(x: Floats, *, out: Floats | None = None) -> Floats:
    """x / (1 + exp(-x)). `out` may be `x`."""
    return _map_floats(library().c.cl_silu, x, out)


def _map_floats(function: Any, x: Floats, out: Floats | None, *parameters: float) -> Floats:
    source = float_rows("x", x)
    apart = [] if out is x else [x]
    target = output_rows(out, types()["f32"], x.shape, *apart)
    return _each_row(function, source, target, *parameters)


def _each_row(function: Any, source: Rows, target: Rows, *parameters: float) -> Array:
    for row in range(source.count):
        buffers = source.pointer(row), target.pointer(row)
        library().check(function(*buffers, source.length, *parameters))
    return target.array
