"""Lines of a disassembly, and what load-store architectures share in them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_PADDING = re.compile(r"nop|(data16 |cs )+nop|xchg %ax,%ax|unimp|udf|int3")
_WRITES_NOTHING = re.compile(r"st[rpu1-4]|f?s[bhwd] |vs(s|[uo]x|seg\d)?e|cmp|tst|[ct]bn?z|b|j|prf")


@dataclass(frozen=True)
class Line:
    address: int
    text: str
    place: int | None  # that it jumps to, or that objdump's comment names


def is_padding(line: Line) -> bool:
    return bool(_PADDING.match(line.text))


@dataclass(frozen=True)
class Paging:
    """Patterns for the text of a line, whose first operand is the register that it writes."""

    sets: re.Pattern[str]  # a register to a page
    leaves: re.Pattern[str]  # never goes on to the next line
    writes_nothing: re.Pattern[str]


_PAGING = Paging(re.compile(r"(adrp|auipc) "), re.compile(r"(b|j|ret)( |$)"), _WRITES_NOTHING)


def without_page_offsets(lines: list[Line], _: Mapping[int, str]) -> Iterator[Line]:
    """Arm and RISC-V build an address in two steps: a page, then an offset from that register."""
    lines = [_as_written(line) for line in lines]
    for line, pages in zip(lines, page_registers(lines, _PAGING), strict=True):
        text = line.text
        if text.startswith("adrp"):
            yield replace(line, place=None)
            continue
        for page in (*pages, "gp"):
            text = re.sub(rf"\[{page}(, #\w+)?\]|-?\w+\({page}\)", "[page]", text)
            text = re.sub(rf"^(?:addi?|mv) (\w+), ?{page}(,-?\d+|, #\w+)?$", r"address \1", text)
        # A linker shortens a call whose target is near.
        text = re.sub(r"^jalr .*page.*", "jal", re.sub(r"^jr .*page.*", "j", text))
        yield replace(line, text=text)


def _as_written(line: Line) -> Line:
    """For an erratum of the Cortex-A53, the linker turns an adrp at a page's end into an adr."""
    is_page = line.text.startswith("adr ") and line.place is not None and line.place % 4096 == 0
    return replace(line, text=line.text.replace("adr", "adrp")) if is_page else line


def page_registers(lines: list[Line], paging: Paging) -> list[set[str]]:
    """For each line, the registers that may hold a page. The second pass follows backward jumps."""
    arriving: dict[int | None, set[str]] = defaultdict(set)
    for _ in range(2):
        pages: set[str] = set()
        held = []
        for line in lines:
            pages = pages | arriving[line.address]
            held.append(pages)
            arriving[line.place] |= pages
            destination = [*re.split(r"[ ,]+", line.text), ""][1]
            if paging.sets.match(line.text):
                pages = pages | {destination}
            elif paging.leaves.match(line.text):
                pages = set()
            elif not paging.writes_nothing.match(line.text):
                pages = pages - {re.sub("^w", "x", destination)}
    return held
