"""soft_max of f32 rows, and the gradients that training takes through it.

The inputs are the logits, a mask, and a sink for each head: one more logit, with no output.
The parameters scale the logits, and give the largest bias of ALiBi. The planes are the heads.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import array_of, repeated, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, Tensor, shape_of
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.classes import Dimensions, offered, sizes_at
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.attention import alibi_slopes
from crosslane.ops.oracle.expectation import (
    ROUNDOFF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Numbers,
    growth,
)
from crosslane.ops.rows import (
    EXP_ROUNDINGS,
    Forms,
    first_input,
    row_axes,
    row_input,
    row_op,
    row_parameter,
    row_space,
    row_values,
)

_SCALE = 0.37
_LARGEST_BIAS = 8


def _normalized(logits: Reals, logit_error: Reals) -> Numbers:
    """Within y x (g(n + 11) + the errors of its own exponent and of the others'), plus 2^-125.

    A row has n elements, and a sink is one more. An exp counts above the line and below it.
    """
    shifted = logits - logits.max(axis=-1, keepdims=True)
    y = np.exp(shifted) / np.exp(shifted).sum(axis=-1, keepdims=True)
    # An absolute error in an exponent is a relative error in its power.
    exponent_error = logit_error + ROUNDOFF * np.abs(shifted)
    exponent_error[np.isinf(logits)] = 0
    in_sum = (y * exponent_error).sum(axis=-1, keepdims=True)
    relative = np.expm1(exponent_error + in_sum) + growth(y.shape[-1] + 2 * EXP_ROUNDINGS + 3)
    return Numbers(y, relative * y + 2 * SMALLEST_NORMAL)


def soft_max(call: Call, _: Arithmetic) -> Numbers:
    x, *others = map(array_of, call.inputs)
    logits = x * row_parameter(call)
    error = ROUNDOFF * np.abs(logits)
    if others:
        mask, heads = repeated(others[0], x.shape), x.shape[1]
        if len(call.parameters) > 1 and call.parameters[1] > 0:
            mask = mask * alibi_slopes(heads, row_parameter(call, 1))[:, None, None]
            # A slope is a power of a power, each of which may be 1 ULP off.
            error = error + growth(4 * heads + 3) * np.abs(mask)
        logits = logits + mask
    error = error + ROUNDOFF * np.abs(logits)
    if len(others) > 1:
        sinks = np.broadcast_to(others[1].reshape(-1, 1, 1), (*x.shape[:3], 1))
        logits, error = np.append(logits, sinks, -1), np.append(error, 0 * sinks, -1)
    y, k = _normalized(logits, error), x.shape[-1]
    return Numbers(y.values[..., :k].reshape(-1, k), y.bounds[..., :k].reshape(-1, k))


def soft_max_back(call: Call, _: Arithmetic) -> Numbers:
    """s p (x - sum(p x)), from the gradient x of a soft_max's result, that result p, and a scale s.

    The bound is |s p| x g(n + 5) x sum|p x| for the sum, plus g(3) of the result.
    """
    gradient, y = row_input(call), row_input(call, 1)
    terms, factor = y * gradient, row_parameter(call) * y
    dx = factor * (gradient - terms.sum(axis=1, keepdims=True))
    in_sum = growth(y.shape[1] + 5) * np.abs(terms).sum(axis=1, keepdims=True)
    return Numbers(dx, np.abs(factor) * in_sum + growth(3) * np.abs(dx) + 3 * SMALLEST_SUBNORMAL)


def cross_entropy_loss_back(call: Call, _: Arithmetic) -> Numbers:
    """From the logits, the labels, and the gradient of the mean loss of a row.

    The bound is soft_max's times the gradient of a row, plus g(3) of the result.
    """
    logits, labels, gradient = (row_input(call, index) for index in range(3))
    y, factor = _normalized(logits, np.zeros_like(logits)), gradient.item() / len(logits)
    dx = (y.values - labels) * factor
    bounds = abs(factor) * y.bounds * (1 + growth(3)) + growth(3) * np.abs(dx)
    return Numbers(dx, bounds + SMALLEST_SUBNORMAL)


def _families(info: OfferedType) -> list[str]:
    return ["masked", "mask"] if "soft-max-mask" in info.offers else ["masked"]


def _attention(info: OfferedType) -> Dimensions:
    if not {"soft-max-mask", "row-views"} <= info.offers:
        return {}
    return {
        # ALiBi has a second rule for the heads past a power of two.
        "planes": (("1x1", "2x3", "8x1"), ("3x1", "6x2", "12x1")),
        "mask": ("none", "f32", "f16"),
        "bias": ("none", "alibi", *offered(info, "soft-max", "sinks")),
    }


def _logits(source: InputSource, info: OfferedType, point: Point) -> Iterator[Tensor]:
    k, m, heads, _ = sizes_at(point)
    yield first_input(source, info, point)
    if point.get("mask", "none") != "none":
        yield tensor_of("mask", point["mask"], row_values(source, "masked", (k, m, 1, 1)))
    if point.get("bias") == "sinks":
        yield tensor_of("sinks", "f32", source.rng.standard_normal(heads) * 2)


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    has_sinks = len(call.inputs) > 2
    for axis in row_axes(replace(call, inputs=call.inputs[:2]), unit):
        is_heads = axis.name == "planes" and has_sinks
        yield across(axis.name, {0: 2, 2: 0}, shape_of(call.inputs[0])[2]) if is_heads else axis


def _shares(source: InputSource, point: Point, name: str) -> Tensor:
    powers = np.exp(row_values(source, "random", sizes_at(point)) / 2)
    return tensor_of(name, "f32", powers / powers.sum(axis=-1, keepdims=True))


def _with_result(source: InputSource, info: OfferedType, point: Point) -> list[Tensor]:
    return [first_input(source, info, point), _shares(source, point, "result")]


def _with_labels(source: InputSource, info: OfferedType, point: Point) -> list[Tensor]:
    gradient = tensor_of("gradient", "f32", source.rng.uniform(0.5, 2, 1))
    return [first_input(source, info, point), _shares(source, point, "labels"), gradient]


def _gradient(op: Op, forms: Forms) -> Op:
    """A row of one element has a gradient of zero, which would prove nothing."""
    forms = replace(forms, dimensions=lambda _: {"path": [""]}, is_legal=lambda at: at["k"] > 1)
    return replace(
        op, spaces=lambda info: [row_space(op.name, info, forms, (_SCALE,))], axes=row_axes
    )


_FORMS = Forms(
    dimensions=_attention,
    inputs=_logits,
    parameters=lambda point: (_SCALE, _LARGEST_BIAS if point.get("bias") == "alibi" else 0),
    is_legal=lambda point: point.get("bias", "none") == "none" or point["mask"] != "none",
)

OPS = (
    replace(row_op("soft_max", soft_max, (_SCALE,), families=_families, forms=_FORMS), axes=_axes),
    _gradient(
        Op(
            "soft_max_back",
            lambda _: (),
            soft_max_back,
            stops=lambda *_: ["ggml_compute_forward_soft_max_ext_back"],
        ),
        Forms(inputs=_with_result),
    ),
    _gradient(
        Op("cross_entropy_loss_back", lambda _: (), cross_entropy_loss_back),
        Forms(inputs=_with_labels),
    ),
)
