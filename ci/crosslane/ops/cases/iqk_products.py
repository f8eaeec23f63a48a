"""Inputs for ik_llama.cpp's products. The activations are plain floats, which the fork rounds.

A point names them. k: elements in a row. m: weight rows. n: activation rows, or tokens.
planes: of weights. repeats: planes of activations for each. experts, used, shared: routing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals, as_bytes
from crosslane.ops.call import Output, Tensor, View
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.space import Point
from crosslane.ops.cases.weights import WeightMaker, powers, signs
from crosslane.ops.description import OfferedType

_Maker = Callable[[InputSource, int, Tensor], Reals]
_HEADS_FIRST = 0, 2, 1, 3
_GAP = 16  # keeps every row's alignment


def _uniform(source: InputSource, n: int, x: Tensor) -> Reals:
    """Neighbouring runs differ in size, so a scale in the wrong place shows."""
    sizes = np.abs(powers(source, (n, x.elements // 32), -0.5, 0.5)).repeat(32, axis=1)
    return sizes * source.rng.uniform(-1, 1, sizes.shape)


def _outliers(source: InputSource, n: int, x: Tensor) -> Reals:
    """As in a real model, a few are large. No two neighbours overflow a sum of 16 bits."""
    values = source.rng.uniform(-0.25, 0.25, (n * x.elements // 4, 4))
    starts = np.arange(0, len(values), 5)
    values[starts] = np.eye(4)[source.rng.integers(0, 4, len(starts))]
    values[starts] *= signs(source, (len(starts), 1)) * source.rng.uniform(1, 2, (len(starts), 1))
    return values.reshape(n, -1)


def _one_hot(source: InputSource, n: int, x: Tensor) -> Reals:
    """Each row picks out one weight, so even a loose bound sees it."""
    values = np.zeros((n, x.elements))
    places = np.resize(source.rng.permutation(x.elements), n)
    values[np.arange(n), places] = powers(source, (n,), -1, 1)
    return values


def _same_sign(source: InputSource, n: int, x: Tensor) -> Reals:
    rows = x.values()[np.arange(n) % x.rows]
    return np.where(rows < 0, -1.0, 1.0) * source.rng.uniform(1, 2, (n, 1))


def _constant(source: InputSource, n: int, x: Tensor) -> Reals:
    values = np.resize([1, -1], (n, 1)) * source.rng.uniform(1, 2, (n, 1))
    return np.repeat(values, x.elements, axis=1)


def _zero_blocks(source: InputSource, n: int, x: Tensor) -> Reals:
    values = _outliers(source, n, x)
    values[::2, : min(256, x.elements // 2)] = 0
    values[2:3] = 0
    return values


DATA: dict[str, tuple[WeightMaker, _Maker]] = {
    "outliers": (weights.random, _outliers),
    "uniform": (weights.random, _uniform),
    "one-hot": (weights.random, _one_hot),
    "same-sign": (weights.random, _same_sign),
    "zero-blocks": (weights.random, _zero_blocks),
    "extreme": (weights.extreme, _constant),
    "large-scales": (weights.large, lambda *given: 500 * _outliers(*given)),
    "tiny-weights": (weights.tiny, lambda *given: 500 * _outliers(*given)),
    "tiny-activations": (weights.random, lambda *given: _outliers(*given) / 1000),
}


def iqk_case(op: str, info: OfferedType, family: str, point: Point) -> Case:
    k, m, n = point["k"], point["m"], point["n"]
    make_weights, make_activations = DATA[point.get("data", "outliers")]
    gap = _GAP * point.get("strided", 0)

    def inputs(source: InputSource, weight_rows: int, rows: int) -> tuple[Tensor, Tensor]:
        x = make_weights(source, info, weight_rows, k)
        return x, Tensor.floats("activations", make_activations(source, rows, x), gap)

    def batched(source: InputSource) -> Made:
        own = point.get("planes", 1)
        view = View((own * point.get("repeats", 1), 1))
        x, y = inputs(source, m * own, n * view.planes[0])
        x = replace(x, view=View((own, 1)), gap=gap * point.get("gaps", 0))
        if point.get("permuted"):  # as attention sees its keys
            x = replace(x, view=replace(x.view, order=_HEADS_FIRST))
        return (x, replace(y, view=view)), replace(Output.of("f32", y.rows, m), view=view)

    def routed(source: InputSource) -> Made:
        experts, used = point["experts"], point["used"]
        x, y = inputs(source, m * experts, n if point.get("shared") else n * used)
        ids = source.rng.random((n, experts)).argsort()[:, :used].astype(np.int32)
        return (x, y, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", n * used, m)

    if "experts" in point:
        return Case(op, info, family, point, routed, (point["experts"],))
    return Case(op, info, family, point, batched)
