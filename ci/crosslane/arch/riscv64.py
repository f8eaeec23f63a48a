"""Classify RISC-V instructions, and weight the vector ones by their register group."""

import math
import re

from crosslane.arch.instruction import Instruction, Kind, Mark, Meaning

_BRANCH = re.compile(r"b(eq|ne|lt|ge|gt|le)[uz]?$|j(al)?r?$|ret$")
_LOAD = re.compile(r"f?l[bhwdq]u?$|lr\.|amo")
_STORE = re.compile(r"f?s[bhwdq]$|sc\.")
_DOUBLE_GROUP = re.compile(r"vf?w(?!red)|vn(srl|sra|clip|cvt)|vfncvt")
_ONE_REGISTER = re.compile(r"vf?mv\.(s\.|.\.s)|\w+\.mm?$")  # element 0, or masks alone
_WHOLE_REGISTERS = re.compile(r"vmv(\d)r")
_VECTOR_ACCESSES = {0x07: Kind.LOAD, 0x27: Kind.STORE}  # by opcode
_ELEMENT_BITS = {0: 8, 5: 16, 6: 32, 7: 64}  # by the width field; other widths are scalar floats
_WHOLE, _MASK = 0b01000, 0b01011  # kinds of unit-stride access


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
        return Meaning(Kind.VECTOR, (Mark.VECTOR,), math.ceil(group))
    for pattern, kind in (_BRANCH, Kind.BRANCH), (_LOAD, Kind.LOAD), (_STORE, Kind.STORE):
        if pattern.match(mnemonic):
            return Meaning(kind)
    return Meaning(Kind.SCALAR)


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
