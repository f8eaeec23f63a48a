"""Inputs for quantizers. Each maker takes (source, rows, blocks in a row, elements in a block)."""

import math
from collections.abc import Callable

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.weights import powers, signs

FloatMaker = Callable[[InputSource, tuple[int, int, int]], Reals]


def _block_scales(
    source: InputSource, shape: tuple[int, int, int], low: float, high: float
) -> Reals:
    return np.abs(powers(source, (*shape[:2], 1), low, high))


def _plant(source: InputSource, blocks: Reals, *values: Reals | float) -> Reals:
    """Put each value at a random place of its own in every block."""
    places = source.rng.random(blocks.shape).argsort(axis=-1)
    for index, value in enumerate(values):
        np.put_along_axis(blocks, places[..., [index]], value, axis=-1)
    return blocks


def random(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    return source.rng.standard_normal(shape) * _block_scales(source, shape, -6, 6)


def weight_like(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Scales that every format stores at full precision, and that vary inside a block."""
    sub_scales = source.rng.uniform(0.5, 1, (*shape[:2], shape[2] // 32)).repeat(32, axis=-1)
    return source.rng.standard_normal(shape) * sub_scales * _block_scales(source, shape, -2, 4)


def weight_like_with_zeros(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    values = weight_like(source, shape)
    values[:, 1] = 0
    return values


def level(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Alike in size, so that even one bit holds them. Some formats store 7 signs of every 8."""
    chosen = signs(source, (math.prod(shape) // 8, 8))
    chosen[:, -1] = chosen[:, :-1].prod(axis=1)
    return chosen.reshape(shape) * source.rng.uniform(0.75, 1, shape)


def whole_numbers(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """For a conversion to i32: fractions of both signs, up to the largest that it can hold."""
    return powers(source, shape, -2, 30.9)


def magnitudes(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """From blocks whose half-float scale is zero or subnormal to those where it is infinite."""
    exponents = np.linspace(-100, 60, shape[0]) * np.abs(np.linspace(-1, 1, shape[0]))
    return source.rng.standard_normal(shape) * np.exp2(exponents)[:, None, None]


def _halfway_codes(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    halves = source.rng.integers(-127, 127, shape).astype(np.float64) + 0.5
    return _plant(source, halves, 127 * signs(source, (*shape[:2], 1)))


def ties(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    return _halfway_codes(source, shape) * np.exp2(source.rng.integers(-8, 4, (*shape[:2], 1)))


def near_ties(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """The last bit of the multiplier decides these."""
    return _halfway_codes(source, shape) * _block_scales(source, shape, -8, 4)


def equal_maxima(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    blocks = _plant(source, source.rng.uniform(-1, 1, shape), 1, -1, signs(source, (*shape[:2], 1)))
    return blocks * _block_scales(source, shape, -4, 4)


def moving_maximum(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Row j has the largest magnitude of each block at element j."""
    peaks = np.eye(shape[0], shape[2])[:, None, :] * signs(source, shape)
    return source.rng.uniform(-1, 1, shape) + 4 * peaks


def moving_maxima(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Row j has equal and opposite maxima at j and j + 1, so the last row has them at its end."""
    pairs = (np.eye(shape[0], shape[2]) - np.eye(shape[0], shape[2], 1))[:, None, :]
    return np.where(pairs, pairs * signs(source, (*shape[:2], 1)), source.rng.uniform(-1, 1, shape))


def round_maxima(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Largest magnitudes that code compares with, and that a clamp or a norm leaves behind."""
    sizes = np.array([1, 2, 0.5, 6, 127, 128, 255, 256, 1 / 127, 1 / 128, 65504, 2.0**-14])
    peaks: Reals = np.resize(np.outer(sizes, [1, -1]), shape[0])[:, None, None]
    return _plant(source, source.rng.uniform(-1, 1, shape), 1) * peaks


def zero_blocks(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """Every other block is zeros, of both signs."""
    kept = (np.arange(shape[0])[:, None] + np.arange(shape[1])) % 2
    return random(source, shape) * kept[..., None]


def same_sign(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """The largest block sums."""
    return source.rng.uniform(0.99, 1, shape) * powers(source, (*shape[:2], 1), -4, 3)


def clear_of_ties(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """For weight quantizers. The largest magnitude and the range are prime: nothing is halfway."""
    blocks = _plant(source, source.rng.integers(-497, 498, shape).astype(np.float64), -498, 499)
    scales = np.exp2(source.rng.integers(-14, 0, (*shape[:2], 1)))
    return blocks * scales * signs(source, (*shape[:2], 1))


def float_edges(source: InputSource, shape: tuple[int, int, int]) -> Reals:
    """For f16 and bf16: ties of both, subnormal halves, overflow, zeros and infinities."""
    bits = source.rng.choice([9, 12, 24], shape)
    mantissas = np.floor(source.rng.uniform(1, 2, shape) * 2.0 ** (bits - 1)) / 2.0 ** (bits - 1)
    values = signs(source, shape) * mantissas * np.exp2(source.rng.integers(-27, 18, shape))
    special = source.rng.choice([0.0, -0.0, np.inf, -np.inf, 65504, 65519.99, 65520], shape)
    return np.where(source.rng.random(shape) < 0.05, special, values)
