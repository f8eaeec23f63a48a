"""What the cases of operations with a state share. A point names their sizes:

k: elements in a row of the state. n: tokens in a sequence. seqs: sequences. slots: how many of
the latest states the call has room for.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases.case import GUARDS, Case, InputSource
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.space import Point, Space

PLAINEST = {"n": 1, "heads": 1, "group": 1, "seqs": 1, "slots": 1, "strided": 0, "data": "random"}
SLOTS = 1, (2, 3, 4)
_SHARED: Dimensions = {
    "n": (1, (2, 3), range(4, 10), range(10, 34)),
    "heads": (1, 2, (3, 5, 7)),
    "seqs": (1, (2, 3)),
    "data": ("random", "lasting", "fresh"),
    "threads": (1, 2, (3, 4, 8)),
    "guard": ("end", *GUARDS),
}
_LIMIT = 60_000


def recurrent_space(make: Callable[[Point], Case], own: Dimensions, rows: str = "k") -> Space:
    """`rows` is the dimension that counts the rows of one head's state."""

    def work(point: Point) -> float:
        sizes = "k", rows, "n", "heads", "group", "seqs"
        return float(math.prod(point.get(name, 1) for name in sizes))

    return Space({**own, **_SHARED, **own}, make, work, _LIMIT)


def start_state(source: InputSource, p: Point, shape: tuple[int, ...]) -> Reals:
    """A `fresh` sequence has no past."""
    return np.zeros(shape) if p["data"] == "fresh" else source.rng.standard_normal(shape)


def log_decays(source: InputSource, p: Point, shape: tuple[int, ...]) -> Reals:
    """From a memory of many tokens to one of none. A `lasting` state keeps nearly all."""
    if p["data"] == "lasting":
        return -np.exp(source.rng.uniform(-7, -3, shape))
    return -np.exp(source.rng.normal(-1, 1.5, shape))


def output_and_state(rows: int, length: int, state_rows: int, k: int) -> tuple[Output, Output]:
    return Output.of("f32", rows, length), replace(
        Output.of("f32", state_rows, k), name="new state"
    )


def among_others(tensor: Tensor) -> Tensor:
    """A model cuts several inputs from one projection, so their tokens lie apart."""
    return replace(tensor, view=replace(tensor.view, plane_gaps=(20, 12)))
