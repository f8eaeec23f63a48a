"""ik_llama.cpp's products of quantized weights.

The fork rounds more than ggml does, on purpose. Each rounding has a rule, and is no finding:

- It rounds activations to 8 bits, in one of the layouts of ROUNDINGS. The oracle rounds them in
  the same way, so the bound stays tight. A value at a tie may go either way.
- For a batch, it first rounds super-block weights to 8 bits, so each may be off by 1/240 of the
  largest in its block. These cases have path=requantized. Half of them have one-hot activations,
  which still show a single wrong weight.
- On Arm, it multiplies the two scales of a small block as halves, so each term may be off by the
  rounding of a half. A case whose scales overflow a half is unsupported.
"""

from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import FORMATS, Floats, Reals, Scale, decode, encode, offsets
from crosslane.ops.call import Arithmetic, Call, Tensor, shape_of
from crosslane.ops.oracle.expectation import (
    HALF_ROUNDOFF,
    LARGEST_HALF,
    SMALLEST_HALF,
    Expectation,
    Numbers,
    Undefined,
    growth,
)
from crosslane.ops.oracle.products import split_terms

IQK, REQUANTIZED, REPACKED = "iqk", "requantized", "iqk-repacked"  # paths
FEWEST_STEPS = 120  # from 0 to the largest weight of a requantized block
_NEAR_A_TIE = 2.0**-14  # a few roundings of a code of up to 127


@dataclass(frozen=True)
class Rounding:
    """How an activation type makes floats into codes of up to 127 times a scale."""

    run: int  # neighbours that share a scale; 0 for the whole row
    scale: str = "f32"  # the type that holds it
    cycle: int = 0  # if not 0, a row has only so many scales, which its runs take in turn
    divides_by_stored_scale: bool = False
    has_half_sums: bool = False  # of each run, which meet the offsets of the weights


ROUNDINGS = {
    "q8_0_x4": Rounding(32, "f16"),
    "q8_1_x4": Rounding(32, "f16", has_half_sums=True),
    "q8_2_x4": Rounding(32, "bf16", divides_by_stored_scale=True),
    "q8_K": Rounding(256),
    "q8_K32": Rounding(256),
    "q8_K128": Rounding(128),
    "q8_K64": Rounding(4, cycle=4),
    "q8_K16": Rounding(16, cycle=4),
    "q8_KV": Rounding(0),
}


def rounded(activation: str, floats: Floats) -> tuple[Reals, Reals]:
    """The values that the product sees, and how far each may differ since it lies at a tie."""
    if activation == "f32":
        return floats.astype(np.float64), np.zeros(floats.shape)
    rule = ROUNDINGS[activation]
    rows, k = floats.shape
    runs = floats.reshape(rows, -1, rule.cycle or k // (rule.run or k), rule.run or k)
    exact = np.abs(runs).max(axis=(1, 3)) / np.float32(127)
    stored = decode(rule.scale, encode(rule.scale, exact)).astype(np.float64)[:, None, :, None]
    divisor = stored if rule.divides_by_stored_scale else exact[:, None, :, None]
    ratios = runs.astype(np.float64) / np.where(divisor == 0, np.inf, divisor)
    codes = np.rint(ratios)
    is_tied = np.abs(ratios - codes) > 0.5 - _NEAR_A_TIE
    return (codes * stored).reshape(rows, k), (is_tied * stored).reshape(rows, k)


def _block_peaks(values: Reals, block: int) -> Reals:
    peaks: Reals = np.abs(values).reshape(len(values), -1, block).max(axis=-1)
    return peaks.repeat(block, axis=1)


def _weights(weights: Tensor, is_requantized: bool) -> tuple[Reals, Reals, Reals]:
    """Their values, their offsets, and how much each may be off in a sum."""
    x, offset, terms = split_terms(weights)
    block = weights.elements
    if weights.decoded is None:
        # A kernel may make its codes unsigned by adding the lowest level, and take that off later.
        ends = [np.abs(offsets(weights.type, weights.data, byte)) for byte in (0x00, 0xFF)]
        block = FORMATS[weights.type].block
        terms = terms + 2 * _block_peaks(np.maximum(np.abs(x), np.maximum(*ends)), block)
    errors = growth(weights.elements / 8 + 24) * terms
    if is_requantized:
        errors += _block_peaks(x, block) / (2 * FEWEST_STEPS) + 64 * SMALLEST_HALF
        errors += HALF_ROUNDOFF * (np.abs(x - offset) + np.abs(offset))
    return x, offset, errors


def _half_scales(call: Call, arithmetic: Arithmetic) -> Reals | None:
    """Of each weight, if the kernel multiplies them by those of the activations as halves."""
    weights, rule = call.inputs[0], ROUNDINGS.get(arithmetic.activation)
    is_plain = call.op != "mul_mat_repack" and call.path != REPACKED and weights.decoded is None
    if not (is_plain and rule and rule.scale == "f16"):
        return None
    row = FORMATS[weights.type]
    if row.block != rule.run or not row.is_flat:
        return None
    blocks = weights.data.reshape(weights.rows, -1, row.size)
    if row.scale is Scale.POWER_OF_TWO:
        scales = np.exp2(blocks[..., 0] - 128.0)
    else:
        scales = decode("f16", blocks[..., :2].reshape(weights.rows, -1))
    return np.asarray(np.abs(scales), np.float64).repeat(row.block, axis=1)


def _product(call: Call, arithmetic: Arithmetic, pairs: list[tuple[slice, slice]]) -> Expectation:
    """Each pair is some rows of the activations, and the rows of weights that they meet."""
    x, offset, errors = _weights(call.inputs[0], call.path == REQUANTIZED)
    y, doubt = rounded(arithmetic.activation, call.inputs[1].values())
    factors = [(np.abs(y) + doubt, errors)]
    if doubt.any():
        factors.append((doubt, np.abs(x)))
    if ROUNDINGS.get(arithmetic.activation, Rounding(0)).has_half_sums:
        # The sum has the scale before its rounding, and is then rounded itself.
        runs = call.inputs[1].values().reshape(len(y), -1, 32)
        sums = np.abs(y.reshape(runs.shape).sum(axis=-1)) + doubt.reshape(runs.shape).sum(axis=-1)
        loss = 3 * HALF_ROUNDOFF * sums + 2048 * SMALLEST_HALF * runs.any(axis=-1)
        factors.append((loss, np.abs(offset[:, ::32])))
    if (scales := _half_scales(call, arithmetic)) is not None:
        steps = _block_peaks(y, 32) / 127
        if scales.max() * max(steps.max(), 1) >= LARGEST_HALF:
            return Undefined("the product of two scales overflows the half that holds it")
        # A subnormal product is off by a fixed amount, and so is a power of two below a half's.
        codes = np.abs(y) / np.where(steps, steps, 1) + np.abs(y) * (scales < SMALLEST_HALF).any()
        # The offset of q4_1 and q5_1 is apart, and the others have none by then.
        sizes = np.abs(x - offset * ROUNDINGS[arithmetic.activation].has_half_sums)
        factors.append((np.abs(y), HALF_ROUNDOFF * sizes))
        factors.append((codes, SMALLEST_HALF / 2 * sizes / np.where(scales, scales, 1)))
    values = np.vstack([y[j] @ x[i].T for j, i in pairs])
    bounds = sum(np.vstack([a[j] @ b[i].T for j, i in pairs]) for a, b in factors)
    return Numbers(values, np.asarray(bounds))


def _rows(index: int, count: int) -> slice:
    return slice(index * count, (index + 1) * count)


def matrix_product(call: Call, arithmetic: Arithmetic) -> Expectation:
    """Neighbouring planes of activations share a plane of weights."""
    (_, m, own, _), (_, n, planes, _) = map(shape_of, call.inputs)
    pairs = [(_rows(plane, n), _rows(plane * own // planes, m)) for plane in range(planes)]
    return _product(call, arithmetic, pairs)


def routed_product(call: Call, arithmetic: Arithmetic) -> Expectation:
    """A token has one row of activations, or one for each expert that it uses."""
    ids = call.inputs[2].data.view("<i4")
    each, m = call.inputs[1].rows // len(ids), call.output.elements
    pairs = [
        (_rows(token * each + slot % each, 1), _rows(int(expert), m))
        for (token, slot), expert in np.ndenumerate(ids)
    ]
    return _product(call, arithmetic, pairs)
