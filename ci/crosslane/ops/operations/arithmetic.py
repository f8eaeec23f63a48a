"""Element-wise arithmetic. The second input may be smaller than the first, and is repeated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.ops.arrays import laid_out
from crosslane.ops.call import Arithmetic, Call, Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.classes import Dimensions, elements_at, planes_at
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.oracle.rounding import stored
from crosslane.ops.rows import (
    Forms,
    broadcast_input,
    first_input,
    row_input,
    row_op,
    row_parameter,
    second_input,
)

_SCALINGS = {"both": (1.7, -0.3), "factor": (0.088, 0.0)}  # a factor and a bias


def add(call: Call, _: Arithmetic) -> Numbers:
    total = call.inputs[0].values() + broadcast_input(call, 1).astype(np.float32)
    return stored(Numbers.exactly(total), call.type)


def mul(call: Call, _: Arithmetic) -> Numbers:
    return Numbers.exactly(call.inputs[0].values() * broadcast_input(call, 1).astype(np.float32))


def scale(call: Call, _: Arithmetic) -> Numbers:
    """x s + b, within g(2) x (|x s| + |b|), whether or not the two steps are fused."""
    scaled, bias = row_input(call) * row_parameter(call), row_parameter(call, 1)
    return Numbers(scaled + bias, growth(2) * (np.abs(scaled) + abs(bias)) + SMALLEST_SUBNORMAL)


def _second(info: OfferedType) -> Dimensions:
    if info.name == "f32":
        return {"second": ("whole", "row", "plane", "column")}
    return {"other": ("f32", info.name)} if info.name in ("f16", "bf16") else {}


def _operands(source: InputSource, info: OfferedType, point: Point) -> Iterator[Tensor]:
    if info.name in ("f32", "f16", "bf16"):
        yield first_input(source, info, point)
    else:
        blocks = weights.random(source, info, elements_at(point) // point["k"], point["k"])
        yield laid_out(blocks, planes_at(point), point.get("view", "packed"))
    yield second_input(source, point.get("other", "f32"), point)


_BINARY = Forms(("padded", "permuted"), _second, _operands)
_SCALED = Forms(
    dimensions=lambda _: {"scaling": tuple(_SCALINGS)},
    parameters=lambda point: _SCALINGS[point["scaling"]],
)

OPS = (
    replace(
        row_op("add", add, is_binary=True, families=lambda _: ["broadcast"], forms=_BINARY),
        relies_on=lambda use: [f"dequantize/{use.type}"],
    ),
    row_op("mul", mul, is_binary=True, families=lambda _: ["broadcast"], forms=_BINARY),
    row_op("scale", scale, _SCALINGS["both"], families=lambda _: ["no-bias"], forms=_SCALED),
)
