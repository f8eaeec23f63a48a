"""A model's matrices in a weight type, kept in the cache, and products with them on the host."""

import functools
from pathlib import Path

import numpy as np

from crosslane.formats import quantizers
from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Bytes, Floats, decode
from crosslane.ops.call import Tensor
from crosslane.support.files import digest, write_whole
from crosslane.support.paths import cache_dir
from crosslane.support.progress import progress_bar
from crosslane.tools.drift.gpt2 import Gpt2, Multiply

_TILE_ROWS = 16  # ggml repacks only whole tiles, and this is its tallest
_ROWS_AT_ONCE = 2048


def padded(values: Floats, elements: int) -> Floats:
    """Zeros fill each row's last block."""
    missing = elements - values.shape[1]
    return np.pad(values, ((0, 0), (0, missing))) if missing else values


def quantize_model(model: Gpt2, kind: str) -> dict[str, Tensor]:
    """Each matrix is padded with zeros to whole blocks and tiles.

    `gguf` quantizes the types that follow a fixed rule. The K and IQ types take crosslane's own
    search, so their bytes differ from ggml's. It tries 9 to 13 scalings of each group, refits each
    by least squares, and keeps the best. Where sub-scales are integers, it tries both neighbours
    of that fit. It uses no importance matrix.
    """
    tensors = {}
    total = sum(matrix.size for matrix in model.matrices.values())
    with progress_bar(f"Preparing {kind} weights", total) as bar:
        for name, matrix in model.matrices.items():
            elements = matrix.shape[1] + -matrix.shape[1] % FORMATS[kind].block
            convert = quantizers.quantize if kind in FLOAT_TYPES else _quantize_once
            rows = convert(kind, padded(matrix, elements))
            rows = np.pad(rows, ((0, -len(rows) % _TILE_ROWS), (0, 0)))
            tensors[name] = Tensor("weights", kind, rows, elements, resident=True)
            bar.advance(matrix.size)
    return tensors


@functools.cache
def _quantizer_version() -> str:
    sources = sorted(Path(quantizers.__file__).parent.glob("*.py"))
    return digest(*(path.read_bytes() for path in sources))


def _quantize_once(kind: str, matrix: Floats) -> Bytes:
    """A file is named after what went into it, and starts with the digest of the rest."""
    recipe = f"{_quantizer_version()} {matrix.shape} {matrix.strides}".encode()
    path = cache_dir() / "weights" / f"{kind}-{digest(recipe, matrix.tobytes('A'))}"
    check, _, content = (path.read_bytes() if path.exists() else b"").partition(b"\n")
    if check != digest(content).encode():
        content = quantizers.quantize(kind, matrix).tobytes()
        write_whole(path, f"{digest(content)}\n".encode() + content)
    return np.frombuffer(content, np.uint8).reshape(len(matrix), -1)


def in_f32(model: Gpt2) -> Multiply:
    return lambda name, x: x @ model.matrices[name].T


class Decoded:
    """Multiplies f32 activations by decoded weights, and notes how far those are from f32's."""

    def __init__(self, model: Gpt2, tensors: dict[str, Tensor]) -> None:
        self._model = model
        self._tensors = tensors
        self._squared_error = self._squared_size = 0.0

    def __call__(self, name: str, x: Floats) -> Floats:
        matrix, tensor = self._model.matrices[name], self._tensors[name]
        parts = []
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            exact = matrix[start : start + _ROWS_AT_ONCE]
            values = decode(tensor.type, tensor.data[start:][: len(exact)])[:, : exact.shape[1]]
            self._squared_error += float(np.square(values - exact).sum())
            self._squared_size += float(np.square(exact).sum())
            parts.append(x @ values.T)
        return np.hstack(parts)

    @property
    def weight_error(self) -> float:
        """Root mean square, as a share of the weights' own."""
        return float(np.sqrt(self._squared_error / (self._squared_size or 1)))
