"""The C that turns the flat tensors of a call into a function's arguments, and calls it."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crosslane.config.functions import layout
from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.signature import MAX_BUFFERS, Function
from crosslane.config.functions.statements import parse_statement

_CONVERTERS = """\
// These convert as C would: to any pointer and to an enum, and from the parts of a complex number.
template <class From> struct xl_any {
    From value;
    template <class To> operator To() const { return (To)value; }
};
template <class From> static xl_any<From> xl_give(From value) { return {value}; }
struct xl_parts {
    void *parts;
    template <class To> operator To() const { return *(To *)parts; }
};
"""
_COMPLEX = {"f32": "float", "f64": "double", "i8": "char", "i16": "short", "i32": "int"}
FIRST_PLACE = MAX_BUFFERS + 2  # in `tensors`, of the pointers that the preparation works out


def prelude(*, is_cpp: bool) -> str:
    return "#include <stdint.h>\n#include <string.h>\n" + (_CONVERTERS if is_cpp else "")


def statement_text(text: str, value: Callable[[str], str] = str) -> str:
    statement = parse_statement(text)
    values = ", ".join(map(value, statement.values))
    return f"{statement.name}({values});" if statement.is_call else f"{statement.name} = {values};"


@dataclass(frozen=True)
class CallText:
    """Its statements use `tensors`, and `allocate` as native/runner/functions/declared.h has it."""

    function: Function
    word: Callable[[Argument], str]  # the value of a scalar or a size
    is_cpp: bool
    tags: Collection[str]  # the types that C names after `struct`

    @cached_property
    def _slots(self) -> dict[str, int]:
        function = self.function
        slots = {one.name: at for at, one in enumerate(function.inputs)}
        return slots | {
            o.name: at for at, o in enumerate(function.outputs, len(function.inputs) + 1)
        }

    @cached_property
    def _named(self) -> dict[str, Argument]:
        return {one.name: one for one in self.function.declared}

    def _word(self, name: str) -> str:
        return self.word(next(one for one in self.function.scalars if one.name == name))

    def _start(self, name: str) -> str:
        return f"tensors[{self._slots[name]}]"

    def _is_placed(self, one: Argument) -> bool:
        is_shaped = one.is_buffer and not self.function.layout.is_plain(one)
        return is_shaped or one.role in (Role.STRUCT, Role.DERIVED)

    def _pointer(self, one: Argument) -> str:
        place = FIRST_PLACE + self.function.declared.index(one)
        return f"tensors[{place}]" if self._is_placed(one) else self._start(one.name)

    def _at_origin(self, one: Argument, name: str) -> str:
        origin = self._word(layout.origin_of(one.name))
        return f"(char *){self._start(name)} + {origin} * {one.element.bytes}"

    def _type(self, struct: Argument) -> str:
        return f"{'struct ' if struct.c_type in self.tags else ''}{struct.c_type}"

    def value(self, name: str) -> str:
        """Of something that was declared. Any other name is the headers'."""
        one = self._named.get(name)
        if not one or (one.role is Role.CONSTANT and not one.constants):
            return name
        if one.role is Role.CONSTANT:
            *others, last = one.constants
            choices = (f"{self._word(name)} == {at} ? {text} : " for at, text in enumerate(others))
            plain = f"({''.join(choices)}{last})"
        elif one.role is Role.SCALAR and one.parts > 1:
            kind = f"{_COMPLEX[one.element.name]} _Complex"
            return (
                f"xl_parts{{{self._start(name)}}}"
                if self.is_cpp
                else f"*({kind} *){self._start(name)}"
            )
        elif "signed" in one.contents:
            plain = (
                f"(int64_t){self._word(name)} * ({self._word(layout.is_negative(name))} ? -1 : 1)"
            )
        elif one.role in (Role.SIZE, Role.SCALAR, Role.STRIDE):
            plain = self._word(name)
        else:
            plain = self._pointer(one)
        return f"xl_give({plain})" if self.is_cpp else plain

    def preparation(self) -> Iterator[str]:
        placed = [one for one in self.function.declared if self._is_placed(one)]
        for one in placed:
            yield from self._placing(one)
        for one in (one for one in placed if one.shares):
            yield from self._sharing(one)
        for struct, (member, value) in ((one, field) for one in placed for field in one.fields):
            field = f"(({self._type(struct)} *){self._pointer(struct)})->{member}"
            if not value.startswith("*"):
                yield f"{field} = {self.value(value)};"
                continue
            held = self._named[value[1:]]
            size = held.count({}) * held.parts * held.element.bytes
            check = "static_assert" if self.is_cpp else "_Static_assert"
            yield f'{check}(sizeof {field} == {size}, "{member} is not as long as {held.name}");'
            yield f"memcpy((void *)&{field}, {self._start(held.name)}, {size});"
        yield from (statement_text(text, self.value) for text in self.function.before)

    def _placing(self, one: Argument) -> Iterator[str]:
        pointer = self._pointer(one)
        if one.role is Role.STRUCT:
            kind, is_input = self._type(one), int("in" in one.contents)
            room = f"sizeof({kind}), __alignof__({kind})"
            yield f'{pointer} = allocate("{one.name}", {room}, {is_input});'
        elif one.role is Role.DERIVED:
            size = f"{self._word(layout.count_of(one.name))} * {one.element.bytes}"
            yield f'{pointer} = allocate("{one.name}", {size}, {one.align}, 1);'
        elif one.has_pointers:
            yield "{"
            yield from (f"    {line}" for line in self._pointers(one))
            yield f"    {pointer} = xl_pointers;"
            yield "}"
        else:
            yield f"{pointer} = {self._at_origin(one, one.name)};"

    def _pointers(self, one: Argument) -> Iterator[str]:
        """From the innermost arrays out."""
        most = self.function.layout.most_pointers(one)
        for level in reversed(range(len(most))):
            size = f"{self._word(layout.count_of(one.name, level))} * sizeof(void *)"
            for outer in itertools.product(*map(range, most[:level])):
                inner = ((*outer, at) for at in range(most[level]))
                members = (
                    layout.member_name("xl_pointers", at)
                    if len(at) < len(most)
                    else self._at_origin(one, layout.member_name(one.name, at))
                    for at in inner
                )
                name, listed = (layout.member_name(n, outer) for n in ("xl_pointers", "xl_members"))
                room = f'allocate("{one.name}", {size}, sizeof(void *), 1)'
                first = self._word(layout.first_of(one.name, level))
                yield f"void *{listed}[] = {{{', '.join(members)}}};"
                yield f"void **{name} = (void **)memcpy({room}, {listed}, {size}) + {first};"

    def _sharing(self, one: Argument) -> Iterator[str]:
        host, place = self._named[one.shares], self._word(layout.place_of(one.name))
        shifts, width, pointer = layout.shifts_of(one), one.element.bytes, self._pointer(one)
        shift = f"({shifts.start} + ((int64_t){place} - 1) * {shifts.step}) * {width}"
        yield f"if ({place}) {{"
        yield f"    {pointer} = (char *){self._pointer(host)} + {shift};"
        if host.is_written or host.has_writable_pad:
            origin, count = (self._word(of(one.name)) for of in (layout.origin_of, layout.count_of))
            start = f"(char *){pointer} - {origin} * {width}"
            yield f"    memcpy({start}, {self._start(one.name)}, {count} * {width});"
        yield "}"

    def call(self, callee: str, takes: Sequence[str] | None = None) -> Iterator[str]:
        function, result = self.function, self.function.result
        names = [one.name for one in function.parameters] if takes is None else takes
        call = f"{callee}({', '.join(map(self.value, names))})"
        if not result.is_compared:
            yield f"{call};"
            return
        yield f"{'auto' if self.is_cpp else '__auto_type'} returned = {call};"
        kept = "returned"
        if result.kind != "value":
            words = {"size": "returned", "bool": "!!returned"}
            words["sign"] = "((int64_t)returned > 0) - ((int64_t)returned < 0)"
            if buffer := self._named.get(result.buffer):
                distance = f"(intptr_t)returned - (intptr_t){self._pointer(buffer)}"
                width = buffer.element.bytes * buffer.parts
                words["offset"] = f"returned ? ({distance}) / {width} : INT64_MIN"
            yield f"int64_t {(kept := 'word')} = {words[result.kind]};"
        slot = len(function.inputs) + 1 + len(function.outputs)
        yield f"memcpy(tensors[{slot}], &{kept}, sizeof {kept});"

    def conclusion(self) -> Iterator[str]:
        for struct in self.function.declared:
            for member, value in struct.fields:
                if value.startswith("*") and self._named[value[1:]].is_written:
                    field = f"(({self._type(struct)} *){self._pointer(struct)})->{member}"
                    yield f"memcpy({self._start(value[1:])}, &{field}, sizeof {field});"
        yield from (statement_text(text, self.value) for text in self.function.after)
