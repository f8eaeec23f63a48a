"""Few points of a space in which every two classes meet, if a legal call lets them."""

from itertools import combinations
from random import Random

from crosslane.ops.cases.space import Point, Space, Value, pick

_TRIES = 40  # to find a legal point for a pair, before it counts as impossible
_Class = tuple[str, int]  # a dimension, and the index of one of its classes


def covering(space: Space, rng: Random) -> list[Point]:
    every = [(name, at) for name, classes in space.classes.items() for at in range(len(classes))]
    # For each class, those that it has yet to meet. It meets itself when it is first used.
    unmet = {
        one: {one, *(other for other in every if space.covers_pairs and other[0] != one[0])}
        for one in every
    }
    # The last classes are the largest, and the hardest to fit under the limit on work.
    every.sort(key=lambda one: -one[1])
    points: list[Point] = []
    for first, second in (*combinations(every, 2), *zip(every, every, strict=True)):
        is_wanted = second in unmet[first]
        if is_wanted and (start := _any_with(space, rng, dict((first, second)))):
            chosen, point = start
            for name in sorted(chosen, key=lambda _: rng.random()):
                if name not in (first[0], second[0]):
                    _improve(space, rng, unmet, name, chosen, point)
            for one in chosen.items():
                unmet[one].difference_update(chosen.items())
            points.append(point)
    return points


def _any_with(
    space: Space, rng: Random, fixed: dict[str, int]
) -> tuple[dict[str, int], dict[str, Value]] | None:
    """A legal point with the fixed classes, and as plain as may be."""
    least = {name: classes[fixed.get(name, 0)][0] for name, classes in space.classes.items()}
    if space.is_legal(least) and not space.allows(least):
        return None
    for tries in range(_TRIES):
        chosen = {
            name: int(rng.random() * len(classes)) if rng.random() * _TRIES < tries else 0
            for name, classes in space.classes.items()
        } | fixed
        point = {name: pick(rng, space.classes[name][at]) for name, at in chosen.items()}
        if space.allows(point):
            return chosen, point
    return None


def _improve(
    space: Space,
    rng: Random,
    unmet: dict[_Class, set[_Class]],
    name: str,
    chosen: dict[str, int],
    point: dict[str, Value],
) -> None:
    """Give one dimension the class that meets the most others for the first time.

    Of equals, the plainer ones are more likely, since they cost less.
    """
    others = {one for one in chosen.items() if one[0] != name}
    ranked = sorted(
        (
            -len(unmet[name, at] & others) - ((name, at) in unmet[name, at]),
            rng.random() * (at + 1),
            at,
        )
        for at in range(len(space.classes[name]))
    )
    for *_, at in ranked:
        value = pick(rng, space.classes[name][at])
        if space.allows({**point, name: value}):
            chosen[name], point[name] = at, value
            return
