"""The cases of a declared function. All its variants get the same inputs."""

import functools
import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np

from crosslane.config.functions import sizes as legal
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case, Lender, Made, Source
from crosslane.ops.cases.space import Class, Point, Space, pick
from crosslane.ops.declared.calls import Given, make_call
from crosslane.ops.declared.data import families, fill
from crosslane.ops.description import TypeInfo
from crosslane.ops.workload import ELEMENTS, Workload
from crosslane.support.vocabulary import Shape

_EVERY_LENGTH = 65  # up to here, in steps
# Vectors, and loops that are unrolled up to four times, on every CPU up to VLEN 1024 at LMUL 8.
_BORDERS = 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096
_LONG = 8193, 65535, 65537  # where a counter or a sum of 16 bits ends
_WITH_START_GUARD = 0, 1, 2, 3, 5, 7, 9, 15, 17, 31, 33, 63, 64, 65, 257
_WITH_EVERY_DATA = 3, 37, 64, 1027
_WITH_EVERY_PLACE = 1, 2, 8, 17, 31, 33, 67, 130, 259  # where the place of one element matters
_PLACED = "one-hot", "one-differs", "planted", "special"
_BESIDE = 1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33  # a size, while another is being varied
_LINE = 64  # bytes: no alignment beyond it matters
_SPACE_ELEMENTS = 2**16
_AT = "_at"  # ends the key of a buffer's offset
_DATA = "data_kind"  # the key of its family of data, in a case that is drawn
_Plan = tuple[str, Shape]  # a family and dimensions


def _no_recipe(_: Source) -> Made:
    raise AssertionError("a declared case builds its whole call")


@dataclass(frozen=True)
class _Case(Case):
    """Its dimensions are its free sizes, and what is not usual of its data and its placement."""

    @functools.cached_property
    def id(self) -> str:
        return f"{self.op}-{self.info.name}-{self._own_name}"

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

    def build(self, seed: int, lender: Lender, draw: int = 0) -> Call:
        function, chosen = self.declared, self.dimensions
        assert function
        entropy = hashlib.sha256(f"{seed} {self.op} {self._own_name}".encode()).digest()
        rng = np.random.default_rng(int.from_bytes(entropy[:16]))
        sizes = legal.nearest(
            function, {one.name: int(chosen[one.name]) for one in function.free_sizes}
        )
        assert sizes is not None
        family = str(chosen.get(_DATA, self.family))
        filled = fill(function, family if family in families(function) else "random", sizes, rng)
        offsets = {name: int(chosen.get(name + _AT, 0)) for name in function.buffers}
        given = Given(*filled, str(chosen.get("guard", "end")), offsets)
        return make_call(function, self.info.name, given)


def _case(function: Function, info: TypeInfo, family: str, dimensions: Shape) -> Case:
    return _Case(function.name, info, family, dimensions, _no_recipe, declared=function)


def cases(function: Function, info: TypeInfo) -> Iterator[Case]:
    return (_case(function, info, *plan) for plan in _plans(function))


class _Sizer:
    """Legal sizes, in which one has a wanted value and the others are small."""

    def __init__(self, function: Function) -> None:
        self._function, self._rng = function, Random(function.name)
        self._least = legal.least(function)
        self._steps = {size.name: size.step for size in function.free_sizes}
        self.names = list(self._steps)
        lowest_beside = {name: max(self._least[name], step) for name, step in self._steps.items()}
        self._narrow = legal.nearest(function, lowest_beside) or self._least

    def _free(self, sizes: Sizes | None) -> list[Sizes]:
        return [] if sizes is None else [{name: sizes[name] for name in self.names}]

    def at(self, name: str, values: Iterable[int]) -> Iterator[Sizes]:
        for value in values:
            beside = {
                n: self._least[n] + step * pick(self._rng, _BESIDE)
                for n, step in self._steps.items()
            }
            start = legal.nearest(self._function, beside) if value <= _BORDERS[-1] + 1 else None
            found = start and legal.growing(self._function, start, [name], value)
            yield from self._free(
                found or legal.growing(self._function, self._narrow, [name], value)
            )

    def in_steps(self, name: str, counts: Iterable[int]) -> Iterator[Sizes]:
        """Counted from 0, and from the least size, if that is beyond them."""
        step, least = self._steps[name], self._least[name]
        return self.at(name, (step * n + least * (step * n < least > step) for n in counts))

    def around(self, name: str, borders: Iterable[int]) -> Iterator[Sizes]:
        step = self._steps[name]
        return self.at(name, (border + side for border in borders for side in (-1, 0, step)))

    def together(self, values: Iterable[int]) -> Iterator[Sizes]:
        for value in values:
            yield from self._free(legal.growing(self._function, self._least, self.names, value))

    def each(self, counts: Iterable[int]) -> Iterator[Sizes]:
        """Without sizes, the same call again with other data."""
        counts = list(counts)
        if not self.names:
            yield from ({"draw": count} for count in counts)
        for name in self.names:
            yield from self.in_steps(name, counts)
        if len(self.names) > 1:
            yield from self.together(counts)

    def limits(self) -> Iterator[Sizes]:
        for names in dict.fromkeys(filter(None, [*((n,) for n in self.names), (*self.names,)])):
            yield from self._free(legal.largest(self._function, self._narrow, list(names)))


@functools.cache
def _plans(function: Function) -> list[_Plan]:
    sizer = _Sizer(function)
    plain = list(sizer.each(range(_EVERY_LENGTH + 1)))
    limits = list(sizer.limits())
    for name in sizer.names:
        plain += [*sizer.around(name, _BORDERS), *sizer.at(name, _LONG)]
    plans: list[_Plan] = [("random", sizes) for sizes in (*plain, *limits)]
    plans += [("random", {**one, "guard": "start"}) for one in sizer.each(_WITH_START_GUARD)]
    for family in families(function)[1:]:
        counts = _WITH_EVERY_DATA + _WITH_EVERY_PLACE * (family in _PLACED)
        long = limits * (family in _overflowing(function))
        plans += [(family, sizes) for sizes in (*sizer.each(counts), *long)]
    plans += _alignments(function, sizer)
    return list({(family, *shape.items()): (family, shape) for family, shape in plans}.values())


def _overflowing(function: Function) -> tuple[str, ...]:
    """The data for its longest calls, which take most of the time. It is there to fill sums."""
    is_reduced = function.result.is_compared or any(not one.sizes_used for one in function.outputs)
    if is_reduced:
        return "highest", "lowest", "opposed"
    return ("highest",) * any(not one.element.is_float for one in function.inputs)


def _offsets(function: Function) -> dict[str, range]:
    """A buffer of one element has no loop to be misaligned in."""
    arrays = (one for one in function.buffers.values() if one.length)
    return {one.name + _AT: range(0, max(_LINE, 2 * one.align), one.align) for one in arrays}


def _alignments(function: Function, sizer: _Sizer) -> Iterator[_Plan]:
    """Each buffer takes each of its offsets, beside changing ones of the others, and one alone."""
    offsets = _offsets(function)
    placements: list[Mapping[str, int]] = [
        {
            key: own[(turn * (2 * at + 1) + at) % len(own)]
            for at, (key, own) in enumerate(offsets.items())
        }
        for turn in range(max(map(len, offsets.values()), default=0))
    ]
    placements += [{key: own[1]} for key, own in offsets.items()]
    for turn, placement in enumerate(placements):
        # Every third is shorter than the head that a kernel peels off to get aligned.
        count = 1 + turn // 3 if turn % 3 == 2 else _EVERY_LENGTH + 1 + turn
        for sizes in list(sizer.each([count]))[-1:]:
            yield (
                "aligned",
                {**sizes, "guard": "start", **{k: v for k, v in placement.items() if v}},
            )


def spaces(function: Function, info: TypeInfo) -> Iterator[Space]:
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

    def sizes(point: Point) -> Sizes | None:
        wanted = {size.name: point[size.name] for size in function.free_sizes}
        found = legal.nearest(function, wanted)
        return found if found is not None and wanted.items() <= found.items() else None

    def work(point: Point) -> float:
        found = sizes(point)
        return (
            math.inf
            if found is None
            else max((one.count(found) for one in function.buffers.values()), default=1)
        )

    placements: dict[str, list[Class]] = {
        key: [0, own[1:]] for key, own in _offsets(function).items()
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


def workloads(function: Function, info: TypeInfo) -> Iterator[Workload]:
    names, least = [size.name for size in function.free_sizes], legal.least(function)

    def case(workload: Workload) -> Case:
        value = round(workload.k ** (1 / max(len(names), 1)))
        sizes = legal.growing(function, least, names, value) or least
        return _case(function, info, "random", {name: sizes[name] for name in names})

    whole = Workload(function.name, info.name, ELEMENTS, headline=1, case=case, declared=function)
    yield whole
    yield replace(whole, k=127, remainder=True, headline=0)
