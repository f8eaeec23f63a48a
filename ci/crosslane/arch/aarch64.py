"""64-bit Arm. Instructions are classified by encoding, since QEMU cannot name the newest ones."""

import re

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep, subtracting
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import without_page_offsets
from crosslane.arch.record import Arch, Extension, Feature

# Each pattern is a mask and the bits under it, from the encoding index of the Arm manual.
_BRANCHES = (0x7C000000, 0x14000000), (0x7C000000, 0x34000000), (0xFE000000, 0x54000000)
_BRANCH_TO_REGISTER = 0xFE000000, 0xD6000000
_MEMORY = 0x0A000000, 0x08000000
_STRUCTURES = 0xBE000000, 0x0C000000
_PAIR = 0x38000000, 0x28000000
_LITERAL = 0x3B000000, 0x18000000
_SINGLE = 0x38000000, 0x38000000
_NEON = 0x9E000000, 0x0E000000
_SVE = 0x1E000000, 0x04000000
_SVE_COUNTING = (0xFF20E000, 0x0420E000), (0xFF20F000, 0x04205000)  # cntb, incb, addvl, rdvl
_DOTS = (0x9FE0F400, 0x0E809400), (0x9FC0F400, 0x0F80E000), (0xFF80F800, 0x44800000)
_MATRICES = (0xDFE0F400, 0x4E80A400), (0xFF20FC00, 0x45009800)

# Scalar code too clears, copies and selects whole registers, and keeps them on its stack.
_VECTOR = r"(?!f?mov|mvni|bi[tf] |bsl )(.*\b[vz]\d+\.|\w+ q\d.*\[(?!sp|x29))"
_SCALABLE = r"(?!.*\[sp).*\bz\d+\b"
_TO, _SHIFT = r"(?P<to>[xwv]\d+)\S*, ", r"(, [lm]sl #(?P<shift>\d+))?"
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(
            rf"movk (?P<base>(?P<to>\w+)), #{NUMBER}{_SHIFT}",
            lambda b, n, at: b & ~(0xFFFF << at) | n << at,
        ),
        ConstantStep(rf"movi? {_TO}#{NUMBER}{_SHIFT}"),
        ConstantStep(rf"mvni {_TO}#{NUMBER}{_SHIFT}", lambda _, n, shift: ~(n << shift)),
        ConstantStep(rf"adds? {_TO}(?P<base>[xw]\d+), #{NUMBER}{_SHIFT}"),
        ConstantStep(rf"subs? {_TO}(?P<base>[xw]\d+), #{NUMBER}{_SHIFT}", subtracting),
        ConstantStep(rf"(c?cm[pn]\w*|mov|eor) .*?#{NUMBER}(?![.\d]){_SHIFT}"),
    ),
    compares="c?cm[pn]|subs|cbn?z|while",
    register=lambda name: re.sub("^w", "x", name),
    page=r"adrp (?P<to>\w+)",
    in_page=rf"(ldr \w+, \[|add \w+, )(?P<base>x\d+)(, #{NUMBER})?\]?$",
)
_MULTIPLES = "|".join(map(str, range(0, 1025, 16)))
_ODD = rf"#-?(?:0x\w*[1-9a-f]|(?!0x|(?:{_MULTIPLES})\b)\d+)\b(?!, lsl)"


def _is(word: int, *patterns: tuple[int, int]) -> bool:
    return any(word & mask == bits for mask, bits in patterns)


def classify(instruction: Instruction, _flags: int) -> Meaning:
    word = instruction.word
    if _is(word, *_BRANCHES, _BRANCH_TO_REGISTER):
        return Meaning(InstructionClass.BRANCH)
    if _is(word, _MEMORY):
        return _access(word)
    if _is(word, _SVE) and word >> 31:
        return Meaning(
            InstructionClass.STORE if word >> 29 == 0b111 else InstructionClass.LOAD, (Mark.VECTOR,)
        )
    if not _is(word, _NEON, _SVE) or _is(word, *_SVE_COUNTING):
        return Meaning(InstructionClass.SCALAR)
    if _is(word, *_MATRICES):
        return Meaning(InstructionClass.VECTOR, (Mark.VECTOR, Mark.MATRIX))
    return Meaning(
        InstructionClass.VECTOR, (Mark.VECTOR, Mark.DOT) if _is(word, *_DOTS) else (Mark.VECTOR,)
    )


def _access(word: int) -> Meaning:
    is_float, size = word >> 26 & 1, word >> 30
    is_load = bool(word >> 22 & 1)
    is_vector = _is(word, _STRUCTURES)
    if _is(word, _LITERAL):
        is_load, is_vector = True, bool(is_float and size == 2)
    elif _is(word, _PAIR):
        is_vector = bool(is_float and size == 2)
    elif _is(word, _SINGLE) and word >> 23 & 1:  # a q register, or else a sign-extending load
        is_load, is_vector = is_load or not is_float, bool(is_float)
    return Meaning(
        InstructionClass.LOAD if is_load else InstructionClass.STORE,
        (Mark.VECTOR,) if is_vector else (),
    )


ARCH = Arch(
    name="aarch64",
    family="arm",
    triple="aarch64-linux-gnu",
    qemu="qemu-aarch64",
    cmake_processor="aarch64",
    uname="aarch64",
    elf_machine=183,
    byte_order="little",
    packages=("g++-aarch64-linux-gnu",),
    features=(
        *map(Feature, ("neon", "dotprod", "i8mm")),
        Feature("sve", sets_vlen=True),
        Feature("sme2", first_qemu=11, may_go_unnamed=True),
    ),
    extensions=(
        *(Extension(name, "neon", f"+{name}") for name in ("aes", "crc", "sha2")),
        Extension("pmull", "neon", "+aes"),
        Extension("fp16", "dotprod", "+fp16"),
        *(Extension(name, "i8mm", f"+{name}") for name in ("bf16", "fp16fml", "sha3")),
        Extension("sve2", "sve", "+sve2", cpu="^max|neoverse-n2"),
        Extension("sve2aes", "sve2", "+sve2-aes"),
        Extension("sme", "sme2"),
        Extension("fp8"),
    ),
    base_march="armv8-a",
    tiers={
        "neon": (Mark.VECTOR,),
        "dotprod": (Mark.VECTOR, Mark.DOT),
        "i8mm": (Mark.VECTOR, Mark.DOT, Mark.MATRIX),
    },
    source_marks=r"/(arm|kleidiai)/|KLEIDIAI|__ARM_|__aarch64__",
    classify=classify,
    without_addresses=without_page_offsets,
    marches="armv[89]",
    debian="arm64",
    llvm_triple="aarch64-linux-gnu",
    nop=b"\x1f\x20\x03\xd5",
    llvm_attributes="+dotprod,+i8mm,+fullfp16,+fp16fml,+bf16,+sve,+sve2,+lse,+rcpc",
    precompiled="arm_neon.h",
    arithmetic=_ARITHMETIC,
    shown_by=(
        dict.fromkeys(("neon", "aes", "pmull", "sha2", "sha3", "fp16", "fp16fml"), _VECTOR),
        {"dotprod": "[su]dot", "i8mm": "[su]s?mmla|usdot|sudot", "bf16": "bf(dot|ml|mmla|cvt)"},
        dict.fromkeys(("sve", "sve2", "sve2aes"), _SCALABLE),
        dict.fromkeys(("sme", "sme2"), r"smstart|.*\bza[\d.\[}]"),
    ),
    choices={"sme2": ("sme-default-vector-length", "16", "64")},
    shown_by_scalars={"crc": "crc32"},
    stores_below_stack=r"st.*\[sp, #-\w+\](?!!)",
    misaligns_stack=rf"(?:add|sub)\ssp, sp, {_ODD}|.*\[sp(?:, {_ODD}\]!|\], {_ODD})",
    moves_stack=r"(?:add|sub|mov|and)\ssp, (?!sp, #)",
    uses_stack=r"(?!prf).*\[sp\b|bl",
)
