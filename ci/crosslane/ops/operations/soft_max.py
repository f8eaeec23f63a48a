"""soft_max of f32 rows. The parameter scales them, and a second input is a mask."""

import numpy as np

from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.description import TypeInfo
from crosslane.ops.oracle.expectation import ROUNDOFF, SMALLEST_NORMAL, Numbers, growth
from crosslane.ops.rows import EXP_ROUNDINGS, row_input, row_op, row_parameter


def soft_max(call: Call, _: Arithmetic) -> Numbers:
    scaled = row_input(call) * row_parameter(call)
    logits = scaled + (row_input(call, 1) if len(call.inputs) > 1 else 0)
    shifted = logits - logits.max(axis=1, keepdims=True)
    y = np.exp(shifted) / np.exp(shifted).sum(axis=1, keepdims=True)
    # An absolute error in an exponent is a relative error in its power.
    exponent_error = ROUNDOFF * (np.abs(scaled) + np.abs(logits) + np.abs(shifted))
    exponent_error[np.isinf(logits)] = 0
    in_sum = (y * exponent_error).sum(axis=1, keepdims=True)
    relative = np.expm1(exponent_error + in_sum) + growth(y.shape[1] + 2 * EXP_ROUNDINGS + 3)
    return Numbers(y, relative * y + 2 * SMALLEST_NORMAL)


def _families(info: TypeInfo) -> list[str]:
    return ["masked", "mask"] if "soft-max-mask" in info.offers else ["masked"]


OPS = (row_op("soft_max", soft_max, (0.37,), families=_families),)
