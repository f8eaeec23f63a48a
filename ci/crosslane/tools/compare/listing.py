"""A function's instructions as text without addresses, so that moving code changes nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence

from crosslane.arch import Arch
from crosslane.arch.listing import Line, is_padding
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.machine_code import listing_of, parse_lines
from crosslane.trace.binary import Binary, MachineFunction

_ABORT = re.compile(r"ggml_abort")
_LINE_NUMBER = re.compile(
    r"mov \$0x\w+,%esi$|mov w1, #\w+$|(li a1,|addiw? a1,a1,)-?\d+$"
    r"|(li r4,|lghi %r3,|(li\.w|ori) \$a1, (\$\w+, )?)\w+$|mov(s|w|\.w)? r1, #.*"
)
_ARGUMENT_REACH = 8


def listings(
    engine: Engine, arch: Arch, binary: Binary, functions: Sequence[MachineFunction]
) -> dict[MachineFunction, list[str]]:
    lines = disassembled(engine, arch, binary, functions)
    return {one: _normalize(arch, binary, one, lines[one]) for one in functions}


def disassembled(
    engine: Engine, arch: Arch, binary: Binary, functions: Sequence[MachineFunction]
) -> dict[MachineFunction, list[Line]]:
    def objdump(*options: str) -> str:
        return binutil(engine, arch, "objdump", *options, binary.path)

    lines: dict[MachineFunction, list[Line]] = defaultdict(list)
    listing = listing_of(((one.start, one.start + one.size) for one in functions), objdump)
    for line in parse_lines(listing):
        lines[binary.function_at(line.address)].append(line)
    return lines


def _normalize(
    arch: Arch, binary: Binary, function: MachineFunction, lines: list[Line]
) -> list[str]:
    lines = list(arch.without_addresses(lines, binary.names))
    kept: list[Line] = []
    indexes = {}
    for line in lines:
        indexes[line.address] = len(kept)
        if not is_padding(line) and not line.text.startswith("auipc"):
            kept.append(line)

    def name(place: int | None) -> str:
        if place is None:
            return ""
        other = binary.function_at(place)
        if other == function:
            return f" <{indexes.get(place)}>"
        return f" <{other.name}>" if other.size else ""  # data has no stable name

    texts = [line.text + name(line.place) for line in kept]
    # An assertion passes its line number, which an edit further up moves.
    for index in (index for index, text in enumerate(texts) if _ABORT.search(text)):
        for before in range(max(index - _ARGUMENT_REACH, 0), index):
            texts[before] = _LINE_NUMBER.sub("line number", texts[before])
    return texts
