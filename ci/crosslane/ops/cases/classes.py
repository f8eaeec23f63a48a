"""Classes of values that the spaces of many operations share. The plainest comes first."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from crosslane.ops.arrays import Sizes
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.description import OfferedType

Dimensions = Mapping[str, Sequence[Class]]

# Whole vectors; less than one; a remainder; past the longest unrolled loop, with every remainder.
LENGTHS: Sequence[Class] = (range(16, 129, 16), range(1, 8), range(9, 128, 2), range(129, 600))
MODEL_LENGTHS: Class = (768, 1152, 2880, 4096)  # the widths of real models
PLANES: Sequence[Class] = ("1x1", ("3x1", "2x3", "1x2"))  # the sizes of dimensions 2 and 3
CALLING: Dimensions = {"threads": (1, (2, 3)), "guard": ("end", GUARDS)}
# So many outputs are hardly ever all within their bounds of zero, or of one another.
FEWEST_OUTPUTS = 6


def planes_at(point: Point) -> tuple[int, int]:
    planes, batches = point.get("planes", "1x1").split("x")
    return int(planes), int(batches)


def sizes_at(point: Point) -> Sizes:
    return point["k"], point["m"], *planes_at(point)


def elements_at(point: Point) -> int:
    return math.prod(sizes_at(point))


def lengths_of(info: OfferedType) -> Sequence[Class]:
    return LENGTHS if info.block == 1 else [range(info.block, 6 * info.block, info.block)]


def with_views(info: OfferedType, *layouts: str) -> Dimensions:
    """Nothing for a subject that takes only matrices."""
    views = {"planes": PLANES, "view": ("packed", *layouts)}
    return {name: one for name, one in views.items() if len(one) > 1 and "row-views" in info.offers}


def offered(info: OfferedType, prefix: str, *words: str) -> list[str]:
    """Those of the words that the subject offers as a form of an operation."""
    return [word for word in words if f"{prefix}-{word}" in info.offers]


def space_of(
    op: str,
    info: OfferedType,
    dimensions: Dimensions,
    recipe: Callable[[InputSource, Point], Made],
    *,
    parameters: Callable[[Point], Iterable[float]] = lambda _: (),
    work: Callable[[Point], float] = elements_at,
    limit: float = 10_000,
    is_legal: Callable[[Point], bool] = lambda _: True,
    covers_pairs: bool = True,
) -> Space:
    """Other types share most of f32's code, so they only meet each class once.

    Those of blocks differ from q8_0 only by their conversions, and get any one point.
    """

    def make(point: Point) -> Case:
        return Case(op, info, "", {}, lambda source: recipe(source, point), (*parameters(point),))

    covers_pairs = covers_pairs and info.name == "f32"
    space = Space({**dimensions, **CALLING}, make, work, limit, is_legal, covers_pairs)
    if info.block == 1 or info.name == "q8_0":
        return space
    merged = {name: [list(chain(*classes))] for name, classes in space.classes.items()}
    return replace(space, dimensions=merged)
