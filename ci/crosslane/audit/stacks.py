"""The functions that an instruction was inlined from, with their files and lines."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from more_itertools import chunked, last

from crosslane.arch import Arch
from crosslane.subjects import Subject
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine

_ADDRESSES_AT_ONCE = 5000  # which any command line holds


class Frame(NamedTuple):
    function: str
    file: str
    line: int


Stacks = Mapping[int, Sequence[Frame]]  # of inlined functions, from the outermost in


def read_stacks(
    engine: Engine, arch: Arch, runner: Path, subject: Subject, addresses: Iterable[int]
) -> Stacks:
    """Without the frames of the compiler's own headers, such as its intrinsics."""
    stacks: dict[int, list[Frame]] = {}
    for some in chunked(sorted(set(addresses) - {0}), _ADDRESSES_AT_ONCE):
        arguments: list[str | Path] = ["-afiCe", runner, *map(hex, some)]
        listing = binutil(engine, arch, "addr2line", *arguments)
        for entry in re.split(r"(?m)^0x", listing)[1:]:
            address, *lines = entry.splitlines()
            frames = map(_frame, lines[::2], lines[1::2])
            stacks[int(address, 16)] = [one for one in frames if one.file in subject.files][::-1]
    return {address: stack for address, stack in stacks.items() if stack}


def _frame(signature: str, place: str) -> Frame:
    name = signature.replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    name = last(re.split(r"[(.]", name)[0].split(), "")
    file, _, line = place.partition(" (discriminator")[0].rpartition(":")
    file = file.rpartition("//")[2]  # NASM puts its source's folder before each path
    return Frame(name, posixpath.normpath(file), int(line) if line.isdecimal() else 0)
