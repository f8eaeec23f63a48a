"""One instruction of QEMU's listing, and what it counts as."""

from dataclasses import dataclass
from enum import StrEnum


class InstructionClass(StrEnum):
    VECTOR = "vector"
    SCALAR = "scalar"
    LOAD = "load"
    STORE = "store"
    BRANCH = "branch"


class Mark(StrEnum):
    """What shows that a fast path ran. Vector loads and stores carry these too."""

    VECTOR = "vector"
    YMM = "256-bit"
    DOT = "sdot"
    MATRIX = "smmla"
    OUTER_PRODUCT = "xvger"


@dataclass(frozen=True)
class Instruction:
    address: int
    encoding: bytes
    mnemonic: str
    operands: str

    @property
    def word(self) -> int:
        return int.from_bytes(self.encoding, "little")


@dataclass(frozen=True)
class Meaning:
    kind: InstructionClass
    marks: tuple[Mark, ...] = ()
    weight: int = 1  # the registers in its largest group, on RISC-V
