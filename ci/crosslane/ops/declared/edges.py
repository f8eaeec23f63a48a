"""The values at which code turns: by powers of two, by its own constants, and in small ranges."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from crosslane.config.functions.arguments import Argument
from crosslane.config.functions.elements import Element
from crosslane.ops.declared.values import inward, numbers_of, raw_of, smallest_normal

SMALL_RANGE = 257  # values, of which a size or a buffer takes every one
_SMALL_SCALAR_RANGE = 1025  # whose calls are short
_FLOAT_POWERS = range(-24, 33)
_FEW_POWERS = -24, -16, *range(-8, 33)  # for a scalar, each of whose values takes a call
_QUARTERS = 64
_Values = list[Any]


def _ends(argument: Argument, sizes: dict[str, int], *, is_exact: bool) -> tuple[Any, Any]:
    """A float without a range may be large only where no sum has to stay within a tolerance."""
    element = argument.element
    if element.is_float and not argument.bounds and is_exact:
        most = min(element.most, 2.0 ** _FLOAT_POWERS[-1])
        return -most, most
    return inward(element, *argument.range(sizes))


def _with_neighbours(element: Element, numbers: Iterable[Any], low: Any, high: Any) -> _Values:
    if not element.is_float:
        near = (one + side for one in numbers for side in (0, -1, 1))
        return list(dict.fromkeys(one for one in near if low <= one <= high))
    raw = raw_of(element, list(numbers))
    bits = raw.view(f"<u{element.bytes}")
    sides = np.stack([bits, bits - 1, bits + 1], axis=1).ravel().view(raw.dtype)
    near = numbers_of(element, sides).tolist()
    least = smallest_normal(element)
    return list(dict.fromkeys(one for one in near if abs(one) >= least and low <= one <= high))


@functools.lru_cache(maxsize=256)
def _edges(element: Element, low: Any, high: Any, is_scalar: bool) -> _Values:
    if not element.is_float:
        if high - low < (_SMALL_SCALAR_RANGE if is_scalar else SMALL_RANGE):
            return list(range(low, high + 1))
        powers = (sign * 2**power for power in range(65) for sign in (1, -1))
        repeated = (int.from_bytes([byte] * element.bytes) for byte in (0x01, 0x20, 0x55, 0x80))
        patterns = (one for one in (*repeated, 3 << 8, 3 << 16, 3 << 32) if low <= one <= high)
        return list(
            dict.fromkeys([*_with_neighbours(element, [low, high, *powers], low, high), *patterns])
        )
    exponents = _FEW_POWERS if is_scalar else _FLOAT_POWERS
    round_ones = [] if is_scalar else [count / 4 for count in range(3, _QUARTERS)]
    sizes = [*(2.0**power for power in exponents), *round_ones]
    signed = [low, high, *sizes, *(-size for size in sizes)]
    zeros = []
    if low <= 0 <= high:
        zeros = [0.0, -0.0] if low < 0 else [0.0]
    return zeros + _with_neighbours(element, signed, low, high)


def edge_values(argument: Argument, sizes: dict[str, int], *, is_exact: bool) -> _Values:
    if argument.listed:
        return list(argument.listed)
    ends = _ends(argument, sizes, is_exact=is_exact)
    return _edges(argument.element, *ends, not argument.is_buffer) or [ends[0]]


def constant_values(
    argument: Argument, sizes: dict[str, int], constant: int, *, is_exact: bool
) -> _Values:
    """The constant as the argument's type would hold it, where that is no edge already."""
    element, span = argument.element, 2 ** (8 * argument.element.bytes)
    word = constant % span
    if element.is_float:
        raw = np.array([word], f"<u{element.bytes}").view(raw_of(element, []).dtype)
        numbers = [one for one in numbers_of(element, raw).tolist() if math.isfinite(one)]
    else:  # a compiler may add the negative where the source compares
        numbers = [word, word - span, span - word, -word]
    found = _with_neighbours(element, numbers, *_ends(argument, sizes, is_exact=is_exact))
    usual = set(edge_values(argument, sizes, is_exact=is_exact))
    return [one for one in found if one not in usual and not argument.listed]


def combinations(pools: list[_Values]) -> list[tuple[Any, ...]]:
    """All of them if they are few. Otherwise each value once, beside changing others."""
    if math.prod(map(len, pools)) <= 2 * SMALL_RANGE:
        return list(itertools.product(*pools))
    return [
        tuple(pool[(turn + 7 * at) % len(pool)] for at, pool in enumerate(pools))
        for turn in range(max(map(len, pools)))
    ]
