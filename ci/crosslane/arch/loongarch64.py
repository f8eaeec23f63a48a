"""64-bit LoongArch. Its instructions are classified by QEMU's names for them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import Line, Paging, page_registers
from crosslane.arch.record import Arch, Feature

_BRANCH = re.compile(r"bl?$|bc?(eq|ne|lt|ge)|jirl")
_LOAD = re.compile(r"(x?v|f)?ld(?!i)|ll_|am")
_STORE = re.compile(r"(x?v|f)?st|sc_")
_PAGING = Paging(
    sets=re.compile(r"pcalau12i "),
    leaves=re.compile(r"b |jr |ret$"),
    writes_nothing=re.compile(r"(x?v|f)?st|b(eq|ne|lt|ge|gt|le)"),
)
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(rf"li\.[wd] \$(?P<to>\w+), {NUMBER}$"),
        ConstantStep(rf"lu12i\.w \$(?P<to>\w+), {NUMBER}$", lambda _, n, __: n << 12),
        ConstantStep(rf"(addi\.[wd]|x?ori) \$(?P<to>\w+), \$(?!sp)(?P<base>\w+), {NUMBER}$"),
        ConstantStep(rf"sltu?i .*, {NUMBER}$"),
    ),
    compares="b(eq|ne|lt|ge|gt|le)|slt",
    page=r"pcalau12i \$(?P<to>\w+)",
    in_page=rf"\S+ \$\w+, \$(?P<base>\w+), {NUMBER}$",
)


def classify(instruction: Instruction, _flags: int) -> Meaning:
    mnemonic = instruction.mnemonic
    marks: tuple[Mark, ...] = ()
    if mnemonic.startswith("xv"):
        marks = Mark.VECTOR, Mark.YMM
    elif mnemonic.startswith("v"):
        marks = (Mark.VECTOR,)
    for pattern, kind in (
        (_BRANCH, InstructionClass.BRANCH),
        (_LOAD, InstructionClass.LOAD),
        (_STORE, InstructionClass.STORE),
    ):
        if pattern.match(mnemonic):
            return Meaning(kind, marks)
    return Meaning(InstructionClass.VECTOR if marks else InstructionClass.SCALAR, marks)


def _without_addresses(lines: list[Line], _: Mapping[int, str]) -> Iterator[Line]:
    """An address is a page and an offset, which the linker makes one step if it is near."""
    for line, pages in zip(lines, page_registers(lines, _PAGING), strict=True):
        text = "nop" if _PAGING.sets.match(line.text) else line.text
        text = re.sub(r"^pcaddi (\S+), -?\d+$", r"address \1", text)
        for page in map(re.escape, pages):
            text = re.sub(rf"^addi\.d (\S+), {page}, -?\d+$", r"address \1", text)
            text = re.sub(rf"(?<=, ){page}, -?\d+$", "[page]", text)
        yield replace(line, text=text if line.place is None else re.sub(r" -?\d+$", "", text))


ARCH = Arch(
    name="loongarch64",
    family="loongarch",
    triple="loongarch64-linux-gnu",
    qemu="qemu-loongarch64",
    cmake_processor="loongarch64",
    uname="loongarch64",
    elf_machine=258,
    byte_order="little",
    packages=(
        "g++-loongarch64-linux-gnu",
        "libc6-dev-loong64-cross",
        "libstdc++-14-dev-loong64-cross",
    ),
    features=(Feature("lsx"), Feature("lasx")),
    tiers={"lsx": (Mark.VECTOR,), "lasx": (Mark.YMM,)},
    source_marks=r"/loongarch/|__loongarch",
    classify=classify,
    without_addresses=_without_addresses,
    llvm_triple="loongarch64-linux-gnu",
    nop=b"\0\0\x40\x03",
    llvm_attributes="+d,+lsx,+lasx",
    arithmetic=_ARITHMETIC,
    shown_by=({"lsx": r"x?v(?!.*\$sp)"}, {"lasx": r"xv(?!.*\$sp)"}),
    estimates=r"(?:x?v)?fr(?:ecip|sqrt)e\.",
)
