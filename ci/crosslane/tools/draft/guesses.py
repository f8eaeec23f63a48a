"""What a prototype's arguments probably mean. Each guess says what it doubts."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass

from crosslane.config.functions.elements import ELEMENTS, Element
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.notation import MAX_NAME
from crosslane.config.functions.signature import Function
from crosslane.tools.draft.headers import CType, Headers, Prototype

_SIZE = re.compile(
    r"(?i)(.*_)?(n|len|length|size|count|num|width|dims?|pixels|bytes)\d?|(n|num)_.*|[wh]|height|rows|cols"
)
_STRIDE = re.compile(r"(?i).*(stride|pitch).*")
_ONE_RESULT = re.compile(r"(?i)(.*_)?(results?|sum|sumsq|count|product|distance|index|value|ptr|d)")
_ONE_FACTOR = re.compile(r"(?i)alpha|beta|scale|needle")
_UPDATED = re.compile(r"(?i)(.*_)?(inout|acc|accumulator|state|data|buf|buffer)")
_REDUCES = re.compile(
    r"(?i)dot|sum(?!.*each)|dist|l2|cos|norm|ham|jac|euclid|angul|kl|js|min|max|mean|reduce"
)
_SUMMED = 4096  # the rounding errors of longer sums of floats need a tolerance of their own


class UndraftableError(Exception):
    """Its text ends a sentence that starts with "since"."""


@dataclass(frozen=True)
class Guess:
    text: str
    doubt: str = ""


@dataclass(frozen=True)
class Signature:
    arguments: list[Guess]
    returns: Guess | None
    tolerance: Guess | None


@dataclass(frozen=True)
class _Argument:
    name: str
    type: CType
    extent: str

    @property
    def element(self) -> Element:
        return self.type.element or ELEMENTS["u8"]

    @property
    def is_size(self) -> bool:
        is_integer = not (self.type.pointers or self.element.is_float or self.type.is_enum)
        is_named = _SIZE.fullmatch(self.name) or _STRIDE.fullmatch(self.name)
        return is_integer and self.element.bytes >= 4 and bool(self.type.is_size or is_named)


def _arguments(prototype: Prototype, headers: Headers) -> list[_Argument]:
    found: list[_Argument] = []
    for number, one in enumerate(prototype.parameters, 1):
        kind = headers.resolve(one.type)
        if kind.pointers not in ((0, 1) if kind.count == 1 else (1,)) or not (
            kind.element or (kind.is_void and kind.pointers)
        ):
            raise UndraftableError(f"no type stands for {' '.join(one.type.split())}")
        name = one.name[:MAX_NAME]
        is_taken = keyword.iskeyword(name) or name in (other.name for other in found)
        found.append(_Argument(f"arg{number}" if is_taken or not name else name, kind, one.extent))
    return found


def guess_signature(name: str, prototype: Prototype, headers: Headers) -> Signature:
    arguments, result = _arguments(prototype, headers), headers.resolve(prototype.result)
    buffers = [one for one in arguments if one.type.pointers]
    lengths = {one.name: _length(name, one, arguments) for one in buffers}
    written = [one for one in buffers if not one.type.is_const]
    floats = [one.element for one in written if one.element.is_float]
    floats += (
        [result.element]
        if result.element and result.element.is_float and not result.pointers
        else []
    )
    is_sum = bool(floats) and all(lengths[one.name] == "1" for one in written)
    guesses = [
        _buffer(one, lengths[one.name], buffers)
        if one in buffers
        else _scalar(one, arguments, is_sum)
        for one in arguments
    ]
    returns = _returns(result, buffers)
    sizes = [one.name for one in arguments if one.is_size]
    tolerance = _tolerance(floats, arguments, sizes[0] if is_sum and sizes else "")
    try:
        texts = tuple(one.text for one in guesses)
        Function(name, "", texts, returns.text if returns else "void").check()
    except DeclarationError as error:
        raise UndraftableError(error.cause.replace(name, "it")) from error
    return Signature(guesses, returns, tolerance)


def _length(function: str, buffer: _Argument, arguments: Sequence[_Argument]) -> str:
    sizes = [one for one in arguments if one.is_size and not _STRIDE.fullmatch(one.name)]
    own = [one for one in sizes if one.name.startswith(f"{buffer.name}_")]
    if buffer.extent or own:
        return buffer.extent or own[0].name
    is_after_sizes = bool(sizes) and arguments.index(buffer) > arguments.index(sizes[-1])
    if buffer.type.is_const:
        is_one = _ONE_FACTOR.fullmatch(buffer.name) and is_after_sizes
    else:
        is_elementwise = re.search("each|elementwise|wsum|fma|scale|blend", function)
        is_named = _ONE_RESULT.fullmatch(buffer.name) and _REDUCES.search(function)
        is_one = is_after_sizes and ((is_named and not is_elementwise) or buffer.type.is_size)
    if is_one or not sizes:
        counts = re.findall(r"(?<![\dfiu])[1-9]\d{0,3}", function)  # as in compare256
        return "1" if is_one or not counts else " * ".join(counts[-2:])
    if {"w", "h"} <= (names := {one.name for one in sizes}) or {"width", "height"} <= names:
        return "w * h" if "w" in names else "width * height"
    following = [one for one in sizes if arguments.index(one) > arguments.index(buffer)]
    size = (following or sizes[-1:])[0].name
    channels = re.search(r"(?i)(?:^|_)(rgba|bgra|argb|rgb|bgr)(?:$|_)", buffer.name)
    return f"{len(channels[1])} * {size}" if channels else size


def _buffer(one: _Argument, length: str, buffers: Sequence[_Argument]) -> Guess:
    has_input = any(other.type.is_const for other in buffers)
    is_updated = not has_input and (
        _UPDATED.fullmatch(one.name) or len(buffers) > 1 or one.element.is_float
    )
    direction = "in" if one.type.is_const else "inout" if is_updated else "out"
    has_range = direction != "out" and one.element.is_float
    if one.type.count > 1:
        length = f"{one.type.count} * {length}".removesuffix(" * 1")
    text = f"{direction} {one.element.name} {one.name}[{length}]{' -1..1' * has_range}"
    doubts = ["length"] * (not one.extent) + ["direction"] * (direction != "in")
    doubts += ["range"] * has_range + ["type"] * one.type.is_void
    return Guess(text, f"its {', '.join(doubts)}" if doubts else "")


def _scalar(one: _Argument, arguments: Sequence[_Argument], is_sum: bool) -> Guess:
    if one.is_size and _STRIDE.fullmatch(one.name):
        widths = [other.name for other in arguments if other.name in ("w", "width")]
        element = next((other.element.bytes for other in arguments if other.type.pointers), 1)
        return Guess(f"size {one.name} = {widths[0] if widths else element}", "rows have no gaps")
    if one.is_size:
        doubt = "that it is a size" if not one.type.is_size else ""
        return (
            Guess(f"size {one.name} 1..{_SUMMED}", "its range")
            if is_sum
            else Guess(f"size {one.name}", doubt)
        )
    bounds = " -1..1" if one.element.is_float else " 0..1" if one.type.is_enum else ""
    return Guess(f"{one.element.name} {one.name}{bounds}", "its range")


def _returns(result: CType, buffers: Sequence[_Argument]) -> Guess | None:
    if result.pointers:
        return (
            Guess(f"offset {buffers[0].name}", "what it points into")
            if buffers
            else Guess("ignored")
        )
    if result.count > 1 or not (result.element or result.is_void):
        raise UndraftableError("no type stands for its result")
    return Guess("size" if result.is_size else result.element.name) if result.element else None


def _tolerance(
    floats: Sequence[Element], arguments: Sequence[_Argument], size: str
) -> Guess | None:
    if not floats:
        return None
    inputs = [one.element for one in arguments if one.type.is_const and one.element.is_float]
    is_double = all(one.precision > 24 for one in (*floats, *inputs)) and inputs
    unit = 1e-15 if is_double else 1e-6
    if size:
        return Guess(f'{{relative: {100 * unit:g}, absolute: "{unit:g} * {size}"}}', "for a sum")
    return Guess(f"{{ulps: 4, absolute: {unit:g}}}", "remove it if the variants are exact")
