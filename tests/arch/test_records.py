"""What crosslane knows of an architecture is in its record, and the record is true."""

import ast
import re

import pytest
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE

from crosslane.arch import ARCHITECTURES
from crosslane.arch.listing import Line
from fetched_targets import IN_EVERY_RUN, ONE_OF_EACH, slow_if_fetched
from support import ROOT


def test_no_other_code_names_an_architecture():
    named = {
        (path.name, name)
        for path in (ROOT / "ci/crosslane").rglob("*.py")
        if path.parent.name != "arch"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for name in ARCHITECTURES
        if name in node.value
    }
    assert not named


@pytest.mark.parametrize(
    "name", slow_if_fetched(["x86-avx2", "arm-neon", "riscv-vl128", *ONE_OF_EACH], but=IN_EVERY_RUN)
)
def test_the_record_agrees_with_the_toolchain(name, matrix, engine):
    engine.provide(arch := matrix.targets[name].arch)
    assert engine.check([arch.tool("gcc"), "-dumpmachine"]).text.strip() == arch.triple
    assert engine.version(arch.qemu).startswith(arch.qemu)
    assert set(arch.packages) <= engine.packages().keys()
    with next(engine.root.glob(f"usr/lib/gcc*/{arch.triple}/*/crtbegin.o")).open("rb") as file:
        elf = ELFFile(file)
    assert ENUM_E_MACHINE[elf["e_machine"]] == arch.elf_machine
    assert elf.little_endian == (arch.byte_order == "little")


@pytest.mark.parametrize("arch", ARCHITECTURES.values(), ids=str)
def test_the_code_that_asks_a_cpu_needs_only_its_own_header(arch):
    """`run` and `ctest` build it alone, to check real hardware."""
    text = (ROOT / f"native/runner/cpu/{arch.cmake_processor}.c").read_text()
    assert re.findall(r'#include "(.*)"', text) == ["cpu.h"]


def test_a_page_address_that_the_linker_rewrote_reads_the_same():
    def listing(instruction, place):
        lines = [Line(0xFFC, f"{instruction} x2,", place), Line(0x1000, "ldr q1, [x2, #16]", None)]
        return list(ARCHITECTURES["aarch64"].without_addresses(lines, {}))

    assert listing("adr", 0x5000) == listing("adrp", 0x6000)
    assert listing("adr", 0x5008) != listing("adrp", 0x6000)
