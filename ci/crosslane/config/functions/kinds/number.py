"""Sizes and scalars, like `size n 1..8192` and `f32 gain`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from crosslane.config.functions.arguments import BUFFERS, Argument, Role
from crosslane.config.functions.c_types import CType, TypeKind
from crosslane.config.functions.elements import COMPLEX, ELEMENTS, type_named
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.kinds.notation import SPECIAL, STEP, read_number
from crosslane.config.functions.kinds.record import Caller, DeclaredArgument, Siblings, made
from crosslane.support.errors import suggestion

DEFAULT_LIMIT = 2**20  # of a size without a range
_C_PARTS = {"f32": "float", "f64": "double", "i8": "char", "i16": "short", "i32": "int"}


@dataclass(frozen=True)
class Size(DeclaredArgument):
    start = re.compile(r"size(?: |$)")
    words = (STEP,)

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        name, clauses = read_number(text)
        return cls(Role.SIZE, name), clauses

    def type_problem(self, given: CType) -> str:
        if not given.is_integer:
            return given.advice
        if self.sizes_used:
            return ""
        bits = 8 * given.bytes - 1 if given.kind is TypeKind.SIGNED else 8 * given.bytes
        high, most = self.range({})[1] if self.bounds else DEFAULT_LIMIT, 2**bits - 1
        if high > most:
            return f'Give it a range that fits, like "size {self.name} 0..{most}".'
        return ""


@dataclass(frozen=True)
class Scalar(DeclaredArgument):
    """A complex one is laid out as an input with its two parts."""

    start = re.compile("")  # whatever no other kind takes
    words = (SPECIAL,)

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        first, _, rest = text.partition(" ")
        if rest.partition(" ")[0] in (*ELEMENTS, *COMPLEX):
            raise DeclarationError(f"unknown direction '{first}'", suggestion(first, BUFFERS))
        element, parts = type_named(first, ("size", "stride"))
        name, clauses = read_number(text)
        return cls(Role.SCALAR, name, element, align=element.bytes, parts=parts), clauses

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        if self.parts == 1:
            yield self
        else:
            yield replace(self, role=Role.IN, length=made(str(self.parts)), parts=1)

    def value(self, caller: Caller) -> str:
        if self.parts == 1:
            return super().value(caller)
        if caller.is_cpp:
            return f"xl_parts{{{caller.start(self.name)}}}"
        return f"*({_C_PARTS[self.element.name]} _Complex *){caller.start(self.name)}"

    @property
    def passed_words(self) -> int:
        return -(-self.element.bytes * self.parts // 4)

    def type_problem(self, given: CType) -> str:
        if self.parts > 1:
            return "" if given.complex_name == f"c{self.element.name}" else given.advice
        is_bits = self.element.is_float and given.kind is not TypeKind.FLOAT
        return "" if given.holds(self.element) and not is_bits else given.advice
