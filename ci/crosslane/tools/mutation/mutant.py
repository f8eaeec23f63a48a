"""One small edit to one source file."""

import difflib
from dataclasses import dataclass
from enum import StrEnum

from crosslane.support.files import digest_of


class Kind(StrEnum):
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


@dataclass(frozen=True, order=True)
class Mutant:
    file: str  # a key of `Subject.files`
    start: int
    end: int
    replacement: bytes
    kind: Kind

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
        return "\n".join(
            difflib.unified_diff(before, after, self.file, self.file, n=1, lineterm="")
        )
