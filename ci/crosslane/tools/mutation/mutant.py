"""One small edit to one source file, and what became of it."""

import difflib
from dataclasses import dataclass
from enum import StrEnum
from typing import NotRequired, TypedDict

from tree_sitter import Node

from crosslane.support.files import digest_of


class MutationKind(StrEnum):
    BOUND = "bound"
    SHIFT = "shift"
    MASK = "mask"
    LANE = "lane"
    OFFSET = "offset"
    SIGNEDNESS = "signedness"
    HALF = "half"
    OPERANDS = "operands"
    TERM = "term"
    ACCUMULATOR = "accumulator"
    ROUNDING = "rounding"
    POLICY = "policy"
    VECTOR_LENGTH = "vector-length"


Edit = tuple[MutationKind, Node, str]  # the node, and the text that takes its place


@dataclass(frozen=True, order=True)
class Mutant:
    file: str  # a key of `Subject.files`
    start: int
    end: int
    replacement: bytes
    kind: MutationKind

    @property
    def id(self) -> str:
        return digest_of([self.file, self.start, self.end, self.replacement.hex()])

    def applied_to(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :]

    def line_in(self, source: bytes) -> int:
        return source.count(b"\n", 0, self.start) + 1

    def diff(self, source: bytes) -> str:
        before, after = (
            text.decode(errors="replace").split("\n") for text in (source, self.applied_to(source))
        )
        lines = difflib.unified_diff(before, after, self.file, self.file, n=1, lineterm="")
        return "\n".join(lines)


class Fate(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    EXCLUDED = "excluded"


class MutantResult(TypedDict):
    id: str
    kind: str
    file: str
    line: int
    function: str
    diff: str
    fate: str
    detail: str
    cases_run: int
    seconds: float
    case: NotRequired[str]  # the one that killed it
    equivalent: NotRequired[str]  # why no input can kill it
    labelled_by: NotRequired[str]
