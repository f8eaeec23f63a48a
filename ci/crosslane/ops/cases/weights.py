"""Weights chosen to hurt. Each maker takes (source, type, rows, elements in a row)."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FORMATS, Bytes, Reals, Scale, encode, set_scales, with_headers
from crosslane.ops.call import Call, Output, Tensor
from crosslane.ops.cases.case import InputSource
from crosslane.ops.description import OfferedType

WeightMaker = Callable[[InputSource, OfferedType, int, int], Tensor]

_CODE_BYTES = (0x00, 0xFF, 0x7F, 0x80, 0x77, 0x88)
_SUB_SCALE_BYTES = (0x00, 0xFF, 0x7F, 0x80)
EXTREME_ROWS = len(_CODE_BYTES) * len(_SUB_SCALE_BYTES)


def signs(source: InputSource, shape: tuple[int, ...]) -> Reals:
    return 1.0 - 2.0 * source.rng.integers(0, 2, shape)


def powers(source: InputSource, shape: tuple[int, ...], low: float, high: float) -> Reals:
    """Either sign, and a magnitude between 2^low and 2^high."""
    return signs(source, shape) * np.exp2(source.rng.uniform(low, high, shape))


def from_values(source: InputSource, info: OfferedType, values: Reals) -> Tensor:
    """In a float type, or in a type that only the subject can encode and decode."""
    if info.is_decodable:
        return Tensor.of("weights", info.name, encode(info.name, values))
    m, k = values.shape
    packed = Output(info.name, m, k, info.header + k // info.block * info.size)
    encoded = source.codec(Call("quantize", info.name, (Tensor.floats("source", values),), packed))
    return subject_decoding(source, info, np.frombuffer(encoded, np.uint8).reshape(m, -1))


def subject_decoding(source: InputSource, info: OfferedType, data: Bytes) -> Tensor:
    m, k = len(data), (data.shape[1] - info.header) // info.size * info.block
    blocks = Tensor("weights", info.name, data, k)
    decoded = source.codec(Call("dequantize", info.name, (blocks,), Output.of("f32", m, k)))
    values = np.frombuffer(decoded, np.float32).reshape(m, k)
    return Tensor("weights", info.name, data, k, decoded=values)


def _scaled(
    source: InputSource,
    info: OfferedType,
    m: int,
    k: int,
    scales: Callable[[tuple[int, ...]], Reals],
    blocks: Bytes | None = None,
) -> Tensor:
    """Random bytes, which reach every code and sub-block scale, under the given float scales."""
    if not has_raw_blocks(info):
        return from_values(source, info, scales((m, k)))
    if blocks is None:
        blocks = source.rng.integers(0, 256, (m * k // info.block, info.size), np.uint8)
    set_scales(info.name, blocks, scales((len(blocks), len(FORMATS[info.name].scales))))
    rows = blocks.reshape(m, -1)
    if FORMATS[info.name].header:
        rows = with_headers(info.name, rows, scales((m, 1)))
    return Tensor.of("weights", info.name, rows)


def has_raw_blocks(info: OfferedType) -> bool:
    return info.is_decodable and info.block > 1


def _has_wide_range(info: OfferedType) -> bool:
    return info.name in ("f32", "bf16") or (
        info.is_decodable and FORMATS[info.name].scale is Scale.POWER_OF_TWO
    )


def random(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    return _scaled(source, info, m, k, lambda shape: powers(source, shape, -5, -2))


def of_unit_size(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """With values of up to about 1."""
    peak = _peak(info) if has_raw_blocks(info) else 1
    return _scaled(source, info, m, k, lambda shape: powers(source, shape, -1, 0) / peak)


@functools.cache
def _peak(info: OfferedType) -> float:
    source = InputSource(np.random.default_rng(0), lambda _: b"")
    return float(np.abs(_scaled(source, info, 16, info.block, np.ones).values()).max())


def exact(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """Small whole numbers, in units of a power of two."""

    def scales(shape: tuple[int, ...]) -> Reals:
        return signs(source, shape) * source.rng.integers(1, 3 if info.block > 1 else 9, shape) / 4

    return _scaled(source, info, m, k, scales)


def large(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    top = 60 if _has_wide_range(info) else 15.99 if info.is_decodable else 8
    return _scaled(source, info, m, k, lambda shape: powers(source, shape, top - 2, top))


def strong(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """As large as the weights that meet a model's outliers."""
    return _scaled(source, info, m, k, lambda shape: powers(source, shape, 3.1, 4))


def tiny(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """Subnormal scales, and some of zero."""
    low, high = (-26.0, -13.0) if info.is_decodable else (-12.0, -6.0)
    if _has_wide_range(info):
        low, high = (-128.4, -124) if info.block > 1 else (-80, -76)
    return _scaled(source, info, m, k, lambda shape: powers(source, shape, low, high))


def smallest(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """Copies of one row, under the smallest scale that a half can hold."""
    scale = 2.0**-24 if info.is_decodable else 2.0**-8  # which a float of 8 bits holds
    row = _scaled(source, info, 1, k, lambda shape: signs(source, shape) * scale)
    decoded = None if row.decoded is None else row.decoded.repeat(m, axis=0)
    return replace(row, data=row.data.repeat(m, axis=0), decoded=decoded)


def every_scale(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """One magnitude in each row, from the smallest to the largest that a sum can hold."""
    low, high = (-128, 100) if _has_wide_range(info) and info.block > 1 else (-24, 15.9)

    def scales(shape: tuple[int, ...]) -> Reals:
        by_row = np.exp2(np.linspace(low, high, m)).repeat(np.prod(shape) // m)
        return signs(source, shape) * by_row.reshape(shape)

    return _scaled(source, info, m, k, scales)


def extreme(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """In each row one byte for all codes and one for all sub-block scales, so nothing cancels."""
    if not has_raw_blocks(info):
        return from_values(
            source, info, signs(source, (m, 1)) * source.rng.uniform(300, 400, (m, k))
        )
    rows = np.arange(m).repeat(k // info.block)[:, None]
    blocks = np.empty((len(rows), info.size), np.uint8)
    blocks[:] = np.take(_SUB_SCALE_BYTES, rows // len(_CODE_BYTES), mode="wrap")
    blocks[:, slice(*FORMATS[info.name].codes)] = np.take(_CODE_BYTES, rows, mode="wrap")
    return _scaled(source, info, m, k, lambda shape: np.abs(powers(source, shape, -1, 0)), blocks)


def non_finite(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """For float types: one infinity or NaN in each row."""
    values = powers(source, (m, k), -5, -2)
    values[np.arange(m), source.rng.integers(0, k, m)] = np.resize([np.inf, -np.inf, np.nan], m)
    return from_values(source, info, values)
