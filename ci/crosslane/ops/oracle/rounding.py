"""Bounds that several operations share: of a float sum, and of a result that is stored short."""

from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    LARGEST_HALF,
    ROUNDOFF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Numbers,
    growth,
)

# The relative error of a rounding, and the absolute one near zero, where bf16 may be flushed.
_ROUNDINGS = {"f16": (HALF_ROUNDOFF, 2.0**-25), "bf16": (2.0**-8, SMALLEST_NORMAL)}


def stored(result: Numbers, type_name: str) -> Numbers:
    """An f32 result after it is rounded to the type, which adds 2^-11 of it, or 2^-8 in bf16."""
    if type_name not in _ROUNDINGS:
        return result
    relative, absolute = _ROUNDINGS[type_name]
    rounding = relative * (np.abs(result.values) + result.bounds) + absolute
    return Numbers(result.values, result.bounds + rounding)


def of_kernel_type(sums: Numbers, type_name: str) -> Numbers:
    """A subject may sum the products of an f16 kernel in halves.

    Real models have sums past 65504, so an overflow fails even where its authors chose it.
    """
    is_large = bool(np.abs(sums.values).max() > LARGEST_HALF)
    return replace(sums, may_overflow=type_name == "f16" and is_large)


def float_sums(values: Reals, magnitudes: Reals, terms: int, *factors: Reals) -> Numbers:
    """Sums of n products in any order, within g(n + 2) x the sum of their magnitudes.

    Those of small whole `factors` are exact.
    """
    bounds = growth(terms + 2) * magnitudes + terms * SMALLEST_SUBNORMAL
    if factors and all((factor == np.rint(factor)).all() for factor in factors):
        bounds[magnitudes < 1 / ROUNDOFF] = 0
    return Numbers(values, bounds)
