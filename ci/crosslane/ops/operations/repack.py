"""Interleave rows of weights, in the layouts whose bytes are a contract."""

from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import FORMATS, Bytes
from crosslane.ops.axis import rows_and_blocks
from crosslane.ops.call import Arithmetic, Call, Output
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.sizes import length_classes
from crosslane.ops.cases.space import Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectation, LegalBytes

_TILE = 8
_TYPES = ("q4_K", "q5_K", "q6_K")


def _cases(info: OfferedType) -> Iterator[Case]:
    if info.name in _TYPES:
        yield from (_layout_case(info, m, blocks) for m, blocks in ((8, 1), (16, 3), (24, 2)))


def _spaces(info: OfferedType) -> Iterator[Space]:
    if info.name in _TYPES:
        yield Space(
            {"k": length_classes(info.block), "m": (_TILE, range(2 * _TILE, 129, _TILE))},
            lambda point: _layout_case(info, point["m"], point["k"] // info.block),
            work=lambda point: point["k"] * point["m"],
            limit=70_000,
        )


def _layout_case(info: OfferedType, m: int, blocks: int) -> Case:
    k = blocks * info.block

    def recipe(source: InputSource) -> Made:
        return (weights.random(source, info, m, k),), Output.of(info.name, m, k)

    return Case("repack", info, "layout", {"k": k, "m": m}, recipe)


def _expect(call: Call, _: Arithmetic) -> Expectation:
    """ggml's 8x8 layouts: each field of 8 rows, interleaved in chunks."""
    weights = call.inputs[0]
    size = FORMATS[call.type].size
    # [row group, block, row in the group, byte]
    blocks = weights.data.reshape(weights.rows // _TILE, _TILE, -1, size).transpose(0, 2, 1, 3)

    def interleaved(field: Bytes, chunk: int) -> Bytes:
        chunks = field.reshape(*field.shape[:3], -1, chunk)
        return chunks.transpose(0, 1, 3, 2, 4).reshape(*field.shape[:2], -1)

    if call.type == "q6_K":
        fields = [(208, 210, 2), (192, 208, 1), (0, 128, 8), (128, 192, 8)]
        parts = [interleaved(blocks[..., start:end], chunk) for start, end, chunk in fields]
    else:
        parts = [interleaved(blocks[..., 0:2], 2), interleaved(blocks[..., 2:4], 2)]
        parts += [_transposed_scales(blocks[..., 4:16]), interleaved(blocks[..., 16:], 8)]
    packed = np.concatenate(parts, axis=-1).reshape(weights.data.shape)
    return LegalBytes((packed,), size)


def _transposed_scales(records: Bytes) -> Bytes:
    """From a record of 8 groups for each row, to a record of 8 rows for each group."""
    low, middle, high = records[..., 0:4], records[..., 4:8], records[..., 8:12]
    scales = np.concatenate([low & 63, (high & 15) | (low >> 6 << 4)], axis=-1).swapaxes(-1, -2)
    mins = np.concatenate([middle & 63, (high >> 4) | (middle >> 6 << 4)], axis=-1).swapaxes(-1, -2)
    parts = [
        scales[..., :4] | (scales[..., 4:] >> 4 << 6),
        mins[..., :4] | (mins[..., 4:] >> 4 << 6),
        (scales[..., 4:] & 15) | ((mins[..., 4:] & 15) << 4),
    ]
    return np.concatenate(parts, axis=-1).reshape(*records.shape[:2], -1).astype(np.uint8)


OPS = (
    Op(
        "repack",
        _cases,
        _expect,
        spaces=_spaces,
        axes=lambda call, unit: rows_and_blocks(call, unit, _TILE),
        output_tile=_TILE,
    ),
)
