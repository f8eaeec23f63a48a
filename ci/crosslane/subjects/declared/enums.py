"""Put the names of an enum, as the headers have them, where a declaration names its type."""

import re
from dataclasses import replace

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.entries import Declared
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.file import FunctionsFile
from crosslane.config.functions.values import blaming
from crosslane.subjects.declared.sources import Sources
from crosslane.support.errors import suggestion

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.S)


def with_enums(file: FunctionsFile, sources: Sources) -> FunctionsFile:
    return replace(file, functions=tuple(_resolved(one, sources) for one in file.functions))


def _resolved(declared: Declared, sources: Sources) -> Declared:
    function = declared.function
    texts = [*function.arguments, *function.locals]
    for index, one in enumerate(function.declared):
        if one.role is Role.ENUM:
            with blaming(declared.items[index]):
                texts[index] = f"const {one.name} {{{', '.join(_names(one, sources))}}}"
    passed = len(function.arguments)
    listed = replace(function, arguments=tuple(texts[:passed]), locals=tuple(texts[passed:]))
    if listed == function:
        return declared
    with blaming(declared.arguments):
        listed.check()
    return replace(declared, function=listed)


def _names(one: Argument, sources: Sources) -> list[str]:
    kind, by_hand = one.c_type, f'List the names, like "const {one.name} {{A, B}}".'
    pattern = rf"\benum\s+{kind}\s*\{{([^{{}}]*)\}}|\benum\b[\w\s]*\{{([^{{}}]*)\}}\s*{kind}\s*;"
    texts = (text.decode("latin-1") for text in sources.files.values() if kind.encode() in text)
    bodies = {a or b for text in texts for a, b in re.findall(pattern, _COMMENT.sub(" ", text))}
    if len(bodies) != 1:
        raise DeclarationError(
            f"the headers have {len(bodies) or 'no'} enums named {kind}", by_hand
        )
    if "#" in (body := bodies.pop()):
        raise DeclarationError(f"the names of {kind} depend on macros", by_hand)
    names = re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", re.sub(r"\([^()]*\)", "", body))
    for end in (end for end in one.constants if end not in names):
        raise DeclarationError(f"{kind} has no {end}", suggestion(end, names))
    first, last = map(names.index, one.constants) if one.constants else (0, len(names))
    return names[first : last + 1]
