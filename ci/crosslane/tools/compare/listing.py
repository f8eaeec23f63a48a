"""A function's instructions as text without addresses, so that moving code changes nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence

from crosslane.arch import Arch
from crosslane.arch.listing import Line
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import Binary, Function

_MAX_GAP = 2**15  # between functions that one run of objdump lists
_LINE = re.compile(r"^ *([0-9a-f]+):\t([^\n#/]*?(?:#\S[^\n/]*?)?) *(?:(?:# |//)(.*))?$", re.M)
_PLACE = re.compile(r"\b([0-9a-f]+) <[^>]*>")
_PADDING = re.compile(r"nop|(data16 |cs )+nop|xchg %ax,%ax|unimp|udf|int3")
_ABORT = re.compile(r"ggml_abort")
_LINE_NUMBER = re.compile(
    r"mov \$0x\w+,%esi$|mov w1, #\w+$|(li a1,|addiw? a1,a1,)-?\d+$"
    r"|(li r4,|lghi %r3,|(li\.w|ori) \$a1, (\$\w+, )?)\w+$|mov(s|w|\.w)? r1, #.*"
)
_ARGUMENT_REACH = 8


def listings(
    engine: Engine, arch: Arch, binary: Binary, functions: Sequence[Function]
) -> dict[Function, list[str]]:
    lines = disassembled(engine, arch, binary, functions)
    return {one: _normalize(arch, binary, one, lines[one]) for one in functions}


def is_padding(line: Line) -> bool:
    return bool(_PADDING.match(line.text))


def disassembled(
    engine: Engine, arch: Arch, binary: Binary, functions: Sequence[Function]
) -> dict[Function, list[Line]]:
    lines: dict[Function, list[Line]] = defaultdict(list)
    for start, stop in _spans(functions):
        limits = f"--start-address={start}", f"--stop-address={stop}"
        listing = binutil(engine, arch, "objdump", "-d", "--no-show-raw-insn", *limits, binary.path)
        for address, code, comment in _LINE.findall(listing):
            place = _PLACE.search(f"{code} {comment}")
            text = " ".join(_PLACE.sub("", code).split())
            line = Line(int(address, 16), text, int(place[1], 16) if place else None)
            lines[binary.function_at(line.address)].append(line)
    return lines


def _spans(functions: Sequence[Function]) -> list[list[int]]:
    spans: list[list[int]] = []
    for function in sorted(functions, key=lambda function: function.start):
        if not spans or function.start - spans[-1][1] > _MAX_GAP:
            spans.append([function.start, 0])
        spans[-1][1] = function.start + function.size
    return spans


def _normalize(arch: Arch, binary: Binary, function: Function, lines: list[Line]) -> list[str]:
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
