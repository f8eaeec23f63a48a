"""The record of an architecture: all that the rest of crosslane knows of it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from crosslane.arch.constants import ConstantRules
from crosslane.arch.instruction import Instruction, Mark, Meaning
from crosslane.arch.listing import Line


@dataclass(frozen=True)
class Feature:
    name: str
    sets_vlen: bool = False  # code for it depends on the CPU's vector length
    first_qemu: int = 0  # the first major version that tells programs of it
    is_emulated: bool = True  # by any QEMU
    cpuinfo: str = ""  # its name among the flags of /proc/cpuinfo
    may_go_unnamed: bool = False  # matrix files that are older than this name leave it out


@dataclass(frozen=True)
class Extension:
    """Something that a declared function may need, and that no target lists as a feature."""

    name: str
    comes_with: str = ""  # the architecture, a feature or an earlier extension; empty for never
    flag: str = ""  # an option, or else a suffix for -march
    cpu: str = ""  # a pattern that the target's QEMU CPU must have too


@dataclass(frozen=True, eq=False)
class Arch:
    name: str  # in matrix files and results
    triple: str  # GNU's, which its compilers and binutils start with
    qemu: str
    cmake_processor: str  # also names its files in native/runner/cpu/
    uname: str
    elf_machine: int
    byte_order: Literal["little", "big"]
    packages: tuple[str, ...]  # Debian's

    features: tuple[Feature, ...]
    # For each tier, the mark of a kernel that can use vectors, dot products, and matrix products.
    tiers: Mapping[str, tuple[Mark, ...]]
    source_marks: str  # a pattern for the paths and the #if conditions of code that is for it
    classify: Callable[[Instruction, int], Meaning]  # given the flags of QEMU's block
    # A disassembled function without what moves with its address, given the binary's symbols.
    without_addresses: Callable[[list[Line], Mapping[int, str]], Iterable[Line]]

    llvm_triple: str
    nop: bytes
    extensions: tuple[Extension, ...] = ()
    family: str = ""  # what projects call the folder of their code for it
    suffixes: tuple[str, ...] = ()  # in the names of variants that need no more than it
    base_march: str = ""
    marches: str = ""  # a pattern for the start of what its compilers take after -march=
    has_nasm: bool = False
    debian: str = ""  # its name there, if Debian 13 has packages for it
    wider_floats: tuple[str, ...] = ()  # flags with which floats are worked out more precisely
    llvm_attributes: str = ""
    llvm_cpu: str = ""  # where attributes alone do not name all instructions
    mca_comments: Callable[[int], Iterable[str]] = lambda _: ()  # for a block with these flags

    is_prefix: Callable[[bytes], bool] = lambda _: False  # QEMU lists one as an instruction
    # From a symbol's st_value and st_other: where its function starts, and where calls enter it.
    entries: Callable[[int, int], tuple[int, int]] = lambda value, _: (value, value)
    flushes_subnormals: bool = False  # in vector arithmetic, whatever the float mode
    # Matrix files that are older than one of these tiers have this name for it.
    former_tiers: Mapping[str, str] = field(default_factory=dict)
    tier_vlen: Mapping[str, int] = field(default_factory=dict)  # where the CPU alone does not tell
    tiers_beyond_qemu: tuple[str, ...] = ()  # in rising order
    soft_cpu: str = ""  # QEMU's, for a build with stand-ins for what no QEMU has
    stands_in_as: str = ""  # a pattern for what vector code without intrinsics becomes there

    has_register_groups: bool = False  # so an instruction counts by the registers that it takes
    precompiled: str = ""  # the header that mutation gains most from precompiling
    has_sizeless_locals: bool = False  # gdb dies when it prints one
    # Parts of QEMU options that take a legal liberty which most hardware does not, and a
    # finding's note for a case that fails only with it.
    liberties: Mapping[str, str] = field(default_factory=dict)

    # For a feature, an option of QEMU's CPU and two legal values. Cases take turns: some get the
    # first of these that the target does not have.
    choices: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)
    fillers: str = ""  # marks the options that fill what a CPU may also leave as it was

    # Patterns for the start of instructions, as objdump writes them.
    arithmetic: ConstantRules = field(default_factory=lambda: ConstantRules((), r"(?!)"))
    # What shows that a variant used a need. Of its needs, only those of the last row count.
    shown_by: tuple[Mapping[str, str], ...] = ()
    shown_by_scalars: Mapping[str, str] = field(default_factory=dict)  # these count beside any row
    estimates: str = ""  # which QEMU works out exactly
    open_sums: str = ""  # whose order the CPU chooses
    open_lengths: str = ""  # loads that a CPU may cut short
    stores_below_stack: str = ""  # and below any red zone
    misaligns_stack: str = ""  # where a CPU faults on that, and QEMU does not
    moves_stack: str = ""  # by an amount that is not known
    uses_stack: str = ""

    def level_of(self, needs: Collection[str]) -> int:
        """The last row of `shown_by` that has one of them, or -1."""
        rows = (at for at, row in enumerate(self.shown_by) if row.keys() & needs)
        return max(rows, default=-1)

    def signs_of(self, needs: Collection[str]) -> dict[str, str]:
        """By need, the patterns of which a variant must run one. None without a vector need."""
        if (level := self.level_of(needs)) < 0:
            return {}
        signs = {**self.shown_by_scalars, **self.shown_by[level]}
        return {need: pattern for need, pattern in signs.items() if need in needs}

    def tool(self, program: str) -> str:
        return f"{self.triple}-{program}"

    def __str__(self) -> str:
        return self.name
