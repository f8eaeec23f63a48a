"""Find the line of a functions file that a build error, or an unknown symbol, comes from."""

import difflib
import re
from typing import NoReturn

from more_itertools import first

from crosslane.config.functions.build import BUILD_FILES
from crosslane.config.functions.entries import Symbol
from crosslane.subjects.declared.cmake import NO_TARGET
from crosslane.subjects.declared.generated import FUNCTION, GROUP, POINTER, Generator, copy_prefix

_UNDEFINED = re.compile(r"undefined (?:reference to `|symbol: )([\w:]+)")
_FIRST_ERROR = re.compile(r"(?m)^(.*?):(\d+):\d+: (?:fatal )?error: (.*)")
_UNDECLARED = re.compile("undeclared|not declared|not been declared|no member|not a member")


def blame_the_declaration(generator: Generator, message: str, target: str) -> None:
    """It returns if the error is the library's own."""
    file = generator.file
    if file.project and NO_TARGET in message:
        names = ", ".join(dict.fromkeys(_libraries(generator, message)))
        place = file.project.target or file.project.path
        place.refuse(NO_TARGET, f"Its libraries are {names}." if names else "")
    where, line, said = error.groups() if (error := _FIRST_ERROR.search(message)) else ("", "", "")
    if where.endswith(POINTER):
        symbol = generator.symbols[int(line) - 1][0]
        if _UNDECLARED.search(said):
            _refuse_unknown(generator, symbol, f"the headers do not declare it for {target}")
        symbol.place.refuse(f"{symbol.name} cannot be called: {said}", "Declare a wrapper.")
    if entry := re.search(rf"({FUNCTION}|{GROUP})(\d+)$", where):
        index = int(entry[2]) - 1
        is_group = entry[1] == GROUP
        place = file.groups[index].sides[0].place if is_group else file.functions[index].arguments
        place.refuse(f"for {target}, the compiler says of this entry: {said}")
    for header in generator.sources.foreign:
        if generator.sources.header(header) in said and re.search("No such file|not found", said):
            header.refuse(f"there is no file '{header.text()}', and the build makes none")
    undefined = set(_UNDEFINED.findall(message))
    linked = (one for one, _ in generator.symbols if _linked_name(one) in undefined)
    if missing := first(linked, None):
        _refuse_unknown(generator, missing, f"no source defines it for {target}")
    for side in (side for group in file.groups for side in group.sides):
        for name in undefined.intersection(re.findall(r"\w+", " ".join(side.init))):
            side.place.refuse(f"unknown symbol '{name}': no source defines it for {target}")


def _linked_name(symbol: Symbol) -> str:
    if symbol.group and symbol.side and not symbol.is_in_table:
        return copy_prefix(symbol.group, symbol.side) + symbol.name
    return symbol.name


def _libraries(generator: Generator, message: str) -> list[str]:
    if told := re.search(rf"{NO_TARGET}: (.*)", message):
        return told[1].split(", ")
    files = generator.sources.files.items()
    text = b"".join(content for name, content in files if name.endswith(BUILD_FILES["cmake"]))
    return re.findall(r"(?i)add_library\s*\(\s*([\w:.+-]+)", text.decode("latin-1"))


def refuse_absent_symbols(generator: Generator) -> None:
    """Even if no chosen target would build them. A macro that pastes words can make any name."""
    known = generator.header_words | generator.source_words
    absent = (one for one, _ in generator.symbols if one.word not in known)
    if (symbol := first(absent, None)) and not generator.file.packages:
        texts = generator.sources.files.values()
        if not any(re.search(rb"\w ?## ?\w|[.%]macro", one) for one in texts):
            _refuse_unknown(generator, symbol, "no header or source has it")


def _refuse_unknown(generator: Generator, symbol: Symbol, cause: str) -> NoReturn:
    words = generator.header_words | generator.source_words
    close = [] if symbol.word in words else difflib.get_close_matches(symbol.word, sorted(words), 1)
    advice = "Check its `needs`, and the file's `sources` and `defines`."
    symbol.place.refuse(
        f"unknown symbol '{symbol.name}': {cause}",
        f"Did you mean '{close[0]}'?" if close else advice,
    )
