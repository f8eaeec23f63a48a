"""KleidiAI's products. Each of its kernels rounds in a way of its own, so the bound covers all."""

import numpy as np

from crosslane.formats.blocks import FORMATS, Reals
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import HALF_ROUNDOFF, Numbers, growth
from crosslane.ops.oracle.products import batched_product, split_terms

_ONE_SCALE_FOR_A_ROW = ("q8_0", "q6_K")  # of the weights too, which become 8-bit codes
_HALF_A_STEP = 0.51 / 127  # of the largest value that shares the scale


def _rounding(rows: Reals, run: int) -> Reals:
    """A run with one value beside 0 loses nothing, with a zero point or without."""
    runs = rows.reshape(len(rows), -1, run)
    low, high = runs.min(axis=-1, keepdims=True), runs.max(axis=-1, keepdims=True)
    peak = np.where(high > -low, high, low)
    is_kept = ((runs == 0) | (runs == peak)).all(axis=-1, keepdims=True)
    losses: Reals = np.abs(peak) * _HALF_A_STEP * ~is_kept * (runs != 0)
    return losses.reshape(rows.shape)


def kleidiai_product(call: Call, arithmetic: Arithmetic) -> Numbers:
    """Each activation may be half a step of an 8-bit code off, beside the error of the sum.

    The step is that of a block, or of the whole row for q8_0 and q6_K, whose weights are rounded to
    such codes too. That is wide, so most cases have activations that no rounding changes.
    """
    weights, activations = call.inputs
    if FORMATS[weights.type].block == 1:
        return batched_product(call, arithmetic)
    x, _, magnitudes = split_terms(weights)
    y = activations.values().astype(np.float64)
    is_by_row = weights.type in _ONE_SCALE_FOR_A_ROW
    doubt = _rounding(y, weights.elements if is_by_row else FORMATS[weights.type].block)
    relative = growth(weights.elements + 8)
    if not is_by_row:  # scales may be kept as halves, on either side
        relative += growth(3, HALF_ROUNDOFF)
    errors = relative * magnitudes
    if is_by_row:
        steps = np.abs(x).max(axis=1, keepdims=True) / 127
        codes = x / np.where(steps, steps, 1)
        errors += steps * (np.abs(codes - np.rint(codes)) + 2.0**-14)
    return Numbers(y @ x.T, (np.abs(y) + doubt) @ errors.T + doubt @ magnitudes.T)
