"""Data that hurts, within what a declaration allows."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.declared.edges import constant_values, edge_values
from crosslane.ops.declared.values import (
    Raw,
    dtype_of,
    inward,
    numbers_of,
    raw_of,
    smallest_normal,
    spacing,
)

Numbers = NDArray[Any]
EDGES, CONSTANTS = "edges", "constants"  # families whose values depend on the case
_PERIOD = 2**16 + 1  # longer data repeats: drawing it takes more time than the call
_STRETCH = 128
_SCRIPTS = [
    [*range(0x20, 0x7F), *b" \t\r\n" * 4],
    [*range(0x80, 0x180), *range(0x300, 0x500)],
    [*range(0x1E00, 0x2070), *range(0x3000, 0x3100), 0x800, 0xAC00, 0xD7FF, 0xE000, 0xFFFD],
    [*range(0x10400, 0x10450), *range(0x1F600, 0x1F650), 0x10000, 0x10FFFF],
]


@dataclass(frozen=True)
class DataRequest:
    """What a case asks of its data."""

    family: str
    values: Mapping[str, int | str]  # of some scalars
    turn: int  # through the edge values, where a buffer cannot hold them all
    constant: int  # from the code
    place: int | None  # of what a search looks for
    spelt: bytes  # from the code too


@dataclass(frozen=True)
class _Draw:
    rng: np.random.Generator
    argument: Argument
    low: Any
    high: Any
    count: int
    is_first: bool  # among the buffers

    @property
    def _dtype(self) -> Any:
        element = self.argument.element
        return np.float64 if element.is_float else dtype_of(element)

    def near(self, *numbers: Any) -> Numbers:
        return np.array([min(max(one, self.low), self.high) for one in numbers], self._dtype)

    def among(self, palette: Numbers) -> Numbers:
        return np.asarray(palette[self.rng.integers(len(palette), size=self.count)])

    def uniform(self, count: int | None = None) -> Numbers:
        count = self.count if count is None else count
        if listed := self.argument.listed:
            return self.rng.choice(np.array(listed, self._dtype), count)
        if not self.argument.element.is_float:
            return self.rng.integers(self.low, self.high, count, self._dtype, endpoint=True)
        shares = self.rng.random(count)
        between = self.low * (1 - shares) + self.high * shares
        return np.asarray(np.clip(between, self.low, self.high))

    def with_some(self, values: Numbers, palette: Numbers) -> Numbers:
        """At one place, which is often an end."""
        if self.count:
            places = 0, self.count - 1, *self.rng.integers(self.count, size=2)
            values[places[self.rng.integers(len(places))]] = self.rng.choice(palette)
        return values


def _ones(draw: _Draw) -> Numbers:
    """Every bit set, in an integer."""
    element = draw.argument.element
    if element.is_float:
        return draw.among(draw.near(1))
    return draw.among(draw.near(-1 if element.least else element.most))


def _extremes(draw: _Draw) -> Numbers:
    if draw.argument.element.is_float:
        return draw.among(draw.near(draw.low, draw.high))
    middle = (draw.low + draw.high) // 2  # where the sign bit turns
    ends = draw.low, draw.high
    return draw.among(draw.near(*ends, *ends, draw.low + 1, draw.high - 1, middle, middle + 1))


def _magnitudes(draw: _Draw) -> Numbers:
    values = draw.uniform()
    if draw.argument.element.is_float:
        scaled = np.ldexp(values, -draw.rng.integers(12, size=draw.count))
    else:
        shifts = draw.rng.integers(max(abs(draw.low), draw.high, 1).bit_length(), size=draw.count)
        scaled = values >> shifts.astype(values.dtype)
    return np.asarray(np.clip(scaled, *draw.near(draw.low, draw.high)))


def _halves(draw: _Draw) -> Numbers:
    """Ties for a rounding to whole numbers."""
    if not draw.argument.element.is_float:
        return draw.uniform()
    values = draw.uniform() * (1 if draw.argument.bounds else 256)
    halves = np.floor(values) + 0.5
    return np.asarray(np.clip(halves, draw.low, draw.high) if draw.argument.bounds else halves)


def _wide(draw: _Draw) -> Numbers:
    element = draw.argument.element
    if not element.is_float or draw.argument.bounds:
        return draw.uniform()
    top = int(np.frexp(element.most)[1])
    return np.ldexp(draw.uniform(), draw.rng.integers(-top // 2, top // 2, draw.count))


def _special(draw: _Draw) -> Numbers:
    if not draw.argument.may_be_special:
        return draw.uniform()
    element = draw.argument.element
    normal, subnormal = smallest_normal(element), spacing(element, np.zeros(1))[0]
    palette = np.array([np.nan, np.nan, np.inf, -np.inf, -0.0, normal, subnormal, -normal / 2])
    return draw.with_some(draw.with_some(draw.uniform(), palette), palette)


def _one_hot(draw: _Draw) -> Numbers:
    (cold,) = draw.near(0)
    hot = [end for end in (draw.low, draw.high) if end != cold] or [cold]
    return draw.with_some(np.full(draw.count, cold), draw.near(*hot))


def _stretches(draw: _Draw) -> Numbers:
    """Whole vectors of one kind of value among others, for code that skips or hurries them."""
    values, (small, letter) = draw.uniform(), draw.near(32, 126)
    kinds = _FILLS["zeros"](draw), _FILLS["highest"](draw), np.clip(values, small, letter)
    turns = np.arange(draw.count) // _STRETCH % (2 * len(kinds))
    return np.select([turns == 2 * at + 1 for at in range(len(kinds))], kinds, values)


_FILLS: dict[str, Callable[[_Draw], Numbers]] = {
    "random": _Draw.uniform,
    "zeros": lambda draw: draw.among(draw.near(0)),
    "ones": _ones,
    "highest": lambda draw: draw.among(draw.near(draw.high)),
    "lowest": lambda draw: draw.among(draw.near(draw.low)),
    "opposed": lambda draw: draw.among(draw.near(draw.high if draw.is_first else draw.low)),
    "extremes": _extremes,
    "magnitudes": _magnitudes,
    "ties": lambda draw: draw.among(draw.near(draw.low, draw.high, (draw.low + draw.high) // 3)),
    "one-hot": _one_hot,
    "stretches": _stretches,
    "halves": _halves,
    "wide": _wide,
    "special": _special,
    # These start at random. Then one argument takes from another.
    "alike": _Draw.uniform,
    "one-differs": _Draw.uniform,
    "planted": _Draw.uniform,
}


@functools.cache
def families(function: Function) -> list[str]:
    """Those that make a difference to it."""
    fed = function.fed
    floats = [one for one in fed if one.element.is_float]
    pairs = list(itertools.combinations(fed, 2))
    has_pair = any(a.element == b.element for a, b in pairs)
    wanted = {
        "ones": any(one.element.least for one in fed),
        "lowest": any(one.element.least or one.bounds for one in fed),
        "opposed": len(function.inputs) > 1,
        # In a sum, whose order is free, such values would cancel and no tolerance could hold.
        "halves": bool(floats) and function.is_exact,
        "wide": any(not one.bounds for one in floats) and function.is_exact,
        "special": any(one.may_be_special for one in floats),
        **dict.fromkeys(("alike", "one-differs"), has_pair),
        "planted": any(a.element == b.element and a.length != b.length for a, b in pairs),
    }
    return [name for name in _FILLS if name == "random" or (fed and wanted.get(name, True))]


def fill(
    function: Function, request: DataRequest, sizes: Sizes, rng: np.random.Generator
) -> tuple[dict[str, Any], dict[str, Raw]]:
    """The scalars, with the sizes, and the buffers."""
    draws, raws, family = {}, {}, request.family
    for one in function.fed:
        count, ends = one.count(sizes), inward(one.element, *one.range(sizes))
        is_first = bool(function.inputs) and one is function.inputs[0]
        draw = draws[one.name] = _Draw(rng, one, *ends, min(count, _PERIOD), is_first)
        if "utf8" in one.contents:
            values = _text(draw, is_plain=family == "zeros")
        elif "unique" in one.contents:
            values = _ascending(draw, count, family)
        elif one.name in request.values:
            values = _wished(draw, request.values[one.name])
        elif family in (EDGES, CONSTANTS) and one.is_buffer and count:
            values = _pointed(draw, function, request, sizes)
        else:
            values = _FILLS.get(family, _Draw.uniform)(draw) if count else np.zeros(0)
        raws[one.name] = np.resize(raw_of(one.element, values), count)
        if request.spelt and one.is_buffer and one.element.bytes == 1 and not one.contents:
            _spell(draw, raws[one.name], request.spelt)
    if family in ("alike", "one-differs", "planted"):
        _relate(request, draws, raws)
    buffers = {one.name: with_promises(one, raws[one.name]) for one in function.inputs}
    scalars = [one for one in function.scalars if one.role is Role.SCALAR]
    numbers = {
        one.name: numbers_of(one.element, with_promises(one, raws[one.name])).item()
        for one in scalars
    }
    return sizes | numbers, buffers


def _wished(draw: _Draw, value: int | str) -> Numbers:
    """Only a declared range holds a float back."""
    number = float(value) if draw.argument.element.is_float else int(value)
    is_free = draw.argument.element.is_float and not draw.argument.bounds
    return np.array([number]) if is_free else draw.near(number)


def _pointed(draw: _Draw, function: Function, request: DataRequest, sizes: Sizes) -> Numbers:
    """Each buffer goes through its values at its own pace, so a long call has every pair."""
    one, is_exact, values = draw.argument, function.is_exact, draw.uniform()
    if request.family == CONSTANTS:
        near = constant_values(one, sizes, request.constant, is_exact=is_exact)
        chosen = draw.among(np.array(near, values.dtype)) if near else values
        return np.where(draw.rng.random(draw.count) < 0.75, chosen, values)
    pool = np.array(edge_values(one, sizes, is_exact=is_exact), values.dtype)
    if not one.element.is_float and len(pool) <= draw.high - draw.low < draw.count:
        pool = np.arange(draw.low, draw.high + 1, dtype=values.dtype)
    # In a fixed order but shuffled, or values that cancel would lie side by side.
    pool = np.random.default_rng(function.inputs.index(one)).permutation(pool)
    places = np.arange(draw.count) + request.turn * draw.count
    places += function.inputs.index(one) * (places // len(pool))
    values = pool[places % len(pool)]
    if one.element.is_float and not is_exact and draw.count >= len(pool):
        # Whole rounds cancel in a sum, and then no tolerance could hold.
        values = np.where(draw.rng.random(draw.count) < 0.5, values, draw.uniform())
    return np.asarray(values)


def _spell(draw: _Draw, raw: Raw, text: bytes) -> None:
    letters = np.frombuffer(text, raw.dtype)[: len(raw)]
    start = draw.rng.integers(len(raw) - len(letters) + 1)
    raw[start : start + len(letters)] = np.clip(letters, draw.low, draw.high)


def _another(draw: _Draw, raw: Raw) -> Raw:
    """Other values, where the range has any."""
    low, high = raw_of(draw.argument.element, draw.near(draw.low, draw.high))
    return np.asarray(np.where(raw == low, high, low))


def _plant(draw: _Draw, haystack: Raw, needle: Raw, place: int) -> None:
    """There and nowhere before. At an odd place, twice in a row."""
    is_hit = haystack == needle[0]
    haystack[is_hit] = _another(draw, haystack[is_hit])
    for start in (place, place + len(needle)) if place % 2 else (place,):
        if start + len(needle) <= len(haystack):
            haystack[start : start + len(needle)] = needle


def _may_copy(draw: _Draw, source: _Draw) -> bool:
    own, other = draw.argument, source.argument
    is_inside = draw.low <= source.low and source.high <= draw.high
    return is_inside and own.element == other.element and own.contents <= other.contents


def _relate(request: DataRequest, draws: Mapping[str, _Draw], raws: dict[str, Raw]) -> None:
    """What searches and comparisons look for. Each argument copies the longest of its kind."""
    family = request.family
    for name, draw in draws.items():
        own = draw.argument
        source = max((n for n in draws if _may_copy(draw, draws[n])), key=lambda n: len(raws[n]))
        count, spare = len(raws[name]), len(raws[source]) - len(raws[name])
        if source == name or not count:
            continue
        starts = [0, spare, *draw.rng.integers(spare + 1, size=2)]
        start = starts[draw.rng.integers(len(starts))] if family == "planted" else 0
        raws[name] = raws[source][start : start + count].copy()
        if "unique" in own.contents | draws[source].argument.contents:
            continue
        if family == "planted" and request.place is not None:
            _plant(draws[source], raws[source], raws[name], request.place)
        elif family == "one-differs" and request.place is not None:
            raws[name][request.place :][:1] = _another(draw, raws[name][request.place :][:1])
        elif family == "one-differs":
            place = (count - 1, draw.rng.integers(count))[draw.rng.integers(2)]
            raws[name][place] = raw_of(own.element, draw.uniform(1))[0]


def _ascending(draw: _Draw, count: int, family: str) -> Numbers:
    """Dense, so that two such sets have much in common."""
    room = min(draw.high - draw.low + 1, count * (1 if family == "zeros" else 3))
    picks = np.sort(draw.rng.permutation(room)[:count]).astype(np.uint64)
    start = draw.high - room + 1 if family in ("highest", "extremes") else draw.low
    return (picks + np.uint64(start % 2**64)).astype(dtype_of(draw.argument.element))


def _text(draw: _Draw, *, is_plain: bool) -> Numbers:
    shares = [4, 0, 0, 0] if is_plain else [4, 1, 1, 1]
    weights = draw.rng.random(len(_SCRIPTS)) ** 4 * shares + [1e-9, 0, 0, 0]
    scripts = draw.rng.choice(len(_SCRIPTS), draw.count, p=weights / weights.sum())
    points = np.choose(scripts, [draw.rng.choice(script, draw.count) for script in _SCRIPTS])
    text = points.astype("<u4").tobytes().decode("utf-32-le").encode()
    return np.frombuffer(text[: draw.count], dtype_of(draw.argument.element))


def with_promises(argument: Argument, raw: Raw) -> Raw:
    """With what its declaration promises, after it was drawn or cut."""
    contents = argument.contents
    if argument.listed:
        listed = np.array(argument.listed, raw.dtype)
        raw = listed[np.minimum(np.searchsorted(listed, raw), len(listed) - 1)]
    if "sorted" in contents:
        raw = raw[np.argsort(numbers_of(argument.element, raw), kind="stable")]
    if "terminated" in contents:
        raw = np.append(np.where(raw[:-1] == 0, raw.dtype.type(1), raw[:-1]), raw.dtype.type(0))
    if "utf8" in contents:
        text = raw.tobytes().decode(errors="surrogateescape")
        raw = np.frombuffer(re.sub("[\udc80-\udcff]", "?", text).encode(), raw.dtype)
    return raw
