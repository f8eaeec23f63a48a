"""Row lengths that fall on both sides of every unroll and vector length."""

from collections.abc import Sequence

_SMALL_BLOCK_COUNTS = (*range(1, 20), 23, 24, 25, 31, 32, 33, 47, 63, 64, 65)
_SUPER_BLOCK_COUNTS = (*range(1, 10), 11, 12, 15, 16, 17)
_FLOAT_COUNTS = (
    *range(1, 19),
    *(edge + side for edge in (24, 32, 48, 64, 96, 128, 256, 512, 1024) for side in (-1, 0, 1)),
    *(37, 40, 44, 75, 160, 191, 200, 320, 383, 700),
)
# Rows of real models: Llama 3 8B, Llama 2 7B, Llama 3 70B and Llama 3.1 405B.
_MODEL_ROWS = (4096, 11008, 14336, 28672, 53248)
FAST_PATH_ELEMENTS = 2048  # a length that every main loop takes whole


def lengths(block: int) -> list[int]:
    counts = _FLOAT_COUNTS if block == 1 else _SMALL_BLOCK_COUNTS
    return [block * count for count in (_SUPER_BLOCK_COUNTS if block > 64 else counts)]


def short_lengths(block: int) -> list[int]:
    counts = (1, 2, 3, 5, 7, 8, 9, 15, 17, 31, 33, 63, 65, 129) if block == 1 else range(1, 10)
    return [block * count for count in counts]


def long_lengths(block: int) -> list[int]:
    return [*_MODEL_ROWS, 8192 + block]


def length_classes(block: int) -> list[Sequence[int]]:
    """For a space: short rows, whole and odd counts of what a loop takes, and real models' rows."""
    models = (2048, *_MODEL_ROWS[:3])
    if block == 1:
        return [range(1, 32), range(32, 513, 32), range(33, 512, 2), range(34, 512, 2), models]
    end = block * (13 if block > 64 else 35)
    return [(block,), range(2 * block, end, 2 * block), range(3 * block, end, 2 * block), models]
