"""64-bit RISC-V. A vector instruction is weighted by its register group."""

import math
import re

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import without_page_offsets
from crosslane.arch.record import Arch, Extension, Feature

_BRANCH = re.compile(r"b(eq|ne|lt|ge|gt|le)[uz]?$|j(al)?r?$|ret$")
_LOAD = re.compile(r"f?l[bhwdq]u?$|lr\.|amo")
_STORE = re.compile(r"f?s[bhwdq]$|sc\.")
_DOUBLE_GROUP = re.compile(r"vf?w(?!red)|vn(srl|sra|clip|cvt)|vfncvt")
_ONE_REGISTER = re.compile(r"vf?mv\.(s\.|.\.s)|\w+\.mm?$")  # element 0, or masks alone
_WHOLE_REGISTERS = re.compile(r"vmv(\d)r")
_VECTOR_ACCESSES = {0x07: InstructionClass.LOAD, 0x27: InstructionClass.STORE}  # by opcode
_ELEMENT_BITS = {0: 8, 5: 16, 6: 32, 7: 64}  # by the width field; other widths are scalar floats
_WHOLE, _MASK = 0b01000, 0b01011  # kinds of unit-stride access
_OPERANDS = rf" (?P<to>\w+),(?!sp|gp)(?P<base>\w+),{NUMBER}$"
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(rf"li (?P<to>\w+),{NUMBER}"),
        ConstantStep(rf"lui (?P<to>\w+),{NUMBER}", lambda _, n, __: (n ^ 2**19) - 2**19 << 12),
        ConstantStep(rf"(addi?w?|xori?){_OPERANDS}"),
        ConstantStep(rf"slli?{_OPERANDS}", lambda base, n, _: base << n & 2**64 - 1),
        ConstantStep(rf"(slti?u?|v\w+\.vi) .*,{NUMBER}$"),
    ),
    compares="b(eq|ne|lt|ge|gt|le)|slt|s(eq|ne)z|sgt|m(in|ax)|subw? ",
)
_VECTOR_NEEDS = "rvv", "zvfh", "zvbb", "zvbc", "zvfbfwma", "zvkg", "zvkned", "zvknhb"


def vector_type(flags: int) -> tuple[int, float]:
    """SEW and LMUL. QEMU ends a block at each vsetvl, and logs vtype in the next one's flags."""
    lmul = flags >> 7 & 7
    return 8 << (flags >> 10 & 7), 2.0 ** (lmul if lmul < 4 else lmul - 8)


def classify(instruction: Instruction, flags: int) -> Meaning:
    mnemonic, word = instruction.mnemonic, instruction.word
    if word & 0x7F in _VECTOR_ACCESSES and word >> 12 & 7 in _ELEMENT_BITS:
        registers = _accessed_registers(word, *vector_type(flags))
        return Meaning(_VECTOR_ACCESSES[word & 0x7F], (Mark.VECTOR,), registers)
    if mnemonic.startswith("v") and not mnemonic.startswith("vset"):
        group = _largest_group(mnemonic, *vector_type(flags))
        return Meaning(InstructionClass.VECTOR, (Mark.VECTOR,), math.ceil(group))
    for pattern, kind in (
        (_BRANCH, InstructionClass.BRANCH),
        (_LOAD, InstructionClass.LOAD),
        (_STORE, InstructionClass.STORE),
    ):
        if pattern.match(mnemonic):
            return Meaning(kind)
    return Meaning(InstructionClass.SCALAR)


def _accessed_registers(word: int, sew: int, lmul: float) -> int:
    fields, addressing, variant = (word >> 29) + 1, word >> 26 & 3, word >> 20 & 31
    if addressing == 0 and variant in (_WHOLE, _MASK):
        return fields
    emul = lmul * _ELEMENT_BITS[word >> 12 & 7] / sew
    if addressing & 1:  # indexed: the width is that of the indexes, and the data have SEW
        return max(math.ceil(emul), fields * math.ceil(lmul))
    return fields * math.ceil(emul)


def _largest_group(mnemonic: str, sew: int, lmul: float) -> float:
    if whole := _WHOLE_REGISTERS.match(mnemonic):
        return int(whole[1])
    if _ONE_REGISTER.match(mnemonic) and not mnemonic.startswith("viota"):
        return 1
    if mnemonic.startswith("vrgatherei16"):
        return lmul * max(1, 16 / sew)
    return 2 * lmul if _DOUBLE_GROUP.match(mnemonic) else lmul


def _mca_comments(flags: int) -> list[str]:
    sew, lmul = vector_type(flags)
    group = f"M{lmul:.0f}" if lmul >= 1 else f"MF{1 / lmul:.0f}"
    return [f"# LLVM-MCA-RISCV-LMUL {group}", f"# LLVM-MCA-RISCV-SEW E{sew}"]


ARCH = Arch(
    name="riscv64",
    family="riscv",
    triple="riscv64-linux-gnu",
    qemu="qemu-riscv64",
    cmake_processor="riscv64",
    uname="riscv64",
    elf_machine=243,
    byte_order="little",
    packages=("g++-riscv64-linux-gnu",),
    features=(Feature("rvv", sets_vlen=True), Feature("zvfh", first_qemu=9)),
    extensions=(
        *(Extension(z, "riscv64", f"_{z}", cpu="^rv64|^max") for z in ("zba", "zbb", "zbc", "zbs")),
        *(
            Extension(name, "rvv", f"_{name}", cpu=f"{name}=(true|on)|^max")
            for name in ("zvbb", "zvbc", "zvfbfwma", "zvkg", "zvkned", "zvknhb")
        ),
    ),
    base_march="rv64gc",
    tiers={"rvv": (Mark.VECTOR,)},
    source_marks=r"/riscv/|__riscv",
    classify=classify,
    without_addresses=without_page_offsets,
    marches="rv64",
    debian="riscv64",
    llvm_triple="riscv64-linux-gnu",
    nop=b"\x13\0\0\0",
    llvm_attributes="+m,+a,+f,+d,+c,+v,+zfh,+zvfh,+zba,+zbb,+zbs,+zvfbfwma",
    mca_comments=_mca_comments,
    has_register_groups=True,
    has_sizeless_locals=True,
    liberties={
        "_all_1s": "only with agnostic lanes filled",
        "rvv_vl_half_avl": "only when vsetvl splits the last two strips evenly",
    },
    choices={"rvv": ("rvv_vl_half_avl", "true", "false")},
    fillers="_all_1s",
    arithmetic=_ARITHMETIC,
    shown_by=(dict.fromkeys(_VECTOR_NEEDS, r"v(?!set|.*\(sp\))"),),
    open_sums=r"vfw?redu?sum\.vs",
    open_lengths=r"vl(?:seg\d)?e\d+ff\.v",
    stores_below_stack=r"f?s[bhwd]\s\w+,-\d+\(sp\)",
)
