"""The cases that come from an operation's spaces: the pairs, the seed's draws, and any by id."""

import functools
import re
from collections.abc import Iterable, Iterator
from random import Random

from crosslane.ops.cases.case import Case
from crosslane.ops.cases.covering import covering
from crosslane.ops.cases.space import DRAWN, EXPLORED, PAIRS, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op


def _name(op: Op, info: OfferedType, space: Space) -> str:
    """Each space has random numbers of its own, since another target may lack its neighbour."""
    return f"{op.name} {info.name} {space.dimensions.get('path')}"


@functools.cache
def paired_cases(op: Op, info: OfferedType) -> list[Case]:
    return [
        space.case(point, PAIRS)
        for space in op.spaces(info)
        if space.is_covered
        for point in covering(space, Random(_name(op, info, space)))
    ]


def drawn_cases(op: Op, info: OfferedType, seed: int) -> Iterator[Case]:
    for space in op.spaces(info):
        rng = Random(f"{seed} {_name(op, info, space)}")
        points = (space.draw(rng) for _ in range(space.draws))
        yield from (space.case(point) for point in points if point)


def named_cases(op: Op, info: OfferedType, ids: Iterable[str]) -> Iterator[Case]:
    """An id holds its whole point, so it needs no list to be found in."""
    start = f"{op.name}-{info.name}-".lower()
    for one in (one.lower() for one in ids if one.lower().startswith(start)):
        if found := re.fullmatch(rf"({PAIRS}|{DRAWN}|{EXPLORED})\[(.*)\]", one.removeprefix(start)):
            shown = dict(part.partition("=")[::2] for part in found[2].split(","))
            for space in op.spaces(info):
                point = space.point_of(shown)
                if point and (case := space.case(point, found[1])).id.lower() == one:
                    yield case
