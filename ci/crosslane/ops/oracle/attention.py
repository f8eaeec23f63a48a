"""softmax(cap(scale Q K') + slope mask) V, where a sink is one more key, whose value is 0.

The parameters are the scale, ALiBi's largest bias and the soft cap. Arrays are
[sequence, head, query, key].
"""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import array_of, tensor_of
from crosslane.ops.call import MATRIX, Arithmetic, Call, Tensor, inputs_by_name, shape_of
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    LARGEST_HALF,
    ROUNDOFF,
    SMALLEST_HALF,
    SMALLEST_NORMAL,
    Expectation,
    Undefined,
    growth,
)
from crosslane.ops.oracle.inexact import Inexact
from crosslane.ops.oracle.products import dot_products
from crosslane.ops.rows import EXP_ROUNDINGS, row_parameter

_TANH_ROUNDINGS = 8  # of 1, since a kernel may build tanh from exp
_POWER_ROUNDINGS = 4  # 2 ULP


def attention(call: Call, arithmetic: Arithmetic) -> Expectation:
    given = inputs_by_name(call)
    _, _, heads, sequences = shape_of(given["queries"])
    products, may_overflow = _products(given["queries"], given["keys"], arithmetic)
    values = array_of(given["values"])
    values = values.repeat(heads // values.shape[1], axis=1)
    if "key rows" in given:
        rows = given["key rows"].data.view("<i4")
        values = values[0][:, rows].swapaxes(0, 1)
        chosen = rows.reshape(sequences, 1, 1, -1)
        products = Inexact(
            *(np.take_along_axis(one, chosen, -1) for one in (products.values, products.errors))
        )
    logits = _logits(call, products)
    if "sinks" in given:
        logits, values = _with_sinks(logits, values, array_of(given["sinks"]))
    if np.isneginf(logits.values).all(axis=-1).any():
        return Undefined("a query sees no key")
    is_narrow = arithmetic.accumulator == "f16" and given["values"].type == "f16"
    may_overflow |= is_narrow and bool(np.abs(values).sum(axis=2).max() > LARGEST_HALF / 2)
    mean = _weighted_mean(logits, values, is_narrow)
    # Large scores in halves can be so far off that nothing bounds their weights.
    errors = np.where(np.isnan(mean.errors), np.inf, mean.errors)
    numbers = Inexact(mean.values.swapaxes(1, 2), errors.swapaxes(1, 2)).as_rows()
    return replace(numbers, may_overflow=may_overflow)


def _products(queries: Tensor, keys: Tensor, arithmetic: Arithmetic) -> tuple[Inexact, bool]:
    """Neighbouring heads share their keys. With `key rows`, so do all sequences.

    Also whether a product may overflow.
    """
    _, count, heads, sequences = shape_of(queries)
    _, length, key_heads, key_sequences = shape_of(keys)
    kind = arithmetic.activation
    converted = legal_encodings(kind, queries.values(), same_bits=True)[0]
    groups = converted.reshape(sequences, key_heads, -1, converted.shape[1])
    parts = []
    for sequence, head in itertools.product(range(sequences), range(key_heads)):
        start = (sequence % key_sequences * key_heads + head) * length
        rows = slice(start, start + length)
        decoded = None if keys.decoded is None else keys.decoded[rows]
        plane = replace(keys, data=keys.data[rows], decoded=decoded, view=MATRIX)
        group = Tensor.of(queries.name, kind, groups[sequence, head])
        parts.append(dot_products(plane, group, arithmetic.score_accumulator))
    both = np.stack([(part.values, part.bounds) for part in parts], 1)
    may_overflow = any(part.may_overflow for part in parts)
    return Inexact(*both.reshape(2, sequences, heads, count, length)), may_overflow


def alibi_slopes(heads: int, largest_bias: float) -> Reals:
    """A geometric series for a power of two of heads. The others fall between its terms."""
    whole = 2 ** (heads.bit_length() - 1)
    positions = np.concatenate([np.arange(whole) + 1, np.arange(heads - whole) + 0.5])
    slopes: Reals = np.exp2(-largest_bias * positions / whole)
    return slopes


def _logits(call: Call, products: Inexact) -> Inexact:
    """A score has the error of its dot product, and two roundings for the scale.

    A soft cap has a slope of at most 1, and adds g(9) x cap. ALiBi's bias may be g(8 x heads + 1)
    off. Adding the mask is one rounding.
    """
    scale, largest_bias, cap = (row_parameter(call, index) for index in range(3))
    logits = scale * products.values
    errors = abs(scale) * products.errors * (1 + growth(2)) + growth(2) * np.abs(logits)
    if cap:
        logits = cap * np.tanh(logits / cap)
        errors += abs(cap) * growth(_TANH_ROUNDINGS + 1)
    if mask := inputs_by_name(call).get("mask"):
        sequences, heads, *_ = logits.shape
        bias = array_of(mask)
        bias = np.tile(bias, (sequences // bias.shape[0], heads // bias.shape[1], 1, 1))
        if largest_bias > 0:  # a slope may be a rounded base to a power below 2 x heads
            bias *= alibi_slopes(heads, largest_bias)[:, None, None]
            errors += np.abs(bias) * growth(2 * heads * _POWER_ROUNDINGS + 1)
        logits = logits + bias
        errors += ROUNDOFF * (np.abs(logits) + errors)
    return Inexact(logits, np.where(np.isneginf(logits), 0, errors))


def _with_sinks(logits: Inexact, values: Reals, sinks: Reals) -> tuple[Inexact, Reals]:
    one_more = (0, 0), (0, 0), (0, 0), (0, 1)
    longer = np.pad(logits.values, one_more)
    longer[..., -1] = sinks.reshape(-1, 1)
    zero_row = np.pad(values, ((0, 0), (0, 0), (0, 1), (0, 0)))
    return Inexact(longer, np.pad(logits.errors, one_more)), zero_row


def _rivals(logits: Inexact) -> Reals:
    """For each key, how many may seem to score at least as high, itself included."""
    count = logits.values.shape[-1]
    ends = np.concatenate([logits.values + logits.errors, logits.values - logits.errors], -1)
    order = np.argsort(-ends, kind="stable")
    above = np.empty_like(ends)
    np.put_along_axis(above, order, np.cumsum(order < count, -1), -1)
    return above[..., count:]


def _weighted_mean(logits: Inexact, values: Reals, is_narrow: bool) -> Inexact:
    """A kernel may take the keys in any order, and rescale its sums at each new maximum.

    An absolute error in a score is a relative error in its weight. A key with r rivals has a
    weight of at most r factors, each an exp and a multiplication, which makes 5r roundings. Their
    exponents add up to its distance from the maximum, which adds u times that distance.

    The sum of the weights has one rounding for each visible key, and two for the division. The sum
    of the values has one for each term that is not zero. With e for the error of the latter, and d
    for the relative error of the former, an output y may be (e + |y| d) / (1 - d) off.

    A narrow sum has 2^-11 in place of u. That proves little of a long context, so some such cases
    are unsupported.
    """
    is_seen = np.isfinite(logits.values)
    below = np.where(is_seen, logits.values.max(axis=-1, keepdims=True) - logits.values, 0)
    powers = is_seen * np.exp(-below)
    total = powers.sum(axis=-1, keepdims=True)
    weights = powers / total
    mean = weights @ values

    # Errors as logarithms of factors.
    rivals = is_seen * _rivals(logits)
    distance = below + logits.errors + logits.errors.max(axis=-1, keepdims=True)
    drift = logits.errors + ROUNDOFF * (distance + (EXP_ROUNDINGS + 1) * rivals)
    in_total = drift + ROUNDOFF * (is_seen.sum(axis=-1, keepdims=True) + 2)
    least_total = (weights * np.exp(-in_total)).sum(axis=-1, keepdims=True)
    total_error = (weights * np.expm1(in_total)).sum(axis=-1, keepdims=True)

    roundoff, underflow = ROUNDOFF, 2 * SMALLEST_NORMAL
    if is_narrow:  # each factor is rounded to a half, and so is its product
        roundoff, underflow = HALF_ROUNDOFF, SMALLEST_HALF
        drift = drift + 2 * HALF_ROUNDOFF * rivals
    underflow *= np.exp(logits.errors.max())
    sizes = np.abs(values)
    terms = is_seen.astype(np.float64) @ (values != 0)  # adding zero is exact
    moved = (weights * np.expm1(drift) + underflow * rivals) @ sizes
    sum_error = moved + (weights @ sizes + moved) * np.expm1(terms * roundoff)
    sum_error += underflow * 2 * is_seen.sum(axis=-1, keepdims=True)
    return Inexact(mean, (sum_error + np.abs(mean) * total_error) / least_total)


def probe_accumulators(
    call: Call, arithmetic: Arithmetic, run: Callable[[Call], bytes]
) -> Arithmetic:
    """Ask for the mean of two values, with scores and a sum that no half can hold.

    Overflowing scores make every output NaN, and an overflowing sum makes it infinite. The probe
    has one head, and the call's other sizes, since those choose the kernel.
    """
    queries, keys, values = call.inputs[:3]
    if "f16" not in (keys.type, values.type):
        return arithmetic
    _, count, _, sequences = shape_of(queries)
    length = max(2, shape_of(keys)[1])

    def filled(like: Tensor, rows: int, value: float) -> Tensor:
        if like is queries or like.type == "f16":
            kind = like.type
            return tensor_of(like.name, kind, np.full((sequences, 1, rows, like.elements), value))
        zeros = np.zeros((sequences * rows, like.row_bytes), np.uint8)
        view = replace(MATRIX, planes=(1, sequences))
        return Tensor(like.name, like.type, zeros, like.elements, view=view)

    mask = np.tile(np.where(np.arange(length) < 2, 0, -np.inf), (count, 1))
    inputs = filled(queries, count, 256), filled(keys, length, 256), filled(values, length, 2**15)
    probe = replace(
        call,
        inputs=(*inputs, tensor_of("mask", "f16", mask)),
        output=replace(call.output, rows=sequences * count),
        parameters=(2.0**-16, 0, 0),
        threads=1,
    )
    means = np.frombuffer(run(probe), "<f4")
    if means.size and keys.type == "f16" and np.isnan(means).all():
        return replace(arithmetic, accumulator="f16", score_accumulator="f16")
    is_narrow = means.size and np.isposinf(means).all()
    return replace(arithmetic, accumulator="f16" if is_narrow else "f32")
