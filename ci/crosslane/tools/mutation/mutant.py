"""One small edit to one source file, and what became of it."""

import difflib
from dataclasses import dataclass
from enum import StrEnum
from typing import NotRequired, TypedDict

from tree_sitter import Node

from crosslane.support.files import digest_of


class MutationKind(StrEnum):
    BOUND = "bound"  # i < n becomes i <= n or i < n - 1; n % 8 becomes n % 7
    SHIFT = "shift"  # it is off by one, or goes the other way
    MASK = "mask"  # it loses a bit, or is not applied
    LANE = "lane"  # an index is off by one; sum1 becomes sum0; a[j] becomes a[0]
    OFFSET = "offset"  # another constant is off by one; a loop forgets to step a pointer
    SIGNEDNESS = "signedness"  # cvtepi8 becomes cvtepu8, sdot udot, and int8_t uint8_t
    HALF = "half"  # vget_high becomes vget_low; a variable low becomes high, or even odd
    OPERANDS = "operands"  # two that do not commute change places
    TERM = "term"  # a + b or a * b becomes a; a multiply-add loses its product or its addend
    ACCUMULATOR = "accumulator"  # a sum is kept in 16 bits, or in a half float
    ROUNDING = "rounding"  # truncation, the other rule for ties, or an unfused multiply-add
    POLICY = "policy"  # an RVV intrinsic loses its _tu or _mu
    # vsetvl becomes the constant of another VLEN; a load, store, slide or reduction gets a length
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
    KILLED = "killed"  # a case fails that passes without it
    SURVIVED = "survived"
    EXCLUDED = "excluded"  # it does not compile, or its machine code is unchanged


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
