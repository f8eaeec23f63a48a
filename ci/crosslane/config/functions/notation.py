"""Read one argument, like `in u8 rgb[3 * n] align 16` or `size n 1..8192`."""

import functools
import re
from dataclasses import replace

from more_itertools import last

from crosslane.config.functions.arguments import BUFFERS, Argument, Role
from crosslane.config.functions.elements import COMPLEX, ELEMENTS, type_named
from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.config.functions.statements import IDENTIFIER, MEMBER, SYMBOL, checked_value
from crosslane.support.errors import suggestion

MAX_NAME = 23  # the runner's protocol has no room for more
MAX_ALIGNMENT = 4096
MAX_LISTED = 256
_MAX_SHIFT = 1024
_CONTENTS = "special", "sorted", "unique", "utf8", "terminated"
_PLACING = "align", "stride", "pad", "at"
_CLAUSES = {
    Role.IN: (*_PLACING, "same", "overlaps", "writable", *_CONTENTS),
    Role.INOUT: (*_PLACING, "valid", *_CONTENTS),
    Role.OUT: (*_PLACING, "valid"),
    Role.SCRATCH: _PLACING,
    Role.DERIVED: ("align",),
    Role.SIZE: ("step",),
    Role.STRIDE: ("step", "signed", "bytes"),
    Role.SCALAR: ("special",),
}
_WORDS = "align", "valid", "step", *_CONTENTS
_WORDS_OR_NAMES = "stride", "pad", "at", "same", "overlaps", "signed", "bytes", "writable"
_NAMED = re.compile(rf"(\**) ?({IDENTIFIER}) ?((?:\[[^][]*\] ?)*)(?: |$|(?<= )|(?=[={{]))(.*)")
_LIST = re.compile(r"\{([^{}]*)\}")
_STRUCT = re.compile(rf"(in|inout) struct ({SYMBOL.pattern}) ({IDENTIFIER}) ?(?:\{{([^{{}}]*)\}})?")
_CHOICE = re.compile(rf"({IDENTIFIER}) ?\{{([^{{}}]*)\}}")
_ENUM = re.compile(rf"({IDENTIFIER}) ({IDENTIFIER})(?: ({IDENTIFIER}) ?\.\. ?({IDENTIFIER}))?")
_EXAMPLES = 'Write it like "in u8 rgb[3 * n]", "out f32 sum", "u32 seed 0..65520" or "size n".'


@functools.lru_cache(maxsize=4096)
def parse_argument(text: str) -> Argument:
    first, _, rest = (text := " ".join(text.split())).partition(" ")
    if first == Role.CONSTANT:
        return _constant(rest)
    if first == Role.ENUM:
        return _enum(rest)
    if "struct" in text.split()[:2]:
        return _struct(text)
    role, kind = Role.SIZE, (ELEMENTS["u64"], 1)
    if first in (*BUFFERS, Role.DERIVED):
        type_name, _, rest = rest.partition(" ")
        if not rest:
            raise DeclarationError(f"'{text}' lacks a type or a name", _EXAMPLES)
        role, kind = Role(first), type_named(type_name)
    elif first == Role.STRIDE:
        role = Role.STRIDE
    elif first != Role.SIZE:
        if rest.partition(" ")[0] in (*ELEMENTS, *COMPLEX):
            raise DeclarationError(f"unknown direction '{first}'", suggestion(first, BUFFERS))
        role, kind = Role.SCALAR, type_named(first, (Role.SIZE, Role.STRIDE))
    if not (named := _NAMED.fullmatch(rest)):
        raise DeclarationError(f"'{text}' is no argument", _EXAMPLES)
    stars, name, brackets, clauses = named.groups()
    argument = Argument(role, _short(name), kind[0], align=kind[0].bytes, parts=kind[1])
    argument = _with_shape(argument, len(stars), re.findall(r"\[(.*?)\]", brackets))
    argument = _with_clauses(argument, clauses)
    _check_shape(argument)
    _check(argument)
    return argument


def _short(name: str) -> str:
    if len(name) > MAX_NAME:
        raise DeclarationError(
            f"the name '{name}' is longer than the limit of {MAX_NAME} characters",
            "It need not be the prototype's.",
        )
    return name


def _items(text: str) -> list[str]:
    items = [one.strip() for one in text.split(",") if one.strip()]
    if not 0 < len(items) <= MAX_LISTED:
        raise DeclarationError(f"a list takes 1 to {MAX_LISTED} values")
    return list(dict.fromkeys(items))


def _constant(text: str) -> Argument:
    if choice := _CHOICE.fullmatch(text):
        return Argument(
            Role.CONSTANT, choice[1], constants=tuple(map(checked_value, _items(choice[2])))
        )
    return Argument(Role.CONSTANT, checked_value(text, 'Write it like "const NULL".'))


def _enum(text: str) -> Argument:
    if not (found := _ENUM.fullmatch(text)):
        raise DeclarationError(
            f"'enum {text}' is no argument", 'Write it like "enum Mode mode", or add FIRST..LAST.'
        )
    ends = tuple(filter(None, found.groups()[2:]))
    return Argument(Role.ENUM, found[2], c_type=found[1], constants=ends)


def _struct(text: str) -> Argument:
    if not (found := _STRUCT.fullmatch(text)):
        raise DeclarationError(
            f"'{text}' is no struct",
            'Write it like "in struct Image image {width: w, rows: rows}".',
        )
    direction, c_type, name, listed = found[1], found[2], *found.groups()[-2:]
    fields = []
    for member, _, value in (one.partition(":") for one in (_items(listed) if listed else ())):
        if not MEMBER.fullmatch(member.strip()) or not value:
            raise DeclarationError(
                f"'{member}' is no field with a value", "Write it like width: w."
            )
        is_copied = re.fullmatch(rf"\*{IDENTIFIER}", value.strip())
        fields.append((member.strip(), value.strip() if is_copied else checked_value(value)))
    contents = frozenset({direction})
    return Argument(Role.STRUCT, _short(name), c_type=c_type, fields=(*fields,), contents=contents)


def _with_shape(argument: Argument, stars: int, extents: list[str]) -> Argument:
    name = argument.name
    if (stars or extents) and argument.role not in (*BUFFERS, Role.DERIVED):
        raise DeclarationError(f"the buffer '{name}' lacks a direction", "Start with in or out.")
    if stars and len(extents) != stars + 1:
        raise DeclarationError(
            f"'{name}' needs a count for each *, and then a length", "Write it like *rows[h][w]."
        )
    if len(extents) > (1 if argument.role is Role.DERIVED else max(stars + 1, 2)):
        raise DeclarationError(f"'{name}' has too many dimensions", "Multiply some of them.")
    shape = tuple(map(Expression, extents))
    return replace(argument, length=last(shape, None), rows=shape[:-1], has_pointers=bool(stars))


def _with_clauses(argument: Argument, text: str) -> Argument:
    """A size may be named like a word, so one counts as a word only after a finished value."""
    if listed := _LIST.search(text):
        text = text.replace(listed[0], " ", 1)
    clauses = [["", ""]]
    words = () if argument.role in (Role.SIZE, Role.SCALAR) else _WORDS_OR_NAMES
    for token in re.findall(r"\w+(?: ?(?:\.\.|[*/%+<>]))?|\W", text):
        word, value = clauses[-1][0], clauses[-1][1].strip()
        needs_value = not value and word in ("valid", "stride", "pad", "at", "same", "overlaps")
        is_open = needs_value or value.endswith(("..", *"=+-*/%<>(,"))
        if token in _WORDS or (token in words and not is_open):
            clauses.append([token, ""])
        else:
            clauses[-1][1] += token
    if bounds := clauses[0][1].strip():
        argument = _with_bounds(argument, bounds)
    for word, value in clauses[1:]:
        argument = _with_clause(argument, word, value.strip())
    return _with_list(argument, _items(listed[1])) if listed else argument


def _with_list(argument: Argument, items: list[str]) -> Argument:
    is_whole = all(re.fullmatch(r"-?\d{1,20}|0x[0-9a-fA-F]{1,16}", one) for one in items)
    takes_list = argument.role in (Role.SIZE, Role.SCALAR) or argument.is_read
    if argument.element.is_float or not (is_whole and takes_list):
        raise DeclarationError(
            f"'{argument.name}' cannot take that list",
            'A list has whole numbers, for a size or an input. For names, write "const m {A, B}".',
        )
    values = sorted({int(one, 16 if "x" in one else 10) for one in items})
    if argument.bounds and argument.role is not Role.SIZE:
        raise DeclarationError(f"'{argument.name}' has both a list and a range")
    ends = Expression(str(values[0])), Expression(str(values[-1]))
    return replace(argument, listed=tuple(values), bounds=argument.bounds or ends)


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
    match word:
        case "valid":
            return replace(argument, valid=Expression(value))
        case "stride":
            return replace(argument, stride=Expression(value))
        case "pad":
            return replace(argument, pad=Expression(value))
        case "at":
            places = re.split(r",(?![^()]*\))", value)
            return replace(argument, at=tuple(Expression(one.strip()) for one in places))
        case "same" | "overlaps":
            return _with_sharing(argument, word, value)
        case "align" | "step":
            return _with_multiple(argument, word, value)
    if value:
        raise DeclarationError(f"'{value}' cannot follow '{word}'", "Put the range first.")
    if word == "writable":
        return replace(argument, has_writable_pad=True)
    return replace(argument, contents=argument.contents | {word})


def _with_sharing(argument: Argument, word: str, value: str) -> Argument:
    shifts = r" (-?\d{1,4}) ?\.\. ?(-?\d{1,4})" if word == "overlaps" else "()()"
    found = re.fullmatch(f"({IDENTIFIER}){shifts}", value)
    low, high = (int(found[2] or 0), int(found[3] or 0)) if found else (1, 0)
    if not found or not -_MAX_SHIFT <= low <= high <= _MAX_SHIFT:
        raise DeclarationError(
            f"'{word} {value}' names no buffer to share",
            f"Write it like 'same dst' or 'overlaps dst -8..8', with at most {_MAX_SHIFT}.",
        )
    return replace(argument, shares=found[1], shifts=(low, high))


def _with_multiple(argument: Argument, word: str, value: str) -> Argument:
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


def _check_shape(argument: Argument) -> None:
    name = argument.name
    if argument.stride and not argument.is_plane:
        raise DeclarationError(f"'{name}' is no plane", f"Write it like {name}[h][w].")
    if argument.has_writable_pad and not argument.pad:
        raise DeclarationError(f"'writable' is for padding, and '{name}' has none", "Add `pad`.")
    if argument.at and len(argument.at) != len(argument.rows) + 1:
        raise DeclarationError(f"'at' needs one index for each dimension of '{name}'")
    if argument.valid and (argument.rows or argument.parts > 1):
        raise DeclarationError(f"'valid' is for flat buffers of real numbers, unlike '{name}'")
    if argument.shares and argument.has_pointers:
        raise DeclarationError(f"'{name}' holds pointers, and so cannot share a buffer")
    is_plain = not (argument.rows or argument.pad or argument.shares or argument.listed)
    if argument.contents & {*_CONTENTS[1:]} and not (is_plain and argument.parts == 1):
        raise DeclarationError(f"only a plain buffer can be {min(argument.contents)}")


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
