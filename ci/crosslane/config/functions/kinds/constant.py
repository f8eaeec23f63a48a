"""Names from the headers: `const NULL`, `const mode {FAST, EXACT}` and `enum Mode mode`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.c_types import CType
from crosslane.config.functions.elements import ELEMENTS
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.kinds.notation import list_items
from crosslane.config.functions.kinds.record import Caller, DeclaredArgument, Siblings, made
from crosslane.config.functions.statements import IDENTIFIER, checked_value
from crosslane.support.errors import suggestion

_ENUM = re.compile(rf"enum ({IDENTIFIER}) ({IDENTIFIER})(?: ({IDENTIFIER}) ?\.\. ?({IDENTIFIER}))?")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.S)


@dataclass(frozen=True)
class Constant(DeclaredArgument):
    start = re.compile(r"const(?: |$)")

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        value = checked_value(text.removeprefix("const"), 'Write it like "const NULL".')
        return cls(Role.CONSTANT, value), ""

    def value(self, caller: Caller) -> str:
        return self.name

    def parameter_problem(self, given: CType) -> str:
        return ""  # the compiler says it


@dataclass(frozen=True)
class Choice(Constant):
    """A call has the index of the one that is passed."""

    start = re.compile(rf"const ({IDENTIFIER}) ?\{{([^{{}}]*)\}}$")

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        found = cls.start.match(text)
        assert found
        constants = tuple(map(checked_value, list_items(found[2])))
        return cls(Role.OTHER, found[1], constants=constants), ""

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        bounds = made("0"), made(str(len(self.constants) - 1))
        yield replace(self, role=Role.SCALAR, element=ELEMENTS["u32"], bounds=bounds)

    def describe(self, scalars: Mapping[str, Any]) -> str:
        return self.constants[int(scalars[self.name])]

    def value(self, caller: Caller) -> str:
        index, (*others, last) = caller.number(self.name), self.constants
        choices = (f"{index} == {at} ? {text} : " for at, text in enumerate(others))
        return caller.converted(f"({''.join(choices)}{last})")


@dataclass(frozen=True)
class EnumChoice(DeclaredArgument):
    """It becomes a choice among the names that the headers have."""

    start = re.compile(r"enum(?: |$)")

    ends: tuple[str, ...] = ()  # of a stretch of them

    @classmethod
    def read(cls, text: str) -> tuple[Self, str]:
        if not (found := _ENUM.fullmatch(text)):
            raise DeclarationError(
                f"'{text}' is no argument", 'Write it like "enum Mode mode", or add FIRST..LAST.'
            )
        ends = (found[3], found[4]) if found[3] else ()
        return cls(Role.OTHER, found[2], c_type=found[1], ends=ends), ""

    def flat(self, declared: Siblings) -> Iterable[Argument]:
        return ()

    def rewritten(self, files: Iterable[bytes]) -> str:
        names = self._names(files)
        for end in self.ends:
            if end not in names:
                raise DeclarationError(f"{self.c_type} has no {end}", suggestion(end, names))
        if self.ends:
            first, last = map(names.index, self.ends)
            names = names[first : last + 1]
        return f"const {self.name} {{{', '.join(names)}}}"

    def _names(self, files: Iterable[bytes]) -> list[str]:
        kind, by_hand = self.c_type, f'List the names, like "const {self.name} {{A, B}}".'
        braces = r"\{([^{}]*)\}"
        pattern = rf"\benum\s+{kind}\s*{braces}|\benum\b[\w\s]*{braces}\s*{kind}\s*;"
        texts = (_COMMENT.sub(" ", one.decode("latin-1")) for one in files if kind.encode() in one)
        bodies = {a or b for text in texts for a, b in re.findall(pattern, text)}
        if len(bodies) != 1:
            raise DeclarationError(
                f"the headers have {len(bodies) or 'no'} enums named {kind}", by_hand
            )
        if "#" in (body := bodies.pop()):
            raise DeclarationError(f"the names of {kind} depend on macros", by_hand)
        return re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", re.sub(r"\([^()]*\)", "", body))
