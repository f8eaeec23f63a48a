"""The record of a kind of argument: how it is read, laid out, passed, checked and described."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.c_types import CType, TypeKind
from crosslane.config.functions.expression import DeclarationError, Expression

HIDDEN = "xl_"  # starts the names of the sizes that only the generated C needs
Siblings = Sequence["DeclaredArgument"]  # all the arguments and locals of a function


@dataclass(frozen=True)
class Word:
    """One that may follow an argument's name, like `align 16`."""

    name: str
    has_value: bool = False
    roles: tuple[Role, ...] = tuple(Role)  # of the arguments that it may follow
    is_reserved: bool = False  # otherwise a size may be named like it


class Caller(Protocol):
    """The C around a call. Each method returns an expression."""

    @property
    def declared(self) -> Siblings: ...

    @property
    def is_cpp(self) -> bool: ...

    def number(self, name: str) -> str:
        """A size or a scalar of the call."""

    def start(self, name: str) -> str:
        """The address of a flat buffer of the call."""

    def place(self, one: "DeclaredArgument") -> str:
        """A `void *` of its own, which lasts from the preparation to the conclusion."""

    def value(self, name: str) -> str:
        """Of something that was declared. Any other name is the headers'."""

    def converted(self, value: str) -> str:
        """So that C++ takes it wherever C would."""

    def type_named(self, name: str) -> str:
        """With `struct`, where C needs that."""


@dataclass(frozen=True)
class DeclaredArgument(Argument):
    """Each kind is a subclass. The defaults are those of a number that the call has as it is."""

    start: ClassVar[re.Pattern[str]]  # of its text
    words: ClassVar[tuple[Word, ...]] = ()
    is_pointer: ClassVar[bool] = False

    parts: int = 1  # 2 for complex numbers
    c_type: str = ""  # a type of the headers

    # Reading it.

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        """With the rest of the text, which may have a range, a list and words."""
        raise NotImplementedError

    def with_word(self, word: str, value: str) -> Self:
        """For those of its `words` that notation.py does not know."""
        raise NotImplementedError

    def rewritten(self, files: Iterable[bytes]) -> str | None:
        """The text that takes its place, once the library's files are known."""
        return None

    def check(self) -> None:
        """Refuse what is wrong with it alone."""
        element, name = self.element, self.name
        if not self.sizes_used:
            try:
                count = self.count({})
            except ArithmeticError as error:
                raise DeclarationError(f"the length of '{name}' has no value") from error
            if count < 0:
                raise DeclarationError(f"the length of '{name}' is below 0")
        if self.bounds and not any(bound.names for bound in self.bounds):
            try:
                low, high = self.range({})
            except ArithmeticError as error:
                raise DeclarationError(f"the range of '{name}' has no value") from error
            if low > high:
                raise DeclarationError(
                    f"the range of '{name}' is empty", "Put the lower end first."
                )
            if low < element.least or high > element.most:
                kind = "a size" if self.role is Role.SIZE else element.name
                raise DeclarationError(f"{low}..{high} does not fit {kind}")
        if "special" in self.contents and not element.is_float:
            raise DeclarationError(f"'special' is for floats, and '{name}' is {element.name}")
        for promise in self.promises:
            if not promise.suits(element, bool(self.bounds)):
                raise DeclarationError(promise.refusal.format(name=name))

    def check_among(self, declared: Siblings) -> None:
        """Refuse what it wrongly says of the others."""

    def usable_names(self, declared: Siblings) -> list[str]:
        """Those that its expressions may have."""
        return [one.name for one in declared if one.role is Role.SIZE]

    # Laying it out. Cases, shrinking and bundles know only what comes of this.

    def flat(self, declared: Siblings) -> Iterable[Argument]:
        return (self,)

    def margins(self, declared: Siblings) -> Iterable[Expression]:
        """In a legal call, none of these is below 0."""
        return ()

    @property
    def set_up(self) -> tuple[object, ...]:
        """What a review holds against the base, beside the flat arguments."""
        return ()

    def describe(self, scalars: Mapping[str, Any]) -> str | None:
        """Its value in a call. The data of the buffers is shown anyway."""
        if (value := scalars.get(self.name)) is None:
            return None
        return format(value, ".9g") if isinstance(value, float) else str(value)

    # Passing it. Each step runs for all the arguments, before the next starts.

    def placing(self, caller: Caller) -> Iterable[str]:
        """Statements that set its `place`."""
        return ()

    def moving(self, caller: Caller) -> Iterable[str]:
        """Those that move it to another's."""
        return ()

    def filling(self, caller: Caller) -> Iterable[str]:
        """Those that need the values of the others."""
        return ()

    def value(self, caller: Caller) -> str:
        own = caller.place(self) if self.is_pointer else caller.number(self.name)
        return caller.converted(own)

    def collecting(self, caller: Caller) -> Iterable[str]:
        """Statements that put results into flat buffers, after the call."""
        return ()

    @property
    def passed_words(self) -> int:
        """On a 32-bit CPU."""
        return 1

    # Holding it against a prototype. A problem is what to do about it, or else empty.

    @property
    def levels(self) -> int:
        """Of arrays of pointers, before its elements."""
        return 0

    def parameter_problem(self, given: CType) -> str:
        name, pointee = self.name, given.pointee
        if not pointee:
            likely = "size" if given.is_integer else given.element
            advice = f'Did you mean "{likely} {name}"? Check the order.'
            return advice if self.is_pointer else self.type_problem(given)
        if not self.is_pointer:
            direction = "in" if pointee.is_const else "out"
            return f'Did you mean "{direction} {pointee.element or "u8"} {name}[...]"?'
        levels = 0
        while pointee.pointee:
            pointee, levels = pointee.pointee, levels + 1
        if levels != self.levels and not (pointee.kind is TypeKind.VOID and levels < self.levels):
            return f"Write it like {'*' * levels}{name}{'[k]' * levels}[n]."
        return self.type_problem(pointee)

    def type_problem(self, given: CType) -> str:
        """With the parameter's own type, or with the one behind all its pointers."""
        raise NotImplementedError


def made(text: str) -> Expression:
    return Expression(text, is_made=True)


def text_of(expression: Expression | None, default: int) -> str:
    return f"({expression.text})" if expression else str(default)


def fixed_size(name: str, value: str) -> Argument:
    return Argument(Role.SIZE, name, bounds=(made(value), made(value)), is_fixed=True)


def drawn_size(name: str, low: str, high: str, step: int = 1) -> Argument:
    return Argument(Role.SIZE, name, bounds=(made(low), made(high)), is_drawn=True, step=step)
