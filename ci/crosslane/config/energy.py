"""What an instruction or a byte costs by default. docs/cost.md has the source."""

from crosslane.arch.instruction import InstructionClass

EXTRA_REGISTER, MEMORY_BYTE = "extra_register", "memory_byte"

_CONTROL = 70.0  # to fetch, decode and issue any instruction
_VECTOR_WORK = 4 * 3.7  # four float multiplies, which fill 128 bits
_CACHE_ACCESS = 2 * 20.0  # two words of 64 bits, in 32 KB

PICOJOULES: dict[str, float] = {
    InstructionClass.SCALAR: _CONTROL,
    InstructionClass.BRANCH: _CONTROL,
    InstructionClass.VECTOR: _CONTROL + _VECTOR_WORK,
    InstructionClass.LOAD: _CONTROL + _CACHE_ACCESS,
    InstructionClass.STORE: _CONTROL + _CACHE_ACCESS,
    EXTRA_REGISTER: _VECTOR_WORK,  # each of a RISC-V group after the first
    MEMORY_BYTE: (1300 + 2600) / 2 / 8,
}
