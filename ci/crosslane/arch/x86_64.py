"""x86-64. Its instructions are classified by their AT&T text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from crosslane.arch.constants import NUMBER, ConstantRules, ConstantStep, subtracting
from crosslane.arch.instruction import Instruction, InstructionClass, Mark, Meaning
from crosslane.arch.listing import Line
from crosslane.arch.record import Arch, Extension, Feature

_AVX512 = "f", "cd", "dq", "bw", "vl", "vbmi", "_vnni", "_bf16"
_BEYOND_QEMU = "avx_vnni", *(f"avx512{part}" for part in _AVX512)
_BRANCH = re.compile(r"j|call|ret|loop|notrack|bnd")
_MOVE = re.compile(r"v?(mov|lddqu|p?broadcast|pmov[sz]x|p?maskmov|p?gather|p?extr)")
_ONE_LANE = re.compile(r"(?!vp|p|vbroadcast)\w+(ss|sd)$|v?cvtt?(s[sd]2|si2)|v?mov[dq]$")

# Scalar code too clears, copies and masks vector registers, and keeps them on its stack.
_IN_SCALAR_CODE = (
    r"v?(mov\w+|p?(xor|andn?|or)(p[sd])?|blendvp[sd]|insertps|unpcklp[sd]|broadcasts[sd]) "
    r"(?!.*[yz]mm)[^(]*(\(%r[isb]p\)[^(]*)?$"
)
_ONE_FLOAT = r"(?!v?p|vbroadcast)\w+s[sd] |v?cvtt?(s[sd]2|u?si2)|v?mov[dq] "
_VECTOR = rf"(?!{_IN_SCALAR_CODE}|{_ONE_FLOAT}).*mm\d"
_EVEX = (
    r".*(%zmm|%k\d|mm(1[6-9]|[23]\d)|\{1to)"
    r"|v(pternlog|perm([it]2|[bw] )|pdp|pmov(u?s)?[wdq][bwd]|pcompress|pexpand|align|pmultishift"
    r"|plzcnt|pconflict|popcnt|pro[lr]|p(mull|abs|sra|m(in|ax)[su])q|cvtne|dpbf16|\w+(14|32x4|64x2))"
)
_STAND_IN = r"(call|jmp) <\w*(simde|xl_soft)_|nopl 0x512\("  # see native/runner/soft/intrinsics.h
_TO = r",%(?P<to>\w+)$"


def _register(name: str) -> str:
    return re.sub(r"^[er]?([a-d])[xl]$|^[er]?([sd]i|bp)l?$|^(r\d+)[dwb]?$", r"\1\2\3", name)


_ARITHMETIC = ConstantRules(
    (
        ConstantStep(rf"mov(abs)? \${NUMBER}{_TO}"),
        ConstantStep(rf"add \${NUMBER},%(?!rsp)(?P<to>(?P<base>\w+))$"),
        ConstantStep(rf"sub \${NUMBER},%(?!rsp)(?P<to>(?P<base>\w+))$", subtracting),
        ConstantStep(rf"lea {NUMBER}\(%(?!r[is]p)(?P<base>\w+)\){_TO}"),
        ConstantStep(rf"(cmp|mov|xor)[bwlq]? \${NUMBER},"),
    ),
    compares="cmp|test|sub",
    register=_register,
)


def classify(instruction: Instruction, _flags: int) -> Meaning:
    """Arithmetic with a memory operand counts once, as arithmetic."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if _BRANCH.match(mnemonic) or operands.startswith("ret"):
        return Meaning(InstructionClass.BRANCH)
    marks: tuple[Mark, ...] = ()
    if "mm" in operands and not _ONE_LANE.match(mnemonic):
        marks = (Mark.VECTOR, Mark.YMM) if "%ymm" in operands else (Mark.VECTOR,)
    if mnemonic.startswith(("push", "pop")) and not mnemonic.startswith("popcnt"):
        return Meaning(
            InstructionClass.STORE if mnemonic.startswith("push") else InstructionClass.LOAD
        )
    if _MOVE.match(mnemonic) and ("(" in operands or ":" in operands):
        destination = operands.rpartition(" ")[2]
        is_store = destination.endswith(")") or ":" in destination
        return Meaning(InstructionClass.STORE if is_store else InstructionClass.LOAD, marks)
    return Meaning(InstructionClass.VECTOR if marks else InstructionClass.SCALAR, marks)


def _without_addresses(lines: list[Line], names: Mapping[int, str]) -> Iterator[Line]:
    """The linker turns a load from the GOT into an immediate."""
    for line in lines:
        text = re.sub(r"-?\w+\(%rip\)", "(%rip)", line.text)
        text = re.sub(r"\$(0x\w+)", lambda match: names.get(int(match[1], 16), match[0]), text)
        yield replace(line, text=text)


ARCH = Arch(
    name="x86_64",
    family="x86",
    suffixes=("x86", "x64", "amd64", "erms"),
    triple="x86_64-linux-gnu",
    qemu="qemu-x86_64",
    cmake_processor="x86_64",
    uname="x86_64",
    elf_machine=62,
    byte_order="little",
    packages=("g++-x86-64-linux-gnu",),
    features=(
        Feature("sse42", cpuinfo="sse4_2", may_go_unnamed=True),
        Feature("avx", cpuinfo="avx", may_go_unnamed=True),
        *(Feature(name, cpuinfo=name) for name in ("f16c", "fma", "avx2")),
        *(Feature(name.replace("_", ""), is_emulated=False, cpuinfo=name) for name in _BEYOND_QEMU),
        Feature("amx", is_emulated=False, cpuinfo="amx_int8"),  # with its tiles and bf16
    ),
    extensions=(
        Extension("sse2", "x86_64"),
        Extension("avx", "avx2"),
        Extension("sse42", "avx"),
        *(Extension(name, "sse42") for name in ("sse3", "ssse3", "sse41", "popcnt")),
        *(Extension(name, "avx", f"-m{name}") for name in ("aes", "pclmul")),
        *(Extension(name, "avx2", f"-m{name}") for name in ("bmi", "bmi2", "lzcnt")),
        Extension("sha", "sse42", "-msha", cpu="sha-ni|^max"),
        *map(Extension, ("avx512fp16", "avx512vbmi2", "avxvnniint8", "gfni", "vaes")),
    ),
    tiers={
        "sse42": (Mark.VECTOR,),
        "avx": (Mark.VECTOR,),  # its integer instructions have 128 bits
        "avx2": (Mark.YMM,),
        "avx512": (Mark.VECTOR,),
        "avx512vnni": (Mark.VECTOR,),
    },
    former_tiers={"sse42": "generic", "avx": "generic", "avx512": "avx2"},
    tier_vlen={"avx512": 512, "avx512vnni": 512},
    tiers_beyond_qemu=("avx512", "avx512vnni"),
    soft_cpu="Haswell-v4",
    stands_in_as=_VECTOR,
    source_marks=r"/(x86|amx)/|__(AVX|AMX|SS?SE\d|F16C|FMA|BMI|x86_64)",
    classify=classify,
    without_addresses=_without_addresses,
    marches="x86-64|haswell|skylake|znver|core",
    has_nasm=True,
    debian="amd64",
    wider_floats=(
        "-mfpmath=387",
        "-fexcess-precision=fast",
        "-fno-tree-vectorize",
        "-fcx-limited-range",
    ),
    llvm_triple="x86_64-linux-gnu",
    nop=b"\x90",
    precompiled="immintrin.h",
    arithmetic=_ARITHMETIC,
    shown_by=(
        dict.fromkeys(("sse2", "sse3", "ssse3", "sse41", "aes", "pclmul", "sha"), _VECTOR)
        | {"sse42": f"crc32|{_VECTOR}"},
        # A narrow block has no use for 256 bits.
        dict.fromkeys(("avx", "avx2", "fma", "f16c", "avxvnni"), rf"vfn?m|(?=v){_VECTOR}"),
        {f"avx512{part.lstrip('_')}": f"{_EVEX}|{_STAND_IN}" for part in _AVX512},
        {"amx": r"tdp|nopl 0x513\("},
    ),
    shown_by_scalars={"sse42": "crc32", "popcnt": "popcnt", "bmi2": "pdep|pext "},
    stores_below_stack=r"v?mov.*,-0x(?!80\()(?:[89a-f]\w|\w{3,})\(%rsp\)",
    estimates=r"v?r(?:cp|sqrt)[ps]s\s",
)
