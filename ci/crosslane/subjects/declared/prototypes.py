"""Hold declarations against the prototypes that the compiler saw, from its debug information."""

import io
from dataclasses import dataclass
from typing import Any

from elftools.elf.elffile import ELFFile

from crosslane.config.functions.c_types import CType, TypeKind
from crosslane.config.functions.elements import COMPLEX
from crosslane.config.functions.entries import Declared, Symbol
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.signature import Result
from crosslane.config.functions.values import blaming
from crosslane.subjects.declared.generated import POINTER

_COMPLEX_FLOAT = 3
_ENCODINGS = {  # by DW_AT_encoding
    2: TypeKind.INTEGER,
    _COMPLEX_FLOAT: TypeKind.COMPLEX,
    4: TypeKind.FLOAT,
    5: TypeKind.SIGNED,
    6: TypeKind.SIGNED,
    7: TypeKind.UNSIGNED,
    8: TypeKind.UNSIGNED,
    16: TypeKind.UNSIGNED,
    128: TypeKind.COMPLEX,
}
_TRANSPARENT = "typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"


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
        name = f"c{'f' if encoding == _COMPLEX_FLOAT else 'i'}{4 * size}"
        return name if _ENCODINGS.get(encoding) is TypeKind.COMPLEX and name in COMPLEX else ""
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
    for unit in dwarf.iter_CUs():
        for entry in unit.get_top_DIE().iter_children():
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
        if index is not None and (advice := function.declared[index].parameter_problem(given)):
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


def _result_problem(result: Result, given: CType) -> str:
    if result.kind == "ignored" or given.kind is TypeKind.VOID:
        return "Remove `returns`." if result.is_compared else ""
    if given.pointee:
        is_offset = result.kind == "offset"
        return "" if is_offset else "Write `returns: offset BUFFER`, or `returns: ignored`."
    if result.kind in ("size", "sign", "bool") and given.is_integer:
        return ""
    if result.kind == "value" and result.count == 1 and given.holds(result.element):
        return ""
    if result.kind == "value" and given.kind in (TypeKind.COMPLEX, TypeKind.OTHER):
        is_whole = result.count * result.element.bytes == given.bytes
        return "" if is_whole else f"It has {given.bytes} bytes. Write it like `returns: u64[2]`."
    if given.element:
        return f"Write `returns: {given.element}`, or `returns: ignored`."
    return given.advice
