"""A runner's line table: the addresses of each line of source."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, normpath

from crosslane.arch import Arch
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import MachineFunction, read_runner

_FILE = re.compile(r"^(?:CU: )?(\S.*?):(?:\[\+\+\])?$", re.M)
_ROW = r"^({}) +(\d+) +(0x[0-9a-f]+) *(\d*) *(x?) *$"


@dataclass
class Addresses:
    # The compiler marks where a statement begins even if none of its instructions is left.
    marks: set[int] = field(default_factory=set)
    instructions: set[int] = field(default_factory=set)  # which it may have moved elsewhere


@dataclass(frozen=True)
class LineTable:
    runner: Path
    files: dict[str, dict[int, Addresses]]

    def at(self, file: str, lines: Iterable[int]) -> Iterator[Addresses]:
        known = self.files.get(file, {})
        return (known[line] for line in lines if line in known)

    def functions(self, file: str, lines: Iterable[int]) -> set[MachineFunction]:
        """The compiled functions that hold code of these lines."""
        addresses = {at for one in self.at(file, lines) for at in one.marks | one.instructions}
        return {one for one in map(read_runner(self.runner).function_at, addresses) if one.size}


def read_line_table(engine: Engine, arch: Arch, runner: Path, files: Collection[str]) -> LineTable:
    """Of these files only. pyelftools would take ten times as long as readelf."""
    table: dict[str, dict[int, Addresses]] = {file: defaultdict(Addresses) for file in files}
    listing = _listing(engine, arch, runner) if files else ""
    row = re.compile(_ROW.format("|".join(re.escape(basename(file)) for file in files)), re.M)
    for unit in re.split(r"\n(?=CU: )", listing):
        if rows := row.findall(unit):
            # A row has only a file's last name. The first file of a unit is not always announced.
            paths = {basename(file): file for file in files}
            paths |= {basename(path): normpath(path) for path in _FILE.findall(unit)}
            for name, line, address, _, is_mark in rows:
                if paths[name] in table:
                    found = table[paths[name]][int(line)]
                    (found.marks if is_mark else found.instructions).add(int(address, 16))
    return LineTable(runner, {file: dict(lines) for file, lines in table.items()})


@functools.lru_cache(maxsize=2)
def _listing(engine: Engine, arch: Arch, runner: Path) -> str:
    return binutil(engine, arch, "readelf", "--wide", "--debug-dump=decodedline", runner)
