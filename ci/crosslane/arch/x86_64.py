"""Classify x86-64 instructions by their AT&T text."""

import re

from crosslane.arch.instruction import Instruction, Kind, Mark, Meaning

_BRANCH = re.compile(r"j|call|ret|loop|notrack|bnd")
_MOVE = re.compile(r"v?(mov|lddqu|p?broadcast|pmov[sz]x|p?maskmov|p?gather|p?extr)")
_ONE_LANE = re.compile(r"(?!vp|p|vbroadcast)\w+(ss|sd)$|v?cvtt?(s[sd]2|si2)|v?mov[dq]$")


def classify(instruction: Instruction, _flags: int) -> Meaning:
    """Arithmetic with a memory operand counts once, as arithmetic."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if _BRANCH.match(mnemonic) or operands.startswith("ret"):
        return Meaning(Kind.BRANCH)
    marks: tuple[Mark, ...] = ()
    if "mm" in operands and not _ONE_LANE.match(mnemonic):
        marks = (Mark.VECTOR, Mark.YMM) if "%ymm" in operands else (Mark.VECTOR,)
    if mnemonic.startswith(("push", "pop")) and not mnemonic.startswith("popcnt"):
        return Meaning(Kind.STORE if mnemonic.startswith("push") else Kind.LOAD)
    if _MOVE.match(mnemonic) and ("(" in operands or ":" in operands):
        destination = operands.rpartition(" ")[2]
        is_store = destination.endswith(")") or ":" in destination
        return Meaning(Kind.STORE if is_store else Kind.LOAD, marks)
    return Meaning(Kind.VECTOR if marks else Kind.SCALAR, marks)
