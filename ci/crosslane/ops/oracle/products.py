"""Dot products and matrix products."""

from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Q8_BLOCKS, Reals, offsets
from crosslane.ops.axis import Indices
from crosslane.ops.call import MATRIX, Arithmetic, Call, Tensor, shape_of
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    LARGEST_HALF,
    ROUNDOFF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Numbers,
    growth,
)
from crosslane.ops.oracle.flushing import FLUSHING, without_flushed_terms

ROUNDED_TO_BF16 = "f32 of bf16"  # as an accumulator: both factors are rounded first
_LARGEST_INTEGER_TERM = 2**20  # sub-block scale x code x activation code


def batched_product(call: Call, arithmetic: Arithmetic) -> Numbers:
    """In four dimensions, where neighbouring planes of activations share weights."""
    weights, activations = call.inputs
    _, m, planes, batches = shape_of(weights)
    if planes * batches == 1:
        return _product(call, arithmetic)
    by_weights = np.arange(activations.rows).reshape(
        batches, activations.view.planes[1] // batches, planes, -1
    )
    values, bounds = np.empty((2, activations.rows, m))
    may_overflow = False
    for index, (batch, plane) in enumerate(np.ndindex(batches, planes)):
        rows = by_weights[batch, :, plane].ravel()
        inputs = _rows(weights, index * m + np.arange(m)), _rows(activations, rows)
        part = _product(replace(call, inputs=inputs), arithmetic)
        values[rows], bounds[rows] = part.values, part.bounds
        may_overflow |= part.may_overflow
    return Numbers(values, bounds, may_overflow=may_overflow)


def _product(call: Call, arithmetic: Arithmetic) -> Numbers:
    weights, activations = call.inputs
    if activations.type == "f32":
        return converted_product(call, arithmetic)
    return dot_products(weights, activations, arithmetic.accumulator)


def _rows(tensor: Tensor, rows: Indices) -> Tensor:
    decoded = None if tensor.decoded is None else tensor.decoded[rows]
    return replace(tensor, data=tensor.data[rows], decoded=decoded, view=MATRIX)


def converted_product(call: Call, arithmetic: Arithmetic) -> Numbers:
    """The subject first converts the f32 activations to the type that it names.

    The cases keep them 0.1 from every tie, so all legal quantizers give the same codes.
    """
    weights, floats = call.inputs[:2]
    encoded = legal_encodings(arithmetic.activation, floats.values(), same_bits=True)[0]
    activations = Tensor.of(floats.name, arithmetic.activation, encoded)
    return dot_products(weights, activations, arithmetic.accumulator)


def split_terms(weights: Tensor) -> tuple[Reals, Reals, Reals]:
    """The weights, the part of each that is an offset, and the magnitudes of its terms.

    A kernel may add an offset, such as the 8 of q4_0 or the minimum of q4_K, as a term of its own.
    It can cancel the codes, so both count at their own magnitude.
    """
    values = weights.values().astype(np.float64)
    offset = np.zeros_like(values)
    if weights.decoded is not None:
        # The format is unknown, so allow for an offset as large as any weight.
        return values, offset, np.abs(values) + 2 * np.abs(values).max(axis=1, keepdims=True)
    row = FORMATS[weights.type]
    if row.has_offset:
        offset = offsets(weights.type, weights.data).astype(np.float64)
    return values, offset, row.spread * np.abs(values - offset) + np.abs(offset)


def dot_products(weights: Tensor, activations: Tensor, accumulator: str = "") -> Numbers:
    """[activation row, weight row], within g(n) x the sum of the terms' magnitudes.

    For k floats in any order, n = k + 2. For blocks, n = k/8 + 24: sums inside a group of 16 are
    exact integers, so a chain has at most one addition for each group's codes and one for its
    offset, 16 to combine lanes, and 8 for conversions and scales. Each element may also lose
    2^-149 to underflow, in a block times an integer of up to 2^20.

    A sum in f16 may be off by (t + 2) x 2^-11 of the magnitudes, for t terms that are not zero.
    That proves little of a long row, so the `sparse` family has sums that are exact in f16.
    Factors that are first rounded to bf16 add 2 x 2^-8 of the magnitudes.
    """
    x, offset, x_magnitudes = split_terms(weights)
    y = activations.values().astype(np.float64)
    if activations.type == "q8_K":  # an f32 scale times a code needs more than 24 bits
        blocks = activations.data.view(Q8_BLOCKS["q8_K"])
        y = (blocks["d"].astype(np.float64)[..., None] * blocks["q"]).reshape(y.shape)
    values, magnitudes = y @ x.T, np.abs(y) @ x_magnitudes.T
    if activations.type == "q8_1":
        # The offset meets the stored sum of the block, which was rounded to a half.
        stored = activations.data.view(Q8_BLOCKS["q8_1"])["s"].astype(np.float64)
        excess = stored - y.reshape(*stored.shape, -1).sum(axis=-1)
        values += excess @ offset[:, ::32].T
        magnitudes += np.abs(excess) @ np.abs(offset[:, ::32]).T

    k = weights.elements
    is_float = activations.type in FLOAT_TYPES
    operations = k + 2 if is_float else k / 8 + 24
    roundoff, smallest_normal = ROUNDOFF, SMALLEST_NORMAL
    underflow = k * SMALLEST_SUBNORMAL * (1 if is_float else _LARGEST_INTEGER_TERM)
    relative, may_overflow = growth(operations), False
    if accumulator == "f16":
        roundoff, smallest_normal, underflow = HALF_ROUNDOFF, 2.0**-14, k * 2.0**-24
        # Adding zero is exact, and the errors of a sum do not compound.
        relative = (np.count_nonzero(y, axis=1).max() + 2) * roundoff * (1 + roundoff)
        may_overflow = bool(np.any(magnitudes * (1 + relative) > LARGEST_HALF))
    bounds = relative * magnitudes + underflow
    if accumulator == ROUNDED_TO_BF16:
        return Numbers(values, bounds + growth(2, 2.0**-8) * magnitudes)

    # If all terms are multiples of one power of two, and their magnitudes add up to fewer
    # multiples than the accumulator can count, then every partial sum is exact in any order.
    # The unit of the first few elements is no smaller than the row's, and rules most cases out.
    coarsest = np.outer(_common_unit(y[:, :8]), _common_unit(x[:, :8]))
    if weights.decoded is None and (magnitudes < coarsest / roundoff).any():
        unit = np.outer(_common_unit(y), np.minimum(_common_unit(x), _common_unit(offset)))
        bounds[(magnitudes < unit / roundoff) & (unit >= smallest_normal)] = 0
    if accumulator == FLUSHING:
        return without_flushed_terms(Numbers(values, bounds), weights, activations, x, y)
    return Numbers(values, bounds, may_overflow=may_overflow)


def _common_unit(rows: Reals) -> Reals:
    """For each row, the largest power of two that divides all its values."""
    fractions, exponents = np.frexp(np.nan_to_num(rows))
    integers = (fractions * 2.0**53).astype(np.int64)
    units = np.ldexp((integers & -integers).astype(np.float64), exponents - 53)
    smallest: Reals = np.where(rows == 0, np.inf, units).min(axis=1)
    return smallest
