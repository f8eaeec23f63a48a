"""Norms of f32 rows. The parameter is the epsilon."""

import numpy as np

from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.rows import row_input, row_op, row_parameter


def rms_norm(call: Call, _: Arithmetic) -> Numbers:
    x = row_input(call)
    y = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + row_parameter(call))
    # The root halves the relative error of the sum.
    return Numbers(y, growth(x.shape[1] / 2 + 6) * np.abs(y) + SMALLEST_SUBNORMAL)


def norm(call: Call, _: Arithmetic) -> Numbers:
    x = row_input(call)
    n = x.shape[1]
    centred = x - x.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + row_parameter(call))
    y = centred / deviation
    # An error in the mean shifts every output, and adds its square to the variance.
    shift = growth(n + 1) * np.abs(x).mean(axis=1, keepdims=True) / deviation
    relative = growth(n / 2 + 8) + shift**2
    return Numbers(y, shift + relative * (np.abs(y) + shift) + SMALLEST_SUBNORMAL)


OPS = (row_op("norm", norm, (1e-5,)), row_op("rms_norm", rms_norm, (1e-5,)))
