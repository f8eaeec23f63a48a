"""From a runner's addresses to its instructions and their source lines, through binutils."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from posixpath import normpath

from more_itertools import chunked

from crosslane.arch import Arch
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import MachineFunction

Line = tuple[str, int]

_FRAME = re.compile(r"(.*):(\d+)( \(.*\))?")
_INSTRUCTION = re.compile(
    r"^ *([0-9a-f]+):\t(?!.*\bnop|\.(?:word|long|short)|xchg +%ax,%ax)", re.MULTILINE
)
_ADDRESSES_PER_CALL = 4000  # they go on the command line


def source_lines(
    engine: Engine, arch: Arch, runner: Path, addresses: Iterable[int], files: Collection[str]
) -> dict[int, list[Line]]:
    """For each address its line in these files, and then those of the calls that inlined it."""
    stacks: dict[int, list[Line]] = {}
    for chunk in chunked(map(hex, sorted(addresses)), _ADDRESSES_PER_CALL):
        for line in binutil(engine, arch, "addr2line", "-ai", "-e", runner, *chunk).splitlines():
            if line.startswith("0x"):
                stack = stacks.setdefault(int(line, 16), [])
            elif (frame := _FRAME.fullmatch(line)) and normpath(frame[1]) in files:
                stack.append((normpath(frame[1]), int(frame[2])))
    return stacks


def instructions(
    engine: Engine, arch: Arch, runner: Path, functions: Collection[MachineFunction]
) -> set[int]:
    """The address of each instruction of these functions, without padding."""
    inside = {at for one in functions for at in range(one.start, one.start + one.size)}
    if not inside:
        return set()
    limits = f"--start-address={min(inside)}", f"--stop-address={max(inside) + 1}"
    listing = binutil(engine, arch, "objdump", "-d", "--no-show-raw-insn", *limits, runner)
    return inside.intersection(int(address, 16) for address in _INSTRUCTION.findall(listing))
