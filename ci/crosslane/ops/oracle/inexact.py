"""Values with a bound on their error, carried from one step of a calculation to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from types import EllipsisType

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.oracle.expectation import SMALLEST_NORMAL, Numbers, growth

Index = int | slice | EllipsisType | None


@dataclass(frozen=True)
class Inexact:
    values: Reals
    errors: Reals

    def __getitem__(self, at: Index | tuple[Index, ...]) -> "Inexact":
        return Inexact(self.values[at], self.errors[at])

    @staticmethod
    def stack(parts: "list[Inexact]", axis: int) -> "Inexact":
        values, errors = [part.values for part in parts], [part.errors for part in parts]
        return Inexact(np.stack(values, axis), np.stack(errors, axis))

    def as_rows(self) -> Numbers:
        length = self.values.shape[-1]
        return Numbers(self.values.reshape(-1, length), self.errors.reshape(-1, length))


def polynomial(formula: Callable[..., Reals], roundings: int, *given: Inexact | Reals) -> Inexact:
    """`formula` only adds and multiplies, and rounds no term more than n = `roundings` times.

    On magnitudes such a formula f never falls, so its error is largest where all errors e push
    outward: f(|x| + e) x (1 + g(n)) - f(|x|).
    """
    values = [one.values if isinstance(one, Inexact) else one for one in given]
    sizes = [np.abs(one) for one in values]
    outward = [
        size + one.errors if isinstance(one, Inexact) else size
        for size, one in zip(sizes, given, strict=True)
    ]
    errors = formula(*outward) * (1 + growth(roundings)) - formula(*sizes)
    return Inexact(formula(*values), errors + roundings * SMALLEST_NORMAL)


def exponential(exponent: Inexact | Reals, roundings: int) -> Inexact:
    """A kernel may first multiply by a rounded log2(e), which is two roundings of the exponent."""
    x, errors = (
        (exponent.values, exponent.errors) if isinstance(exponent, Inexact) else (exponent, 0.0)
    )
    power = np.exp(x)
    highest = np.exp(x + errors + growth(2) * np.abs(x)) * (1 + growth(roundings))
    return Inexact(power, highest - power + 2 * SMALLEST_NORMAL)
