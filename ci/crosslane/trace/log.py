"""Read the log of `-d in_asm,exec,nochain` as it is written."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from crosslane.arch import Arch
from crosslane.trace.blocks import TracedBlock
from crosslane.trace.profile import Profile

_EXECUTED = re.compile(rb"Trace \d+: \S+ \[\w+/(\w+)/(\w+)/\w+\]")


class LogReader:
    """A measured part lies between a block at the address `begin` and one at `end`."""

    def __init__(
        self, arch: Arch, begin: int, end: int, new_profile: Callable[[], Profile]
    ) -> None:
        self._arch, self._begin, self._end = arch, begin, end
        self._new_profile = new_profile
        self._blocks: dict[bytes, TracedBlock] = {}  # by the line that logs an execution
        self._listing: list[bytes] = []
        self._profile: Profile | None = None
        self.other_lines: deque[bytes] = deque(maxlen=5)  # the last that the program printed

    def profiles(self, chunks: Iterable[bytes]) -> Iterator[Profile]:
        rest = b""
        for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            yield from self._read(lines)

    def _read(self, lines: list[bytes]) -> Iterator[Profile]:
        known = self._blocks.get
        executed: list[TracedBlock] = []
        for line in lines:
            if block := known(line):
                executed.append(block)
            elif not (block := self._learn(line)):
                continue
            elif block.address == self._begin:
                self._profile, executed = self._new_profile(), []
            elif block.address != self._end:
                executed.append(block)
            elif self._profile:
                self._profile.extend(executed)
                yield self._profile
                self._profile = None
        if self._profile:
            self._profile.extend(executed)

    def _learn(self, line: bytes) -> TracedBlock | None:
        """QEMU lists a block just before its first execution."""
        if line.startswith(b"0x"):
            self._listing.append(line)
        elif line.startswith(b"IN:"):
            self._listing = []
        elif match := _EXECUTED.search(line):
            entry = line[match.start() :]  # the program may have printed half a line before it
            block = TracedBlock(self._arch, int(match[1], 16), int(match[2], 16), self._listing)
            is_marker = block.address in (self._begin, self._end)
            return block if is_marker else self._blocks.setdefault(entry, block)
        elif line.strip(b"-"):
            self.other_lines.append(line)
        return None
