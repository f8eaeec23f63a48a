"""What the texts of most kinds share, as in `in u8 rgb[3 * n] 16..235 align 16`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from crosslane.config.functions.arguments import Role
from crosslane.config.functions.elements import Element, type_named
from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.config.functions.kinds.record import DeclaredArgument, Word
from crosslane.config.functions.promises import PROMISES
from crosslane.config.functions.statements import IDENTIFIER
from crosslane.support.errors import suggestion

MAX_NAME = 23  # the runner's protocol has no room for more
MAX_ALIGNMENT = 4096
MAX_LISTED = 256
ALIGN = Word("align", has_value=True, is_reserved=True)
STEP = Word("step", has_value=True, is_reserved=True)
SPECIAL = Word("special", roles=(Role.IN, Role.INOUT, Role.SCALAR), is_reserved=True)
CONTENTS = SPECIAL, *(replace(SPECIAL, name=word) for word in PROMISES)
_NAMED = re.compile(rf"(\**) ?({IDENTIFIER}) ?((?:\[[^][]*\] ?)*)(?: |$|(?<= )|(?=[={{]))(.*)")
_LIST = re.compile(r"\{([^{}]*)\}")
_EXAMPLES = 'Write it like "in u8 rgb[3 * n]", "out f32 sum", "u32 seed 0..65520" or "size n".'


def short_name(name: str) -> str:
    if len(name) > MAX_NAME:
        raise DeclarationError(
            f"the name '{name}' is longer than the limit of {MAX_NAME} characters",
            "It need not be the prototype's.",
        )
    return name


def list_items(text: str) -> list[str]:
    items = [one.strip() for one in text.split(",") if one.strip()]
    if not 0 < len(items) <= MAX_LISTED:
        raise DeclarationError(f"a list takes 1 to {MAX_LISTED} values")
    return list(dict.fromkeys(items))


def _split(text: str, rest: str) -> tuple[int, str, list[str], str]:
    if not (named := _NAMED.fullmatch(rest)):
        raise DeclarationError(f"'{text}' is no argument", _EXAMPLES)
    stars, name, brackets, clauses = named.groups()
    return len(stars), short_name(name), re.findall(r"\[(.*?)\]", brackets), clauses


def read_number(text: str) -> tuple[str, str]:
    """Of a text like `size n 1..8`: the name, and what follows it."""
    stars, name, extents, clauses = _split(text, text.partition(" ")[2])
    if stars or extents:
        raise DeclarationError(f"the buffer '{name}' lacks a direction", "Start with in or out.")
    return name, clauses


def read_array(
    text: str, most_dimensions: int | None
) -> tuple[Element, int, str, tuple[Expression, ...], str]:
    """Of a text like `in u8 x[h][w] 0..9`: its element and parts, name, extents, and the rest."""
    type_name, _, rest = text.partition(" ")[2].partition(" ")
    if not rest:
        raise DeclarationError(f"'{text}' lacks a type or a name", _EXAMPLES)
    element, parts = type_named(type_name)
    stars, name, extents, clauses = _split(text, rest)
    if stars and len(extents) != stars + 1:
        raise DeclarationError(
            f"'{name}' needs a count for each *, and then a length", "Write it like *rows[h][w]."
        )
    if most_dimensions and len(extents) > most_dimensions:
        raise DeclarationError(f"'{name}' has too many dimensions", "Multiply some of them.")
    return element, parts, name, tuple(map(Expression, extents)), clauses


def with_clauses(
    argument: DeclaredArgument, text: str, known: Mapping[str, Word]
) -> DeclaredArgument:
    """A size may be named like a word, so one counts as a word only after a finished value."""
    if listed := _LIST.search(text):
        text = text.replace(listed[0], " ", 1)
    clauses = [["", ""]]
    is_number = argument.role in (Role.SIZE, Role.SCALAR)
    for token in re.findall(r"\w+(?: ?(?:\.\.|[*/%+<>]))?|\W", text):
        last, value = known.get(clauses[-1][0]), clauses[-1][1].strip()
        needs_value = last and last.has_value and not value
        is_open = needs_value or value.endswith(("..", *"=+-*/%<>(,"))
        if token in known and (known[token].is_reserved or not (is_number or is_open)):
            clauses.append([token, ""])
        else:
            clauses[-1][1] += token
    if bounds := clauses[0][1].strip():
        argument = _with_bounds(argument, bounds)
    for word, value in clauses[1:]:
        argument = _with_word(argument, known[word], value.strip())
    return _with_list(argument, list_items(listed[1])) if listed else argument


def _allowed(argument: DeclaredArgument) -> list[str]:
    return [word.name for word in argument.words if argument.role in word.roles]


def _with_list(argument: DeclaredArgument, items: list[str]) -> DeclaredArgument:
    is_whole = all(re.fullmatch(r"-?\d{1,20}|0x[0-9a-fA-F]{1,16}", one) for one in items)
    takes_list = argument.role is Role.SIZE or argument.takes_data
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


def _with_bounds(argument: DeclaredArgument, text: str) -> DeclaredArgument:
    is_fixed = text.startswith("=")
    low, dots, high = (text[1:], "..", text[1:]) if is_fixed else text.partition("..")
    if not dots:
        word = text.split()[0]
        raise DeclarationError(
            f"'{text}' is no range and no known word",
            suggestion(word, _allowed(argument))
            if word.isalpha()
            else "A range looks like -30..30.",
        )
    is_real = argument.element.is_float
    bounds = Expression(low.strip(), is_real), Expression(high.strip(), is_real)
    return replace(argument, bounds=bounds, is_fixed=is_fixed)


def _with_word(argument: DeclaredArgument, word: Word, value: str) -> DeclaredArgument:
    if word.name not in (allowed := _allowed(argument)):
        raise DeclarationError(
            f"'{word.name}' cannot follow '{argument.name}'", f"It takes: {', '.join(allowed)}."
        )
    if value and not word.has_value:
        raise DeclarationError(f"'{value}' cannot follow '{word.name}'", "Put the range first.")
    if word in (ALIGN, STEP):
        return _with_multiple(argument, word, value)
    if word in CONTENTS:
        return replace(argument, contents=argument.contents | {word.name})
    return argument.with_word(word.name, value)


def _with_multiple(argument: DeclaredArgument, word: Word, value: str) -> DeclaredArgument:
    if ".." in value and " " in value:  # the range may come last
        value, _, bounds = value.partition(" ")
        argument = _with_bounds(argument, bounds)
    if not re.fullmatch(r"[1-9][0-9]{0,6}", value):
        raise DeclarationError(f"{word.name} needs a whole number from 1 on, not '{value}'")
    if word == STEP:
        return replace(argument, step=int(value))
    if int(value).bit_count() != 1 or int(value) > MAX_ALIGNMENT:
        raise DeclarationError(f"align {value} is no power of two up to {MAX_ALIGNMENT}")
    return replace(argument, align=max(int(value), argument.element.bytes))
