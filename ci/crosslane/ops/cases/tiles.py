"""Shapes for tiled products, which choose their code by k, m and n together.

`crosslane coverage --blocks sgemm.cpp --blocks repack.cpp` shows what these reach.
"""

import itertools
from collections.abc import Iterator

from crosslane.ops.description import OfferedType

Sizes = tuple[int, int, int]  # k, m and n

# llamafile has code of their own for these. The first three also stand for the others' corners.
_LEADING = "f32", "bf16", "q8_0"
_TILED = *_LEADING, "f16", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl"
# Columns that fill each width of a panel, and a few beside them.
_PANEL_COLUMNS = 8, 16, 19, 24, 32, 40, 48, 64, 65, 71, 131


def corner_sizes(info: OfferedType) -> Iterator[Sizes]:
    """Each count of rows and of columns that tiles of up to 16 by 8 can leave."""
    if info.name not in _TILED and info.block < 256:
        return
    corners = itertools.product(range(1, 20), range(2, 12))
    for m, n in corners:
        is_near = m <= 5 and n <= 5
        if is_near or info.name in _LEADING or (m + 3 * n) % 7 == 0:
            yield max(info.block, 32), m, n


def panel_sizes(info: OfferedType) -> Iterator[Sizes]:
    """Whole panels, alone and with a few rows or columns more."""
    if info.name not in _TILED:
        return
    yield from ((32, 64, n) for n in _PANEL_COLUMNS)
    yield from ((32, 67, 64), (32, 128, 72), (32, 4, 151))
    if "large-panels" not in info.offers:
        return
    if info.block > 1:  # POWER packs 64 blocks at a time
        yield from ((64 * 32, 64, 8), (67 * 32, 64, 11))
    else:
        yield from ((8, 256, 256), (256, 256, 256), (512, 256, 256), (256, 256, 259))


def chunk_sizes(info: OfferedType) -> Iterator[tuple[int, int]]:
    """Rows and threads. ggml cuts repacked rows into chunks, and rounds those to whole groups."""
    if info.name in ("q4_0", "q4_K"):
        yield from itertools.product((16, 48, 80, 144, 176, 272), (2, 3, 5, 8))
