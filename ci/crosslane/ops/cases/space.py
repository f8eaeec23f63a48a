"""The legal calls of an operation on one type, as points in a space of named dimensions."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, TypeVar

from crosslane.ops.cases.case import DEFAULTS, Case

Value = int | str  # a word has only letters, digits, '_', '-' and '.'
Class = Value | Sequence[Value]  # values that a kernel is likely to treat alike
Point = Mapping[str, Any]  # a value for each dimension

# The families: the same on every seed, the seed's own, and those of --explore.
PAIRS, DRAWN, EXPLORED = "pairs", "drawn", "explored"
LONG_RUN = 16  # exploring may take so many times the limit on work
_TRIES = 200
_T = TypeVar("_T")


def pick(rng: Random, values: Sequence[_T]) -> _T:
    """Python promises the same sequence in every version for `random` alone."""
    return values[int(rng.random() * len(values))]


@dataclass(frozen=True, eq=False)
class Space:
    dimensions: Mapping[str, Sequence[Class]]  # classes and values start with the cheapest
    make: Callable[[Point], Case]  # the space sets the family, and adds the point to the id
    work: Callable[[Point], float]
    limit: float  # on the work of one case
    is_legal: Callable[[Point], bool] = lambda _: True
    covers_pairs: bool = True  # or else each class once, for a type that shares another's code
    is_covered: bool = True  # or else it is only drawn from
    draws: int = 1  # cases that the seed adds

    @functools.cached_property
    def classes(self) -> dict[str, list[Sequence[Value]]]:
        return {
            name: [(one,) if isinstance(one, int | str) else one for one in classes]
            for name, classes in self.dimensions.items()
        }

    def allows(self, point: Point, times_limit: float = 1) -> bool:
        return self.is_legal(point) and self.work(point) <= self.limit * times_limit

    def case(self, point: Point, family: str = DRAWN) -> Case:
        made = self.make(point)
        return replace(made, family=family, dimensions={**made.dimensions, **point})

    def draw(self, rng: Random, times_limit: float = 1, near: Point | None = None) -> Point | None:
        """Any legal point, or one that differs from `near` in about two dimensions."""
        for tries in range(_TRIES):
            point = {}
            for name, classes in self.classes.items():
                if near and rng.random() * len(self.classes) > 2:
                    point[name] = near[name]
                else:  # the longer it takes, the plainer the point
                    is_plain = rng.random() * _TRIES < tries
                    point[name] = pick(rng, classes[0] if is_plain else pick(rng, classes))
            if point != near and self.allows(point, times_limit):
                return point
        return None

    def plainer(self, point: Point, name: str) -> Iterator[Point]:
        """Legal points with the first word, or with a smaller number, in one dimension."""
        now, classes = point[name], self.classes[name]
        if isinstance(now, int):
            less = (
                [one for one in values if isinstance(one, int) and one < now] for values in classes
            )
            values: Sequence[Value] = sorted(
                {one for some in less for one in (*some[:1], *some[len(some) // 2 :][:1])}
            )
        else:
            values = [one for one in classes[0][:1] if one != now]
        points = ({**point, name: value} for value in values)
        return (one for one in points if self.allows(one, LONG_RUN))

    def point_of(self, shown: Mapping[str, str]) -> Point | None:
        """From the dimensions of an id, in lower case."""
        point = {}
        for name, classes in self.classes.items():
            text = shown.get(name.lower(), str(DEFAULTS.get(name)))
            named = (one for values in classes for one in values if str(one).lower() == text)
            if (value := next(named, None)) is None:
                return None
            point[name] = value
        return point if self.allows(point, LONG_RUN) else None
