"""An input that the calls in `before` fill, like `derived u8 table[32 * k]`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.c_types import CType
from crosslane.config.functions.kinds.buffer import count_of, elements_problem
from crosslane.config.functions.kinds.notation import ALIGN, read_array
from crosslane.config.functions.kinds.record import (
    Caller,
    DeclaredArgument,
    Siblings,
    fixed_size,
    text_of,
)


@dataclass(frozen=True)
class Derived(DeclaredArgument):
    start = re.compile(r"derived(?: |$)")
    words = (ALIGN,)
    is_pointer = True

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        element, parts, name, extents, clauses = read_array(text, most_dimensions=1)
        length = extents[0] if extents else None
        return cls(Role.OTHER, name, element, length, align=element.bytes, parts=parts), clauses

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        yield fixed_size(count_of(self.name), f"{text_of(self.length, 1)} * {self.parts}")

    def placing(self, caller: Caller) -> Iterator[str]:
        size = f"{caller.number(count_of(self.name))} * {self.element.bytes}"
        yield f'{caller.place(self)} = allocate("{self.name}", {size}, {self.align}, 1);'

    def type_problem(self, given: CType) -> str:
        return elements_problem(self, given)
