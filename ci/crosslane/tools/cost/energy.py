"""Energy, from counts and published figures. Only a ratio of two such sums means anything."""

from collections.abc import Mapping

from crosslane.arch.instruction import InstructionClass
from crosslane.config.energy import EXTRA_REGISTER, MEMORY_BYTE, PICOJOULES
from crosslane.config.matrix import Target

CAVEAT = "Energy is an estimate from published figures, which no meter has checked."


def picojoules(target: Target, counts: Mapping[str, int], memory_bytes: int) -> float:
    each = PICOJOULES | dict(target.energy)
    extra_registers = counts.get("weighted", 0) - counts.get("instructions", 0)
    instructions = sum(each[kind] * counts.get(kind, 0) for kind in InstructionClass)
    return instructions + each[EXTRA_REGISTER] * extra_registers + each[MEMORY_BYTE] * memory_bytes
