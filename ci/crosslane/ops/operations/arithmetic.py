"""Element-wise arithmetic on f32 rows."""

import numpy as np

from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.rows import row_input, row_op, row_parameter


def add(call: Call, _: Arithmetic) -> Numbers:
    return Numbers.exactly(call.inputs[0].values() + call.inputs[1].values())


def mul(call: Call, _: Arithmetic) -> Numbers:
    return Numbers.exactly(call.inputs[0].values() * call.inputs[1].values())


def scale(call: Call, _: Arithmetic) -> Numbers:
    scaled, bias = row_input(call) * row_parameter(call), row_parameter(call, 1)
    return Numbers(scaled + bias, growth(2) * (np.abs(scaled) + abs(bias)) + SMALLEST_SUBNORMAL)


OPS = (
    row_op("add", add, is_binary=True, families=lambda _: ["broadcast"]),
    row_op("mul", mul, is_binary=True, families=lambda _: ["broadcast"]),
    row_op("scale", scale, (1.7, -0.3), families=lambda _: ["no-bias"]),  # a factor and a bias
)
