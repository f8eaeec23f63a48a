"""ggml's block formats: sizes, where the scales and codes lie, and decoding."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from gguf import GGMLQuantizationType, quants
from numpy.typing import NDArray

from crosslane.formats.iqk import DECODERS

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Reals = NDArray[np.float64]


class Scale(Enum):
    """How a block stores its float scales."""

    HALF = auto()
    POWER_OF_TWO = auto()  # E8M0
    MINIFLOAT = auto()  # unsigned E4M3
    SCATTERED_HALF = auto()  # a half in the top nibbles of four 16-bit words


@dataclass(frozen=True)
class Format:
    name: str
    block: int
    size: int
    scales: tuple[int, ...] = ()  # byte offsets
    codes: tuple[int, int] = (0, 0)  # byte range
    scale: Scale = Scale.HALF
    # A kernel may multiply the raw codes, and add the value of code 0 as a term of its own.
    has_offset: bool = False
    # The terms of a value add up to at most this many times its magnitude.
    spread: float = 1
    # Half a quantization step or the clamping loss, as a share of the block's largest magnitude.
    round_trip_loss: float | None = None
    header: int = 0  # bytes before a row's blocks, which start with its scale: a half, or a float
    # So many rows lie as one: all their headers, then blocks that hold a block of each.
    interleaved: int = 1

    @property
    def is_flat(self) -> bool:
        """Whether a row is its own blocks and nothing else."""
        return not self.header and self.interleaved == 1

    def row_bytes(self, elements: int) -> int:
        return self.header + elements // self.block * self.size

    def elements(self, row_bytes: int) -> int:
        return (row_bytes - self.header) // self.size * self.block

    def split(self, rows: Bytes) -> tuple[Bytes, Bytes]:
        """The headers and the blocks, with a row for each group of interleaved rows."""
        groups = rows.reshape(len(rows) // self.interleaved, -1)
        start = self.header * self.interleaved
        return groups[:, :start], groups[:, start:]


_IQ1_SPREAD = 9 / 7  # grid values of -1, 0 or 1, and a separate term of 1/8

FORMATS = {
    row.name: row
    for row in (
        Format("f32", 1, 4),
        Format("f16", 1, 2),
        Format("bf16", 1, 2),
        Format("i32", 1, 4),
        Format("i64", 1, 8),
        Format("q8_0", 32, 34, (0,), (2, 34), round_trip_loss=1 / 254),
        Format("q8_1", 32, 36, (0,), (4, 36)),
        Format("q8_K", 256, 292, (0,), (4, 260)),
        Format("q4_0", 32, 18, (0,), (2, 18), has_offset=True, round_trip_loss=1 / 8),
        Format("q4_1", 32, 20, (0, 2), (4, 20), has_offset=True, round_trip_loss=1 / 15),
        Format("q5_0", 32, 22, (0,), (2, 22), has_offset=True, round_trip_loss=1 / 16),
        Format("q5_1", 32, 24, (0, 2), (4, 24), has_offset=True, round_trip_loss=1 / 31),
        Format("q2_K", 256, 84, (80, 82), (16, 80), has_offset=True),
        Format("q3_K", 256, 110, (108,), (0, 96), has_offset=True),
        Format("q4_K", 256, 144, (0, 2), (16, 144), has_offset=True),
        Format("q5_K", 256, 176, (0, 2), (16, 176), has_offset=True),
        Format("q6_K", 256, 210, (208,), (0, 192), has_offset=True),
        Format("iq1_s", 256, 50, (0,), (2, 34), spread=_IQ1_SPREAD),
        Format("iq1_m", 256, 56, (48,), (0, 48), Scale.SCATTERED_HALF, spread=_IQ1_SPREAD),
        Format("iq2_xxs", 256, 66, (0,), (2, 66)),
        Format("iq2_xs", 256, 74, (0,), (2, 66)),
        Format("iq2_s", 256, 82, (0,), (2, 74)),
        Format("iq3_xxs", 256, 98, (0,), (2, 66)),
        Format("iq3_s", 256, 110, (0,), (2, 106)),
        Format("iq4_nl", 32, 18, (0,), (2, 18)),
        Format("iq4_xs", 256, 136, (0,), (8, 136)),
        Format("tq1_0", 256, 54, (52,), (0, 52), has_offset=True),
        Format("tq2_0", 256, 66, (64,), (0, 64), has_offset=True),
        Format("mxfp4", 32, 17, (0,), (1, 17), Scale.POWER_OF_TWO),
        Format("nvfp4", 64, 36, (0, 1, 2, 3), (4, 36), Scale.MINIFLOAT),
        # ik_llama.cpp's own.
        Format("q6_0", 32, 26, (0,), (2, 26), has_offset=True, round_trip_loss=1 / 32),
        Format("q1_0_g128", 128, 18, (0,), (2, 18)),
        Format("q8_KV", 32, 32, (), (0, 32), header=8),
        Format("iq2_k", 256, 76, (0,), (12, 76)),
        Format("iq3_k", 256, 110, (0,), (14, 110)),
        Format("iq4_k", 256, 144, (0,), (16, 144)),
        Format("iq5_k", 256, 176, (0,), (16, 176)),
        Format("iq6_k", 256, 212, (0,), (20, 212)),
        Format("iq2_ks", 256, 70, (), (6, 70), header=2),
        Format("iq3_ks", 256, 102, (), (6, 102), header=2),
        Format("iq4_ks", 256, 136, (), (8, 136), header=4),
        Format("iq5_ks", 256, 168, (), (8, 168), header=4),
        Format("iq4_kss", 256, 128, (), (0, 128), header=4),
        Format("iq2_kl", 256, 86, (), (6, 86), header=2),
        Format("iq1_kt", 256, 56, (), (8, 56), header=4),
        Format("iq2_kt", 256, 68, (), (4, 68), header=4),
        Format("iq3_kt", 256, 100, (), (4, 100), header=4),
        Format("iq4_kt", 256, 128, (), (32, 128), header=4),
        Format("iq1_bn", 64, 13, (), (0, 13), has_offset=True, header=2),
        Format("iq2_bn", 64, 16, (), (0, 16), has_offset=True, header=4),
        Format("iq1_s_r4", 32, 6, (), (0, 4), spread=_IQ1_SPREAD, header=2, interleaved=4),
        Format("iq1_m_r4", 32, 7, (), (0, 6), spread=_IQ1_SPREAD, header=2, interleaved=4),
        Format("q8_k_r8", 256, 258, (0,), (2, 258), interleaved=8),
    )
}

FLOAT_TYPES = ("f32", "f16", "bf16")
Q8_BLOCKS = {
    "q8_0": np.dtype([("d", "<f2"), ("q", "i1", 32)]),
    "q8_1": np.dtype([("d", "<f2"), ("s", "<f2"), ("q", "i1", 32)]),
    "q8_K": np.dtype([("d", "<f4"), ("q", "i1", 256), ("bsums", "<i2", 16)]),
}
# The weight types whose quantizer follows a rule. The others search, and promise no bytes.
RULE_QUANTIZED = ("q4_0", "q4_1", "q5_0", "q5_1", "mxfp4", "tq1_0", "tq2_0")


def as_bytes(values: NDArray[Any]) -> Bytes:
    """The same rows, as bytes."""
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1)


def decode(name: str, rows: Bytes) -> Floats:
    rows = np.ascontiguousarray(rows)
    with np.errstate(all="ignore"):
        if name in ("q8_1", "q8_K"):
            blocks = rows.view(Q8_BLOCKS[name])
            values = blocks["d"].astype(np.float32)[..., None] * blocks["q"]
        elif name in DECODERS:
            values = _decode_iqk(FORMATS[name], rows)
        else:
            # As one row, since gguf works through many in small batches.
            values = quants.dequantize(rows.reshape(1, -1), GGMLQuantizationType[name.upper()])
    return np.asarray(values, np.float32).reshape(len(rows), -1)


def _decode_iqk(row: Format, rows: Bytes) -> Reals:
    headers, body = row.split(rows)
    blocks = body.reshape(-1, row.size * row.interleaved)
    shape = len(body), -1, row.interleaved
    if row.header:
        firsts = headers.reshape(len(rows), -1)[:, :4].copy()
        scales = firsts.view("<f2" if row.header == 2 else "<f4")
    else:
        scales = blocks[:, : 2 * row.interleaved].copy().view("<f2")
    levels = DECODERS[row.name](blocks).reshape(*shape, row.block)
    values: Reals = scales.astype(np.float64).reshape(*shape, 1) * levels
    return values.swapaxes(1, 2)


def encode(name: str, rows: NDArray[Any]) -> Bytes:
    """To a type of plain numbers, or by the reference rule to one that `gguf` can quantize."""
    with np.errstate(all="ignore"):
        if name == "i32":
            return as_bytes(np.asarray(rows, np.float32).astype("<i4"))
        kind = GGMLQuantizationType[name.upper()]
        return as_bytes(quants.quantize(np.asarray(rows, np.float32), kind))


def offsets(name: str, rows: Bytes, code_byte: int = 0) -> Floats:
    """What each element would be if its code were 0, or made of another byte."""
    row = FORMATS[name]
    headers, body = row.split(rows)
    blocks = body.reshape(-1, row.size * row.interleaved).copy()
    blocks[:, slice(*(end * row.interleaved for end in row.codes))] = code_byte
    return decode(name, np.hstack([headers, blocks.reshape(body.shape)]).reshape(rows.shape))


def with_headers(name: str, rows: Bytes, scales: Reals) -> Bytes:
    """A scale is rounded to a half, so a value has the same bits in any order of its factors."""
    row = FORMATS[name]
    halves = scales.astype("<f2")
    headers = as_bytes(halves.astype("<f2" if row.header == 2 else "<f4"))
    if row.header == 8:  # the sum of the codes follows
        headers = np.hstack([headers, as_bytes(rows.view("i1").sum(axis=1, dtype="<i4"))])
    groups = len(rows) // row.interleaved
    return np.hstack([part.reshape(groups, -1) for part in (headers, rows)]).reshape(len(rows), -1)


def pack_q8(name: str, scales: NDArray[Any], codes: NDArray[Any]) -> Bytes:
    """Rows of activation blocks, with their sums, from [row, block] scales and their codes."""
    blocks = np.zeros(scales.shape, Q8_BLOCKS[name])
    with np.errstate(over="ignore"):
        blocks["d"], blocks["q"] = scales, codes.reshape(*scales.shape, -1)
        if name == "q8_1":
            blocks["s"] = scales.astype(np.float32) * blocks["q"].sum(axis=-1).astype(np.float32)
    if name == "q8_K":
        blocks["bsums"] = blocks["q"].reshape(*scales.shape, 16, 16).sum(axis=-1)
    return as_bytes(blocks)


def set_scales(name: str, blocks: Bytes, scales: Reals) -> None:
    """Store [block, field] scales in [block, byte] blocks, each as nearly as the format can."""
    row = FORMATS[name]
    exponents = np.log2(np.maximum(np.abs(scales), 2.0**-200))
    for field, offset in enumerate(row.scales):
        if row.scale is Scale.POWER_OF_TWO:
            blocks[:, offset] = np.clip(np.rint(exponents[:, field]) + 128, 0, 255)
        elif row.scale is Scale.MINIFLOAT:
            blocks[:, offset] = np.clip(np.rint(8 * (exponents[:, field] + 8)), 0, 0x7E)
        elif row.scale is Scale.HALF:
            halves = as_bytes(scales[:, field].astype("<f2").reshape(-1, row.interleaved))
            start = offset * row.interleaved
            blocks.reshape(len(halves), -1)[:, start : start + halves.shape[1]] = halves
        else:
            half = scales[:, [field]].astype("<f2").view("<u2")
            nibbles = ((half >> np.arange(0, 16, 4)) & 15).astype(np.uint8)
            high_bytes = blocks[:, offset + 1 : offset + 8 : 2]
            high_bytes[:] = (high_bytes & 15) | (nibbles << 4)
