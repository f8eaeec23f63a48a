"""The bundled kernel library on NumPy arrays. It is built for this machine on first use.

Arrays are used in place, never copied or converted. An array is one row, or a matrix whose rows
may lie apart. Quantized rows are uint8, as `gguf` reads them; f16 rows are float16.

A wrong dtype raises TypeError; a wrong type name, shape, stride or alignment, or a value that
cannot be quantized, ValueError; and an id out of range, IndexError.
"""

from crosslane.kernels._library import select_tier, tier
from crosslane.kernels._ngram import NgramConfig, NgramEmbedding, NgramState, ngram_rows
from crosslane.kernels._products import Repacked, dot, mul_mat, release_threads, repack
from crosslane.kernels._rows import dequantize, get_rows, quantize, rms_norm, silu, soft_max
from crosslane.kernels._types import TypeInfo, types

__all__ = [
    "NgramConfig",
    "NgramEmbedding",
    "NgramState",
    "Repacked",
    "TypeInfo",
    "dequantize",
    "dot",
    "get_rows",
    "mul_mat",
    "ngram_rows",
    "quantize",
    "release_threads",
    "repack",
    "rms_norm",
    "select_tier",
    "silu",
    "soft_max",
    "tier",
    "types",
]
