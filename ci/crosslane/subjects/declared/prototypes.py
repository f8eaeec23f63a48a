"""Hold declarations against the prototypes that the compiler saw, from its debug information."""

import io
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from elftools.elf.elffile import ELFFile

from crosslane.config.functions.arguments import ELEMENTS, Argument, Element, Role
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.file import Declared, blaming
from crosslane.config.functions.signature import DEFAULT_LIMIT, Result
from crosslane.subjects.declared.generated import POINTER


class Kind(Enum):
    VOID = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    INTEGER = auto()  # whose sign is no part of its meaning: a char, a bool or an enum
    FLOAT = auto()
    POINTER = auto()
    OTHER = auto()


_INTEGERS = Kind.SIGNED, Kind.UNSIGNED, Kind.INTEGER
_ENCODINGS = {2: Kind.INTEGER, 4: Kind.FLOAT, 5: Kind.SIGNED, 6: Kind.SIGNED}
_ENCODINGS |= {7: Kind.UNSIGNED, 8: Kind.UNSIGNED, 16: Kind.UNSIGNED}
_TRANSPARENT = "typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"


@dataclass(frozen=True)
class CType:
    text: str
    kind: Kind
    bytes: int = 0
    is_const: bool = False
    pointee: "CType | None" = None
    is_signed: bool = False

    def holds(self, element: Element) -> bool:
        if self.bytes != element.bytes:
            return False
        if element.is_float:  # halves are often kept in integers
            return self.kind is Kind.FLOAT or (self.bytes == 2 and self.kind in _INTEGERS)
        return self.kind in (Kind.INTEGER, Kind.SIGNED if element.least else Kind.UNSIGNED)

    @property
    def letter(self) -> str:
        if self.kind in _INTEGERS:
            letter = {1: "b", 2: "h", 4: "i", 8: "q"}.get(self.bytes, "")
            return letter if self.is_signed else letter.upper()
        if self.kind is Kind.FLOAT:
            return {2: "e", 4: "f", 8: "d"}.get(self.bytes, "")
        return {Kind.VOID: "v", Kind.POINTER: "p"}.get(self.kind, "")

    @property
    def element(self) -> str:
        fitting = [one for one in ELEMENTS.values() if self.holds(one)]
        likeliest = sorted(fitting, key=lambda one: (one.is_float, one.least != 0))
        return likeliest[0].name if likeliest else ""


@dataclass(frozen=True)
class Prototype:
    result: CType
    parameters: list[CType] | None  # None if it is variadic, or does not say

    @property
    def signature(self) -> str:
        """As native/runner/arguments.h has it. A struct's place differs from ABI to ABI."""
        letters = [one.letter for one in (self.result, *(self.parameters or ()))]
        return "".join(letters) if all(letters) else "-"


def _attribute(entry: Any, name: str, default: Any = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{name}")
    return found.value if found else default


def _inner(entry: Any) -> Any:
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


def _type(entry: Any) -> CType:
    names, is_const = [], False
    while entry and entry.tag.removeprefix("DW_TAG_") in _TRANSPARENT:
        names += [_attribute(entry, "name")] * (entry.tag == "DW_TAG_typedef")
        is_const |= entry.tag == "DW_TAG_const_type"
        entry = _inner(entry)
    own = _attribute(entry, "name", b"a type without a name") if entry else b"void"
    text, kind = [*names, own][0].decode(errors="replace"), Kind.OTHER
    if entry and entry.tag == "DW_TAG_pointer_type":
        pointee = _type(_inner(entry))
        text = text if names else f"{'const ' * pointee.is_const}{pointee.text} *"
        return CType(text, Kind.POINTER, pointee=pointee)
    if not entry:
        kind = Kind.VOID
    elif entry.tag == "DW_TAG_enumeration_type" or own == b"char":
        kind = Kind.INTEGER
    elif entry.tag == "DW_TAG_base_type":
        kind = _ENCODINGS.get(_attribute(entry, "encoding"), Kind.OTHER)
    size = _attribute(entry, "byte_size", 0) if entry else 0
    return CType(text, kind, size, is_const, is_signed=bool(entry) and _is_signed(entry))


def _is_signed(entry: Any) -> bool:
    """An enum is as the type that holds it."""
    while _inner(entry):
        entry = _inner(entry)
    return _ENCODINGS.get(_attribute(entry, "encoding")) is Kind.SIGNED


def read_prototypes(program: bytes) -> dict[int, Prototype | None]:
    """By the number of their pointer. None for what is no function."""
    dwarf: Any = ELFFile(io.BytesIO(program)).get_dwarf_info(relocate_dwarf_sections=False)
    found: dict[int, Prototype | None] = {}
    for entry in (
        entry for unit in dwarf.iter_CUs() for entry in unit.get_top_DIE().iter_children()
    ):
        name = _attribute(entry, "name", b"").decode(errors="replace")
        if entry.tag == "DW_TAG_variable" and name.startswith(POINTER):
            found[int(name.removeprefix(POINTER))] = _prototype(entry)
    return found


def _prototype(entry: Any) -> Prototype | None:
    while entry and entry.tag != "DW_TAG_subroutine_type":
        entry = _inner(entry)
    if not entry:
        return None
    parts = list(entry.iter_children())
    is_known = all(part.tag == "DW_TAG_formal_parameter" for part in parts)
    parameters = [_type(_inner(part)) for part in parts] if is_known else None
    return Prototype(_type(_inner(entry)), parameters)


def check_prototype(declared: Declared, symbol: str, prototype: Prototype) -> None:
    function, parameters = declared.function, prototype.parameters
    with blaming(declared.arguments):
        if parameters is None:
            raise DeclarationError(
                f"the prototype of {symbol} does not list all its arguments", "Declare a wrapper."
            )
        if len(parameters) != len(function.parsed):
            raise DeclarationError(
                f"{len(function.parsed)} arguments are declared, and {symbol} takes "
                f"{len(parameters)}",
                f"List these, in order: {', '.join(one.text for one in parameters) or 'none'}.",
            )
    places = declared.arguments.items()
    for index, (argument, given) in enumerate(zip(function.parsed, parameters, strict=True)):
        if advice := _argument_problem(argument, given):
            places[index].refuse(
                f"'{function.arguments[index]}' disagrees with {symbol}, whose argument "
                f"{index + 1} is {given.text}",
                advice,
            )
    if advice := _result_problem(function.result, prototype.result):
        said = "no result" if function.result.kind == "void" else f"'{function.returns}'"
        declared.returns.refuse(
            f"{symbol} returns {prototype.result.text}, but {said} is declared", advice
        )


def _argument_problem(argument: Argument, given: CType) -> str:
    """What to do about it, or nothing."""
    name, pointee = argument.name, given.pointee
    if argument.role is Role.CONSTANT:
        return ""
    if pointee:
        if not argument.is_buffer:
            direction = "in" if pointee.is_const else "out"
            return f'Did you mean "{direction} {pointee.element or "u8"} {name}[...]"?'
        if pointee.kind is Kind.POINTER:
            return "A buffer cannot hold pointers. Declare a wrapper that makes them."
        if argument.is_written and pointee.is_const:
            return f"It cannot be written. Did you mean 'in' for '{argument.role}'?"
        is_opaque = pointee.kind in (Kind.VOID, Kind.OTHER)
        return "" if is_opaque or pointee.holds(argument.element) else _instead(pointee)
    if argument.is_buffer:
        is_integer = given.kind in _INTEGERS
        return f'Did you mean "{"size" if is_integer else given.element} {name}"? Check the order.'
    if argument.role is Role.SCALAR:
        is_bits = argument.element.is_float and given.kind is not Kind.FLOAT
        return "" if given.holds(argument.element) and not is_bits else _instead(given)
    if given.kind not in _INTEGERS:
        return _instead(given)
    most = 2 ** (8 * given.bytes - (given.kind is Kind.SIGNED)) - 1
    high = (
        DEFAULT_LIMIT
        if not argument.bounds
        else 0
        if argument.sizes_used
        else argument.range({})[1]
    )
    return "" if high <= most else f'Give it a range that fits, like "size {name} 0..{most}".'


def _instead(given: CType) -> str:
    if not given.element:
        return "No type stands for that. Declare a wrapper, in a header of your own."
    return f"Did you mean {given.element}?"


def _result_problem(result: Result, given: CType) -> str:
    if result.kind == "ignored" or given.kind is Kind.VOID:
        return "Remove `returns`." * result.is_compared
    if given.pointee:
        return "Write `returns: offset BUFFER`, or `returns: ignored`." * (result.kind != "offset")
    if result.kind in ("size", "sign", "bool") and given.kind in _INTEGERS:
        return ""
    if result.kind == "value" and given.holds(result.element):
        return ""
    return (
        f"Write `returns: {given.element}`, or `returns: ignored`."
        if given.element
        else _instead(given)
    )
