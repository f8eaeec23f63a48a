"""The functions of a static binary, and the source file that each was compiled from."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE

from crosslane.arch import ARCHITECTURES
from crosslane.subjects import SUBJECTS
from crosslane.toolchain import machine_code

_RUNNER_NAMES = ("xl_", "__wrap_")  # its assembly may have no debug information
# The units of a ladder only include a file of the subject.
_SUBJECT_SOURCES = tuple(f"{name}/" for name in (*SUBJECTS, "variants", "build/variants"))
_SYMBOLS = {
    32: np.dtype(
        {
            "names": ["name", "value", "size", "info", "other", "section"],
            "formats": ["u4", "u4", "u4", "u1", "u1", "u2"],
        }
    ),
    64: np.dtype(
        {
            "names": ["name", "info", "other", "section", "value", "size"],
            "formats": ["u4", "u1", "u1", "u2", "u8", "u8"],
        }
    ),
}
_BY_MACHINE = {arch.elf_machine: arch for arch in ARCHITECTURES.values()}
_OBJECT, _FUNCTION = 1, 2
_Symbol = tuple[int, int, str, int, int]  # start, length of the name, name, size, entry


@dataclass(frozen=True)
class MachineFunction:
    name: str
    start: int
    size: int
    source: str = ""  # empty in the C library, which has no debug information

    @property
    def in_runner(self) -> bool:
        has_its_name = self.name.startswith(_RUNNER_NAMES)
        return has_its_name or self.source.startswith(machine_code.RUNNER_SOURCES)

    @property
    def in_subject(self) -> bool:
        return self.source.startswith(_SUBJECT_SOURCES) and not self.in_runner


UNNAMED = MachineFunction("(no symbol)", 0, 0)


class Binary:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            elf = ELFFile(file)
            units = sorted(machine_code.units(elf))
            symbols = sorted([*_symbols(elf, _FUNCTION), *_unsized(elf, units)])
            objects = sorted(_symbols(elf, _OBJECT))
            code = [part for part in elf.iter_segments("PT_LOAD") if part["p_flags"] & 1]
        self.code = range(code[0]["p_vaddr"], code[-1]["p_vaddr"] + code[-1]["p_memsz"])
        self.addresses = {name: entry for _, _, name, _, entry in symbols}  # where calls enter
        self.names = {start: name for start, _, name, *_ in reversed(symbols + objects)}

        functions: dict[int, MachineFunction] = {}
        for start, _, name, size, _ in symbols:  # of several aliases, the shortest names it
            unit = bisect.bisect_right(units, start, key=lambda unit: unit[0]) - 1
            source = units[unit][2] if unit >= 0 and start < units[unit][1] else ""
            functions.setdefault(start, MachineFunction(name, start, size, source))
        self.functions = list(functions.values())
        self._starts = list(functions)

    @property
    def subject_functions(self) -> list[MachineFunction]:
        return [function for function in self.functions if function.in_subject]

    @property
    def subject_span(self) -> str:
        """From its first function to its last, for QEMU's -dfilter."""
        own = self.subject_functions
        return f"{own[0].start:#x}..{own[-1].start + own[-1].size:#x}"

    def function_at(self, address: int) -> MachineFunction:
        index = bisect.bisect_right(self._starts, address) - 1
        function = self.functions[index] if index >= 0 else UNNAMED
        return function if address < function.start + function.size else UNNAMED


@functools.lru_cache(maxsize=8)
def read_runner(path: Path) -> Binary:
    """A runner's path names its content, so one reading serves every target that shares it."""
    return Binary(path)


def _table(elf: ELFFile) -> tuple[Any, Callable[[int], str]]:
    # In bulk, since a large binary has so many symbols that parsing each would take a second.
    table: Any = elf.get_section_by_name(".symtab")
    names = table.stringtable.data()
    layout = _SYMBOLS[elf.elfclass].newbyteorder("<" if elf.little_endian else ">")
    symbols = np.frombuffer(table.data(), layout)
    return symbols, lambda at: str(names[at : names.index(0, at)].decode(errors="replace"))


def _symbols(elf: ELFFile, kind: int) -> Iterator[_Symbol]:
    symbols, name_at = _table(elf)
    chosen = symbols[symbols["info"] & 15 == kind][["name", "value", "size", "other"]]
    entries = _BY_MACHINE[ENUM_E_MACHINE[elf["e_machine"]]].entries
    for offset, value, size, other in chosen.tolist():
        if size:
            name = name_at(offset)
            start, entry = entries(value, other) if kind == _FUNCTION else (value, value)
            yield start, len(name), name, size, entry


def _unsized(elf: ELFFile, units: Sequence[machine_code.Span]) -> Iterator[_Symbol]:
    """NASM gives a function no size, so it reaches to the next."""
    spans = [(start, end) for start, end, source in units if source.endswith(".asm")]
    symbols, name_at = _table(elf)
    for start, end in spans:
        is_inside = (start <= symbols["value"]) & (symbols["value"] < end)
        own = symbols[is_inside & (symbols["size"] == 0) & (symbols["name"] > 0)]
        named = {value: name_at(at) for at, value in own[["name", "value"]].tolist()}
        for value, following in pairwise([*sorted(named), end]):
            yield value, len(named[value]), named[value], following - value, value
