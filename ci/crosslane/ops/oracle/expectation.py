"""The forms that a right answer takes, and the constants that bounds are made of."""

from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import Bytes, Reals

ROUNDOFF = 2.0**-24
HALF_ROUNDOFF = 2.0**-11
LARGEST_HALF = 65504
SMALLEST_HALF = 2.0**-24
SMALLEST_NORMAL = 2.0**-126
SMALLEST_SUBNORMAL = 2.0**-149


@dataclass(frozen=True)
class Numbers:
    """Each f32 output lies within its bound of its value.

    With a `group`, that holds for the root mean square of so many neighbours, and not for each.
    The sign of a zero counts where the bound is 0 by definition: in copies, conversions, and the
    sum or product of two floats. It does not count in a sum of many terms, even an exact one.
    """

    values: Reals
    bounds: Reals
    group: int = 1
    has_signed_zeros: bool = False  # the operation leaves a kernel no choice of a zero's sign
    may_overflow: bool = False  # the kernel may sum in halves, and no half holds some of the sums

    @staticmethod
    def exactly(values: object) -> "Numbers":
        reals = np.asarray(values, np.float64)
        return Numbers(reals, np.zeros_like(reals), has_signed_zeros=True)


@dataclass(frozen=True)
class LegalBytes:
    """Each block of the output equals that block in one of these. The first is the reference."""

    alternatives: tuple[Bytes, ...]
    block_size: int


@dataclass(frozen=True)
class Undefined:
    """The subject's arithmetic has no defined result for this input."""

    reason: str


Expectation = Numbers | LegalBytes | Undefined
Expectations = Expectation | tuple[Expectation, ...]  # one for each output


def each_of(expected: Expectations) -> tuple[Expectation, ...]:
    return expected if isinstance(expected, tuple) else (expected,)


def growth(operations: float, roundoff: float = ROUNDOFF) -> float:
    """g(n): the relative error that a chain of roundings can reach."""
    return float(np.expm1(operations * np.log1p(roundoff)))
