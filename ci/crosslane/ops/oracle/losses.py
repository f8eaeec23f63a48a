"""What a quantizer may lose if no rule gives its bytes."""

import math
from dataclasses import dataclass

import numpy as np
from gguf import quants

from crosslane.formats.blocks import FORMATS, Reals
from crosslane.ops.oracle.expectation import Numbers

COARSE = "coarse"  # the path of a round trip whose format has no bound of its own
# Halfway between plain rounding and a quantizer that truncates or drops a bit, which loses twice
# as much. Coarse sub-block scales, and a search that favours large values, need some of the room.
ALLOWANCE = 1.5
_GROUP = 256  # over this many values, the loss varies by a few per cent
_SMALLEST_GROUP = 32


@dataclass(frozen=True)
class Grid:
    """The values that a sub-block can hold, before its scale."""

    elements: int
    levels: tuple[int, ...]
    has_minimum: bool = False


SEARCHED = {
    "q2_K": Grid(16, tuple(range(4)), has_minimum=True),
    "q3_K": Grid(16, tuple(range(-4, 4))),
    "q4_K": Grid(32, tuple(range(16)), has_minimum=True),
    "q5_K": Grid(32, tuple(range(32)), has_minimum=True),
    "q6_K": Grid(16, tuple(range(-32, 32))),
    "iq4_nl": Grid(32, quants.IQ4_NL.kvalues),
    "iq4_xs": Grid(32, quants.IQ4_NL.kvalues),
    "nvfp4": Grid(16, quants.MXFP4.kvalues),
}


def plainly_rounded(grid: Grid, values: Reals) -> Reals:
    """Each sub-block's extreme lands on the outermost level, and the rest on the nearest."""
    levels, parts = np.array(grid.levels, np.float64), values.reshape(-1, grid.elements)
    low = np.minimum(parts.min(axis=1, keepdims=True), 0) * grid.has_minimum
    above = parts - low
    extreme = np.take_along_axis(above, np.abs(above).argmax(axis=1)[:, None], axis=1)
    steps = (extreme / levels[np.abs(levels).argmax()] * levels)[:, None, :]
    nearest = np.abs(above[..., None] - steps).argmin(axis=-1)
    rounded: Reals = np.take_along_axis(steps[:, 0], nearest, axis=1) + low
    return rounded.reshape(values.shape)


def searched_round_trip(type_name: str, values: Reals) -> Numbers:
    """Over each 256 values, the RMS of the loss may be 1.5 times that of plain rounding.

    Losses count against their block's largest value, so a large block hides no small one.
    """
    blocks = values.reshape(-1, FORMATS[type_name].block)
    peaks = np.abs(blocks).max(axis=1).repeat(blocks.shape[1])
    losses = np.nan_to_num((plainly_rounded(SEARCHED[type_name], values) - values).ravel() / peaks)
    group = math.gcd(values.size, _GROUP)
    plain = np.sqrt(np.mean(losses.reshape(-1, group) ** 2, axis=1)).repeat(group)
    return Numbers(values, (ALLOWANCE * plain * peaks).reshape(values.shape), group)


def coarse_round_trip(values: Reals, block: int, bits: float) -> Numbers:
    """All that is known of the format is its block, and its bits for each value.

    Over each block, and at least 32 values, the RMS of the loss may be a share of that of the
    values: 0.65 under 2 bits, 0.45 under 4, 0.3 under 5, 0.15 under 6, and else 0.125. The shares
    are chosen, not derived. Zeros lose 1, a negated block 2, and half a block of zeros 0.7. A scale
    that is a few per cent off passes.
    """
    share = 0.65 if bits < 2 else np.clip(4.8 * 2.0 ** -math.floor(bits), 0.125, 0.45)
    group = math.gcd(values.size, math.lcm(block, _SMALLEST_GROUP))
    sizes = np.sqrt(np.mean(values.reshape(-1, group) ** 2, axis=1)).repeat(group)
    # A format may have no exact zero.
    return Numbers(values, (share * sizes + 2.0**-20).reshape(values.shape), group)
