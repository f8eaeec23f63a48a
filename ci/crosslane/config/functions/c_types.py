"""A type of C, as the compiler saw it in a prototype."""

from dataclasses import dataclass
from enum import Enum, auto

from crosslane.config.functions.elements import ELEMENTS, Element


class TypeKind(Enum):
    VOID = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    INTEGER = auto()  # whose sign is no part of its meaning: a char, a bool or an enum
    FLOAT = auto()
    COMPLEX = auto()
    POINTER = auto()
    OTHER = auto()


@dataclass(frozen=True)
class CType:
    text: str
    kind: TypeKind
    bytes: int = 0
    is_const: bool = False
    pointee: "CType | None" = None
    is_signed: bool = False
    complex_name: str = ""  # such as cf32, also of a struct of two numbers of one type
    own_name: str = ""  # behind its typedefs
    constants: tuple[str, ...] = ()  # of an enum

    @property
    def is_integer(self) -> bool:
        return self.kind in (TypeKind.SIGNED, TypeKind.UNSIGNED, TypeKind.INTEGER)

    @property
    def is_opaque(self) -> bool:
        return self.kind in (TypeKind.VOID, TypeKind.OTHER)

    def holds(self, element: Element) -> bool:
        if self.bytes != element.bytes:
            return False
        if element.is_float:  # halves are often kept in integers
            return self.kind is TypeKind.FLOAT or (self.bytes == 2 and self.is_integer)
        own = TypeKind.SIGNED if element.least else TypeKind.UNSIGNED
        return self.kind in (TypeKind.INTEGER, own)

    @property
    def letter(self) -> str:
        if self.is_integer:
            letter = {1: "b", 2: "h", 4: "i", 8: "q"}.get(self.bytes, "")
            return letter if self.is_signed else letter.upper()
        if self.kind is TypeKind.FLOAT:
            return {2: "e", 4: "f", 8: "d"}.get(self.bytes, "")
        return {TypeKind.VOID: "v", TypeKind.POINTER: "p"}.get(self.kind, "")

    @property
    def element(self) -> str:
        fitting = [one for one in ELEMENTS.values() if self.holds(one)]
        likeliest = sorted(fitting, key=lambda one: (one.is_float, one.least != 0))
        return likeliest[0].name if likeliest else ""

    @property
    def advice(self) -> str:
        """For one who declared another type."""
        if not (name := self.element or self.complex_name):
            return "No type stands for that. Declare a wrapper, in a header of your own."
        return f"Did you mean {name}?"
