"""Activations chosen to hurt. Each maker takes (source, type, rows, the weights)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import FORMATS, Q8_BLOCKS, Reals, decode, encode, pack_q8
from crosslane.ops.call import Tensor
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.weights import powers, signs
from crosslane.ops.oracle.expectation import ROUNDOFF

# Many sums never all cancel, and the bound of a short one is too small for it to matter.
_FEW_OUTPUTS, _SHORTEST_TO_CANCEL = 4, 256
_OUTLIER_STEP = 100
SPARSE_TERMS = 255  # of at most 8 units each, so that a half counts their sum exactly


@dataclass(frozen=True)
class Activations:
    """Whole codes in [-127, 127], and a scale for each block. A float is a block of one."""

    type: str
    scales: Reals  # [row, block]
    codes: Reals  # [row, element]
    is_exact: bool = False

    def packed(self) -> Tensor:
        if self.type in Q8_BLOCKS:
            return Tensor.of("activations", self.type, pack_q8(self.type, self.scales, self.codes))
        return Tensor.of("activations", self.type, encode(self.type, self.scales * self.codes))

    def clear_of_ties(self, source: InputSource) -> Tensor:
        """Floats that every ISA's quantizer turns into the same codes."""
        if self.type not in Q8_BLOCKS:
            return Tensor.floats("activations", decode(self.type, self.packed().data))
        codes = self.codes.reshape(*self.scales.shape, -1).copy()
        peak = np.abs(codes).argmax(axis=-1)[..., None]
        np.put_along_axis(codes, peak, 127 * np.sign(np.take_along_axis(codes, peak, -1)), -1)
        if not self.is_exact:
            movable = (np.abs(codes) < 127) & codes.any(axis=-1, keepdims=True)
            codes += movable * source.rng.uniform(-0.4, 0.4, codes.shape)
        values = self.scales[..., None] * codes
        return Tensor.floats("activations", values.reshape(self.codes.shape))


ActivationMaker = Callable[[InputSource, str, int, Tensor], Activations]


def _shapes(kind: str, n: int, weights: Tensor) -> tuple[tuple[int, int], tuple[int, int]]:
    return (n, weights.elements // FORMATS[kind].block), (n, weights.elements)


def _with_codes(
    source: InputSource, kind: str, codes: Reals, low: float, high: float
) -> Activations:
    scales = powers(source, (len(codes), codes.shape[1] // FORMATS[kind].block), low, high)
    # Only q8_K's quantizer makes negative scales.
    return Activations(kind, scales if kind == "q8_K" else np.abs(scales), codes)


def _random_codes(source: InputSource, n: int, weights: Tensor) -> Reals:
    return source.rng.integers(-127, 128, (n, weights.elements)).astype(np.float64)


def random(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    return _with_codes(source, kind, _random_codes(source, n, weights), -7, -5)


def telling(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Random, unless the sums then cancel so far that a bound could not tell them from zero."""
    made = random(source, kind, n, weights)
    k = weights.elements
    if n * weights.rows > _FEW_OUTPUTS or k < _SHORTEST_TO_CANCEL:
        return made
    x, scales = weights.values(), made.scales.repeat(FORMATS[kind].block, axis=1)
    y = made.codes * scales
    sums, doubt = y @ x.T, 4 * k * ROUNDOFF * (np.abs(y) @ np.abs(x).T).max()
    if np.abs(sums).max() > doubt and (sums.size == 1 or np.ptp(sums) > doubt):
        return made
    agreeing = np.abs(made.codes[0]) * np.copysign(1, x[0] * scales[0])
    made.codes[0] = np.where(source.rng.random(k) < 1 / 4, agreeing, made.codes[0])
    return made


def large(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    # A half must hold q8_0's scale, q8_1's block sum, and an f16 value.
    top = {"q8_0": 15.9, "q8_1": 3.9, "f16": 8.9}.get(kind, 30)
    return _with_codes(source, kind, _random_codes(source, n, weights), top - 2, top)


def outliers(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """A few channels hold about 10,000, as between the layers of Gemma and T5."""
    codes = _random_codes(source, n, weights)
    codes[:, ::_OUTLIER_STEP] = 127 * signs(source, codes[:, ::_OUTLIER_STEP].shape)
    made = _with_codes(source, kind, codes, -7, -5)
    channels = made.scales[:, ::_OUTLIER_STEP]
    channels[:] = source.rng.uniform(65, 100, channels.shape)
    return made


def tiny(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    low, high = (-40, -36) if kind in ("q8_K", "f32", "bf16") else (-23, -14)
    return _with_codes(source, kind, _random_codes(source, n, weights), low, high)


def with_zero_blocks(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    base = random(source, kind, n, weights)
    kept = source.rng.integers(0, 2, base.scales.shape)
    return Activations(kind, base.scales * kept, base.codes * kept.repeat(FORMATS[kind].block, 1))


def extreme(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Rows of 127 and of -127."""
    scale_shape, shape = _shapes(kind, n, weights)
    codes = np.resize([127.0, -127.0], n)[:, None] * np.ones(shape)
    return Activations(kind, source.rng.uniform(2, 3, scale_shape), codes)


def same_sign(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Row j makes every product with weight row j positive and as large as it can be."""
    scale_shape, _ = _shapes(kind, n, weights)
    codes = np.where(weights.values()[np.arange(n) % weights.rows] < 0, -127.0, 127.0)
    return Activations(kind, source.rng.uniform(2, 3, scale_shape) / 256, codes)


def underflowing(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Row j makes every product with weight row j negative, and too small for a float: -0.

    The last row is of a usual size, or an output of zeros would be right.
    """
    scale_shape, _ = _shapes(kind, n, weights)
    codes = -np.sign(same_sign(source, kind, n, weights).codes)
    scales = np.full(scale_shape, 2.0**-149)
    scales[-1] = 1
    return Activations(kind, scales, codes)


def barely_negative(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Each block's product with the first weight row is negative, and as small as it can be."""
    scale_shape, _ = _shapes(kind, n, weights)
    row = weights.values()[0].astype(np.float64)
    if kind in Q8_BLOCKS:
        codes = np.concatenate([*map(_nearly_cancelling, row.reshape(scale_shape[1], -1))])
        scale = 2.0**-127  # the quantizer's reciprocal is still finite
    else:
        codes, scale = -np.copysign(1, row), 2.0**-149
    return Activations(kind, np.full(scale_shape, scale), np.tile(codes, (n, 1)), True)


def _nearly_cancelling(block: Reals) -> Reals:
    """A quantizer always gives a code of 127, so two of them meet weights of equal magnitude."""
    sizes, codes = np.abs(block), np.zeros_like(block)
    order = sizes.argsort(kind="stable")
    equal = np.diff(sizes[order]).argmin() + np.arange(2)
    codes[order[equal]] = 127, -127
    order = np.delete(order, equal)
    gaps = np.diff(sizes[order])
    closest = np.where(gaps > 0, gaps, np.inf).argmin() + np.arange(2)
    if gaps[closest[0]] <= 2.0**-23:  # or the product is not -0, yet too small for any bound
        codes[order[closest]] = 1, -1
    return codes * np.copysign(1, block)


def one_hot(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Row j picks out weight j."""
    scale_shape, shape = _shapes(kind, n, weights)
    codes = np.eye(*shape) * signs(source, (n, 1))
    return Activations(kind, np.exp2(source.rng.integers(-2, 3, scale_shape)), codes, True)


def exact(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """Small whole numbers, thinned out until every partial sum of the product fits in an f32."""
    scale_shape, shape = _shapes(kind, n, weights)
    codes = signs(source, shape) * source.rng.integers(1, 4, shape)
    values = np.abs(weights.values())
    unit = min(1 / 4, values[values > 0].min(initial=1)) / (8 if "iq" in weights.type else 1)
    # An offset can triple the terms; a code is 2 on average, and a scale at most 2 units.
    load = 12 * values.sum(axis=1).max() / unit
    codes *= source.rng.random(shape) * load < 2**23
    return Activations(kind, source.rng.integers(1, 3, scale_shape) / 8, codes, True)


def sparse(source: InputSource, kind: str, n: int, weights: Tensor) -> Activations:
    """So few ones that every partial sum fits in a half. The rows share the elements out."""
    scale_shape, shape = _shapes(kind, n, weights)
    order = np.r_[shape[1] - 1, source.rng.permutation(shape[1] - 1)]  # the last is in any tail
    places = np.resize(order, (n, min(shape[1], SPARSE_TERMS)))
    codes = np.zeros(shape)
    np.put_along_axis(codes, places, signs(source, places.shape), axis=1)
    return Activations(kind, np.full(scale_shape, 1 / 8), codes, True)
