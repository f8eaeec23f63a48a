"""What a vector unit may give that takes every subnormal float for zero, as 32-bit NEON does.

Only a result that misses its usual bound is judged by these rules. Every term and result that
they do not name keeps its bound.
"""

from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FORMATS, Q8_BLOCKS, Reals, Scale
from crosslane.ops.call import Tensor
from crosslane.ops.oracle.expectation import (
    SMALLEST_HALF,
    SMALLEST_NORMAL,
    Expectation,
    Numbers,
    Undefined,
)

FLUSHING = "flushing f32"  # as an accumulator


def _float_factors(tensor: Tensor) -> Reals:
    """For each element, the float that a kernel multiplies: itself, or its block's scale.

    A weight's half-float scale counts as the smallest half.
    """
    row = FORMATS.get(tensor.type) if tensor.decoded is None else None
    if tensor.row_bytes >= tensor.elements and not (row and row.block > 1):
        return np.abs(tensor.values().astype(np.float64))
    if row and row.name in Q8_BLOCKS:
        scales = np.abs(tensor.data.view(Q8_BLOCKS[row.name])["d"].astype(np.float64))
    elif row and row.scale is Scale.POWER_OF_TWO:
        scales = np.exp2(tensor.data[:, :: row.size] - 128.0)
    else:
        scales = np.full((tensor.rows, 1), SMALLEST_HALF)
    return scales.repeat(tensor.elements // scales.shape[1], axis=1)


def without_flushed_terms(
    exact: Numbers, weights: Tensor, activations: Tensor, x: Reals, y: Reals
) -> Numbers:
    """A term may be missing if a float in it is subnormal, or the product of its floats is.

    Scalar code keeps such a term, so any of them may be there. All other terms must be.
    """
    of_x, of_y = _float_factors(weights), _float_factors(activations)
    values, bounds = exact.values.copy(), exact.bounds.copy()
    for row, factors in enumerate(of_y):
        least = np.minimum(np.minimum(of_x, factors), of_x * factors)
        terms = np.where(least < SMALLEST_NORMAL, x * y[row], 0)
        values[row] -= terms.sum(axis=1) / 2
        bounds[row] += np.abs(terms).sum(axis=1) / 2
    return Numbers(values, bounds)


def with_flushed_results(expected: Expectation, output: bytes) -> Expectation:
    """A rounded result that may be subnormal may also be zero. A copy may not."""
    if not isinstance(expected, Numbers):
        return expected
    actual = np.frombuffer(output, "<f4").reshape(expected.values.shape)
    may_vanish = (expected.bounds > 0) & (
        np.abs(expected.values) - expected.bounds < SMALLEST_NORMAL
    )
    if may_vanish.all() and not actual.any():
        return Undefined("this CPU's vectors may flush the whole answer to zero")
    return replace(expected, values=np.where(may_vanish & (actual == 0), 0, expected.values))
