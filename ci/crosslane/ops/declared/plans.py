"""Which sizes, places and values a declared function's cases have."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations as subsets
from itertools import count, islice, product, takewhile
from random import Random

from crosslane.config.functions import sizes as legal
from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.declared.data import CONSTANTS, EDGES, families
from crosslane.ops.declared.edges import SMALL_RANGE, combinations, constant_values, edge_values
from crosslane.ops.declared.sizer import Sizer
from crosslane.ops.description import Constants
from crosslane.support.vocabulary import FAST_PATH, Shape

# These end the keys of a buffer's offset, of its shift within another, and of a scalar's value.
AT, SHIFT, IS = "_at", "_shift", "_is"
# The keys of what data.DataRequest has.
TURN, NEAR, PLACE, SPELT = "edges_turn", "near_constant", "telling_place", "spelt"
Plan = tuple[str, Shape]  # a family and dimensions

_EVERY_LENGTH = 65  # up to here, in steps
_WHOLE_VECTORS = range(72, 257, 8)
# Loops that are unrolled three times, on every CPU up to VLEN 1024 at LMUL 8.
_BORDERS = 96, 192, 384, 768
_ROUND = 1000, 1920, 2880  # whole blocks of most sizes that people choose
_LONG_LOOP = 1024
_CHEAP = 2**13  # longer calls take most of the time, so there are fewer of them
_WITH_START_GUARD = 0, 1, 2, 3, 5, 7, 9, 15, 17, 31, 33, 63, 64, 65, 257
_WITH_EVERY_DATA = 3, 37, 64, 1027
_WITH_EVERY_PLACE = 1, 2, 8, 17, 31, 33, 67, 130, 259  # where the place of one element matters
_PLACED = "one-hot", "one-differs", "planted", "special"
# By length, where a search ends. At the length itself it finds nothing.
_SEARCHES = {
    203: (*range(64, 96), 127, 128, 191, 192, 200, 202, 203),
    4099: (255, 256, 511, 1023, 1024, 2048, 3001, 4098, 4099),
    70001: (32768, 65536, 69999),
}
_WITH_A_VALUE = 67  # whole vectors and a tail
_WITH_A_SCALAR = 319  # an unrolled loop, and a part of every smaller width
_EVERY_PAIR = 2**16 + 1  # of two bytes, and every value of 16 bits
_MOST_TURNS = 2 * SMALL_RANGE
_MOST_CONSTANTS, _MOST_LONG_CONSTANTS = 24, 4
_MOST_PAIRED, _MOST_PAIRS, _MOST_SPELT = 8, 96, 24
_DRAWS = 3
_LINE = 64  # bytes: no alignment beyond it matters


def _unique(plans: Iterable[Plan]) -> list[Plan]:
    return list({(family, *shape.items()): (family, shape) for family, shape in plans}.values())


@functools.cache
def common_plans(function: Function) -> list[Plan]:
    """Those that all its variants get."""
    sizer, rng = Sizer(function), Random(function.name)
    plain: list[Shape] = list(sizer.each(range(_EVERY_LENGTH + 1)))
    for name in sizer.names:
        plain += _longer(function, sizer, name, rng)
    limits = list(sizer.limits())
    plain += limits
    plain += ({**one, "guard": "start"} for one in sizer.each(_WITH_START_GUARD))
    plans: list[Plan] = [("random", shape) for shape in plain]
    for family in families(function)[1:]:
        # Arithmetic on floats does not care where two of them differ.
        is_placed = family in _PLACED and (family != "one-differs" or function.is_exact)
        counts = _WITH_EVERY_DATA + (_WITH_EVERY_PLACE if is_placed else ())
        plans += [(family, sizes) for sizes in sizer.each(counts)]
        if family in _overflowing(function):
            plans += [(family, _moved(function, sizes, rng)) for sizes in limits]
    plans += [*_alignments(function, sizer), *_edges(function, sizer), *_searches(function, sizer)]
    plans += [*_listed(function, sizer), *_overlaps(function, sizer)]
    return _unique([*plans, (FAST_PATH, sizer.one(_WHOLE_VECTORS[-1] + 3))])


def _longer(function: Function, sizer: Sizer, name: str, rng: Random) -> Iterator[Shape]:
    """Every value of a small range. Otherwise each power of two, and odd sizes in between."""
    span = sizer.span(name)
    if any(size.listed for size in function.free_sizes if size.name == name):
        return
    if len(span) <= SMALL_RANGE:
        yield from sizer.at(name, span)
        return
    yield from sizer.at(name, _WHOLE_VECTORS)
    yield from sizer.around(name, (one for one in _BORDERS if one < span[-1]))
    rounds = (one for one in _ROUND if one < span[-1])
    yield from sizer.at(name, (one + side for one in rounds for side in (0, span.step)))
    if function.free_sizes[0].name == name and span[-1] > _LONG_LOOP + 4 * _LINE * span.step:
        tails = range(2, _LINE - 1) if span.step == 1 else range(2, 8)
        yield from sizer.at(name, (_LONG_LOOP + (t + _LINE * (t % 3)) * span.step for t in tails))
    for power in takewhile(lambda one: one <= span[-1], (2**n for n in count(7))):
        if power + span.step > span[-1]:
            yield from (_moved(function, one, rng) for one in sizer.at(name, [power - 1]))
            continue
        yield from sizer.at(name, [power - 1, power] if power <= 8 * _CHEAP else [power - 1])
        yield from (_moved(function, one, rng) for one in sizer.at(name, [power + span.step]))
        within = range(max(power + power // 8, span[0]), min(2 * power - power // 8, span[-1]))
        if not within:
            continue
        for turn in range(4 if power < _CHEAP else 1):
            steps = rng.choice(within) // span.step
            for one in sizer.at(name, [(steps if turn == 3 else steps | 1) * span.step]):
                yield one if turn % 2 else _moved(function, one, rng)


def _listed(function: Function, sizer: Sizer) -> Iterator[Plan]:
    """Each block that the lists allow has code of its own, and so gets several kinds of data."""
    lists = {size.name: size.listed for size in function.free_sizes if size.listed}
    usual, kinds = sizer.one(_WITH_A_VALUE), families(function)
    rows = combinations([[*one] for one in lists.values()]) if lists else []
    for turn, row in enumerate(rows):
        wanted = dict(zip(lists, row, strict=True))
        if (found := legal.nearest(function, usual | wanted)) and wanted.items() <= found.items():
            sizes = {name: found[name] for name in sizer.names}
            yield from (("random", {**sizes, "draw": draw}) for draw in range(_DRAWS))
            yield "random", {**sizes, "guard": "start"}
            if "extremes" in kinds:
                yield "extremes", sizes
            yield kinds[turn % len(kinds)], sizes
            for values in _turning_points(function, found):
                yield "random", _with_values(sizes, _scalars(function), values)


def _turning_points(function: Function, sizes: Sizes) -> list[tuple[int, ...]]:
    """What often chooses other code for a block: each of a few values, or else 0 and not 0."""
    pools = []
    for one in _scalars(function):
        low, high = one.range(sizes)
        if one.element.is_float:
            return []
        few = one.listed or (range(low, high + 1) if one.constants else ())
        pools.append(sorted(few or {max(min(0, high), low), (low + 2 * high) // 3}))
    return [*product(*pools)] if pools and math.prod(map(len, pools)) <= _MOST_CONSTANTS else []


def _overlaps(function: Function, sizer: Sizer) -> Iterator[Plan]:
    counts = [*range(1, 20), *_WITH_EVERY_PLACE, *_WITH_EVERY_DATA]
    for one in function.overlapping:
        shifts = [shift // one.parts for shift in one.shifts]
        pairs = combinations([shifts, [*sizer.each(counts)]])
        # Where the two only just meet.
        pairs += (
            (s, sizes)
            for s in shifts[:SMALL_RANGE]
            for sizes in sizer.each(range(abs(s), abs(s) + 3))
        )
        yield from (("overlap", {**sizes, one.name + SHIFT: shift}) for shift, sizes in pairs)
    together = {one.name + SHIFT: 0 for one in function.overlapping if 0 in one.shifts}
    if together and len(function.overlapping) > 1:
        yield from (("overlap", {**sizes, **together}) for sizes in sizer.each(counts))


def _overflowing(function: Function) -> tuple[str, ...]:
    """The data for its longest calls, which take most of the time. It is there to fill sums."""
    is_reduced = function.result.is_compared or any(not one.sizes_used for one in function.outputs)
    if is_reduced:
        return "highest", "lowest", "opposed"
    return ("highest",) if any(not one.element.is_float for one in function.inputs) else ()


def offsets(function: Function) -> dict[str, range]:
    """A buffer of one element has no loop to be misaligned in."""
    arrays = (one for one in function.buffers.values() if one.length)
    return {one.name + AT: range(0, max(_LINE, 2 * one.align), one.align) for one in arrays}


def _moved(function: Function, sizes: Sizes, rng: Random) -> Shape:
    """Each buffer lies somewhere off a cache line, and still ends near its guard page."""
    return {**sizes, **{key: rng.choice(own[1:]) for key, own in offsets(function).items()}}


def _alignments(function: Function, sizer: Sizer) -> Iterator[Plan]:
    """Each buffer takes each of its offsets, beside changing ones of the others, and one alone."""
    each = offsets(function)
    placements: list[Mapping[str, int]] = [
        {
            key: own[(turn * (2 * at + 1) + at) % len(own)]
            for at, (key, own) in enumerate(each.items())
        }
        for turn in range(max(map(len, each.values()), default=0))
    ]
    placements += [{key: own[1]} for key, own in each.items()]
    for turn, placement in enumerate(placements):
        # Every third is shorter than the head that a kernel peels off to get aligned.
        steps = 1 + turn // 3 if turn % 3 == 2 else _EVERY_LENGTH + 1 + turn
        moved = {key: offset for key, offset in placement.items() if offset}
        yield "aligned", {**sizer.one(steps), "guard": "start", **moved}


def _searches(function: Function, sizer: Sizer) -> Iterator[Plan]:
    """A function that returns a whole number may be looking for a place."""
    result = function.result
    if "alike" not in families(function) or not result.is_compared or result.element.is_float:
        return
    family = "planted" if "planted" in families(function) else "one-differs"
    for name, (length, places) in product(sizer.names[:1], _SEARCHES.items()):
        for place, sizes in zip(places, sizer.at(name, [length] * len(places)), strict=False):
            yield family, {**sizes, PLACE: place}


def _scalars(function: Function) -> list[Argument]:
    return [one for one in function.scalars if one.role is Role.SCALAR and not one.is_fixed]


def _with_values(sizes: Sizes, scalars: Iterable[Argument], values: Iterable[float]) -> Shape:
    pairs = zip(scalars, values, strict=True)
    return {**sizes, **{o.name + IS: v if isinstance(v, int) else repr(v) for o, v in pairs}}


def _edges(function: Function, sizer: Sizer) -> Iterator[Plan]:
    short = sizer.one(_WITH_A_VALUE)
    sizes = legal.nearest(function, short) or legal.least(function)
    if scalars := _scalars(function):
        pools = [edge_values(one, sizes, is_exact=function.is_exact) for one in scalars]
        longer = sizer.one(_WITH_A_SCALAR) if len(sizer.names) == 1 else short
        yield from (("random", _with_values(longer, scalars, row)) for row in combinations(pools))
    if buffers := [one for one in function.inputs if one.count(sizes)]:
        pools = [edge_values(one, sizes, is_exact=function.is_exact) for one in buffers]
        needed = (-(-len(p) // one.count(sizes)) for one, p in zip(buffers, pools, strict=True))
        turns = min(max(needed), _MOST_TURNS)
        yield from ((EDGES, {**short, TURN: turn}) for turn in range(turns))
        lengths = list(_WITH_EVERY_DATA)
        if any(not one.element.is_float for one in buffers):
            lengths.append(_EVERY_PAIR)
        for name in sizer.names:
            yield from ((EDGES, one) for one in sizer.at(name, lengths))


@functools.lru_cache(maxsize=4096)
def own_plans(function: Function, constants: Constants) -> list[Plan]:
    """Those for the constants in the code of one variant."""
    sizer = Sizer(function)
    widths = {1, *(one.element.bytes for one in function.buffers.values())}
    # The code may count bytes where the size counts elements.
    borders = [c // width for c in constants.compared for width in sorted(widths) if not c % width]
    plans: list[Plan] = []
    for name in sizer.names:
        span = sizer.span(name)
        lowest = span[0] + span.step * _EVERY_LENGTH
        inside = dict.fromkeys(c for c in borders if lowest <= c <= span[-1] and c.bit_count() > 1)
        short = [c for c in inside if c < _CHEAP][:_MOST_CONSTANTS]
        long = [c for c in inside if c >= _CHEAP][:_MOST_LONG_CONSTANTS]
        plans += (("random", sizes) for sizes in sizer.around(name, [*short, *long]))
        plans += (("random", {**sizes, "guard": "start"}) for sizes in sizer.at(name, short))
        # What lies beyond a high threshold, such as streaming stores, cares for alignment.
        high = [*long, *(c for c in borders if _CHEAP <= c == span[-1])]
        beyond = sizer.at(name, (min(c + span.step, span[-1]) for c in high))
        plans += (("random", _moved(function, sizes, Random(function.name))) for sizes in beyond)

    usual = sizer.one(_WITH_A_VALUE)
    sizes = legal.nearest(function, usual) or legal.least(function)

    def values(argument: Argument, constant: int) -> list[float]:
        return constant_values(argument, sizes, constant, is_exact=function.is_exact)

    every = [*constants.compared, *constants.others]
    for one in _scalars(function):
        found = islice(filter(None, (values(one, c) for c in every)), _MOST_CONSTANTS)
        plans += (("random", _with_values(usual, [one], [v])) for near in found for v in near)
    telling = (c for c in every if any(values(one, c) for one in function.inputs))
    plans += ((CONSTANTS, {**usual, NEAR: hex(c)}) for c in islice(telling, _MOST_CONSTANTS))
    plans += _pairs(function, sizes, constants.compared)
    if any(one.element.bytes == 1 and not one.contents for one in function.inputs):
        plans += ((CONSTANTS, {**usual, SPELT: text}) for text in _spellings(constants.compared))
    return _unique(plans)


def _pairs(function: Function, usual: Sizes, compared: Sequence[int]) -> list[Plan]:
    """Two sizes, or two scalars, at two of the constants at once."""
    near = [c for c in compared if 0 < c < SMALL_RANGE][:_MOST_PAIRED]
    names = [size.name for size in function.free_sizes]
    free = {name: usual[name] for name in names}
    shapes: list[Shape] = []
    for two, values in product(subsets(names, 2), product(near, repeat=2)):
        wanted = dict(zip(two, values, strict=True))
        if (found := legal.nearest(function, free | wanted)) and wanted.items() <= found.items():
            shapes.append({name: found[name] for name in names})
    whole = [one for one in _scalars(function) if not one.element.is_float]
    for scalars, values in product(subsets(whole, 2), product(near, repeat=2)):
        shapes.append(_with_values(free, scalars, values))
    chosen = Random(function.name).sample(shapes, min(len(shapes), _MOST_PAIRS))
    return [("random", shape) for shape in chosen]


def _spellings(compared: Sequence[int]) -> Iterator[str]:
    """What the code may look for: its bytes in a row, and each longer constant as bytes."""
    single = bytes(c % 256 for c in compared if -128 <= c < 256)[:_MOST_SPELT]
    words = (c.to_bytes((c.bit_length() + 7) // 8, "little") for c in compared if c >= 256)
    for text in single, b"".join(words)[:_MOST_SPELT]:
        if len(text) > 1:
            yield f"x{text.hex()}"
