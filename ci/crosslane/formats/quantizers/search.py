"""The search for scales that make the squared error of a group of weights small.

Groups are columns, [element, group], so that each sum is a few additions of long vectors. That is
fast, and it gives the same bytes on every machine.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import Bytes, Floats

Halves = NDArray[np.float16]

_LARGEST_HALF = 65504
_SMALLEST_HALF = 2.0**-24
# How far the ends of a group's range are moved inwards, in steps, to start a fit from.
_INSETS = (-0.25, 0.1, 0.45)


def ratio(numerator: Floats | float, denominator: Floats) -> Floats:
    """Zero where the denominator is too small to divide by."""
    is_tiny = np.abs(denominator) < 1e-30
    return np.asarray(np.where(is_tiny, 0, numerator) / np.where(is_tiny, 1, denominator), "f4")


def peaks(groups: Floats) -> Floats:
    """The element of each group with the largest magnitude, with its sign."""
    low, high = groups.min(axis=0), groups.max(axis=0)
    return np.asarray(np.where(high > -low, high, low))


def covering_half(steps: Floats) -> Halves:
    """Rounded away from zero, so that no multiple of a step falls short of what it stands for."""
    size = np.minimum(np.abs(steps), _LARGEST_HALF)
    size = np.where(size < 2.0**-14, np.ceil(size / _SMALLEST_HALF) * _SMALLEST_HALF, size)
    return np.asarray(np.copysign(size, steps), np.float16)


@dataclass(frozen=True)
class Integers:
    low: int
    high: int

    def levels(self, scaled: Floats) -> Floats:
        """The nearest ones. This overwrites its argument."""
        return np.clip(np.rint(scaled, out=scaled), self.low, self.high, out=scaled)

    def codes(self, scaled: Floats) -> Bytes:
        return (self.levels(scaled) - self.low).astype(np.uint8)


class CodeBook:
    """Whole levels within [-128, 128), unevenly spaced."""

    def __init__(self, levels: Iterable[int]) -> None:
        book = np.array(list(levels), np.float32)
        # The nearest level changes only at multiples of a half, so a table of halves is exact.
        centres = np.arange(512) / 2 - 127.75
        self._codes = np.abs(centres[:, None] - book).argmin(axis=1).astype(np.uint8)
        self._levels = book[self._codes]

    def levels(self, scaled: Floats) -> Floats:
        return np.asarray(self._levels.take(self._cells(scaled), mode="clip"))

    def codes(self, scaled: Floats) -> Bytes:
        return np.asarray(self._codes.take(self._cells(scaled), mode="clip"))

    @staticmethod
    def _cells(scaled: Floats) -> NDArray[np.intp]:
        return np.clip(2 * scaled + 256, 0, 511).astype(np.intp)


Grid = Integers | CodeBook


def fit_scales(groups: Floats, grid: Grid, anchors: Iterable[float]) -> Floats:
    """Put each group's peak on every anchor in turn, round, and refit by least squares."""
    peak = peaks(groups)
    unit = groups * ratio(1, peak)
    best, best_gain = np.zeros_like(peak), np.zeros_like(peak)
    for anchor in anchors:
        levels = grid.levels(unit * np.float32(anchor))
        overlap = (levels * unit).sum(axis=0)
        scale = ratio(overlap, (levels * levels).sum(axis=0))
        gain = scale * overlap  # what the fit takes off the squared error
        best, best_gain = np.where(gain > best_gain, scale, best), np.maximum(gain, best_gain)
    return best * peak


def fit_ranges(groups: Floats, grid: Integers) -> tuple[Floats, Floats]:
    """Scales and minima, both positive, for weights of the form scale x level - minimum."""
    low, mean = np.minimum(groups.min(axis=0), 0), groups.mean(axis=0)
    span = groups.max(axis=0) - low
    unit, centred = (groups - low) * ratio(1, span), groups - mean
    scale, minimum, best_gain = span / np.float32(grid.high), -low, np.zeros_like(span)
    for below, above in ((below, above) for below in _INSETS for above in _INSETS):
        levels = grid.levels(unit * np.float32(grid.high + below + above) - np.float32(below))
        mean_level = levels.mean(axis=0)
        overlap = (levels * centred).sum(axis=0)
        slope = ratio(overlap, (levels * levels).sum(axis=0) - len(groups) * mean_level**2)
        offset = slope * mean_level - mean
        gain = np.where(offset >= 0, slope * overlap, 0)
        better, best_gain = gain > best_gain, np.maximum(gain, best_gain)
        scale, minimum = np.where(better, slope, scale), np.where(better, offset, minimum)
    return scale, minimum


def squared_errors(groups: Floats, grid: Grid, scales: Floats) -> Floats:
    residue = grid.levels(groups * ratio(1, scales)) * scales - groups
    return np.asarray((residue * residue).sum(axis=0))
