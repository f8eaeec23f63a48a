"""The cases of a declared function. All its variants get the same inputs."""

import functools
import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from crosslane.config.functions import sizes as legal
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case, InputSource, Made, SubjectCodec
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.declared.calls import CallValues, make_call, sizes_of
from crosslane.ops.declared.data import CONSTANTS, DataRequest, families, fill
from crosslane.ops.declared.plans import (
    AT,
    IS,
    NEAR,
    PLACE,
    SHIFT,
    SPELT,
    TURN,
    common_plans,
    offsets,
    own_plans,
)
from crosslane.ops.description import Constants, OfferedType
from crosslane.ops.workload import ELEMENTS, Workload
from crosslane.support.vocabulary import Shape

_SPACE_ELEMENTS = 2**16
_DATA = "data_kind"  # the key of its family of data, in a case that is drawn
_WHOLE = re.compile(r"-?\d{1,20}")


def _no_recipe(_: InputSource) -> Made:
    raise AssertionError("a declared case builds its whole call")


@dataclass(frozen=True)
class _Case(Case):
    """Its dimensions are its free sizes, and what is not usual of its data and its placement."""

    @functools.cached_property
    def id(self) -> str:
        return f"{self.op}-{self.info.name}-{self._own_name}"

    @functools.cached_property
    def input_name(self) -> str:
        return f"{self.op} {self._own_name}"

    @property
    def _own_name(self) -> str:
        shown = (f"{k}={v}" for k, v in self.dimensions.items() if (k, v) != ("guard", "end"))
        return f"{self.family}[{','.join(shown)}]"

    @property
    def shape(self) -> dict[str, int | str]:
        assert self.declared
        names = [size.name for size in self.declared.free_sizes]
        usual = {"k": self.dimensions[names[0]] if names else 1, "threads": 1, "guard": "end"}
        own = {**self.dimensions, "family": self.family, "sizes": " ".join(names) or "k"}
        return {**usual, "path": "", **own}

    def build(self, seed: int, codec: SubjectCodec, draw: int = 0) -> Call:
        function, chosen = self.declared, self.dimensions
        assert function
        entropy = hashlib.sha256(f"{seed} {self.input_name}".encode()).digest()
        rng = np.random.default_rng(int.from_bytes(entropy[:16]))
        wanted = {one.name: int(chosen[one.name]) for one in function.free_sizes}
        sizes = _with_drawn(function, wanted, chosen, rng)
        family = str(chosen.get(_DATA, self.family))
        others = {key: value for key, value in chosen.items() if key not in sizes}
        values = {key.removesuffix(IS): others[key] for key in others if key.endswith(IS)}
        request = DataRequest(
            family,
            values,
            turn=int(others.get(TURN, 0)),
            constant=int(str(others.get(NEAR, 0)), 0),
            place=int(others[PLACE]) if PLACE in others else None,
            spelt=bytes.fromhex(str(others.get(SPELT, "x"))[1:]),
        )
        filled = fill(function, request, sizes, rng)
        places = {name: int(chosen.get(name + AT, 0)) for name in function.buffers}
        given = CallValues(*filled, str(chosen.get("guard", "end")), places)
        return make_call(function, self.info.name, given)


def _with_drawn(function: Function, free: Sizes, chosen: Shape, rng: np.random.Generator) -> Sizes:
    """With its strides, and the places of the buffers that lie in others.

    A quarter of the cases have no gap between rows, and a quarter have equal strides.
    """
    plain = legal.nearest(function, free)
    assert plain is not None
    strides = [one.name for one in function.strides]
    signs = [one.sign_name for one in function.strides]
    places = {
        one.place_name: 1 + one.shifts.index(int(chosen[one.name + SHIFT]) * one.parts)
        for one in function.overlapping
        if one.name + SHIFT in chosen
    }
    if not (strides or places):
        return plain
    highest = {size.name: size.range(plain)[1] for size in function.drawn_sizes}
    apart = {
        name: int(rng.integers(plain[name], max(highest[name], plain[name]) + 1))
        for name in strides
    }
    apart |= {name: int(rng.integers(2)) for name in signs}
    widest = max((plain[name] for name in strides), default=0)
    equal = dict.fromkeys(strides, (widest + 63 + int(rng.integers(64))) // 32 * 32)
    backwards = equal | dict.fromkeys(signs, 1)
    least = dict.fromkeys(strides, widest)
    first = ({}, {}, equal, equal, backwards, apart, apart, apart)[rng.integers(8)]
    # One plane lies in another only with that one's stride.
    tried = (legal.nearest(function, free | places | one) for one in (first, equal, least, {}))
    return next(filter(None, tried), plain)


def _case(function: Function, info: OfferedType, family: str, dimensions: Shape) -> Case:
    return _Case(function.name, info, family, dimensions, _no_recipe, declared=function)


def cases(function: Function, info: OfferedType) -> Iterator[Case]:
    own = own_plans(function, dict(info.constants).get(function.name, Constants()))
    return (_case(function, info, *plan) for plan in (*common_plans(function), *own))


def named(function: Function, info: OfferedType, case_id: str) -> Iterator[Case]:
    """A case for a constant in the code is one of another revision too, which may lack that."""
    start = re.escape(f"{function.name}-{info.name}-")
    if not (found := re.fullmatch(rf"{start}(random|{CONSTANTS})\[(.+)\]", case_id)):
        return
    pairs = (part.partition("=")[::2] for part in found[2].split(","))
    dimensions = {key: int(text) if _WHOLE.fullmatch(text) else text for key, text in pairs}
    sizes = {one.name: dimensions.get(one.name) for one in function.free_sizes}
    others = {"draw", "guard", NEAR, SPELT, *(one.name + IS for one in function.scalars)}
    others |= offsets(function).keys()
    if dimensions.keys() - sizes - others or dimensions.get("guard", "start") != "start":
        return
    with suppress(ValueError, TypeError, OverflowError, AssertionError):
        case = _case(function, info, found[1], dimensions)
        if sizes.items() <= sizes_of(case.build(0, lambda _: b"")).items():
            yield case


def spaces(function: Function, info: OfferedType) -> Iterator[Space]:
    least, dimensions = legal.least(function), {}
    for size in function.free_sizes:
        low, step = least[size.name], size.step
        high = min(
            legal.largest(function, least, [size.name])[size.name], low + 16 * _SPACE_ELEMENTS
        )
        ends = [low, *(low + step * count for count in (8, 72, 520, 4104)), high + 1]
        spans = (range(start, min(end, high + 1), step) for start, end in pairwise(ends))
        # The odd stride keeps every remainder among the long ones.
        dimensions[size.name] = [span[:: len(span) // 4096 | 1] for span in spans if span]
        if size.listed:
            dimensions[size.name] = [range(one, one + 1) for one in size.listed]

    def sizes(point: Point) -> Sizes | None:
        wanted = {size.name: point[size.name] for size in function.free_sizes}
        found = legal.nearest(function, wanted)
        return found if found is not None and wanted.items() <= found.items() else None

    def work(point: Point) -> float:
        if (found := sizes(point)) is None:
            return math.inf
        return max((one.count(found) for one in function.buffers.values()), default=1)

    placements: dict[str, list[Class]] = {
        key: [0, own[1:]] for key, own in offsets(function).items()
    }
    others: dict[str, list[Class]] = {
        _DATA: [*families(function)],
        "guard": ["end", "start"],
        **placements,
    }
    yield Space(
        {**(dimensions or {"draw": [range(4096)]}), **others},
        make=lambda point: _case(function, info, "", point),
        work=work,
        limit=max(_SPACE_ELEMENTS, work({**least})),
        is_legal=lambda point: sizes(point) is not None,
        is_covered=False,
        draws=4,
    )


def workloads(function: Function, info: OfferedType) -> Iterator[Workload]:
    names, least = [size.name for size in function.free_sizes], legal.least(function)

    def case(workload: Workload) -> Case:
        value = round(workload.k ** (1 / max(len(names), 1)))
        sizes = legal.growing(function, least, names, value) or least
        return _case(function, info, "random", {name: sizes[name] for name in names})

    whole = Workload(function.name, info.name, ELEMENTS, headline=1, case=case, declared=function)
    yield whole
    yield replace(whole, k=127, remainder=True, headline=0)
