"""What an instruction or a byte costs by default, in picojoules. No meter has checked this.

The parts are those of M. Horowitz, "Computing's Energy Problem (and what we can do about it)",
ISSCC 2014, for a 45 nm process. They were taken at second hand, and not from the paper itself:

- the multiply and the size of a cache word from table 3 of
  https://pmc.ncbi.nlm.nih.gov/articles/PMC8934428/table/T3/
- the cache and DRAM from the energy model of SASiML, a simulator from ETH Zurich
- the control from a 2026 draft by the TCC iNEST research group

Every vector is taken for 128 bits, each input byte is read once from memory, and idling is free.
"""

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
    MEMORY_BYTE: (1300 + 2600) / 2 / 8,  # the middle of the range for 64 bits from DRAM
}
