"""Blocks for a big-endian CPU: each field of more than a byte is reversed where it lies."""

import functools
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import FORMATS, Bytes, Scale

ByteOrder = Literal["little", "big"]
Field = tuple[int, int]  # its offset and its size


def _halfwords(start: int, stop: int) -> list[Field]:
    return [(offset, 2) for offset in range(start, stop, 2)]


# Beside the half floats that are scales.
_FIELDS: dict[str, list[Field]] = {
    "q8_1": [(2, 2)],
    "q8_K": [(0, 4), *_halfwords(260, 292)],
    "q5_0": [(2, 4)],  # the fifth bits are read as one word
    "q5_1": [(4, 4)],
    "iq1_s": _halfwords(34, 50),
    "iq1_m": _halfwords(48, 56),
    "iq2_xxs": [field for group in range(2, 66, 8) for field in _halfwords(group + 4, group + 8)],
    "iq2_xs": _halfwords(2, 66),
    "iq3_xxs": _halfwords(66, 98),
    "iq4_xs": [(2, 2)],
}


def fields_of(name: str) -> list[Field]:
    row = FORMATS[name]
    if row.block == 1:
        return [(0, row.size)]
    own = dict(_FIELDS.get(name, ()))
    halves = {offset: 2 for offset in row.scales if row.scale is Scale.HALF}
    return sorted((halves | own).items())


def reversal(size: int, fields: list[Field]) -> NDArray[np.intp]:
    """For each byte of a record, where it comes from."""
    places = np.arange(size)
    for offset, length in fields:
        places[offset : offset + length] = np.arange(offset, offset + length)[::-1]
    return places


@functools.cache
def _block_reversal(name: str, tile: int) -> NDArray[np.intp]:
    fields = fields_of(name)
    return reversal(
        tile * FORMATS[name].size, fields if tile == 1 else _halfwords(0, 2 * tile * len(fields))
    )


def in_byte_order(name: str, rows: Bytes, order: ByteOrder, tile: int = 1) -> Bytes:
    """From little-endian rows, or back to them.

    With a `tile`, the blocks of so many rows are interleaved, and all their scales come first.
    """
    if order == "little":
        return rows
    places = _block_reversal(name, tile)
    return np.ascontiguousarray(rows.reshape(-1, len(places))[:, places]).reshape(rows.shape)
