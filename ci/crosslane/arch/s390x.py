"""IBM Z. Vector instructions are classified by encoding, since QEMU cannot name them all."""

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.record import Arch, Feature

# An opcode of two bytes has one at each end of the instruction.
_VECTOR_LOADS = {0xE7: (*range(8), 0x12, 0x13, 0x36, 0x37), 0xE6: (*range(8), 0x35, 0x37)}
_VECTOR_STORES = {0xE7: (*range(8, 16), 0x1A, 0x1B, 0x3E, 0x3F), 0xE6: (*range(8, 16), 0x3D, 0x3F)}
_FLOAT = bytes.fromhex("4a 8e 8f 9e 9f c0 c1 c2 c3 c4 c5 c7 cc ce e2 e3 e5 e7 e8 ea eb ee ef")
_COMPARES_ONE_FLOAT = 0xCA, 0xCB
_ONE_ELEMENT = 0x08  # in the fourth byte
_COMPARE_AND_BRANCH = bytes.fromhex("44 45 64 65 76 77 7c 7d 7e 7f e4 e5 f6 f7 fc fd fe ff")
_RELATIVE_ACCESS = 0xC4
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(rf"(lg?[hf]i|(ll|i)il[fl]) %(?P<to>\w+),{NUMBER}$"),
        ConstantStep(rf"(llilh) %(?P<to>\w+),{NUMBER}$", lambda _, n, __: n << 16),
        ConstantStep(rf"ag?[hf]i %(?!r15)(?P<to>(?P<base>\w+)),{NUMBER}$"),
        ConstantStep(rf"ag?hik %(?P<to>\w+),%(?P<base>\w+),{NUMBER}$"),
        ConstantStep(rf"(cl?g?[hf]?i\w*|vrepi\w?) %\w+,{NUMBER}\b"),
    ),
    compares=r"cl?g?[hf]?[ir]",
)


def classify(instruction: Instruction, _flags: int) -> Meaning:
    """Arithmetic with a memory operand counts once, as arithmetic."""
    code, mnemonic = instruction.encoding, instruction.mnemonic
    first, last = code[0], code[-1]
    if first in _VECTOR_LOADS:
        for kind, opcodes in (
            (InstructionClass.LOAD, _VECTOR_LOADS),
            (InstructionClass.STORE, _VECTOR_STORES),
        ):
            if last in opcodes[first]:
                return Meaning(kind, (Mark.VECTOR,))
        is_scalar = last in _COMPARES_ONE_FLOAT or (last in _FLOAT and code[3] & _ONE_ELEMENT)
        return (
            Meaning(InstructionClass.SCALAR)
            if is_scalar
            else Meaning(InstructionClass.VECTOR, (Mark.VECTOR,))
        )
    if mnemonic.startswith(("j", "b")) or (first == 0xEC and last in _COMPARE_AND_BRANCH):
        return Meaning(InstructionClass.BRANCH)
    if mnemonic.startswith(("st", "mv")):
        return Meaning(InstructionClass.STORE)
    has_address = "(" in instruction.operands or first == _RELATIVE_ACCESS
    is_load = has_address and mnemonic.startswith(("l", "ic")) and mnemonic not in ("la", "lay")
    return Meaning(InstructionClass.LOAD if is_load else InstructionClass.SCALAR)


ARCH = Arch(
    name="s390x",
    family="s390",
    triple="s390x-linux-gnu",
    qemu="qemu-s390x",
    cmake_processor="s390x",
    uname="s390x",
    elf_machine=22,
    byte_order="big",
    packages=("g++-s390x-linux-gnu", "libc6-dev-s390x-cross", "libstdc++-14-dev-s390x-cross"),
    features=(Feature("vx"), Feature("vxe"), Feature("vxe2")),
    tiers={"vxe": (Mark.VECTOR,)},
    source_marks=r"/s390/|__(s390|VXE|NNPA|BIG_ENDIAN|ORDER_BIG)",
    classify=classify,
    without_addresses=lambda lines, _: lines,  # one instruction holds a whole address
    debian="s390x",
    llvm_triple="s390x-linux-gnu",
    nop=b"\x07\x07",
    llvm_cpu="z15",
    arithmetic=_ARITHMETIC,
    shown_by=(dict.fromkeys(("vx", "vxe", "vxe2"), r"v(?!lr |zero|lvg|lgv|le[fg] |.*%r15)"),),
)
