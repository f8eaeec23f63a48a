"""What a prototype says of its parameters, before anything has run."""

import keyword
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from crosslane.config.functions.c_types import CType, TypeKind
from crosslane.config.functions.elements import Element, type_named
from crosslane.config.functions.kinds.notation import MAX_NAME
from crosslane.subjects.declared.prototypes import Prototype
from crosslane.tools.draft.headers import SeenFunction

_SIZE = re.compile(
    r"(?i)(.*_)?(n|len|length|size|count|num|width|height|dims?|pixels|bytes|samples|[whk])\d?"
    r"|(n|num)_?[a-z]*s|(n|num)_.*|rows|cols"
)
_STRIDE = re.compile(r"(?i).*(stride|pitch|linesize).*")
_SIZE_TYPE = re.compile(r"(?:^|_)s?size_t$")
_HALF = re.compile(r"(?:^|_)(?:(bf16|bfloat16)|f16|fp16|half|[fF]loat16)(?:_t)?$")
_TAKEN = re.compile(r"xl_.*|family|guard|path|sizes|align|valid|step|special|sorted|unique|min|max")
_MOST_CONSTANTS = 4


class UndraftableError(Exception):
    """Its text says what the user has to fill in."""


class ParameterUse(Enum):
    BUFFER = auto()
    SIZE = auto()
    STRIDE = auto()
    SCALAR = auto()
    CHOICE = auto()  # among the names of an enum, or the library's constants


@dataclass(frozen=True)
class Parameter:
    name: str
    use: ParameterUse
    type: str = ""  # as a declaration has it
    is_const: bool = False
    constants: tuple[str, ...] = ()
    least_length: int = 0  # as its brackets say
    is_flag: bool = False

    @property
    def element(self) -> Element:
        return type_named(self.type)[0]

    @property
    def parts(self) -> int:
        return type_named(self.type)[1]


def _type_name(c_type: CType) -> str:
    if c_type.bytes == 2 and (half := _HALF.search(c_type.text)):
        return "bf16" if half[1] else "f16"
    return c_type.element or c_type.complex_name


def parameters_of(
    prototype: Prototype, seen: Sequence[SeenFunction], constants_of: Callable[[str], Sequence[str]]
) -> list[Parameter]:
    """`seen` has the reference, and then its variants, which may have names where it has none."""
    if prototype.parameters is None:
        raise UndraftableError("its prototype does not list all its arguments")
    found: list[Parameter] = []
    fitting = [one for one in seen if len(one.names) == len(prototype.parameters)]
    for index, c_type in enumerate(prototype.parameters):
        name = next((one.names[index] for one in fitting if one.names[index]), "")[: MAX_NAME - 1]
        if not name or name in (one.name for one in found):
            name = f"arg{index + 1}"
        if keyword.iskeyword(name) or _TAKEN.fullmatch(name):
            name += "_"
        extent = int(fitting[0].extents[index] or 0) if fitting else 0
        found.append(_parameter(name.removeprefix("xl_"), c_type, extent, constants_of))
    return found


def _parameter(
    name: str, c_type: CType, extent: int, constants_of: Callable[[str], Sequence[str]]
) -> Parameter:
    if pointee := c_type.pointee:
        if pointee.pointee:
            raise UndraftableError(
                f'say how many pointers {name} holds, like "in u8 *{name}[k][n]"'
            )
        if kind := "u8" if pointee.kind is TypeKind.VOID else _type_name(pointee):
            return Parameter(name, ParameterUse.BUFFER, kind, pointee.is_const, least_length=extent)
        known = constants_of(pointee.own_name) or constants_of(pointee.text)
        if not (known and pointee.is_const):
            raise UndraftableError(
                f'give the fields of {name}, like "in struct {pointee.text} {name} {{width: w}}"'
            )
        return Parameter(
            name, ParameterUse.CHOICE, constants=tuple(f"&{one}" for one in known[:_MOST_CONSTANTS])
        )
    if c_type.constants:
        named = (
            one for one in c_type.constants if not re.search("(?i)count|last|max|num|nb_", one)
        )
        return Parameter(name, ParameterUse.CHOICE, constants=tuple(named) or c_type.constants)
    if not (kind := _type_name(c_type)):
        raise UndraftableError(f"no type stands for {name}, which is {c_type.text}")
    is_whole = (
        c_type.kind not in (TypeKind.FLOAT, TypeKind.COMPLEX, TypeKind.OTHER) and c_type.bytes > 1
    )
    if is_whole and _STRIDE.fullmatch(name):
        return Parameter(name, ParameterUse.STRIDE, kind)
    is_size = is_whole and (_SIZE.fullmatch(name) or _SIZE_TYPE.search(c_type.text))
    is_flag = c_type.own_name in ("_Bool", "bool")
    return Parameter(
        name, ParameterUse.SIZE if is_size else ParameterUse.SCALAR, kind, is_flag=is_flag
    )


def result_of(prototype: Prototype, parameters: Sequence[Parameter]) -> str:
    result = prototype.result
    if result.kind is TypeKind.VOID:
        return "void"
    if result.pointee:
        buffers = [one.name for one in parameters if one.use is ParameterUse.BUFFER]
        return f"offset {buffers[0]}" if buffers else "ignored"
    if _SIZE_TYPE.search(result.text):
        return "size"
    if not (kind := _type_name(result)):
        raise UndraftableError(f"say what it returns, like u64[2]: it is {result.text}")
    return kind
