"""Hold declarations against the prototypes that the compiler saw, from its debug information."""

import io
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from elftools.elf.elffile import ELFFile

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.elements import COMPLEX, ELEMENTS, Element
from crosslane.config.functions.entries import Declared, Symbol
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.signature import DEFAULT_LIMIT, Result
from crosslane.config.functions.values import blaming
from crosslane.subjects.declared.generated import POINTER


class TypeKind(Enum):
    VOID = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    INTEGER = auto()  # whose sign is no part of its meaning: a char, a bool or an enum
    FLOAT = auto()
    COMPLEX = auto()
    POINTER = auto()
    OTHER = auto()


_INTEGERS = TypeKind.SIGNED, TypeKind.UNSIGNED, TypeKind.INTEGER
_ENCODINGS = {2: TypeKind.INTEGER, 4: TypeKind.FLOAT, 5: TypeKind.SIGNED, 6: TypeKind.SIGNED}
_ENCODINGS |= {
    7: TypeKind.UNSIGNED,
    8: TypeKind.UNSIGNED,
    16: TypeKind.UNSIGNED,
    3: TypeKind.COMPLEX,
    128: TypeKind.COMPLEX,
}
_TRANSPARENT = "typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"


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

    def holds(self, element: Element) -> bool:
        if self.bytes != element.bytes:
            return False
        if element.is_float:  # halves are often kept in integers
            return self.kind is TypeKind.FLOAT or (self.bytes == 2 and self.kind in _INTEGERS)
        return self.kind in (
            TypeKind.INTEGER,
            TypeKind.SIGNED if element.least else TypeKind.UNSIGNED,
        )

    @property
    def letter(self) -> str:
        if self.kind in _INTEGERS:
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
        if entry.tag == "DW_TAG_typedef":
            names.append(_attribute(entry, "name"))
        is_const |= entry.tag == "DW_TAG_const_type"
        entry = _inner(entry)
    own = _attribute(entry, "name", b"a type without a name") if entry else b"void"
    text, kind = [*names, own][0].decode(errors="replace"), TypeKind.OTHER
    if entry and entry.tag == "DW_TAG_pointer_type":
        pointee = _type(_inner(entry))
        text = text if names else f"{'const ' if pointee.is_const else ''}{pointee.text} *"
        return CType(text, TypeKind.POINTER, pointee=pointee)
    if not entry:
        kind = TypeKind.VOID
    elif entry.tag == "DW_TAG_enumeration_type" or own == b"char":
        kind = TypeKind.INTEGER
    elif entry.tag == "DW_TAG_base_type":
        kind = _ENCODINGS.get(_attribute(entry, "encoding"), TypeKind.OTHER)
    size = _attribute(entry, "byte_size", 0) if entry else 0
    parts = [*entry.iter_children()] if entry else []
    constants = (
        _attribute(one, "name").decode() for one in parts if one.tag == "DW_TAG_enumerator"
    )
    return CType(
        text,
        kind,
        size,
        is_const,
        is_signed=bool(entry) and _is_signed(entry),
        complex_name=_complex_name(entry, size) if entry else "",
        own_name=own.decode(errors="replace"),
        constants=tuple(constants),
    )


def _complex_name(entry: Any, size: int) -> str:
    if encoding := _attribute(entry, "encoding"):
        name = (
            f"c{'f' if encoding == 3 else 'i'}{4 * size}"
            if _ENCODINGS.get(encoding) is TypeKind.COMPLEX
            else ""
        )
        return name if name in COMPLEX else ""
    members = [_inner(one) for one in entry.iter_children() if one.tag == "DW_TAG_member"]
    if not 0 < len(members) <= 2 or size > 16 or len({one.offset for one in members}) > 1:
        return ""
    if members[0].tag not in ("DW_TAG_base_type", "DW_TAG_typedef"):
        return ""
    part = _type(members[0])
    name = f"c{part.element}" if members[1:] else part.complex_name
    return name if name in COMPLEX else ""


def _is_signed(entry: Any) -> bool:
    """An enum is as the type that holds it."""
    while _inner(entry):
        entry = _inner(entry)
    return _ENCODINGS.get(_attribute(entry, "encoding")) is TypeKind.SIGNED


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


def check_prototype(declared: Declared, own: Symbol, prototype: Prototype) -> None:
    function, parameters, symbol = declared.function, prototype.parameters, own.name
    names = [one.name for one in function.parameters] if own.takes is None else own.takes
    with blaming(declared.arguments if own.takes is None else own.place):
        if parameters is None:
            raise DeclarationError(
                f"the prototype of {symbol} does not list all its arguments", "Declare a wrapper."
            )
        if len(parameters) != len(names):
            raise DeclarationError(
                f"{len(names)} arguments are declared, and {symbol} takes {len(parameters)}",
                f"List these, in order: {', '.join(one.text for one in parameters) or 'none'}.",
            )
    indexes = {one.name: index for index, one in enumerate(function.declared)}
    for number, (name, given) in enumerate(zip(names, parameters, strict=True), 1):
        index = indexes.get(name)
        if index is not None and (advice := _argument_problem(function.declared[index], given)):
            declared.items[index].refuse(
                f"'{(*function.arguments, *function.locals)[index]}' disagrees with {symbol}, "
                f"whose argument {number} is {given.text}",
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
    is_pointer = argument.is_buffer or argument.role in (Role.STRUCT, Role.DERIVED)
    if pointee and is_pointer:
        return _pointer_problem(argument, pointee)
    if pointee:
        direction = "in" if pointee.is_const else "out"
        return f'Did you mean "{direction} {pointee.element or "u8"} {name}[...]"?'
    if is_pointer:
        is_integer = given.kind in _INTEGERS
        return f'Did you mean "{"size" if is_integer else given.element} {name}"? Check the order.'
    if argument.parts > 1:
        return "" if given.complex_name == f"c{argument.element.name}" else _instead(given)
    if argument.role is Role.SCALAR:
        is_bits = argument.element.is_float and given.kind is not TypeKind.FLOAT
        return "" if given.holds(argument.element) and not is_bits else _instead(given)
    if given.kind not in _INTEGERS:
        return _instead(given)
    if argument.role is Role.STRIDE:
        is_unsigned = "signed" in argument.contents and given.kind is TypeKind.UNSIGNED
        return "It cannot be negative. Remove `signed`." if is_unsigned else ""
    most = 2 ** (8 * given.bytes - (given.kind is TypeKind.SIGNED)) - 1
    high = (
        DEFAULT_LIMIT
        if not argument.bounds
        else 0
        if argument.sizes_used
        else argument.range({})[1]
    )
    return "" if high <= most else f'Give it a range that fits, like "size {name} 0..{most}".'


def _pointer_problem(argument: Argument, pointee: CType) -> str:
    name, levels = argument.name, 0
    while pointee.pointee:
        pointee, levels = pointee.pointee, levels + 1
    is_opaque = pointee.kind in (TypeKind.VOID, TypeKind.OTHER)
    stars = len(argument.rows) * argument.has_pointers
    if levels != stars and not (pointee.kind is TypeKind.VOID and levels < stars):
        return f"Write it like {'*' * levels}{name}{'[k]' * levels}[n]."
    if argument.role is Role.STRUCT:
        return "" if is_opaque else "That is no struct."
    if argument.is_written and pointee.is_const:
        return f"It cannot be written. Did you mean 'in' for '{argument.role}'?"
    if pointee.kind is TypeKind.COMPLEX:
        is_other = argument.parts > 1 and pointee.complex_name != f"c{argument.element.name}"
        return _instead(pointee) if is_other else ""
    return "" if is_opaque or pointee.holds(argument.element) else _instead(pointee)


def _instead(given: CType) -> str:
    if not (name := given.element or given.complex_name):
        return "No type stands for that. Declare a wrapper, in a header of your own."
    return f"Did you mean {name}?"


def _result_problem(result: Result, given: CType) -> str:
    if result.kind == "ignored" or given.kind is TypeKind.VOID:
        return "Remove `returns`." if result.is_compared else ""
    if given.pointee:
        return (
            "Write `returns: offset BUFFER`, or `returns: ignored`."
            if result.kind != "offset"
            else ""
        )
    if result.kind in ("size", "sign", "bool") and given.kind in _INTEGERS:
        return ""
    if result.kind == "value" and result.count == 1 and given.holds(result.element):
        return ""
    if result.kind == "value" and given.kind in (TypeKind.COMPLEX, TypeKind.OTHER):
        is_whole = result.count * result.element.bytes == given.bytes
        return "" if is_whole else f"It has {given.bytes} bytes. Write it like `returns: u64[2]`."
    return (
        f"Write `returns: {given.element}`, or `returns: ignored`."
        if given.element
        else _instead(given)
    )
