"""32-bit Arm with hardware floats. Its two encodings read alike, so their text is classified."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep, subtracting
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import Line
from crosslane.arch.record import Arch, Feature

_CONDITION = "(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_BRANCH = re.compile(rf"(bl?x?{_CONDITION}|cbn?z|tb[bh])(\.w)?$")
_LOADS_PC = re.compile(r"pc,|.*pc}")
_ACCESSES = (
    (re.compile(r"v?(ld|pop)"), InstructionClass.LOAD),
    (re.compile(r"v?(st|push)"), InstructionClass.STORE),
)
_STRUCTURES = re.compile(r"v(ld|st)[1-4]")
_WIDE_REGISTER = re.compile(r"\b[dq]\d")
_OPERANDS = rf"s?w?(\.w)? (?!sp)(?P<to>\w+), (?!sp|pc)((?P<base>\w+), )?#{NUMBER}"
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(
            rf"movt (?P<base>(?P<to>\w+)), #{NUMBER}", lambda base, n, _: base + (n << 16)
        ),
        ConstantStep(rf"(mov|add){_OPERANDS}"),
        ConstantStep(rf"sub{_OPERANDS}", subtracting),
        ConstantStep(rf"(cm[pn]|vmov\.i)\S* \w+, #{NUMBER}"),
    ),
    compares="cm[pn]|subs",
)


def classify(instruction: Instruction, _flags: int) -> Meaning:
    """A vldr or vstr may move a double or half a vector, and counts as scalar."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if _BRANCH.match(mnemonic):
        return Meaning(InstructionClass.BRANCH)
    for pattern, kind in _ACCESSES:
        if pattern.match(mnemonic):
            if kind is InstructionClass.LOAD and _LOADS_PC.match(operands):
                return Meaning(InstructionClass.BRANCH)
            return Meaning(kind, (Mark.VECTOR,) if _STRUCTURES.match(mnemonic) else ())
    is_for_doubles = "f64" in mnemonic or mnemonic == "vmov"
    if mnemonic.startswith("v") and not is_for_doubles and _WIDE_REGISTER.search(operands):
        return Meaning(InstructionClass.VECTOR, (Mark.VECTOR,))
    return Meaning(InstructionClass.SCALAR)


def _without_addresses(lines: list[Line], _: Mapping[int, str]) -> Iterator[Line]:
    """Addresses are words among the code, for ldr to load. Floats there are loaded by vldr."""
    addresses = {line.place for line in lines if re.match(r"ldr(\.w)? \w+, \[pc", line.text)}
    return (replace(line, text=".word") if line.address in addresses else line for line in lines)


ARCH = Arch(
    name="armv7",
    suffixes=("neonv7", "neonasm"),
    triple="arm-linux-gnueabihf",
    qemu="qemu-arm",
    cmake_processor="armv7l",
    uname="armv7l",
    elf_machine=40,
    byte_order="little",
    packages=("g++-arm-linux-gnueabihf", "libc6-dev-armhf-cross", "libstdc++-14-dev-armhf-cross"),
    features=(Feature("neon"), Feature("vfpv4")),
    tiers={"neon": (Mark.VECTOR,)},
    source_marks=r"__arm__|__aarch64__",
    classify=classify,
    without_addresses=_without_addresses,
    marches="armv7",
    debian="armhf",
    llvm_triple="thumbv7-linux-gnueabihf",
    nop=b"\0\xbf",
    llvm_attributes="+neon,+vfp4",
    entries=lambda value, _: (value & ~1, value & ~1),  # the lowest bit says Thumb
    flushes_subnormals=True,
    arithmetic=_ARITHMETIC,
    shown_by=({"neon": r"v(?!mov|orr|.*\[sp)(\w+\.[isupf]?(8|16|32) [dq{]|.*\bq\d|(ld|st)[1-4])"},),
)
