"""The words of a functions file that reach generated C or CMake. Each is checked here."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.needs import NEEDS
from crosslane.config.functions.statements import IDENTIFIER, parse_statement
from crosslane.config.yaml_file import Value

Fields = Mapping[str, Value]
FLAG = re.compile(r"-[\w=+.,:/-]{1,200}", re.A)
SETTING = re.compile(r"""[\w .,:+*/%()<>=!&|^~?'"-]{0,200}""", re.A)


@contextmanager
def blaming(value: Value) -> Iterator[None]:
    try:
        yield
    except DeclarationError as error:
        value.refuse(error.cause, error.next_step)


def listed(fields: Fields, key: str) -> tuple[Value, ...]:
    return tuple(fields[key].items()) if key in fields else ()


def needs_in(fields: Fields) -> frozenset[str]:
    return frozenset(item.choice(NEEDS, "need") for item in listed(fields, "needs"))


def matching(value: Value, pattern: re.Pattern[str] | str, noun: str) -> str:
    if not re.fullmatch(pattern, value.text()):
        value.refuse(f"'{value.text()[:200]}' is no {noun}")
    return value.text()


def plain_name(name: str, entry: Value, noun: str) -> str:
    if not re.fullmatch(IDENTIFIER, name):
        entry.refuse(f"'{name[:200]}' is no name for {noun}", "Use letters, digits and _.")
    return name


def settings(mapping: Value | None, names: str = IDENTIFIER) -> dict[str, str]:
    found = {}
    for name, value in mapping.entries().items() if mapping else ():
        if not re.fullmatch(names, name):
            value.refuse(f"'{name[:200]}' is no name of C")
        found[name] = matching(value, SETTING, "plain value") if value.items() else "1"
    return found


def defines_in(fields: Fields) -> tuple[str, ...]:
    return tuple(f"{name}={value}" for name, value in settings(fields.get("defines")).items())


def statements_in(fields: Fields, key: str) -> tuple[str, ...]:
    texts = []
    for item in listed(fields, key):
        with blaming(item):
            parse_statement(text := " ".join(item.prose().split()))
        texts.append(text)
    return tuple(texts)
