"""A function's instructions as text without addresses, so that moving code changes nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.trace.binary import Binary, Function

_MAX_GAP = 2**15  # between functions that one run of objdump lists
_LINE = re.compile(r"^ *([0-9a-f]+):\t([^\n#/]*?(?:#\S[^\n/]*?)?) *(?:(?:# |//)(.*))?$", re.M)
_PLACE = re.compile(r"\b([0-9a-f]+) <[^>]*>")
_PADDING = re.compile(r"nop|(data16 |cs )+nop|xchg %ax,%ax|unimp|udf|int3")
_WRITES_NOTHING = re.compile(r"st[rpu1-4]|f?s[bhwd] |vs(s|[uo]x|seg\d)?e|cmp|tst|[ct]bn?z|b|j|prf")
_ABORT = re.compile(r"ggml_abort")
_LINE_NUMBER = re.compile(r"mov \$0x\w+,%esi$|mov w1, #\w+$|(li a1,|addiw? a1,a1,)-?\d+$")
_ARGUMENT_REACH = 8


@dataclass(frozen=True)
class _Line:
    address: int
    text: str
    place: int | None  # that it jumps to, or that objdump's comment names


def listings(
    engine: Engine, arch: str, binary: Binary, functions: Sequence[Function]
) -> dict[Function, list[str]]:
    lines: dict[Function, list[_Line]] = defaultdict(list)
    for start, stop in _spans(functions):
        command = [f"{arch}-linux-gnu-objdump", "-d", "--no-show-raw-insn"]
        command += [f"--start-address={start}", f"--stop-address={stop}", engine.stage(binary.path)]
        finished = finish(engine.sandbox(command))
        if finished.status:
            raise ToolchainError(f"{command[0]} failed: {finished.stderr.strip()}")
        for address, code, comment in _LINE.findall(finished.text):
            place = _PLACE.search(f"{code} {comment}")
            text = " ".join(_PLACE.sub("", code).split())
            line = _Line(int(address, 16), text, int(place[1], 16) if place else None)
            lines[binary.function_at(line.address)].append(line)
    return {one: _normalize(arch, binary, one, lines[one]) for one in functions}


def _spans(functions: Sequence[Function]) -> list[list[int]]:
    spans: list[list[int]] = []
    for function in sorted(functions, key=lambda function: function.start):
        if not spans or function.start - spans[-1][1] > _MAX_GAP:
            spans.append([function.start, 0])
        spans[-1][1] = function.start + function.size
    return spans


def _normalize(arch: str, binary: Binary, function: Function, lines: list[_Line]) -> list[str]:
    if arch == "x86_64":
        lines = [replace(line, text=_without_x86_addresses(binary, line.text)) for line in lines]
    else:
        lines = list(_without_page_offsets(lines))
    kept: list[_Line] = []
    indexes = {}
    for line in lines:
        indexes[line.address] = len(kept)
        if not _PADDING.match(line.text) and not line.text.startswith("auipc"):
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


def _without_x86_addresses(binary: Binary, text: str) -> str:
    """The linker turns a load from the GOT into an immediate."""
    text = re.sub(r"-?\w+\(%rip\)", "(%rip)", text)
    return re.sub(r"\$(0x\w+)", lambda match: binary.names.get(int(match[1], 16), match[0]), text)


def _without_page_offsets(lines: list[_Line]) -> Iterator[_Line]:
    """Arm and RISC-V build an address in two steps: a page, then an offset from that register."""
    for line, pages in zip(lines, _page_registers(lines), strict=True):
        text = line.text
        if text.startswith("adrp"):
            yield replace(line, place=None)
            continue
        for page in pages:
            text = re.sub(rf"\[{page}(, #\w+)?\]|-?\w+\({page}\)", "[page]", text)
            text = re.sub(rf"^(?:addi?|mv) (\w+), ?{page}(,-?\d+|, #\w+)?$", r"address \1", text)
        # A linker shortens a call whose target is near.
        text = re.sub(r"^jalr .*page.*", "jal", re.sub(r"^jr .*page.*", "j", text))
        yield replace(line, text=text)


def _page_registers(lines: list[_Line]) -> list[set[str]]:
    """For each line, the registers that may hold a page. The second pass follows backward jumps."""
    arriving: dict[int | None, set[str]] = defaultdict(set)
    for _ in range(2):
        pages: set[str] = set()
        held = []
        for line in lines:
            pages = pages | arriving[line.address] | {"gp"}
            held.append(pages)
            arriving[line.place] |= pages
            mnemonic, destination, *_ = [*re.split(r"[ ,]+", line.text), ""]
            if mnemonic in ("adrp", "auipc"):
                pages = pages | {destination}
            elif mnemonic in ("b", "j", "ret"):
                pages = set()
            elif not _WRITES_NOTHING.match(line.text):
                pages = pages - {re.sub("^w", "x", destination)}
    return held
