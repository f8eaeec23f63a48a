"""The two factors of a sum of float products, such as a convolution."""

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import Sizes
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.weights import signs
from crosslane.ops.description import OfferedType
from crosslane.support.vocabulary import OUTLIERS

DATA = "random", "exact"
MOST_UNITS = 2048  # that a half can count


def data_for(info: OfferedType) -> tuple[str, ...]:
    """A subject that multiplies halves by halves may sum in halves, where units are exact.

    A sum then has at most MOST_UNITS terms.
    """
    return ("units",) if info.name == info.activation == "f16" else DATA


def factor(source: InputSource, data: str, sizes: Sizes) -> Reals:
    """Exact data is small whole numbers, whose sums have a bound of zero. Units are 1 or -1."""
    shape = sizes[::-1]
    if data == "random":
        return source.rng.standard_normal(shape)
    if data == OUTLIERS:  # a half holds each, and no product of two
        return 32 * source.rng.integers(9, 17, shape).astype(np.float64)
    return signs(source, shape) * (source.rng.integers(1, 9, shape) if data == "exact" else 1)


def as_halves(values: Reals) -> Reals:
    return values.astype(np.float16).astype(np.float64)
