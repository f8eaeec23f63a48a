"""Buffers, like `in u8 rgb[3 * n]`, and planes with their strides.

A call has each as one flat buffer. What the generated C needs besides, it gets in further sizes.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from crosslane.config.functions.arguments import BUFFERS, Argument, Padding, Role
from crosslane.config.functions.c_types import CType, TypeKind
from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.config.functions.kinds.notation import (
    ALIGN,
    CONTENTS,
    STEP,
    read_array,
    read_number,
)
from crosslane.config.functions.kinds.record import (
    HIDDEN,
    Caller,
    DeclaredArgument,
    Siblings,
    Word,
    drawn_size,
    fixed_size,
    made,
    text_of,
)
from crosslane.config.functions.statements import IDENTIFIER
from crosslane.support.errors import suggestion

_MAX_SHIFT = 1024
_WIDEST_GAP = 96  # elements between two rows, unless an alignment takes more


def origin_of(name: str) -> str:
    return f"{HIDDEN}origin_{name}"


def count_of(name: str, level: int = 0) -> str:
    return f"{HIDDEN}count{level}_{name}"


@dataclass(frozen=True)
class Buffer(DeclaredArgument):
    start = re.compile(rf"(?:{'|'.join(BUFFERS)})(?: |$)")
    words = (
        ALIGN,
        Word("stride", has_value=True),
        Word("pad", has_value=True),
        Word("at", has_value=True),
        Word("same", has_value=True, roles=(Role.IN,)),
        Word("overlaps", has_value=True, roles=(Role.IN,)),
        Word("writable", roles=(Role.IN,)),
        Word("valid", has_value=True, roles=(Role.OUT, Role.INOUT), is_reserved=True),
        *CONTENTS,
    )
    is_pointer = True
    most_dimensions: ClassVar[int | None] = 2

    rows: tuple[Expression, ...] = ()  # its extents before `length`
    stride: Expression | None = None
    pad: Expression | None = None
    at: tuple[Expression, ...] = ()  # the element that is pointed at
    shares: str = ""  # the buffer that it may lie in
    shift_ends: tuple[int, int] = (0, 0)  # how many numbers from that one's start

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        element, parts, name, extents, clauses = read_array(text, cls.most_dimensions)
        role, length = Role(text.partition(" ")[0]), extents[-1] if extents else None
        plain = cls(role, name, element, length, align=element.bytes, parts=parts)
        return replace(plain, rows=extents[:-1]), clauses

    def with_word(self, word: str, value: str) -> Self:
        match word:
            case "valid":
                return replace(self, valid=Expression(value))
            case "stride":
                return replace(self, stride=Expression(value))
            case "pad":
                return replace(self, pad=Expression(value))
            case "at":
                places = re.split(r",(?![^()]*\))", value)
                return replace(self, at=tuple(Expression(one.strip()) for one in places))
            case "writable":
                return replace(self, has_writable_pad=True)
            case "same" | "overlaps":
                return self._sharing(word, value)
        raise AssertionError(word)

    def _sharing(self, word: str, value: str) -> Self:
        shifts = r" (-?\d{1,4}) ?\.\. ?(-?\d{1,4})" if word == "overlaps" else ""
        if found := re.fullmatch(f"({IDENTIFIER}){shifts}", value):
            low, high = (int(found[2]), int(found[3])) if shifts else (0, 0)
            if -_MAX_SHIFT <= low <= high <= _MAX_SHIFT:
                return replace(self, shares=found[1], shift_ends=(low, high))
        raise DeclarationError(
            f"'{word} {value}' names no buffer to share",
            f"Write it like 'same dst' or 'overlaps dst -8..8', with at most {_MAX_SHIFT}.",
        )

    def check(self) -> None:
        name = self.name
        if self.stride and not self.is_plane:
            raise DeclarationError(f"'{name}' is no plane", f"Write it like {name}[h][w].")
        if self.has_writable_pad and not self.pad:
            raise DeclarationError(
                f"'writable' is for padding, and '{name}' has none", "Add `pad`."
            )
        if self.at and len(self.at) != len(self.rows) + 1:
            raise DeclarationError(f"'at' needs one index for each dimension of '{name}'")
        if self.valid and (self.rows or self.parts > 1):
            raise DeclarationError(f"'valid' is for flat buffers of real numbers, unlike '{name}'")
        if self.shares and self.levels:
            raise DeclarationError(f"'{name}' holds pointers, and so cannot share a buffer")
        if self.promises and (
            self.rows or self.pad or self.shares or self.listed or self.parts > 1
        ):
            raise DeclarationError(f"only a plain buffer can be {min(self.contents)}")
        super().check()

    @property
    def expressions(self) -> tuple[Expression | None, ...]:
        return self.length, *self.rows, self.stride, self.pad, *self.at, *(self.bounds or ())

    def usable_names(self, declared: Siblings) -> list[str]:
        sizes = super().usable_names(declared)
        strides = [one.name for one in declared if isinstance(one, Stride)]
        return sizes + strides if self.stride and self.stride.text in strides else sizes

    @property
    def is_plane(self) -> bool:
        return bool(self.rows) and not self.levels

    @property
    def place_name(self) -> str:
        """Of a size that is 0 if the buffer lies apart. Otherwise it counts the shifts, from 1."""
        return f"{HIDDEN}place_{self.name}"

    @property
    def shift_step(self) -> int:
        """In elements."""
        return max(self.align // self.element.bytes, self.parts)

    @property
    def shifts(self) -> range:
        """In elements, of those that keep it aligned."""
        low, high = (end * self.parts for end in self.shift_ends)
        return range(-(-low // self.shift_step) * self.shift_step, high + 1, self.shift_step)

    @property
    def row_elements(self) -> str:
        return f"{text_of(self.length, 1)} * {self.parts}"

    @property
    def pad_elements(self) -> str:
        return f"{text_of(self.pad, 0)} * {self.parts}"

    def _sharers(self, declared: Siblings) -> list["Buffer"]:
        return [one for one in declared if isinstance(one, Buffer) and one.shares == self.name]

    def _is_plain(self, declared: Siblings) -> bool:
        is_shared = self.shares or self._sharers(declared)
        return not (self.rows or self.pad or self.at or is_shared or self.parts > 1)

    def stride_among(self, declared: Siblings) -> "Stride | None":
        """The one that it names, or else the next. None if its stride is worked out from sizes."""
        if self.stride:
            strides = {one.name: one for one in declared if isinstance(one, Stride)}
            return strides.get(self.stride.text)
        for one in declared[declared.index(self) :]:
            if isinstance(one, Stride):
                return one
        raise DeclarationError(
            f"no stride follows the plane '{self.name}'",
            f"Name one, or give it in elements, like {self.name}[h][w] stride w.",
        )

    def _pitch(self, declared: Siblings) -> str:
        """In elements."""
        if not (stride := self.stride_among(declared)):
            return f"({text_of(self.stride, 0)} * {self.parts})"
        units, elements = stride.unit(self)
        return f"({stride.name} * {elements} / {units})"

    def _sign_name(self, declared: Siblings) -> str | None:
        stride = self.stride_among(declared)
        return stride.sign_name if stride and stride.is_signed else None

    def _extent(self, declared: Siblings) -> str:
        row = f"({self.row_elements} + {self.pad_elements})"
        if not self.is_plane:
            return row
        rows = text_of(self.rows[0], 1)
        return f"(min({rows}, 1) * (({rows} - 1) * {self._pitch(declared)} + {row}))"

    def _origin(self, declared: Siblings) -> str:
        """From the start of its own extent."""
        column = f"{text_of(self.at[-1] if self.at else None, 0)} * {self.parts}"
        if not self.is_plane:
            return f"({column})"
        row = text_of(self.at[0] if self.at else None, 0)
        if is_negative := self._sign_name(declared):
            last = f"max({text_of(self.rows[0], 1)} - 1, 0)"
            row = f"max({row} + {is_negative} * ({last} - 2 * {row}), 0)"
        return f"({row} * {self._pitch(declared)} + {column})"

    def _flattened(self, declared: Siblings, length: str, lead: str = "0") -> Argument:
        row, pad = self.row_elements, self.pad_elements
        pitch = self._pitch(declared) if self.is_plane else f"{row} + {pad}"
        has_padding = self.pad or self.is_plane
        return Argument(
            Role.INOUT if self.has_writable_pad else self.role,
            self.name,
            self.element,
            made(length),
            self.bounds,
            self.is_fixed,
            align=max(one.align for one in (self, *self._sharers(declared))),
            valid=self.valid and made(f"{lead} + {text_of(self.valid, 0)}"),
            contents=self.contents,
            listed=self.listed,
            has_writable_pad=self.has_writable_pad,
            origin=made(f"{lead} + {self._origin(declared)}"),
            padding=Padding(*map(made, (lead, pitch, row, pad))) if has_padding else None,
            is_complex=self.parts > 1,
        )

    def _room(self, declared: Siblings) -> tuple[str, str]:
        """Its whole length and what lies before it, with room for those that may lie in it."""
        leads, ends = [], []
        for other in self._sharers(declared):
            place, shifts = other.place_name, other.shifts
            shift = f"{shifts.start} + ({place} - 1) * {shifts.step}"
            start = f"({self._origin(declared)} + {shift} - {other._origin(declared)})"
            leads.append(f"min({place}, 1) * -{start}")
            ends.append(f"min({place}, 1) * ({start} + {other._extent(declared)})")
        if not leads:
            return self._extent(declared), "0"
        lead = f"max(0, {', '.join(leads)})"
        return f"{lead} + max(0, {self._extent(declared)}, {', '.join(ends)})", lead

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        if self._is_plain(declared):
            yield self
            return
        flat = self._flattened(declared, *self._room(declared))
        assert flat.origin
        yield flat
        yield fixed_size(origin_of(self.name), flat.origin.text)
        if self.shares:
            self._check_sharing(declared)
            yield drawn_size(self.place_name, "0", str(len(self.shifts)))
            yield fixed_size(count_of(self.name), self._extent(declared))

    def _check_sharing(self, declared: Siblings) -> None:
        host = buffer_named(self.shares, declared)
        if not host or host is self:
            others = [one.name for one in declared if one.is_buffer and one is not self]
            raise DeclarationError(f"'{self.shares}' is no buffer", suggestion(self.shares, others))
        if host.levels or host.shares or host.element.bytes != self.element.bytes:
            raise DeclarationError(
                f"'{self.name}' cannot lie in '{host.name}'",
                "That must have elements as wide, hold no pointers, and lie in no other.",
            )
        if not self.shifts:
            raise DeclarationError(f"no overlap keeps '{self.name}' aligned")

    def margins(self, declared: Siblings) -> Iterator[Expression]:
        """No extent is below 0, and no row runs into the next."""
        if self._is_plain(declared):
            return
        yield from filter(None, (*self.rows, self.length, self.pad, *self.at))
        if not self.is_plane:
            return
        yield made(f"{self._pitch(declared)} - {self.row_elements} - {self.pad_elements}")
        if (host := buffer_named(self.shares, declared)) and host.is_plane:
            # While one plane lies in another, their strides are equal, and so are their signs.
            pitches = self._pitch(declared), host._pitch(declared)
            signs = self._sign_name(declared) or "0", host._sign_name(declared) or "0"
            for a, b in pitches, signs:
                yield made(f"-min({self.place_name}, 1) * max({a} - {b}, {b} - {a})")

    def describe(self, scalars: Mapping[str, Any]) -> str | None:
        if not (place := scalars.get(self.place_name)):
            return None
        shift = self.shifts[place - 1] // self.parts
        return f"{self.shares} {shift:+d}" if shift else self.shares

    def pointer(self, caller: Caller) -> str:
        return caller.start(self.name) if self._is_plain(caller.declared) else caller.place(self)

    def _at_origin(self, caller: Caller, name: str) -> str:
        origin = caller.number(origin_of(self.name))
        return f"(char *){caller.start(name)} + {origin} * {self.element.bytes}"

    def placing(self, caller: Caller) -> Iterator[str]:
        if not self._is_plain(caller.declared):
            yield f"{caller.place(self)} = {self._at_origin(caller, self.name)};"

    def moving(self, caller: Caller) -> Iterator[str]:
        if not (host := buffer_named(self.shares, caller.declared)):
            return
        place, pointer = caller.number(self.place_name), caller.place(self)
        shifts, width = self.shifts, self.element.bytes
        shift = f"({shifts.start} + ((int64_t){place} - 1) * {shifts.step}) * {width}"
        yield f"if ({place}) {{"
        yield f"    {pointer} = (char *){caller.place(host)} + {shift};"
        if host.is_written or host.has_writable_pad:
            start = f"(char *){pointer} - {caller.number(origin_of(self.name))} * {width}"
            size = f"{caller.number(count_of(self.name))} * {width}"
            yield f"    memcpy({start}, {caller.start(self.name)}, {size});"
        yield "}"

    def value(self, caller: Caller) -> str:
        return caller.converted(self.pointer(caller))

    def type_problem(self, given: CType) -> str:
        if self.is_written and given.is_const:
            return f"It cannot be written. Did you mean 'in' for '{self.role}'?"
        return elements_problem(self, given)


def buffer_named(name: str, declared: Siblings) -> Buffer | None:
    return next((one for one in declared if isinstance(one, Buffer) and one.name == name), None)


def elements_problem(one: DeclaredArgument, given: CType) -> str:
    if given.kind is TypeKind.COMPLEX:
        is_other = one.parts > 1 and given.complex_name != f"c{one.element.name}"
        return given.advice if is_other else ""
    return "" if given.is_opaque or given.holds(one.element) else given.advice


@dataclass(frozen=True)
class Stride(DeclaredArgument):
    """A call has it as a size that each case draws, and its sign as another."""

    start = re.compile(r"stride(?: |$)")
    words = STEP, Word("signed"), Word("bytes")

    is_signed: bool = False
    counts_bytes: bool = False

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        name, clauses = read_number(text)
        return cls(Role.OTHER, name), clauses

    def with_word(self, word: str, value: str) -> Self:
        return (
            replace(self, is_signed=True) if word == "signed" else replace(self, counts_bytes=True)
        )

    @property
    def sign_name(self) -> str:
        """Of a size that is 1 if the stride is negative."""
        return f"{HIDDEN}negative_{self.name}"

    def unit(self, plane: Buffer) -> tuple[int, int]:
        """How many of its units make how many elements."""
        return (plane.element.bytes, 1) if self.counts_bytes else (1, plane.parts)

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        least, step = [], self.step
        for one in declared:
            if isinstance(one, Buffer) and one.is_plane and one.stride_among(declared) is self:
                units, elements = self.unit(one)
                least.append(f"({one.row_elements} + {one.pad_elements}) * {units} / {elements}")
                step = math.lcm(step, one.shift_step * units // elements)
        if not least:
            raise DeclarationError(
                f"no plane has the stride '{self.name}'", "Declare one like dst[h][w] before it."
            )
        low = f"max(0, {', '.join(least)})"
        if self.bounds:
            low, high = f"max({low}, ({self.bounds[0].text}))", f"({self.bounds[1].text})"
        else:
            high = f"{low} + {max(_WIDEST_GAP, 3 * step)}"
        yield drawn_size(self.name, low, high, step)
        if self.is_signed:
            yield drawn_size(self.sign_name, "0", "1")

    def describe(self, scalars: Mapping[str, Any]) -> str:
        return str(-scalars[self.name] if scalars.get(self.sign_name) else scalars[self.name])

    def value(self, caller: Caller) -> str:
        if not self.is_signed:
            return super().value(caller)
        number, is_negative = caller.number(self.name), caller.number(self.sign_name)
        return caller.converted(f"(int64_t){number} * ({is_negative} ? -1 : 1)")

    def type_problem(self, given: CType) -> str:
        if not given.is_integer:
            return given.advice
        is_unsigned = self.is_signed and given.kind is TypeKind.UNSIGNED
        return "It cannot be negative. Remove `signed`." if is_unsigned else ""
