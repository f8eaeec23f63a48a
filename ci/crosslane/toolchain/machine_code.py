"""A static program as objdump lists it, and as its debug information divides it."""

import bisect
import functools
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from posixpath import basename
from typing import Any

from elftools.elf.elffile import ELFFile

from crosslane.arch import Arch
from crosslane.arch.listing import Line

RUNNER_SOURCES = "native/runner/"
_MAX_GAP = 2**15  # between ranges that one run of objdump lists
_LABEL = re.compile(r"^([0-9a-f]+) <(?=(.*)>:$)", re.M)
_LINE = re.compile(r"^ *([0-9a-f]+):\t([^\n#/]*?(?:#\S[^\n/]*?)?) *(?:(?:# |//)(.*))?$", re.M)
_PLACE = re.compile(r"\b([0-9a-f]+) <[^>]*>")
# An input section of code in the maps of GNU ld and of lld: its address, its size and its object.
_MAPPED = (
    re.compile(r"^ \.text\S*\s+0x(\w+) +0x(\w+) ([^/\n].*)", re.M),
    re.compile(r"^ *(\w+) +\w+ +(\w+) +\d+ +([^/\s].*):\(\.text", re.M),
)

Span = tuple[int, int, str]  # where the code of a source starts and ends, and that source


def listing_of(ranges: Iterable[tuple[int, int]], objdump: Callable[..., str]) -> str:
    """With what lies between ranges that are near each other."""
    spans: list[list[int]] = []
    for start, end in sorted(ranges):
        if not spans or start - spans[-1][1] > _MAX_GAP:
            spans.append([start, end])
        spans[-1][1] = max(spans[-1][1], end)
    limits = ((f"--start-address={start}", f"--stop-address={end}") for start, end in spans)
    return "".join(objdump("-d", "--no-show-raw-insn", *one) for one in limits)


def parse_lines(listing: str) -> Iterator[Line]:
    for address, code, comment in _LINE.findall(listing):
        place = _PLACE.search(f"{code} {comment}") if "<" in code + comment else None
        text = " ".join((_PLACE.sub("", code) if place else code).split())
        yield Line(int(address, 16), text, int(place[1], 16) if place else None)


def unit_source(unit: Any) -> str:
    name = unit.get_top_DIE().attributes.get("DW_AT_name")
    return str(name.value.decode(errors="replace")).removeprefix("./") if name else ""


def units(elf: ELFFile, *, with_runner: bool = True) -> Iterator[Span]:
    """The address ranges of each compilation unit."""
    if not elf.has_dwarf_info():
        return
    dwarf: Any = elf.get_dwarf_info(relocate_dwarf_sections=False)
    for unit in dwarf.iter_CUs():
        source = unit_source(unit)
        if with_runner or not source.startswith(RUNNER_SOURCES):
            # The linker moves what it discards to 0 or 1.
            yield from ((start, end, source) for start, end in _ranges(dwarf, unit) if start > 1)


def _ranges(dwarf: Any, unit: Any) -> Iterator[tuple[int, int]]:
    attributes = unit.get_top_DIE().attributes
    base = attributes["DW_AT_low_pc"].value if "DW_AT_low_pc" in attributes else 0
    if high := attributes.get("DW_AT_high_pc"):
        yield base, high.value + (0 if high.form.startswith("DW_FORM_addr") else base)
    elif ranges := attributes.get("DW_AT_ranges"):
        for entry in dwarf.range_lists().get_range_list_at_offset(ranges.value, unit):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                origin = 0 if entry.is_absolute else base
                yield origin + entry.begin_offset, origin + entry.end_offset


@functools.lru_cache(maxsize=2)
def _subject_units(program: bytes) -> list[Span]:
    """The toolchain's libraries have no debug information, and so no units."""
    return sorted(units(ELFFile(io.BytesIO(program)), with_runner=False))


def unlisted_code(program: bytes, link_map: str, sources: Iterable[str]) -> list[Span]:
    """What debug information leaves out of its units, as it may a C file's top-level assembly."""
    listed = _subject_units(program)
    by_name = {basename(source): source for source in sources}
    found = []
    for address, size, path in (one for form in _MAPPED for one in form.findall(link_map)):
        start, end = int(address, 16), int(address, 16) + int(size, 16)
        index = bisect.bisect_left(listed, (start,))
        first = listed[index] if index < len(listed) and listed[index][0] < end else None
        name = re.split(r"[/(]", path.removesuffix(")"))[-1].removesuffix(".o")
        source = first[2] if first else by_name.get(name)
        if source and 0 < start < (stop := first[0] if first else end) and "runner.dir" not in path:
            found.append((start, stop, source))
    return found


class MachineCode:
    """The subject's part of a runner. `objdump` takes options, and lists that program."""

    def __init__(
        self, program: bytes, arch: Arch, objdump: Callable[..., str], unlisted: Sequence[Span]
    ) -> None:
        self.arch, self._objdump = arch, objdump
        self._elf: Any = ELFFile(io.BytesIO(program))
        self._lines: dict[int, list[Line]] = {}
        self._units = sorted([*_subject_units(program), *unlisted])

    def source_at(self, address: int) -> str:
        index = bisect.bisect_right(self._units, address, key=lambda unit: unit[0]) - 1
        return self._units[index][2] if index >= 0 and address < self._units[index][1] else ""

    def is_assembly(self, address: int) -> bool:
        return self.source_at(address).endswith((".S", ".s", ".asm"))

    @functools.cached_property
    def _listing(self) -> str:
        return listing_of((unit[:2] for unit in self._units), self._objdump)

    @functools.cached_property
    def parts(self) -> dict[int, str]:
        """The listing from each symbol to the next, by its address."""
        _, *pieces = _LABEL.split(self._listing)
        pairs = zip((int(at, 16) for at in pieces[::3]), pieces[2::3], strict=True)
        return {address: text for address, text in pairs if self.source_at(address)}

    def label_of(self, part: int) -> str:
        return self.parts[part].partition(">:\n")[0]

    def matching(self, pattern: str) -> list[int]:
        """The addresses of the instructions whose text starts so."""
        found = re.findall(rf"\n *(\w+):\t(?:{pattern})", self._listing) if pattern else []
        return [address for one in found if self.source_at(address := int(one, 16))]

    def lines(self, part: int) -> list[Line]:
        if part not in self._lines:
            self._lines[part] = list(parse_lines(self.parts[part]))
        return self._lines[part]

    @functools.cached_property
    def _starts(self) -> list[int]:
        return sorted(self.parts)

    def part_at(self, address: int) -> int | None:
        index = bisect.bisect_right(self._starts, address) - 1
        return self._starts[index] if index >= 0 and self.source_at(address) else None

    def reachable(self, addresses: Iterable[int]) -> list[int]:
        """The parts that hold them, and all that those name, the nearest first."""
        found = list(dict.fromkeys(filter(None, map(self.part_at, addresses))))
        for start in found:
            named = (self.part_at(line.place) for line in self.lines(start) if line.place)
            found += [one for one in dict.fromkeys(named) if one and one not in found]
        return found

    def address_of(self, symbol: str) -> int:
        return int(
            self._elf.get_section_by_name(".symtab").get_symbol_by_name(symbol)[0]["st_value"]
        )

    @functools.cached_property
    def _data(self) -> list[tuple[int, bytes]]:
        sections = (one for one in self._elf.iter_sections() if one["sh_type"] == "SHT_PROGBITS")
        return [(one["sh_addr"], one.data()) for one in sections if one["sh_flags"] & 6 == 2]

    def data_at(self, address: int, size: int = 8) -> int | None:
        """None if no data lie there."""
        for start, data in self._data:
            if start <= address < start + len(data):
                return int.from_bytes(data[address - start :][:size], self.arch.byte_order)
        return None

    def pointers_at(self, address: int, count: int) -> list[int]:
        size = self._elf.elfclass // 8
        return [self.data_at(address + size * index, size) or 0 for index in range(count)]
