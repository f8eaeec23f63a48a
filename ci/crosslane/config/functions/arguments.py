"""One argument of a declared function, like `in u8 rgb[3 * n] align 16` or `size n 1..8192`."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.support.errors import suggestion

MAX_NAME = 23  # the runner's protocol has no room for more
MAX_ALIGNMENT = 4096
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]{0,99}"
SYMBOL = re.compile(rf"{IDENTIFIER}(::{IDENTIFIER}){{0,4}}")


@dataclass(frozen=True)
class Element:
    name: str
    bytes: int
    least: float
    most: float
    precision: int = 0  # bits, of a float

    @property
    def is_float(self) -> bool:
        return self.precision > 0


def _elements() -> Iterator[Element]:
    for bits in 8, 16, 32, 64:
        yield Element(f"i{bits}", bits // 8, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        yield Element(f"u{bits}", bits // 8, 0, 2**bits - 1)
    floats = ("f16", 2, 11, 15), ("bf16", 2, 8, 127), ("f32", 4, 24, 127), ("f64", 8, 53, 1023)
    for name, size, precision, exponent in floats:
        most = (2 - 2.0 ** (1 - precision)) * 2.0**exponent
        yield Element(name, size, -most, most, precision)


ELEMENTS = {element.name: element for element in _elements()}


class Role(StrEnum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    SCRATCH = "scratch"  # guarded like an output, and never compared
    SIZE = "size"
    SCALAR = "scalar"
    CONSTANT = "const"  # a name from the headers, such as NULL or one of an enum


_BUFFERS = Role.IN, Role.OUT, Role.INOUT, Role.SCRATCH
_CONTENTS = "special", "sorted", "unique", "utf8", "terminated"
_CLAUSES = {
    Role.IN: ("align", *_CONTENTS),
    Role.INOUT: ("align", "valid", *_CONTENTS),
    Role.OUT: ("align", "valid"),
    Role.SCRATCH: ("align",),
    Role.SIZE: ("step",),
    Role.SCALAR: ("special",),
}
_CLAUSE = re.compile(rf"\b(align|valid|step|{'|'.join(_CONTENTS)})\b")
_NAMED = re.compile(rf"({IDENTIFIER}) ?(?:\[(.*)\])?(?: |$|(?==))(.*)")
_EXAMPLES = 'Write it like "in u8 rgb[3 * n]", "out f32 sum", "u32 seed 0..65520" or "size n".'
_C_NAMES = {"float": "f32", "double": "f64", "char": "u8", "int": "i32", "half": "f16"}


@dataclass(frozen=True)
class Argument:
    role: Role
    name: str
    element: Element = ELEMENTS["u64"]
    length: Expression | None = None  # of a buffer
    bounds: tuple[Expression, Expression] | None = None
    is_fixed: bool = False  # it was given as `= value`
    step: int = 1
    align: int = 1
    valid: Expression | None = None  # how many of an output's elements count
    contents: frozenset[str] = frozenset()

    @property
    def is_buffer(self) -> bool:
        return self.role in _BUFFERS

    @property
    def is_read(self) -> bool:
        return self.role in (Role.IN, Role.INOUT)

    @property
    def is_written(self) -> bool:
        return self.is_buffer and self.role is not Role.IN

    @property
    def sizes_used(self) -> frozenset[str]:
        parts = filter(None, (self.length, *(self.bounds or ())))
        return frozenset(name for part in parts for name in part.names)

    def count(self, sizes: Mapping[str, int]) -> int:
        return int(self.length.value(sizes)) if self.length else 1

    def range(self, sizes: Mapping[str, int]) -> tuple[Any, Any]:
        """Of its values. A float without a range is ordinarily within -1..1."""
        if self.bounds:
            return self.bounds[0].value(sizes), self.bounds[1].value(sizes)
        return (-1.0, 1.0) if self.element.is_float else (self.element.least, self.element.most)

    @property
    def may_be_special(self) -> bool:
        is_ordered = bool(self.contents & {"sorted", "unique"})
        is_allowed = "special" in self.contents or not (self.bounds or is_ordered)
        return self.element.is_float and is_allowed


def element_named(name: str, others: tuple[str, ...] = ()) -> Element:
    if name not in ELEMENTS:
        likely = _C_NAMES.get(name) or re.sub(r"^(u?)int(\d+)_t$", _short_integer, name)
        raise DeclarationError(f"unknown type '{name}'", suggestion(likely, [*ELEMENTS, *others]))
    return ELEMENTS[name]


def _short_integer(found: re.Match[str]) -> str:
    return f"{found[1] or 'i'}{found[2]}"


@functools.lru_cache(maxsize=4096)
def parse_argument(text: str) -> Argument:
    first, _, rest = " ".join(text.split()).partition(" ")
    if first == Role.CONSTANT:
        if not SYMBOL.fullmatch(rest):
            raise DeclarationError(f"'{rest}' is no name of C", 'Write it like "const NULL".')
        return Argument(Role.CONSTANT, rest)
    role, element = Role.SIZE, ELEMENTS["u64"]
    if first in _BUFFERS:
        type_name, _, rest = rest.partition(" ")
        if not rest:
            raise DeclarationError(f"'{text}' lacks a type or a name", _EXAMPLES)
        role, element = Role(first), element_named(type_name)
    elif first != Role.SIZE:
        if rest.partition(" ")[0] in ELEMENTS:
            raise DeclarationError(f"unknown direction '{first}'", suggestion(first, _BUFFERS))
        role, element = Role.SCALAR, element_named(first, (Role.SIZE,))
    if not (named := _NAMED.fullmatch(rest)):
        raise DeclarationError(f"'{text}' is no argument", _EXAMPLES)
    name, length, clauses = named.groups()
    if len(name) > MAX_NAME:
        raise DeclarationError(
            f"the name '{name}' is longer than the limit of {MAX_NAME} characters",
            "It need not be the prototype's.",
        )
    if length is not None and role not in _BUFFERS:
        raise DeclarationError(f"the buffer '{name}' lacks a direction", "Start with in or out.")
    argument = Argument(role, name, element, align=element.bytes)
    if length is not None:
        argument = replace(argument, length=Expression(length))
    bounds, *words = map(str.strip, _CLAUSE.split(clauses))
    argument = _with_bounds(argument, bounds) if bounds else argument
    for word, value in zip(words[::2], words[1::2], strict=True):
        argument = _with_clause(argument, word, value)
    _check(argument)
    return argument


def _with_bounds(argument: Argument, text: str) -> Argument:
    is_fixed = text.startswith("=")
    low, dots, high = (text[1:], "..", text[1:]) if is_fixed else text.partition("..")
    if not dots:
        word = text.split()[0]
        is_word = word.isalpha() and argument.role in _CLAUSES
        raise DeclarationError(
            f"'{text}' is no range and no known word",
            suggestion(word, _CLAUSES[argument.role]) if is_word else "A range looks like -30..30.",
        )
    is_real = argument.element.is_float
    bounds = Expression(low.strip(), is_real), Expression(high.strip(), is_real)
    return replace(argument, bounds=bounds, is_fixed=is_fixed)


def _with_clause(argument: Argument, word: str, value: str) -> Argument:
    if word not in _CLAUSES[argument.role]:
        allowed = ", ".join(_CLAUSES[argument.role])
        raise DeclarationError(f"'{word}' cannot follow '{argument.name}'", f"It takes: {allowed}.")
    if word == "valid":
        return replace(argument, valid=Expression(value))
    if word in _CONTENTS:
        if value:
            raise DeclarationError(f"'{value}' cannot follow '{word}'", "Put the range first.")
        return replace(argument, contents=argument.contents | {word})
    if ".." in value:  # the range may come last
        value, _, bounds = value.partition(" ")
        argument = _with_bounds(argument, bounds)
    if not re.fullmatch(r"[1-9][0-9]{0,6}", value):
        raise DeclarationError(f"{word} needs a whole number from 1 on, not '{value}'")
    if word == "step":
        return replace(argument, step=int(value))
    if int(value).bit_count() != 1 or int(value) > MAX_ALIGNMENT:
        raise DeclarationError(f"align {value} is no power of two up to {MAX_ALIGNMENT}")
    return replace(argument, align=max(int(value), argument.element.bytes))


def _check(argument: Argument) -> None:
    element, name, contents = argument.element, argument.name, argument.contents
    if not argument.sizes_used:
        try:
            count = argument.count({})
        except ArithmeticError as error:
            raise DeclarationError(f"the length of '{name}' has no value") from error
        if count < 0:
            raise DeclarationError(f"the length of '{name}' is below 0")
    if argument.bounds and not any(bound.names for bound in argument.bounds):
        try:
            low, high = argument.range({})
        except ArithmeticError as error:
            raise DeclarationError(f"the range of '{name}' has no value") from error
        if low > high:
            raise DeclarationError(f"the range of '{name}' is empty", "Put the lower end first.")
        if low < element.least or high > element.most:
            kind = "a size" if argument.role is Role.SIZE else element.name
            raise DeclarationError(f"{low}..{high} does not fit {kind}")
    if "special" in contents and not element.is_float:
        raise DeclarationError(f"'special' is for floats, and '{name}' is {element.name}")
    if contents & {"unique", "terminated"} and element.is_float:
        raise DeclarationError(f"'unique' and 'terminated' are for integers, unlike '{name}'")
    if "utf8" in contents and (element.bytes != 1 or argument.bounds):
        raise DeclarationError("'utf8' is for bytes without a range")
