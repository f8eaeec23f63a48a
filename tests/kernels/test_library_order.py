"""The kernels take exactly the steps that the public header gives, rebuilt here in NumPy."""

import gguf
import numpy as np
import pytest

from crosslane import kernels
from library_support import (
    HALF_OFFSETS,
    WEIGHT_TYPES,
    assert_same_bits,
    decode,
    each_tier,  # noqa: F401
    floats,
    weights,
)

pytestmark = pytest.mark.usefixtures("each_tier")
F = np.float32
Q8_0 = np.dtype([("d", "<f2"), ("q", "i1", 32)])
Q8_K = np.dtype([("d", "<f4"), ("q", "i1", 256), ("sums", "<i2", 16)])
GRID_UNITS = {"iq2_xxs": 0.125, "iq2_xs": 0.125, "iq3_xxs": 0.25}


def fma(a, b, c):
    """Rounds twice, which differs from once for one input in 2^29, and for none of these."""
    return F(np.float64(a) * np.float64(b) + np.float64(c))


def sum_in_lanes(a, b, count):
    lanes = np.zeros(count, F)
    for i in range(len(a)):
        lanes[i % count] = fma(a[i], b[i], lanes[i % count])
    while len(lanes) > 1:
        lanes = np.add(*np.split(lanes, 2))
    return lanes[0] + F(0)


def integer_sums(name, blocks, q, scales):
    """Under the given scales in place of their own, blocks decode to their integer codes."""
    blocks = blocks.copy()
    for at, scale in zip(HALF_OFFSETS[name], scales, strict=False):
        blocks[:, at : at + 2] = np.array([scale], np.float16).view(np.uint8)
    if name == "mxfp4":
        blocks[:, 0] = 128
    return (decode(name, blocks).astype(np.int64) * q).sum(axis=1).astype(F)


def documented_dot(name, row, activations):
    info = kernels.types()[name]
    blocks = row.reshape(-1, info.block_bytes)
    scales = [blocks[:, at : at + 2].view(np.float16)[:, 0].astype(F) for at in HALF_OFFSETS[name]]
    d = scales[0] if scales else np.ldexp(F(1), blocks[:, 0].astype(int) - 128)
    a = activations.view(Q8_0 if info.block_elements == 32 else Q8_K)
    unit = F(GRID_UNITS.get(name, 1))
    sums = integer_sums(name, blocks, a["q"], [1 / unit, 0])
    if info.block_elements == 32:
        return sum_in_lanes(d * a["d"].astype(F), sums, 8)
    if len(scales) == 2:
        terms = fma(d, sums, -(scales[1] * integer_sums(name, blocks, a["q"], [0, -1])))
    else:
        terms = d * sums
    return sum_in_lanes(terms, a["d"], 1) * unit + F(0)


@pytest.mark.parametrize("name", HALF_OFFSETS)
def test_quantized_dot(name):
    info = kernels.types()[name]
    for blocks in (1, 2, 7, 8, 9, 35):
        k = blocks * info.block_elements
        row, activations = weights(name, 1, k)[0], kernels.quantize(info.activation, floats(k))
        expected = documented_dot(name, row, activations)
        assert_same_bits(kernels.dot(name, row, activations), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("k", [1, 31, 32, 33, 1000])
def test_f16_dot(dtype, k):
    row, activations = weights("f16", 1, k)[0], floats(k).astype(dtype)
    assert_same_bits(kernels.dot("f16", row, activations), sum_in_lanes(row, activations, 32))


@pytest.mark.parametrize("sign", [1, -1])
def test_fma_rounds_once(sign):
    # 3 * x lies halfway between two floats; only a fused add lets the tiny term decide.
    row, activations = np.zeros(33, np.float16), np.zeros(33, F)
    row[[0, 32]], activations[[0, 32]] = (1, 3), (sign * 2.0**-80, 1 + 2.0**-23)
    assert kernels.dot("f16", row, activations) == F(3 + (3 + sign) * 2.0**-23)


@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_dequantize_equals_gguf(name):
    matrix = weights(name, 40, 1024)
    assert_same_bits(kernels.dequantize(name, matrix), decode(name, matrix))


def test_every_half_and_every_mxfp4_scale_decodes():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    assert_same_bits(kernels.dequantize("f16", halves), halves.astype(F))
    blocks = weights("mxfp4", 256, 32)
    blocks[:, 0] = np.arange(256)
    with np.errstate(over="ignore"):
        assert_same_bits(kernels.dequantize("mxfp4", blocks), decode("mxfp4", blocks))


def test_quantize_q8_0_at_every_magnitude():
    x = floats(4000, 32) * np.geomspace(1e-8, 1e8, 4000, dtype=F)[:, None]
    x[0] = [127, *(np.arange(31) - 15.5)]
    blocks = kernels.quantize(gguf.GGMLQuantizationType.Q8_0, x).view(Q8_0)[:, 0]
    d = np.abs(x).max(axis=1) / F(127)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(blocks["d"], d.astype(np.float16))
    np.testing.assert_array_equal(blocks["q"], np.rint(x * (1 / d)[:, None]))


def test_quantize_q8_K_takes_the_first_extreme():
    x = floats(20, 256)
    x[0, [3, 200]], x[1, [3, 200]] = (9, -9), (-9, 9)
    blocks = kernels.quantize("q8_K", x).view(Q8_K)[:, 0]
    reciprocal = F(-127) / x[np.arange(20), np.abs(x).argmax(axis=1)]
    assert_same_bits(blocks["d"], 1 / reciprocal)
    np.testing.assert_array_equal(blocks["q"], np.rint(x * reciprocal[:, None]))
    np.testing.assert_array_equal(blocks["sums"], blocks["q"].reshape(20, 16, 16).sum(axis=2))


@pytest.mark.parametrize("name", ["q8_0", "q8_K"])
def test_zeros_quantize_to_zero_bytes(name):
    out = np.full_like(kernels.quantize(name, floats(256)), 0xAA)
    assert not kernels.quantize(name, np.full(256, -0.0, F), out=out).any()


@pytest.mark.parametrize("n", [1, 31, 33, 500])
def test_rms_norm(n):
    x = floats(n)
    expected = x * (1 / np.sqrt(sum_in_lanes(x, x, 32) / F(n) + F(1e-5)))
    assert_same_bits(kernels.rms_norm(x, 1e-5), expected)


def test_exp_is_within_2_ulp_down_to_subnormals():
    # Beside a 0, terms this small leave the sum at 1, so soft_max returns the exponential itself.
    x = np.append(F(0), np.linspace(-110, -30, 50_000, dtype=F))
    exact = np.exp(x.astype(np.float64))
    assert (np.abs(kernels.soft_max(x) - exact) <= 2.0 * np.spacing(exact.astype(F))).all()


def test_soft_max_scales_and_masks():
    assert kernels.soft_max(np.array([900, -np.inf, 900], F)).tolist() == [0.5, 0, 0.5]
    x = floats(3, 70)
    exact = np.exp(x.astype(np.float64) / 4)
    exact /= exact.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(kernels.soft_max(x, 0.25), exact, rtol=20 * 2.0**-24)


def test_silu():
    x = np.linspace(-80, 80, 20_001, dtype=F)
    exact = x / (1 + np.exp(-x.astype(np.float64)))
    np.testing.assert_allclose(kernels.silu(x), exact, rtol=6 * 2.0**-24)
    assert kernels.silu(np.array([-1e30, 1e30], F)).tolist() == [0, F(1e30)]
