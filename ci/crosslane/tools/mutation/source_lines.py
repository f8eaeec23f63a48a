"""From a runner's addresses to its instructions and their source lines, through binutils."""

import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from crosslane.arch import Arch
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import Function

Line = tuple[str, int]

_FRAME = re.compile(r"(.*):(\d+)( \(.*\))?")
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?!.*\bnop|xchg +%ax,%ax)", re.MULTILINE)
_ADDRESSES_PER_CALL = 4000  # they go on the command line


def source_lines(
    engine: Engine, arch: Arch, runner: Path, addresses: Iterable[int], files: Collection[str]
) -> dict[int, list[Line]]:
    """For each address its line in these files, and then those of the calls that inlined it."""
    stacks: dict[int, list[Line]] = {}
    words = [f"{address:x}" for address in sorted(addresses)]
    for start in range(0, len(words), _ADDRESSES_PER_CALL):
        arguments = ["-ai", "-e", engine.stage(runner), *words[start : start + _ADDRESSES_PER_CALL]]
        for line in binutil(engine, arch, "addr2line", *arguments).splitlines():
            if line.startswith("0x"):
                stack = stacks.setdefault(int(line, 16), [])
            elif (frame := _FRAME.fullmatch(line)) and (
                file := posixpath.normpath(frame[1])
            ) in files:
                stack.append((file, int(frame[2])))
    return stacks


def instructions(
    engine: Engine, arch: Arch, runner: Path, functions: Collection[Function]
) -> set[int]:
    """The address of each instruction of these functions, without padding."""
    inside = {at for one in functions for at in range(one.start, one.start + one.size)}
    if not inside:
        return set()
    limits = f"--start-address={min(inside)}", f"--stop-address={max(inside) + 1}"
    arguments = ["-d", "--no-show-raw-insn", *limits, engine.stage(runner)]
    listing = binutil(engine, arch, "objdump", *arguments)
    return inside.intersection(int(address, 16) for address in _INSTRUCTION.findall(listing))
