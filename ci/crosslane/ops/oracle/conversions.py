"""Operations that change the form of values and do no arithmetic across them."""

import numpy as np

from crosslane.formats.blocks import FORMATS, Bytes
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.oracle.expectation import HALF_ROUNDOFF, Expectation, LegalBytes, Numbers
from crosslane.ops.oracle.losses import searched_round_trip

_TILE = 8


def convert(call: Call, arithmetic: Arithmetic) -> Expectation:
    values, produced = call.inputs[0].values(), call.output.type
    if produced == "f32":
        return Numbers.exactly(values)
    alternatives = legal_encodings(produced, values, arithmetic.same_bits)
    return LegalBytes(tuple(alternatives), FORMATS[produced].size)


def round_trip(call: Call, _: Arithmetic) -> Expectation:
    row = FORMATS[call.type]
    values = call.inputs[0].values().astype(np.float64)
    if row.round_trip_loss is None:
        return searched_round_trip(call.type, values)
    largest = np.abs(values).reshape(len(values), -1, row.block).max(axis=-1)
    # The scale and the offset are stored as halves, and reach 3 times the largest magnitude. A
    # subnormal scale is off by up to 2^-25, times a code of up to 127.
    bounds = largest * (row.round_trip_loss + 4 * HALF_ROUNDOFF) + 128 * 2.0**-25
    return Numbers(values, np.repeat(bounds, row.block, axis=1))


def get_rows(call: Call, _: Arithmetic) -> Expectation:
    table, ids = call.inputs
    return Numbers.exactly(table.values()[ids.data.view("<i4")[0]])


def repack(call: Call, _: Arithmetic) -> Expectation:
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
