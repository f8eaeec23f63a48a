"""Little-endian 64-bit POWER. Encodings are classified, since QEMU cannot name POWER10's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import Line, Paging, page_registers
from crosslane.arch.record import Arch, Feature

_LOAD, _STORE, _SCALAR = (
    Meaning(InstructionClass.LOAD),
    Meaning(InstructionClass.STORE),
    Meaning(InstructionClass.SCALAR),
)
_VECTOR, _VECTOR_LOAD, _VECTOR_STORE = (
    Meaning(kind, (Mark.VECTOR,))
    for kind in (InstructionClass.VECTOR, InstructionClass.LOAD, InstructionClass.STORE)
)


def _table(meanings: Mapping[Meaning, tuple[int, ...]]) -> dict[int, Meaning]:
    return {code: meaning for meaning, codes in meanings.items() for code in codes}


# From the opcode maps of the Power ISA 3.1.
_BY_OPCODE = _table(
    {
        Meaning(InstructionClass.BRANCH): (16, 18),
        _LOAD: (32, 33, 34, 35, 40, 41, 42, 43, 46, 48, 49, 50, 51, 56, 57, 58),
        _STORE: (36, 37, 38, 39, 44, 45, 47, 52, 53, 54, 55, 62),
    }
)
_INDEXED = _table(
    {
        _VECTOR_LOAD: (7, 39, 71, 103, 268, 269, 301, 332, 333, 359, 364, 780, 812, 844, 876),
        _VECTOR_STORE: (135, 167, 199, 231, 396, 397, 429, 461, 487, 908, 940, 972, 1004),
        _LOAD: (13, 45, 77, 109, 781, 813),
        _STORE: (141, 173, 205, 237, 909, 941),
        _VECTOR: (6, 38, 177, 403, 435),
    }
)
_AFTER_A_LOAD_PREFIX = _table(
    {_LOAD: (41, 42, 43, 56, 57), _VECTOR_LOAD: (50, 51, 58), _VECTOR_STORE: (54, 55, 62)}
)
_SCALAR_LOAD = re.compile(r"l(?!wsync)")


def _is_prefix(encoding: bytes) -> bool:
    return len(encoding) == 4 and encoding[3] >> 2 == 1


def classify(instruction: Instruction, _flags: int) -> Meaning:
    word = instruction.word
    if len(instruction.encoding) == 8:
        form, word = word >> 24 & 3, word >> 32
        if form < 2:
            return _VECTOR if form else _AFTER_A_LOAD_PREFIX.get(word >> 26, _STORE)
    return _BY_OPCODE.get(word >> 26) or _by_extended_opcode(word, instruction.mnemonic)


def _by_extended_opcode(word: int, mnemonic: str) -> Meaning:
    extended = word >> 1 & 1023
    match word >> 26:
        case 4 if word & 63 not in (48, 49, 51):  # those multiply and add integers
            return _VECTOR
        case 6:
            return _VECTOR_STORE if word & 1 else _VECTOR_LOAD
        case 19 if extended in (16, 528, 560):
            return Meaning(InstructionClass.BRANCH)
        case 31 if extended in _INDEXED:
            return _INDEXED[extended]
        case 31 if _SCALAR_LOAD.match(mnemonic) or mnemonic.startswith("st"):
            return _STORE if mnemonic.startswith("st") else _LOAD
        case 59 if extended & 24 == 8 and extended not in (846, 974):  # those convert integers
            return Meaning(InstructionClass.VECTOR, (Mark.VECTOR, Mark.OUTER_PRODUCT))
        case 60 if word >> 9 & 1 or word >> 3 & 7 in (2, 6, 7):  # xv and xx, but not xs
            return _VECTOR
        case 61:
            return {1: _VECTOR_LOAD, 5: _VECTOR_STORE}.get(word & 7, _STORE)
    return _SCALAR


_PAGING = Paging(
    sets=re.compile(r"addis \w+,r2,"),
    leaves=re.compile(r"b |blr$|bctr$"),
    writes_nothing=re.compile(r"p?st|cmp|b|mt(ctr|lr)"),
)


def _without_addresses(lines: list[Line], _: Mapping[int, str]) -> Iterator[Line]:
    """Data lie at a distance from r2 or, on POWER10, from the instruction.

    Where the distance from r2 is short, the linker turns the first of two steps into a nop.
    """
    has_table = bool(lines) and lines[0].text.startswith(("lis r2,", "addis r2,r12,"))
    for line, pages in zip(lines, page_registers(lines, _PAGING), strict=True):
        text = re.sub(r"^(pl\w+|pst\w+) (\w+),-?\d+$", r"\1 \2,[near]", line.text)
        if has_table:
            text = re.sub(r"^(lis r2|addis r2,r12|addis \w+,r2),.*", "nop", text)
            for page in (*pages, "r2"):
                text = re.sub(rf"-?\d+\({page}\)", "[page]", text)
                text = re.sub(rf"^addi (\w+),{page},-?\d+$", r"address \1", text)
        yield replace(line, text=text)


def _entries(value: int, other: int) -> tuple[int, int]:
    """A direct call skips the instructions that set r2."""
    skipped = other >> 5
    return value, value + (1 << skipped if skipped > 1 else 0)


_OPERANDS = rf" (?P<to>r\d+),(?!r[12],)(?P<base>r\d+),{NUMBER}$"
_ARITHMETIC = ConstantRules(
    (
        ConstantStep(rf"p?li (?P<to>r\d+),{NUMBER}$"),
        ConstantStep(rf"lis (?!r2,)(?P<to>r\d+),{NUMBER}$", lambda _, n, __: n << 16),
        ConstantStep(rf"(p?addi|x?ori){_OPERANDS}"),
        ConstantStep(rf"(addis|x?oris){_OPERANDS}", lambda base, n, _: base + (n << 16)),
        ConstantStep(rf"cmpl?[wd]i .*,{NUMBER}$"),
    ),
    compares="cmp",
)
_VECTOR_WORK = r"(?!.*\br1\b)(v(?!spltis|mr )|xv(?!mov)|p?(l|st)x?v)"

ARCH = Arch(
    name="ppc64le",
    family="power",
    triple="powerpc64le-linux-gnu",
    qemu="qemu-ppc64le",
    cmake_processor="ppc64le",
    uname="ppc64le",
    elf_machine=21,
    byte_order="little",
    packages=(
        "g++-powerpc64le-linux-gnu",
        "libc6-dev-ppc64el-cross",
        "libstdc++-14-dev-ppc64el-cross",
    ),
    features=(Feature("vsx"), Feature("power9"), Feature("mma")),
    tiers={"vsx": (Mark.VECTOR,), "mma": (Mark.VECTOR, Mark.VECTOR, Mark.OUTER_PRODUCT)},
    source_marks=r"/powerpc/|__(powerpc|POWER|PPC|VSX|MMA|ALTIVEC)",
    classify=classify,
    without_addresses=_without_addresses,
    debian="ppc64el",
    llvm_triple="powerpc64le-linux-gnu",
    nop=b"\0\0\0\x60",
    llvm_attributes="+isa-v31-instructions,+power10-vector,+mma,+prefix-instrs,+pcrelative-memops",
    is_prefix=_is_prefix,
    entries=_entries,
    arithmetic=_ARITHMETIC,
    shown_by=({"vsx": _VECTOR_WORK, "power9": _VECTOR_WORK}, {"mma": r"(pm)?xv\w+ger"}),
    estimates=r"(?:fr(?:sqrt)?es?\.?|x[sv]r(?:sqrt)?e[sd]p|v(?:re|rsqrte|expte|loge)fp)\s",
)
