"""The codes of ik_llama.cpp's own formats.

Each function takes [block, byte] and gives the values that the float scale of the block, or of its
row, multiplies. A block of interleaved rows gives those of one row after another.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gguf import quants
from numpy.typing import NDArray

Array = NDArray[Any]

LEVELS_2 = np.array([-31, -13, 1, 17])
LEVELS_3 = np.array([-63, -40, -23, -10, 1, 13, 28, 47])
LEVELS_4 = np.array(quants.IQ4_NL.kvalues)
LEVELS_5 = np.r_[
    [-126, -114, -103, -92, -83, -74, -65, -57, -50, -43, -36, -30, -24, -18, -12, -6],
    [-1, 5, 11, 17, 23, 29, 36, 43, 51, 59, 68, 77, 87, 97, 109, 121],
]
LEVELS_6 = np.rint(np.polyval([0.0011972, -0.11218, 6.2568, -127], np.arange(64))).astype(int)
# For each of the 3-bit levels, those that may follow it in a pair of iq2_kl.
_FOLLOWERS = "25", "0357", "12456", "0457", "23456", "12345", "02467", "25"
_PAIRS = LEVELS_3[[(a, int(b)) for a, followers in enumerate(_FOLLOWERS) for b in followers],]
_TRELLIS_FACTOR, _TRELLIS_START = 0xCBAC1FED, 4096
# The fork's products, and its dequantizers for CUDA, enlarge these two types.
_IQ2_KT_GAIN, _IQ3_KT_GAIN = 1.05, 1.01


def _fields(data: Array, width: int, run: int = 1) -> Array:
    """The lowest `width` bits of `run` bytes, then their next bits, and so on for each run."""
    shifts = np.arange(0, 8, width, dtype=np.int16)[:, None]
    fields: Array = data.reshape(len(data), -1, 1, run) >> shifts & (1 << width) - 1
    return fields.reshape(len(data), -1)


def _words(data: Array, size: int) -> Array:
    return np.ascontiguousarray(data).view(f"<u{size}").astype(np.int64)


def _scaled(levels: Array, scales: Array, shifts: Array | int = 0) -> Array:
    """Each sub-block has a whole scale, and may shift all its levels."""
    parts = levels.reshape(*scales.shape, -1) + np.asarray(shifts)[..., None]
    values: Array = parts * scales[..., None].astype(np.float64)  # so that a zero has a sign
    return values.reshape(len(levels), -1)


def _q6_0(b: Array) -> Array:
    high = _fields(b[:, 2:10], 2, 8).reshape(-1, 2, 2, 8).swapaxes(1, 2).reshape(-1, 32)
    return np.asarray(_fields(b[:, 10:], 4, 16) + 16 * high - 32)


def _three_bits(b: Array) -> Array:
    return np.asarray(LEVELS_3[_fields(b[:, :64], 2, 32) + 4 * _fields(b[:, 64:], 1, 32)])


def _five_bits(b: Array) -> Array:
    return np.asarray(LEVELS_5[_fields(b[:, :128], 4, 32) + 16 * _fields(b[:, 128:], 1, 32)])


def _six_bit_scales(b: Array) -> Array:
    return np.asarray(_fields(b[:, 8:16], 4) + 16 * _fields(b[:, 4:8], 2) - 32)


def _iq2_k(b: Array) -> Array:
    levels = LEVELS_2[_fields(b[:, 12:], 2, 32)]
    return _scaled(levels, _fields(b[:, 4:12], 4) - 8, 5 * _fields(b[:, 2:4], 1))


def _iq3_k(b: Array) -> Array:
    scales = (2 * _fields(b[:, 6:14], 4) + 1) * (1 - 2 * _fields(b[:, 4:6], 1))
    return _scaled(_three_bits(b[:, 14:]), scales, 4 * _fields(b[:, 2:4], 1))


def _iq4_k(b: Array) -> Array:
    levels = LEVELS_4[_fields(b[:, 16:], 4, 16)]
    return _scaled(levels, _six_bit_scales(b), 4 * _fields(b[:, 2:4], 1))


def _iq5_k(b: Array) -> Array:
    return _scaled(_five_bits(b[:, 16:]), _six_bit_scales(b), 2 * _fields(b[:, 2:4], 1))


def _iq6_k(b: Array) -> Array:
    levels = LEVELS_6[_fields(b[:, 20:148], 4, 32) + 16 * _fields(b[:, 148:], 2, 32)]
    return _scaled(levels, b[:, 4:20].astype(np.int8), _fields(b[:, 2:4], 1))


def _iq2_ks(b: Array) -> Array:
    scales = _fields(b[:, 2:6], 4) + 16 * _fields(b[:, 1:2], 1) - 16
    return _scaled(LEVELS_2[_fields(b[:, 6:], 2, 32)], scales, 5 * _fields(b[:, :1], 1))


def _iq3_ks(b: Array) -> Array:
    scales = _fields(b[:, 2:6], 4, 4) + 16 * _fields(b[:, :1], 1) - 16
    return _scaled(_three_bits(b[:, 6:]), scales, 4 * _fields(b[:, 1:2], 1))


def _odd_scaled(levels: Array, scale_bytes: Array, shift: int) -> Array:
    """The scales are odd, so the lowest bit of each is free to say whether the levels shift."""
    return _scaled(levels, (scale_bytes | 1).astype(int) - 128, shift * (scale_bytes & 1))


def _iq4_ks(b: Array) -> Array:
    return _odd_scaled(LEVELS_4[_fields(b[:, 8:], 4, 16)], b[:, :8], 4)


def _iq5_ks(b: Array) -> Array:
    return _odd_scaled(_five_bits(b[:, 8:]), b[:, :8], 2)


def _iq4_kss(b: Array) -> Array:
    """Each word gives its lowest bit to the scale, and the Gray code of the rest is four codes."""
    words = _words(b, 2)
    scale_bytes = np.packbits(words & 1, axis=1, bitorder="little")
    codes = ((words & ~1) ^ (words >> 1)).astype("<u2").view(np.uint8)
    return _iq4_ks(np.hstack([scale_bytes, codes]))


def _iq2_kl(b: Array) -> Array:
    pairs = _PAIRS[_fields(b[:, 6:70], 4, 16) + 16 * _fields(b[:, 70:], 1, 16)]
    return _scaled(pairs, _fields(b[:, 2:6], 4, 4) + 16 * _fields(b[:, :2], 2) - 32)


def _trellis(seeds: Array, count: int) -> Array:
    """A seed is multiplied again for each value, which sums six bits of each of its bytes."""
    factors = np.array([pow(_TRELLIS_FACTOR, step + 1, 2**32) for step in range(count)], "<u4")
    states = (seeds + _TRELLIS_START).astype("<u4")[..., None] * factors
    values: Array = (states.view(np.uint8) & 63).reshape(len(seeds), -1, 4).sum(-1, int) - 126
    return values


def _iq1_kt(b: Array) -> Array:
    top = _fields(b[:, :8], 1).reshape(-1, 8, 8)[..., 4:].reshape(-1, 32)
    seeds = b[:, 8:40] + 256 * _fields(b[:, 40:], 4, 16) + 4096 * top
    return _scaled(_trellis(seeds, 8), LEVELS_4[b[:, :8] & 15])


def _iq2_kt(b: Array) -> Array:
    scales = LEVELS_4[_fields(b[:, :4], 4, 4)]
    return _IQ2_KT_GAIN * _scaled(_trellis(_words(b[:, 4:], 2), 8), scales)


def _iq3_kt(b: Array) -> Array:
    levels = np.abs(_trellis(_words(b[:, 4:68], 2), 8)) * (1 - 2 * _fields(b[:, 68:], 1, 32))
    return _IQ3_KT_GAIN * _scaled(levels, _fields(b[:, :4], 4, 4))


def _iq4_kt(b: Array) -> Array:
    words = _words(b[:, :32], 4)[..., None]
    top = ((words >> np.arange(8, 32, 3) & 7) + 8 * (words & 1)).reshape(-1, 64)
    seeds = b[:, 32:96] + 256 * _fields(b[:, 96:], 4, 32) + 4096 * top
    return _scaled(_trellis(seeds, 4), (words[..., 0] >> 1 & 127) - 64)


def _iq1_bn(b: Array) -> Array:
    """A byte is a fraction of five ternary digits. The last byte has every 16th value."""
    fractions = b[..., None] * 3 ** np.arange(4, -1, -1) % 256
    digits = 3 * fractions >> 8
    runs = np.concatenate([digits[:, :12].reshape(-1, 4, 15), digits[:, 12, :4, None]], axis=2)
    return runs.reshape(-1, 64) - 1


def _iq1_levels(indices: Array, is_lowered: Array) -> Array:
    quants.IQ1_S.init_grid()  # type: ignore[no-untyped-call]
    grid = np.reshape(np.asarray(quants.IQ1_S.grid), (-1, 8))
    levels: Array = grid[indices] + (1 - 2 * is_lowered)[..., None] / 8
    return levels


def _by_row(data: Array) -> Array:
    """Four rows take turns, byte by byte."""
    return data.reshape(len(data), -1, 4).swapaxes(1, 2).reshape(4 * len(data), -1)


def _iq1_s_r4(b: Array) -> Array:
    words = _words(b[:, 16:], 2).reshape(-1, 1)
    indices = _by_row(b[:, :16]) + 256 * (words >> np.arange(0, 12, 3) & 7)
    return _scaled(_iq1_levels(indices, words >> 15), 2 * (words >> 12 & 7) + 1)


def _iq1_m_r4(b: Array) -> Array:
    high = _fields(_by_row(b[:, 16:24]), 4)
    levels = _iq1_levels(_by_row(b[:, :16]) + 256 * (high & 7), high >> 3)
    return _scaled(levels, _fields(_by_row(b[:, 24:]), 4))


DECODERS: dict[str, Callable[[Array], Array]] = {
    "q6_0": _q6_0,
    "q1_0_g128": lambda b: 2 * _fields(b[:, 2:], 1) - 1,
    "q8_KV": lambda b: b.astype(np.int8),
    "iq2_k": _iq2_k,
    "iq3_k": _iq3_k,
    "iq4_k": _iq4_k,
    "iq5_k": _iq5_k,
    "iq6_k": _iq6_k,
    "iq2_ks": _iq2_ks,
    "iq3_ks": _iq3_ks,
    "iq4_ks": _iq4_ks,
    "iq5_ks": _iq5_ks,
    "iq4_kss": _iq4_kss,
    "iq2_kl": _iq2_kl,
    "iq1_kt": _iq1_kt,
    "iq2_kt": _iq2_kt,
    "iq3_kt": _iq3_kt,
    "iq4_kt": _iq4_kt,
    "iq1_bn": _iq1_bn,
    "iq2_bn": lambda b: _fields(b, 2, 16) - 1,
    "iq1_s_r4": _iq1_s_r4,
    "iq1_m_r4": _iq1_m_r4,
    "q8_k_r8": lambda b: b[:, 16:].astype(np.int8).reshape(-1, 64, 8, 4).swapaxes(1, 2),
}
