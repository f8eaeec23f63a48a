"""Element-wise operations, norms and soft_max on f32 rows."""

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    ROUNDOFF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Numbers,
    growth,
)

_EXP_ROUNDINGS = 4  # 2 ULP
_GELU_STEEPEST_SLOPE = 1.13


def _input(call: Call, index: int = 0) -> Reals:
    return call.inputs[index].values().astype(np.float64)


def _parameter(call: Call, index: int = 0) -> float:
    return float(np.float32(call.parameters[index]))


def add(call: Call, _: Arithmetic) -> Numbers:
    return Numbers.exactly(call.inputs[0].values() + call.inputs[1].values())


def mul(call: Call, _: Arithmetic) -> Numbers:
    return Numbers.exactly(call.inputs[0].values() * call.inputs[1].values())


def scale(call: Call, _: Arithmetic) -> Numbers:
    scaled, bias = _input(call) * _parameter(call), _parameter(call, 1)
    return Numbers(scaled + bias, growth(2) * (np.abs(scaled) + abs(bias)) + SMALLEST_SUBNORMAL)


def rms_norm(call: Call, _: Arithmetic) -> Numbers:
    x = _input(call)
    y = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + _parameter(call))
    # The root halves the relative error of the sum.
    return Numbers(y, growth(x.shape[1] / 2 + 6) * np.abs(y) + SMALLEST_SUBNORMAL)


def norm(call: Call, _: Arithmetic) -> Numbers:
    x = _input(call)
    n = x.shape[1]
    centred = x - x.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + _parameter(call))
    y = centred / deviation
    # An error in the mean shifts every output, and adds its square to the variance.
    shift = growth(n + 1) * np.abs(x).mean(axis=1, keepdims=True) / deviation
    relative = growth(n / 2 + 8) + shift**2
    return Numbers(y, shift + relative * (np.abs(y) + shift) + SMALLEST_SUBNORMAL)


def soft_max(call: Call, _: Arithmetic) -> Numbers:
    scaled = _input(call) * _parameter(call)
    logits = scaled + (_input(call, 1) if len(call.inputs) > 1 else 0)
    shifted = logits - logits.max(axis=1, keepdims=True)
    y = np.exp(shifted) / np.exp(shifted).sum(axis=1, keepdims=True)
    # An absolute error in an exponent is a relative error in its power.
    exponent_error = ROUNDOFF * (np.abs(scaled) + np.abs(logits) + np.abs(shifted))
    exponent_error[np.isinf(logits)] = 0
    in_sum = (y * exponent_error).sum(axis=1, keepdims=True)
    relative = np.expm1(exponent_error + in_sum) + growth(y.shape[1] + 2 * _EXP_ROUNDINGS + 3)
    return Numbers(y, relative * y + 2 * SMALLEST_NORMAL)


def silu(call: Call, _: Arithmetic) -> Numbers:
    x = _input(call)
    y = x / (1 + np.exp(-x))
    # Where exp(-x) nears overflow, the quotient may become 0.
    lost = (np.abs(x) + 1) * SMALLEST_NORMAL
    return Numbers(y, growth(_EXP_ROUNDINGS + 3) * np.abs(y) + lost)


def swiglu(call: Call, arithmetic: Arithmetic) -> Numbers:
    gate, up = silu(call, arithmetic), _input(call, 1)
    y = gate.values * up
    return Numbers(y, gate.bounds * np.abs(up) + growth(2) * np.abs(y) + SMALLEST_SUBNORMAL)


def gelu(call: Call, _: Arithmetic) -> Numbers:
    """The tanh form. From -10 to 10, ggml reads it from a table of halves, indexed by halves."""
    x = _input(call)
    y = 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * x * (1 + 0.044715 * x * x)))
    index_error = _GELU_STEEPEST_SLOPE * np.abs(x - x.astype(np.float16))
    table = index_error + HALF_ROUNDOFF * (np.abs(y) + index_error) + 2.0**-25
    # 1 + tanh cancels, so its error is absolute.
    return Numbers(y, np.where(np.abs(x) < 10, table, 0) + growth(8) * np.abs(x))
