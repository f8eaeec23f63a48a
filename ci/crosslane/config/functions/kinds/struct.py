"""A pointer to a struct, like `in struct Image image {width: w, pixels: data, sums: *sums}`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.c_types import CType
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.kinds.buffer import Buffer, buffer_named
from crosslane.config.functions.kinds.notation import list_items, short_name
from crosslane.config.functions.kinds.record import Caller, DeclaredArgument, Siblings
from crosslane.config.functions.statements import IDENTIFIER, MEMBER, SYMBOL, checked_value

_STRUCT = re.compile(rf"(in|inout) struct ({SYMBOL.pattern}) ({IDENTIFIER}) ?(?:\{{([^{{}}]*)\}})?")


@dataclass(frozen=True)
class Struct(DeclaredArgument):
    start = re.compile(r"(?:\S+ )?struct(?: |$)")
    is_pointer = True

    is_input: bool = True
    fields: tuple[tuple[str, str], ...] = ()  # with their values

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        if not (found := _STRUCT.fullmatch(text)):
            raise DeclarationError(
                f"'{text}' is no struct",
                'Write it like "in struct Image image {width: w, rows: rows}".',
            )
        direction, c_type, name, listed = found.groups()
        fields = tuple(map(_field, list_items(listed))) if listed else ()
        name, is_input = short_name(name), direction == "in"
        return cls(Role.OTHER, name, c_type=c_type, is_input=is_input, fields=fields), ""

    def check_among(self, declared: Siblings) -> None:
        for _, value in self.fields:
            _held(value, declared)

    def flat(self, declared: Siblings) -> Iterable[Argument]:
        return ()

    @property
    def set_up(self) -> tuple[object, ...]:
        return self.fields

    def placing(self, caller: Caller) -> Iterator[str]:
        kind = caller.type_named(self.c_type)
        room = f"sizeof({kind}), __alignof__({kind})"
        yield f'{caller.place(self)} = allocate("{self.name}", {room}, {int(self.is_input)});'

    def _member(self, caller: Caller, name: str) -> str:
        return f"(({caller.type_named(self.c_type)} *){caller.place(self)})->{name}"

    def filling(self, caller: Caller) -> Iterator[str]:
        check = "static_assert" if caller.is_cpp else "_Static_assert"
        for name, value in self.fields:
            member = self._member(caller, name)
            if held := _held(value, caller.declared):
                size = held.count({}) * held.parts * held.element.bytes
                yield f'{check}(sizeof {member} == {size}, "{name} is not as long as {held.name}");'
                yield f"memcpy((void *)&{member}, {caller.start(held.name)}, {size});"
            else:
                yield f"{member} = {caller.value(value)};"

    def collecting(self, caller: Caller) -> Iterator[str]:
        for name, value in self.fields:
            if (held := _held(value, caller.declared)) and held.is_written:
                member = self._member(caller, name)
                yield f"memcpy({caller.start(held.name)}, &{member}, sizeof {member});"

    def type_problem(self, given: CType) -> str:
        return "" if given.is_opaque else "That is no struct."


def _field(text: str) -> tuple[str, str]:
    name, _, value = text.partition(":")
    if not MEMBER.fullmatch(name.strip()) or not value:
        raise DeclarationError(f"'{name}' is no field with a value", "Write it like width: w.")
    is_held = re.fullmatch(rf"\*{IDENTIFIER}", value.strip())
    return name.strip(), value.strip() if is_held else checked_value(value)


def _held(value: str, declared: Siblings) -> Buffer | None:
    """The buffer whose content a field has, if its value starts with *."""
    if not value.startswith("*"):
        return None
    held = buffer_named(value[1:], declared)
    if not held or held.rows or held.at or held.pad or (held.length and held.length.names):
        raise DeclarationError(f"'{value}' is no plain buffer of a fixed length")
    return held
