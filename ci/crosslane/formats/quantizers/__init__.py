"""Turn a model's weights into ggml's formats: by `gguf` where it has a rule, else by a search."""

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Bytes, Floats, encode
from crosslane.formats.quantizers import blocks

_SEARCHES = {
    "q6_K": blocks.q6_k,
    "q5_K": blocks.q5_k,
    "q4_K": blocks.q4_k,
    "iq4_xs": blocks.iq4_xs,
    "iq4_nl": blocks.iq4_nl,
}
WEIGHT_TYPES = (*FLOAT_TYPES, "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "mxfp4", *_SEARCHES)
_CHUNK_ELEMENTS = 2**17  # a search passes over them many times, so they should stay in the cache


def quantize(name: str, rows: Floats) -> Bytes:
    """[row, byte] from finite [row, element]."""
    kind = FORMATS[name]
    if rows.shape[1] % kind.block:
        raise ValueError(f"a row of {rows.shape[1]} is no whole number of {name} blocks")
    packed = np.empty((len(rows), rows.shape[1] // kind.block * kind.size), np.uint8)
    count = max(_CHUNK_ELEMENTS // rows.shape[1], 1)
    for start in range(0, len(rows), count):
        chunk = np.ascontiguousarray(rows[start : start + count], np.float32)
        search = _SEARCHES.get(name)
        encoded = search(chunk.reshape(-1, kind.block)) if search else encode(name, chunk)
        packed[start : start + count] = encoded.reshape(len(chunk), -1)
    return packed
