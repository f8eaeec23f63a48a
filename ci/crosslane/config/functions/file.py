"""Read a functions file. Whatever reaches generated C or CMake is checked here."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crosslane.config.functions.arguments import IDENTIFIER, SYMBOL, parse_argument
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.needs import NEEDS
from crosslane.config.functions.signature import TOLERANCES, Function
from crosslane.config.functions.sizes import check_limits
from crosslane.config.yaml_file import Value, read_yaml
from crosslane.support.errors import InputError

VERSION = 1
FILE_NAME = "functions.yaml"
MAX_FUNCTIONS = 1000
_MAX_BYTES = 2**20
_FLAG = re.compile(r"-[\w=+.,:/-]{1,200}", re.A)
_SETTING = re.compile(r"""[\w .,:+*/%()<>=!&|^~?'"-]{0,200}""", re.A)
_CMAKE_NAME = re.compile(r"[\w.+-]{1,100}(::[\w.+-]{1,100})?", re.A)
_BUILD_KEYS = "include_dirs", "headers", "sources", "defines", "flags"


@dataclass(frozen=True)
class Symbol:
    name: str
    place: Value
    needs: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Declared:
    function: Function
    reference: Symbol
    variants: tuple[Symbol, ...]
    arguments: Value
    returns: Value


@dataclass(frozen=True)
class Part:
    """What is built on the targets that have its needs. Paths are as they were written."""

    needs: frozenset[str] = frozenset()
    include_dirs: tuple[Value, ...] = ()
    headers: tuple[Value, ...] = ()
    sources: tuple[Value, ...] = ()
    defines: tuple[str, ...] = ()  # each as NAME=VALUE
    flags: tuple[str, ...] = ()
    source_flags: tuple[str, ...] = ()  # for these sources alone


@dataclass(frozen=True)
class Project:
    path: Value
    target: Value
    options: Mapping[str, str]


@dataclass(frozen=True)
class FunctionsFile:
    path: Path
    parts: tuple[Part, ...]
    functions: tuple[Declared, ...]
    project: Project | None
    language: str  # of the headers, or empty
    setup: Symbol | None  # runs once, before any call


def load_functions(path: Path) -> FunctionsFile:
    optional = *_BUILD_KEYS, "version", "when", "cmake", "language", "setup"
    try:
        top = read_yaml(path, _MAX_BYTES)
    except InputError as error:
        advice = 'Put each argument in quotes, like ["in u8 data[n]", "size n"].'
        raise InputError(error.cause, advice) if "flow sequence" in error.cause else error from None
    fields = top.fields(("functions",), optional)
    if "version" in fields and fields["version"].number() != VERSION:
        fields["version"].refuse(f"version {fields['version'].text()} is unknown", "Write 1.")
    parts = list(_parts(fields, frozenset()))
    for entry in _list(fields, "when"):
        own = entry.fields(("needs",), _BUILD_KEYS)
        parts += _parts(own, _needs(own))
    if not any(part.headers for part in parts):
        top.refuse("the file names no header", "Add `headers:`, with those of the prototypes.")
    entries = fields["functions"].entries()
    if not 0 < len(entries) <= MAX_FUNCTIONS:
        fields["functions"].refuse(f"it takes 1 to {MAX_FUNCTIONS:,} functions")
    return FunctionsFile(
        path,
        tuple(parts),
        tuple(_declared(name, entry) for name, entry in entries.items()),
        _project(fields["cmake"]) if "cmake" in fields else None,
        fields["language"].choice(("c", "c++"), "language") if "language" in fields else "",
        _symbol(fields["setup"]) if "setup" in fields else None,
    )


def _list(fields: Mapping[str, Value], key: str) -> tuple[Value, ...]:
    return tuple(fields[key].items()) if key in fields else ()


def _needs(fields: Mapping[str, Value]) -> frozenset[str]:
    return frozenset(item.choice(NEEDS, "need") for item in _list(fields, "needs"))


def _matching(value: Value, pattern: re.Pattern[str], noun: str) -> str:
    if not pattern.fullmatch(value.text()):
        value.refuse(f"'{value.text()[:200]}' is no {noun}")
    return value.text()


def _flags(fields: Mapping[str, Value]) -> tuple[str, ...]:
    return tuple(_matching(item, _FLAG, "single flag") for item in _list(fields, "flags"))


def _settings(mapping: Value | None) -> dict[str, str]:
    found = {}
    for name, value in mapping.entries().items() if mapping else ():
        if not re.fullmatch(IDENTIFIER, name):
            value.refuse(f"'{name[:200]}' is no name of C")
        found[name] = _matching(value, _SETTING, "plain value") if value.items() else "1"
    return found


def _parts(fields: Mapping[str, Value], needs: frozenset[str]) -> Iterator[Part]:
    sources = _list(fields, "sources")
    yield Part(
        needs,
        _list(fields, "include_dirs"),
        _list(fields, "headers"),
        tuple(source for source in sources if not source.is_mapping),
        tuple(f"{name}={value}" for name, value in _settings(fields.get("defines")).items()),
        _flags(fields),
    )
    for own in (one.fields(("path",), ("needs", "flags")) for one in sources if one.is_mapping):
        yield Part(needs | _needs(own), sources=(own["path"],), source_flags=_flags(own))


def _project(value: Value) -> Project:
    fields = value.fields(("path", "target"), ("options",))
    _matching(fields["target"], _CMAKE_NAME, "name of a CMake target")
    return Project(fields["path"], fields["target"], _settings(fields.get("options")))


def _symbol(value: Value, needs: frozenset[str] = frozenset()) -> Symbol:
    return Symbol(_matching(value, SYMBOL, "name of a function"), value, needs)


def _variant(value: Value) -> Symbol:
    fields = value.fields(("symbol",), ("needs",)) if value.is_mapping else {"symbol": value}
    return _symbol(fields["symbol"], _needs(fields))


@contextmanager
def blaming(value: Value) -> Iterator[None]:
    try:
        yield
    except DeclarationError as error:
        value.refuse(error.cause, error.next_step)


def _declared(name: str, entry: Value) -> Declared:
    if not re.fullmatch(IDENTIFIER, name):
        entry.refuse(f"'{name[:200]}' is no name for a function", "Use letters, digits and _.")
    fields = entry.fields(("reference", "variants", "arguments"), ("returns", "tolerance"))
    reference, variants = (
        _symbol(fields["reference"]),
        list(map(_variant, fields["variants"].items())),
    )
    if not variants:
        fields["variants"].refuse(f"{name} has no variant")
    seen = {type_name(reference.name)}
    for variant in variants:
        if type_name(variant.name) in seen:
            variant.place.refuse(f"{name} names {variant.name} twice")
        seen.add(type_name(variant.name))
    arguments, returns = fields["arguments"].items(), fields.get("returns", fields["arguments"])
    terms = fields["tolerance"].fields((), TOLERANCES) if "tolerance" in fields else {}
    function = Function(
        name,
        reference.name,
        tuple(" ".join(item.prose().split()) for item in arguments),
        " ".join(returns.text().split()) if "returns" in fields else "void",
        tuple((kind, terms[kind].text()) for kind in TOLERANCES if kind in terms),
    )
    for item, text in zip(arguments, function.arguments, strict=True):
        with blaming(item):
            parse_argument(text)
    for index, item in enumerate(arguments):
        with blaming(item):
            function.check_argument(index)
    for value, check in (
        (fields["arguments"], Function.check_extent),
        (returns, Function.check_result),
        (fields.get("tolerance", entry), Function.check_tolerance),
        (fields["arguments"], check_limits),
    ):
        with blaming(value):
            check(function)
    return Declared(function, reference, tuple(variants), fields["arguments"], returns)


def type_name(symbol: str) -> str:
    """A variant as the `type` of its cases."""
    return symbol.replace("::", "_")
