"""Quantizers for the formats that `gguf` can only decode. Each maps [block, element] to bytes."""

import itertools

import numpy as np
from gguf.quants import IQ4_NL

from crosslane.formats.blocks import Bytes, Floats, as_bytes
from crosslane.formats.quantizers.search import (
    CodeBook,
    Grid,
    Halves,
    Integers,
    covering_half,
    fit_ranges,
    fit_scales,
    peaks,
    ratio,
    squared_errors,
)

_IQ4 = CodeBook(IQ4_NL.kvalues)
# The levels on which a search tries a group's peak. The code book has two unequal ends.
_IQ4_ANCHORS = (*range(-139, -102, 6), *range(95, 126, 6))
_Q6_ANCHORS = tuple(np.arange(-32.5, -26, 0.5))


def _groups(blocks: Floats, size: int) -> Floats:
    return np.ascontiguousarray(blocks.reshape(-1, size).T)


def _bit_fields(codes: Bytes, bits: int, run: int, shift: int = 0) -> Bytes:
    """Pack some bits of [block, code]: successive runs of codes share bytes, lowest first."""
    fields = ((codes >> shift) & (2**bits - 1)).reshape(len(codes), -1, 8 // bits, run)
    packed: Bytes = np.zeros_like(fields[:, :, 0])
    for index in range(8 // bits):
        packed |= fields[:, :, index] << (bits * index)
    return packed.reshape(len(codes), -1)


def _multiples(wanted: Floats, blocks: int, span: Integers) -> tuple[Halves, Floats, list[Floats]]:
    """Each block's step, the same for each group, and the two multiples around what it wants."""
    by_block = wanted.reshape(blocks, -1)
    half = covering_half(peaks(by_block.T) / np.float32(span.low or span.high))
    step = half.astype(np.float32).repeat(by_block.shape[1])
    below = np.floor(ratio(wanted, step))
    return half, step, [span.levels(below + 1), span.levels(below)]


def _scaled_groups(
    blocks: Floats, size: int, grid: Grid, anchors: tuple[float, ...], span: Integers
) -> tuple[Bytes, Floats, Bytes]:
    """The block's scale, whole scales for its groups, and the codes."""
    groups = _groups(blocks, size)
    half, step, choices = _multiples(fit_scales(groups, grid, anchors), len(blocks), span)
    errors = [squared_errors(groups, grid, step * choice) for choice in choices]
    scales = np.choose(np.argmin(errors, axis=0), choices)
    codes = grid.codes(groups * ratio(1, step * scales))
    return as_bytes(half), scales.reshape(len(blocks), -1), codes.T.reshape(blocks.shape)


def q6_k(blocks: Floats) -> Bytes:
    d, scales, codes = _scaled_groups(
        blocks, 16, Integers(-32, 31), _Q6_ANCHORS, Integers(-128, 127)
    )
    low, high = _bit_fields(codes, 4, 64), _bit_fields(codes, 2, 32, shift=4)
    return np.hstack([low, high, as_bytes(scales.astype(np.int8)), d])


def iq4_nl(blocks: Floats) -> Bytes:
    groups = _groups(blocks, 32)
    d = covering_half(fit_scales(groups, _IQ4, _IQ4_ANCHORS))
    codes = _IQ4.codes(groups * ratio(1, d.astype(np.float32)))
    return np.hstack([as_bytes(d), _bit_fields(codes.T, 4, 16)])


def iq4_xs(blocks: Floats) -> Bytes:
    d, scales, codes = _scaled_groups(blocks, 32, _IQ4, _IQ4_ANCHORS, Integers(-32, 31))
    biased = (scales + 32).astype(np.uint8)
    high, low = _bit_fields(biased, 2, 1, shift=4), _bit_fields(biased, 4, 1)
    return np.hstack([d, high, low, _bit_fields(codes, 4, 16)])


def _offset_groups(blocks: Floats, grid: Integers) -> tuple[Bytes, Bytes]:
    """The first 16 bytes of a q4_K or q5_K block, and its codes."""
    groups, six_bits = _groups(blocks, 32), Integers(0, 63)
    wanted_scales, wanted_minima = fit_ranges(groups, grid)
    d, step, scale_choices = _multiples(wanted_scales, len(blocks), six_bits)
    dmin, minimum_step, minimum_choices = _multiples(wanted_minima, len(blocks), six_bits)
    pairs = list(itertools.product(scale_choices, minimum_choices))
    errors = [squared_errors(groups + minimum_step * m, grid, step * s) for s, m in pairs]
    chosen = np.choose(np.argmin(errors, axis=0), np.array(pairs))
    codes = grid.codes((groups + minimum_step * chosen[1]) * ratio(1, step * chosen[0]))

    scales, minima = chosen.astype(np.uint8).reshape(2, len(blocks), 8)
    first = [field[:, :4] | (field[:, 4:] >> 4 << 6) for field in (scales, minima)]
    last = (scales[:, 4:] & 15) | (minima[:, 4:] << 4)
    return np.hstack([as_bytes(d), as_bytes(dmin), *first, last]), codes.T.reshape(blocks.shape)


def q4_k(blocks: Floats) -> Bytes:
    head, codes = _offset_groups(blocks, Integers(0, 15))
    return np.hstack([head, _bit_fields(codes, 4, 32)])


def q5_k(blocks: Floats) -> Bytes:
    head, codes = _offset_groups(blocks, Integers(0, 31))
    return np.hstack([head, _bit_fields(codes, 1, 32, shift=4), _bit_fields(codes, 4, 32)])
