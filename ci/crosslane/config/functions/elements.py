"""The types of the elements of a declared argument."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crosslane.config.functions.expression import DeclarationError
from crosslane.support.errors import suggestion

COMPLEX = "cf32", "cf64", "ci8", "ci16", "ci32"
_C_NAMES = {"float": "f32", "double": "f64", "char": "u8", "int": "i32", "half": "f16"}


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


def type_named(name: str, others: tuple[str, ...] = ()) -> tuple[Element, int]:
    """With how many of that element make one number."""
    if name in COMPLEX:
        return ELEMENTS[name[1:]], 2
    if name not in ELEMENTS:
        likely = _C_NAMES.get(name) or re.sub(r"^(u?)int(\d+)_t$", _short_integer, name)
        known = [*ELEMENTS, *COMPLEX, *others]
        raise DeclarationError(f"unknown type '{name}'", suggestion(likely, known))
    return ELEMENTS[name], 1


def _short_integer(found: re.Match[str]) -> str:
    return f"{found[1] or 'i'}{found[2]}"
