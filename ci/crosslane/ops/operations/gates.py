"""The activation functions: silu, swiglu and gelu."""

from collections.abc import Callable

import numpy as np

from crosslane.ops.call import Arithmetic, Call, Reply
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Numbers,
    growth,
)
from crosslane.ops.rows import EXP_ROUNDINGS, row_input, row_op

_GELU_STEEPEST_SLOPE = 1.13
# A rounding early in a polynomial changes about one result in 20,000.
_LAST_BITS = ("exponents", 4096, 16), ("half-powers", 4096, 64)


def silu(call: Call, _: Arithmetic) -> Numbers:
    x = row_input(call)
    y = x / (1 + np.exp(-x))
    # Where exp(-x) nears overflow, the quotient may become 0.
    lost = (np.abs(x) + 1) * SMALLEST_NORMAL
    return Numbers(y, growth(EXP_ROUNDINGS + 3) * np.abs(y) + lost)


def swiglu(call: Call, arithmetic: Arithmetic) -> Numbers:
    gate, up = silu(call, arithmetic), row_input(call, 1)
    y = gate.values * up
    return Numbers(y, gate.bounds * np.abs(up) + growth(2) * np.abs(y) + SMALLEST_SUBNORMAL)


def gelu(call: Call, _: Arithmetic) -> Numbers:
    """The tanh form. From -10 to 10, ggml reads it from a table of halves, indexed by halves."""
    x = row_input(call)
    y = 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * x * (1 + 0.044715 * x * x)))
    index_error = _GELU_STEEPEST_SLOPE * np.abs(x - x.astype(np.float16))
    table = index_error + HALF_ROUNDOFF * (np.abs(y) + index_error) + 2.0**-25
    # 1 + tanh cancels, so its error is absolute.
    return Numbers(y, np.where(np.abs(x) < 10, table, 0) + growth(8) * np.abs(x))


def _stops(operator: str) -> Callable[[Call, Reply], list[str]]:
    return lambda call, _: [f"ggml_vec_{call.op}_f32", f"ggml_compute_forward_{operator}"]


OPS = (
    row_op("silu", silu, more_cases=_LAST_BITS, stops=_stops("unary")),
    row_op("gelu", gelu, stops=_stops("unary")),
    row_op("swiglu", swiglu, is_binary=True, stops=_stops("glu")),
)
