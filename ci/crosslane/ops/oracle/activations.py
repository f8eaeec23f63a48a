"""The activation quantizers, with the alternatives that real ISAs take."""

from typing import Any

import numpy as np

from crosslane.formats.blocks import FORMATS, Q8_BLOCKS, Bytes, Floats, encode, pack_q8
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers

_127 = np.float32(127)
POISON = 0xFF


def _round_half_away(values: Floats) -> Floats:
    rounded: Floats = np.trunc(values.astype(np.float64) + np.copysign(0.5, values))
    return rounded


def _divided(numerator: np.float32, denominators: Floats) -> Floats:
    return np.where(denominators == 0, np.float32(0), numerator / denominators)


def _q8_small(name: str, blocks: Floats, same_bits: bool) -> list[Bytes]:
    """With the largest magnitude A and d = A/127: x * (1/d), with ties to even.

    ggml may also round those ties away from zero, or take x * (127/A) with ties to even.
    """
    largest = np.abs(blocks).max(axis=-1)
    scales = largest / _127
    by_scale = blocks * _divided(np.float32(1), scales)[..., None]
    if same_bits:
        return [pack_q8(name, scales, np.rint(by_scale))]
    by_largest = blocks * _divided(_127, largest)[..., None]
    codes = _round_half_away(by_scale), np.rint(by_scale), np.rint(by_largest)
    return [pack_q8(name, scales, variant) for variant in codes]


def _q8_super(blocks: Floats, same_bits: bool) -> list[Bytes]:
    """By the first extreme, with the product rounded twice, and all sums written.

    ggml may also take either sign if +A and -A both occur, round the product once, or leave the
    sums of a block of zeros unwritten.
    """

    def with_extreme(extreme: Floats, product_type: type[np.floating[Any]] = np.float32) -> Bytes:
        multiplier = _divided(-_127, extreme)
        codes = np.minimum(127, np.rint(blocks.astype(product_type) * multiplier[..., None]))
        return pack_q8("q8_K", _divided(np.float32(1), multiplier), codes)

    position = np.abs(blocks).argmax(axis=-1)[..., None]
    first = np.take_along_axis(blocks, position, axis=-1)[..., 0]
    if same_bits:
        return [with_extreme(first)]
    is_tied = blocks.max(axis=-1) == -blocks.min(axis=-1)
    sums_unwritten = with_extreme(first).view(Q8_BLOCKS["q8_K"])
    sums_unwritten["bsums"][first == 0] = np.array([POISON, POISON], np.uint8).view("<i2")
    # A compiler may fuse the product with the addition that rounds it, so that it is rounded once.
    extremes, products = (first, np.where(is_tied, -first, first)), (np.float32, np.float64)
    legal = [with_extreme(extreme, product) for extreme in extremes for product in products]
    return [*legal, sums_unwritten.view(np.uint8)]


def legal_encodings(name: str, rows: Floats, same_bits: bool) -> list[Bytes]:
    """The reference encoding first. A subject that promises the same bits has no alternatives."""
    if name not in Q8_BLOCKS:
        return [encode(name, rows)]
    blocks = rows.reshape(len(rows), -1, FORMATS[name].block)
    with np.errstate(all="ignore"):
        if name == "q8_K":
            return _q8_super(blocks, same_bits)
        return _q8_small(name, blocks, same_bits)


def convert(call: Call, arithmetic: Arithmetic) -> Expectation:
    values, produced = call.inputs[0].values(), call.output.type
    if produced == "f32":
        return Numbers.exactly(values)
    alternatives = legal_encodings(produced, values, arithmetic.same_bits)
    return LegalBytes(tuple(alternatives), FORMATS[produced].size)
