"""Estimated cycles: llvm-mca runs each hot loop of a profile on a model of a core."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypedDict, TypeVar

from crosslane.arch import Arch
from crosslane.arch.instruction import Instruction
from crosslane.config.matrix import Target
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.trace.profile import Loop, Profile

_HOT_LOOPS = 6
_LEAST_SHARE = 0.02
# A short loop is repeated to this length, so that filling the pipeline counts for little.
_LEAST_INSTRUCTIONS = 200
_ITERATIONS = 8
# llvm-mca charges a call 100 cycles.
_CALL = re.compile(r"(call|ret)q?\b|(blr?|jalr?|bctrl|brasl|basr)\b")
_REGION = re.compile(r"Code Region - (\d+)\n.*?Total Cycles: +(\d+)", re.S)


class InstructionRun(Protocol):
    """Instructions that run in a row."""

    @property
    def arch(self) -> Arch: ...

    @property
    def flags(self) -> int: ...

    @property
    def instructions(self) -> list[Instruction]: ...


_Loop = TypeVar("_Loop", bound=tuple[InstructionRun, ...])


class HotLoop(TypedDict):
    function: str
    instructions: int  # in one turn
    turns: int
    cycles: float  # for one turn


class Estimate(TypedDict):
    core_model: str
    cycles: int
    loops: list[HotLoop]


def estimate_cycles(
    engine: Engine, target: Target, profiles: Sequence[Profile | None]
) -> list[Estimate | None]:
    """Code outside the hot loops is taken to run at their average rate."""
    hot = [_hot_loops(profile) if profile else [] for profile in profiles]
    try:
        cycles = simulate(engine, target, {loop for loops in hot for loop in loops})
    except ToolchainError as error:
        say(f"No estimate of cycles on {target.name}: {error.cause}", "yellow")
        return [None] * len(profiles)
    return [_estimate(target, *pair, cycles) for pair in zip(profiles, hot, strict=True)]


def _length(loop: Sequence[InstructionRun]) -> int:
    return sum(len(block.instructions) for block in loop)


def _hot_loops(profile: Profile) -> list[Loop]:
    work = {loop: turns * _length(loop) for loop, turns in profile.loops.items()}
    hottest = sorted(work, key=lambda loop: -work[loop])[:_HOT_LOOPS]
    least = _LEAST_SHARE * max(work.values(), default=0)
    return [loop for loop in hottest if work[loop] > least]


def _estimate(
    target: Target, profile: Profile | None, hot: list[Loop], simulated: dict[Loop, float]
) -> Estimate | None:
    cycles = {loop: simulated[loop] for loop in hot if loop in simulated}
    if not (profile and cycles):
        return None
    turns = profile.loops
    loops: list[HotLoop] = [
        {
            "function": profile.function_of(max(loop, key=lambda b: len(b.instructions))).name,
            "instructions": _length(loop),
            "turns": turns[loop],
            "cycles": round(each, 2),
        }
        for loop, each in cycles.items()
    ]
    covered = sum(loop["turns"] * loop["instructions"] for loop in loops)
    rate = sum(turns[loop] * each for loop, each in cycles.items()) / covered
    total = round(rate * profile.total.instructions)
    return {"core_model": target.core_model, "cycles": total, "loops": loops}


def simulate(engine: Engine, target: Target, loops: set[_Loop]) -> dict[_Loop, float]:
    """Cycles for each turn. Loops with the same text are simulated once."""
    if not target.core_model:
        raise ToolchainError("the matrix file gives it no core_model")
    if not loops:
        return {}
    encodings = {one.encoding for loop in loops for block in loop for one in block.instructions}
    texts = _disassemble(engine, target, sorted(encodings))
    bodies = {loop: "\n".join(_assembly(loop, texts)) for loop in loops}
    copies = {body: math.ceil(_LEAST_INSTRUCTIONS / _length(loop)) for loop, body in bodies.items()}
    regions = list(copies)
    source = "".join(
        f"# LLVM-MCA-BEGIN {index}\n" + f"{body}\n" * copies[body] + "# LLVM-MCA-END\n"
        for index, body in enumerate(regions)
    )
    options = [f"-mcpu={target.core_model}", f"-iterations={_ITERATIONS}"]
    options += ["-instruction-info=0", "-resource-pressure=0", "-skip-unsupported-instructions=any"]
    report = _run_llvm(engine, target, ["llvm-mca-19", *options], source)
    totals = {regions[int(index)]: int(cycles) for index, cycles in _REGION.findall(report)}
    return {
        loop: totals[body] / copies[body] / _ITERATIONS
        for loop, body in bodies.items()
        if body in totals
    }


def _assembly(loop: Sequence[InstructionRun], texts: dict[bytes, str]) -> Iterator[str]:
    for block in loop:
        yield from block.arch.mca_comments(block.flags)
        lines = (texts[one.encoding] for one in block.instructions)
        yield from (line for line in lines if not _CALL.match(line))


def _disassemble(engine: Engine, target: Target, encodings: Sequence[bytes]) -> dict[bytes, str]:
    """QEMU's text is not assembler. A nop after each instruction keeps the answers apart."""

    def group(encoding: Iterable[int]) -> str:
        return f"[{' '.join(map(hex, encoding))}]\n"

    nop = group(target.arch.nop)
    source = nop + "".join(group(encoding) + nop for encoding in encodings)
    listing = _run_llvm(
        engine, target, ["llvm-mc-19", "--disassemble", f"-mcpu={target.arch.llvm_cpu}"], source
    )
    as_text, _, rest = listing.replace("\t.text\n", "").partition("\n")
    pieces = re.split(f"(?m)^{re.escape(as_text)}$", rest)[:-1]
    if len(pieces) != len(encodings):
        raise ToolchainError("llvm-mc cannot read the code")
    return {encoding: piece.strip() for encoding, piece in zip(encodings, pieces, strict=True)}


def _run_llvm(engine: Engine, target: Target, command: Sequence[str], source: str) -> str:
    triple = "-mtriple" if "mca" in command[0] else "-triple"
    machine = f"{triple}={target.arch.llvm_triple}", f"-mattr={target.arch.llvm_attributes}"
    finished = finish(engine.sandbox([*command, *machine]), stdin=source.encode())
    if finished.status and not finished.text:
        raise ToolchainError(f"{command[0]}: {finished.stderr.strip()[:300]}")
    return finished.text
