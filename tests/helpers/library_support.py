"""Inputs for the tests of the kernel library."""

from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import pytest

from crosslane import kernels

# Where each format keeps its half-float scales.
HALF_OFFSETS = {
    "q4_0": [0],
    "q8_0": [0],
    "iq4_nl": [0],
    "mxfp4": [],
    "q4_K": [0, 2],
    "q5_K": [0, 2],
    "q6_K": [208],
    "iq4_xs": [0],
    "iq2_xxs": [0],
    "iq2_xs": [0],
    "iq3_xxs": [0],
}
WEIGHT_TYPES = ["f16", *HALF_OFFSETS]
REPACKED_TYPES = ["q8_0", "q4_K", "q5_K", "q6_K"]


SURPASSED_BY = {"avx2": "avx512bw", "avx512": "avx512_vnni"}
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
LOWER_TIERS = ["generic", *(tier for tier, flag in SURPASSED_BY.items() if flag in CPU_FLAGS)]


@pytest.fixture(params=[*LOWER_TIERS, None], ids=[*LOWER_TIERS, "best"])
def each_tier(request: pytest.FixtureRequest) -> Iterator[None]:
    kernels.select_tier(request.param)
    yield
    kernels.select_tier(None)


def floats(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def weights(name: str, rows: int, k: int, seed: int = 1) -> np.ndarray:
    """Random codes under moderate scales."""
    if name == "f16":
        return floats(rows, k, seed=seed).astype(np.float16)
    info, random = kernels.types()[name], np.random.default_rng(seed)
    count = rows * k // info.block_elements
    blocks = random.integers(0, 256, (count, info.block_bytes), dtype=np.uint8)
    for at in HALF_OFFSETS[name]:
        blocks[:, at : at + 2] = random.normal(size=(count, 1)).astype(np.float16).view(np.uint8)
    if name == "mxfp4":
        blocks[:, 0] = random.integers(120, 134, count)
    return blocks.reshape(rows, k // info.block_elements * info.block_bytes)


def decode(name: str, data: np.ndarray) -> np.ndarray:
    return gguf.dequantize(data, gguf.GGMLQuantizationType[name.upper()])


def product_by_dots(name: str, matrix: np.ndarray, activations: np.ndarray) -> np.ndarray:
    activation = kernels.types()[name].activation
    columns = activations if activation == "f32" else kernels.quantize(activation, activations)
    return np.array([[kernels.dot(name, row, column) for row in matrix] for column in columns])


def assert_same_bits(actual: np.ndarray, expected: np.ndarray) -> None:
    assert actual.dtype == expected.dtype == np.float32
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32), strict=True)
