"""The scores by which DeepSeek's sparse attention picks its keys.

A key's score for a token is its mask, plus the sum over the heads of weight x max(query . key, 0).
The inputs are the queries, the keys, the weights and the mask. In a case, m counts the keys.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.ops.arrays import (
    Sizes,
    array_of,
    laid_out,
    output_of,
    repeated,
    shaped_by,
    tensor_of,
)
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import classes, weights
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.rows import row_values


def _expect(call: Call, _: Arithmetic) -> Numbers:
    """A sum of sums: its chain is the size of a head, plus the heads, plus 1 for the mask."""
    queries, keys, shares, mask = map(array_of, call.inputs)
    keys, shares = keys[:, :, 0], shares[:, 0]
    dots = np.einsum("sthe,ske->sthk", queries, keys)
    magnitudes = np.einsum("sthe,ske->sthk", np.abs(queries), np.abs(keys))
    scores = np.einsum("sth,sthk->stk", shares, np.maximum(dots, 0))
    mask = repeated(mask[:, 0], scores.shape)
    # max(x, 0) adds no error.
    terms = sum(queries.shape[2:]) + 3
    total = np.einsum("sth,sthk->stk", np.abs(shares), magnitudes) + np.abs(mask)
    bounds = growth(terms) * total + terms * SMALLEST_SUBNORMAL
    return Numbers(scores + mask, np.where(np.isinf(mask), 0, bounds))


def _sizes(call: Call) -> Sizes:
    *_, tokens, streams = shape_of(call.inputs[0])
    return shape_of(call.inputs[1])[2], tokens, 1, streams


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    k, heads, tokens, streams = shape_of(call.inputs[0])
    own = (index for index, one in enumerate(call.inputs) if shape_of(one)[3] == streams)
    yield across("streams", dict.fromkeys(own, 3), streams)
    yield across("tokens", {0: 2, 2: 1, 3: 1}, tokens)
    yield across("keys", {1: 2, 3: 0}, call.inputs[3].elements)
    yield across("heads", {0: 1, 2: 0}, heads)
    yield across("blocks", {0: 0, 1: 0}, k // unit)


def _space(info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        k, m, tokens, streams = classes.sizes_at(point)
        heads, layout, normal = point["heads"], point["view"], source.rng.standard_normal
        keys = replace(weights.random(source, info, m * streams, k), name="keys")
        mask = row_values(
            source, "masked", (m, tokens, 1, streams if point["mask"] == "own" else 1)
        )
        inputs = (
            tensor_of("queries", "f32", normal((streams, tokens, heads, k)), layout),
            laid_out(keys, (m, streams), layout),
            tensor_of("weights", "f32", normal((streams, 1, tokens, heads)), layout),
            tensor_of("mask", "f16", mask, layout),
        )
        return inputs, output_of((m, tokens, 1, streams))

    dimensions = {
        "k": classes.lengths_of(info),
        "m": (range(6, 10), range(10, 40)),
        "heads": ((2, 3), (1, 8, 64)),
        "planes": classes.PLANES,  # tokens and streams
        "mask": ("shared", "own"),
        "view": ("packed", "padded"),
    }
    return classes.space_of(
        "lightning_indexer",
        info,
        dimensions,
        recipe,
        work=lambda point: classes.elements_at(point) * point["heads"],
        limit=40_000,
    )


OPS = (
    Op(
        "lightning_indexer",
        lambda _: (),
        _expect,
        spaces=lambda info: [_space(info)],
        axes=_axes,
        work=lambda call: math.prod(shape_of(call.inputs[0])) * _sizes(call)[0],
        relies_on=lambda use: [f"dequantize/{use.type}", "vec_dot/f32"],
        **shaped_by(_sizes),
    ),
)
