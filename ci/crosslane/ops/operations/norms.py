"""Norms of f32 rows, and of groups of planes. The first parameter is the epsilon."""

from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import array_of
from crosslane.ops.call import Arithmetic, Call, Tensor
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.classes import Dimensions, elements_at, planes_at
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.rows import (
    Forms,
    broadcast_input,
    first_input,
    row_axes,
    row_input,
    row_op,
    row_parameter,
    row_space,
    second_input,
)

_LAYOUTS = "padded", "permuted"
_EPSILONS = {"epsilon": ("1e-5", ("1e-12", "0.02"))}


def rms_norm(call: Call, _: Arithmetic) -> Numbers:
    """Within g(n/2 + 6) x |y| for a row of n, since the root halves the error of the sum.

    A second input multiplies the result, as a model's weights do, and adds one rounding.
    """
    x, is_weighted = row_input(call), len(call.inputs) > 1
    y = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + row_parameter(call))
    if is_weighted:
        y *= broadcast_input(call, 1)
    return Numbers(y, growth(x.shape[1] / 2 + 6 + is_weighted) * np.abs(y) + SMALLEST_SUBNORMAL)


def l2_norm(call: Call, _: Arithmetic) -> Numbers:
    """Within g(n/2 + 4) x |y| for a row of n, since the root halves the error of the sum."""
    x = row_input(call)
    y = x / np.maximum(np.sqrt(np.sum(x * x, axis=1, keepdims=True)), row_parameter(call))
    return Numbers(y, growth(x.shape[1] / 2 + 4) * np.abs(y) + SMALLEST_SUBNORMAL)


def _standardized(x: Reals, epsilon: float) -> Numbers:
    """Within g(n/2 + 8) x |y|, plus the mean's error, g(n + 1) x mean|x|, over the deviation."""
    n = x.shape[1]
    centred = x - x.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + epsilon)
    y = centred / deviation
    # An error in the mean shifts every output, and adds its square to the variance.
    shift = growth(n + 1) * np.abs(x).mean(axis=1, keepdims=True) / deviation
    relative = growth(n / 2 + 8) + shift**2
    return Numbers(y, shift + relative * (np.abs(y) + shift) + SMALLEST_SUBNORMAL)


def norm(call: Call, _: Arithmetic) -> Numbers:
    return _standardized(row_input(call), row_parameter(call))


def group_norm(call: Call, _: Arithmetic) -> Numbers:
    """The planes are channels. Where the groups do not divide them, the last has fewer."""
    x = array_of(call.inputs[0])
    size = -(-x.shape[1] // int(call.parameters[1]))
    groups = (x[:, start : start + size] for start in range(0, x.shape[1], size))
    parts = [_standardized(group.reshape(len(x), -1), row_parameter(call)) for group in groups]
    return Numbers(np.hstack([p.values for p in parts]), np.hstack([p.bounds for p in parts]))


def _epsilon(point: Point) -> list[float]:
    return [float(point["epsilon"])]


def _weighting(info: OfferedType) -> Dimensions:
    weights = ["none", "row", "whole"] if "row-views" in info.offers else ["none"]
    return {**_EPSILONS, "second": weights}


def _weighted(source: InputSource, info: OfferedType, point: Point) -> Iterator[Tensor]:
    yield first_input(source, info, point)
    if point["second"] != "none":
        yield second_input(source, "f32", point)


_PLAIN = Forms(_LAYOUTS, lambda _: _EPSILONS, parameters=_epsilon)
_WEIGHTED = Forms(_LAYOUTS, _weighting, _weighted, _epsilon)
_GROUPED = Forms(
    _LAYOUTS,
    lambda _: {
        "k": (range(16, 65, 16), range(1, 8), range(9, 64, 2), range(65, 140)),
        "planes": (("4x1", "6x1"), ("7x1", "5x2"), ("6x3", "64x1")),
        "groups": ((2, 3), 1, (4, 32)),
        **_EPSILONS,
    },
    parameters=lambda point: (*_epsilon(point), point["groups"]),
    is_legal=lambda point: point["groups"] <= min(planes_at(point)[0], elements_at(point) // 4),
)

OPS = (
    row_op("norm", norm, (1e-5,), forms=_PLAIN),
    row_op("rms_norm", rms_norm, (1e-5,), forms=_WEIGHTED),
    row_op("l2_norm", l2_norm, (0.02,), forms=_PLAIN),  # above the norm of a short, small row
    Op(
        "group_norm",
        lambda _: (),
        group_norm,
        spaces=lambda info: [row_space("group_norm", info, _GROUPED)],
        axes=row_axes,
    ),
)
