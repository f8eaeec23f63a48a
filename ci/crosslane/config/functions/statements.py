"""The little C that a functions file may hold: values, calls and assignments."""

import functools
import re
from dataclasses import dataclass

from crosslane.config.functions.expression import DeclarationError

IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]{0,99}"
SYMBOL = re.compile(rf"{IDENTIFIER}(?:::{IDENTIFIER}){{0,4}}")
_INDEX = rf"\[(?:\d{{1,6}}|{IDENTIFIER})\]"
MEMBER = re.compile(rf"{SYMBOL.pattern}(?:\.{IDENTIFIER}|{_INDEX}){{0,8}}")
_VALUE = re.compile(rf"&?{MEMBER.pattern}|-?(?:0x[0-9a-fA-F]{{1,16}}|\d{{1,20}}(?:\.\d{{1,20}})?)")
_CALL = re.compile(rf"({SYMBOL.pattern}) ?\(([^()]*)\)")
_ASSIGNMENT = re.compile(rf"({MEMBER.pattern}) ?= ?(.*)")


@dataclass(frozen=True)
class Statement:
    name: str  # of a function, or of a variable
    values: tuple[str, ...]
    is_call: bool


def checked_value(text: str, advice: str = "Write a name, &name or a number.") -> str:
    if not _VALUE.fullmatch(text.strip()):
        raise DeclarationError(f"'{text.strip()[:200]}' is no name of C", advice)
    return text.strip()


@functools.lru_cache(maxsize=1024)
def parse_statement(text: str) -> Statement:
    plain = " ".join(text.split()).removesuffix(";")
    if call := _CALL.fullmatch(plain):
        values = call[2].split(",") if call[2].strip() else []
        return Statement(call[1], tuple(map(checked_value, values)), is_call=True)
    if assignment := _ASSIGNMENT.fullmatch(plain):
        return Statement(assignment[1], (checked_value(assignment[2]),), is_call=False)
    raise DeclarationError(
        f"'{plain[:200]}' is no call and no assignment",
        'Write it in quotes, like "make_table(n, table)" or "flags = 0".',
    )
