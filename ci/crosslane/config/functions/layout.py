"""Lay out what was declared as flat buffers, sizes and scalars, which is all that a call has.

A plane is one buffer, and an array of pointers is one for each pointer. What the generated C needs
to put them together again, it gets in further sizes.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crosslane.config.functions.arguments import Argument, Padding, Role
from crosslane.config.functions.elements import ELEMENTS
from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.support.errors import suggestion

HIDDEN = "xl_"  # starts the names of those sizes
_MOST_POINTERS = 32
_WIDEST_GAP = 96  # elements between two rows, unless an alignment takes more


def origin_of(name: str) -> str:
    return f"{HIDDEN}origin_{name}"


def count_of(name: str, level: int = 0) -> str:
    return f"{HIDDEN}count{level}_{name}"


def first_of(name: str, level: int) -> str:
    """The index that is pointed at, in an array of pointers."""
    return f"{HIDDEN}first{level}_{name}"


def is_negative(stride: str) -> str:
    return f"{HIDDEN}negative_{stride}"


def place_of(name: str) -> str:
    """0 if the buffer lies apart. Otherwise it counts the shifts, from 1."""
    return f"{HIDDEN}place_{name}"


def shift_step(one: Argument) -> int:
    """In elements."""
    return max(one.align // one.element.bytes, one.parts)


def shifts_of(one: Argument) -> range:
    """In elements, of those that keep it aligned."""
    low, high, step = one.shifts[0] * one.parts, one.shifts[1] * one.parts, shift_step(one)
    return range(-(-low // step) * step, high + 1, step)


def member_name(name: str, indexes: Sequence[int]) -> str:
    return "_".join([name, *map(str, indexes)])


def _made(text: str) -> Expression:
    return Expression(text, is_made=True)


def _size(name: str, low: str, high: str = "", step: int = 1) -> Argument:
    """A fixed one, or else one that is drawn."""
    bounds = _made(low), _made(high or low)
    return Argument(
        Role.SIZE, name, bounds=bounds, is_fixed=not high, is_drawn=bool(high), step=step
    )


def _text(expression: Expression | None, default: int) -> str:
    return f"({expression.text})" if expression else str(default)


class Layout:
    def __init__(self, declared: Sequence[Argument]) -> None:
        self._declared = declared
        self._named = {one.name: one for one in declared}

    def flat(self) -> Iterator[Argument]:
        for one in self._declared:
            if one.role is Role.STRIDE:
                yield from self._stride(one)
            elif one.role is Role.DERIVED:
                yield _size(count_of(one.name), self._row(one))
            elif one.role is Role.CONSTANT and one.constants:
                bounds = _made("0"), _made(str(len(one.constants) - 1))
                yield replace(one, role=Role.SCALAR, element=ELEMENTS["u32"], bounds=bounds)
            elif one.role is Role.SCALAR and one.parts > 1:
                yield replace(one, role=Role.IN, length=_made(str(one.parts)), parts=1)
            elif one.has_pointers:
                yield from self._members(one)
            elif one.is_buffer and not self.is_plain(one):
                yield from self._buffer(one)
            elif one.role not in (Role.STRUCT, Role.ENUM):
                yield one

    def is_plain(self, one: Argument) -> bool:
        is_shared = one.shares or self._sharers(one)
        return not (one.rows or one.pad or one.at or is_shared or one.parts > 1)

    def has_room(self, sizes: Mapping[str, int]) -> bool:
        """Whether no row runs into the next, and no extent is below 0."""
        return all(one.value(sizes) >= 0 for one in self._margins)

    @functools.cached_property
    def _margins(self) -> list[Expression]:
        shaped = [one for one in self._declared if one.is_buffer and not self.is_plain(one)]
        planes = (one for one in shaped if one.is_plane)
        gaps = (_made(f"{self._pitch(p)} - {self._row(p)} - {self._pad(p)}") for p in planes)
        extents = (part for one in shaped for part in (*one.rows, one.length, one.pad, *one.at))
        unlike = (
            _made(f"-min({place_of(one.name)}, 1) * max({a} - {b}, {b} - {a})")
            for one in self._declared
            for a, b in self.tied_sizes(one)
        )
        return [*gaps, *filter(None, extents), *unlike]

    def tied_sizes(self, one: Argument) -> Iterator[tuple[str, str]]:
        """Those that are equal while one plane lies in another: the strides, and their signs."""
        host = self._named.get(one.shares)
        if not (host and one.is_plane and host.is_plane):
            return
        yield self._pitch(one), self._pitch(host)
        strides = self._stride_argument(one), self._stride_argument(host)
        a, b = (is_negative(s.name) if s and "signed" in s.contents else "0" for s in strides)
        yield a, b

    def _sharers(self, one: Argument) -> list[Argument]:
        return [other for other in self._declared if other.shares == one.name]

    def _row(self, one: Argument) -> str:
        return f"{_text(one.length, 1)} * {one.parts}"

    def _pad(self, one: Argument) -> str:
        return f"{_text(one.pad, 0)} * {one.parts}"

    def _stride_argument(self, plane: Argument) -> Argument | None:
        """The one that it names, or else the next. None if its stride is worked out from sizes."""
        if plane.stride:
            named = self._named.get(plane.stride.text)
            return named if named and named.role is Role.STRIDE else None
        later = self._declared[self._declared.index(plane) :]
        if found := next((one for one in later if one.role is Role.STRIDE), None):
            return found
        raise DeclarationError(
            f"no stride follows the plane '{plane.name}'",
            f"Name one, or give it in elements, like {plane.name}[h][w] stride w.",
        )

    def _unit(self, stride: Argument, plane: Argument) -> tuple[int, int]:
        """How many units of the stride make how many elements."""
        return (plane.element.bytes, 1) if "bytes" in stride.contents else (1, plane.parts)

    def _pitch(self, plane: Argument) -> str:
        """In elements."""
        if not (stride := self._stride_argument(plane)):
            return f"({_text(plane.stride, 0)} * {plane.parts})"
        units, elements = self._unit(stride, plane)
        return f"({stride.name} * {elements} / {units})"

    def _stride(self, stride: Argument) -> Iterator[Argument]:
        planes = [p for p in self._declared if p.is_plane and self._stride_argument(p) is stride]
        if not planes:
            raise DeclarationError(
                f"no plane has the stride '{stride.name}'", "Declare one like dst[h][w] before it."
            )
        least, step = [], stride.step
        for plane in planes:
            units, elements = self._unit(stride, plane)
            least.append(f"({self._row(plane)} + {self._pad(plane)}) * {units} / {elements}")
            step = math.lcm(step, shift_step(plane) * units // elements)
        low, widest = f"max(0, {', '.join(least)})", max(_WIDEST_GAP, 3 * step)
        high = _text(stride.bounds[1], 0) if stride.bounds else f"{low} + {widest}"
        low = f"max({low}, {_text(stride.bounds[0], 0)})" if stride.bounds else low
        yield _size(stride.name, low, high, step)
        if "signed" in stride.contents:
            yield _size(is_negative(stride.name), "0", "1")

    def _extent(self, one: Argument) -> str:
        row = f"({self._row(one)} + {self._pad(one)})"
        if not one.is_plane:
            return row
        rows = _text(one.rows[0], 1)
        return f"(min({rows}, 1) * (({rows} - 1) * {self._pitch(one)} + {row}))"

    def _origin(self, one: Argument) -> str:
        """From the start of its own extent."""
        column = f"{_text(one.at[-1] if one.at else None, 0)} * {one.parts}"
        if not one.is_plane:
            return f"({column})"
        row, stride = _text(one.at[0] if one.at else None, 0), self._stride_argument(one)
        if stride and "signed" in stride.contents:
            last = f"max({_text(one.rows[0], 1)} - 1, 0)"
            row = f"max({row} + {is_negative(stride.name)} * ({last} - 2 * {row}), 0)"
        return f"({row} * {self._pitch(one)} + {column})"

    def _flattened(self, one: Argument, length: str, lead: str = "0") -> Argument:
        row, pad = self._row(one), self._pad(one)
        pitch = self._pitch(one) if one.is_plane else f"{row} + {pad}"
        padding = Padding(*map(_made, (lead, pitch, row, pad))) if one.pad or one.is_plane else None
        valid = one.valid and _made(f"{lead} + {_text(one.valid, 0)}")
        return Argument(
            Role.INOUT if one.has_writable_pad else one.role,
            one.name,
            one.element,
            _made(length),
            one.bounds,
            one.is_fixed,
            align=max([one.align, *(other.align for other in self._sharers(one))]),
            valid=valid,
            contents=one.contents,
            listed=one.listed,
            has_writable_pad=one.has_writable_pad,
            origin=_made(f"{lead} + {self._origin(one)}"),
            padding=padding,
            is_complex=one.parts > 1,
        )

    def _buffer(self, one: Argument) -> Iterator[Argument]:
        """It makes room for those that may lie in it."""
        leads, ends = ["0", "0"], ["0", self._extent(one)]
        for other in self._sharers(one):
            place, shifts = place_of(other.name), shifts_of(other)
            shift = f"{shifts.start} + ({place} - 1) * {shifts.step}"
            start = f"({self._origin(one)} + {shift} - {self._origin(other)})"
            leads.append(f"min({place}, 1) * -{start}")
            ends.append(f"min({place}, 1) * ({start} + {self._extent(other)})")
        lead = f"max({', '.join(leads)})" if leads[2:] else "0"
        length = f"{lead} + max({', '.join(ends)})" if ends[2:] else self._extent(one)
        flat = self._flattened(one, length, lead)
        assert flat.origin
        yield flat
        yield _size(origin_of(one.name), flat.origin.text)
        if one.shares:
            self._check_sharing(one)
            yield _size(place_of(one.name), "0", str(len(shifts_of(one))))
            yield _size(count_of(one.name), self._extent(one))

    def _check_sharing(self, one: Argument) -> None:
        others = [b.name for b in self._declared if b.is_buffer and b is not one]
        if one.shares not in others:
            raise DeclarationError(f"'{one.shares}' is no buffer", suggestion(one.shares, others))
        host = self._named[one.shares]
        if host.has_pointers or host.shares or host.element.bytes != one.element.bytes:
            raise DeclarationError(
                f"'{one.name}' cannot lie in '{host.name}'",
                "That must have elements as wide, hold no pointers, and lie in no other.",
            )
        if not shifts_of(one):
            raise DeclarationError(f"no overlap keeps '{one.name}' aligned")

    def most_pointers(self, one: Argument) -> list[int]:
        """At each level."""
        sizes = [size for size in self._declared if size.role is Role.SIZE and size.bounds]
        highest: dict[str, int] = {}
        for size in sizes * len(sizes):
            if size.sizes_used <= highest.keys():
                highest[size.name] = size.range(highest)[1]
        if all(rows.names <= highest.keys() for rows in one.rows):
            most = [int(rows.value(highest)) for rows in one.rows]
            if min(most) > 0 and math.prod(most) <= _MOST_POINTERS:
                return most
        raise DeclarationError(
            f"'{one.name}' must hold 1 to {_MOST_POINTERS} pointers",
            "Give the sizes that count them a range, like 1..8.",
        )

    def _members(self, one: Argument) -> Iterator[Argument]:
        most = self.most_pointers(one)
        for level, rows in enumerate(one.rows):
            # Beyond the most, its range is empty, and so the call is not legal.
            count = _size(count_of(one.name, level), rows.text)
            yield replace(count, bounds=(rows, _made(f"min({rows.text}, {most[level]})")))
            yield _size(first_of(one.name, level), one.at[level].text if one.at else "0")
        yield _size(origin_of(one.name), self._origin(one))
        for indexes in itertools.product(*map(range, most)):
            pairs = zip(one.rows, indexes, strict=True)
            is_there = " * ".join(f"min(max(({rows.text}) - {at}, 0), 1)" for rows, at in pairs)
            member = self._flattened(one, f"{is_there} * {self._extent(one)}")
            yield replace(member, name=member_name(one.name, indexes))
