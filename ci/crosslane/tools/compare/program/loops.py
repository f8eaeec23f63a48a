"""The innermost loops of functions, found by their backward branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from crosslane.arch import Arch
from crosslane.arch.instruction import Instruction
from crosslane.arch.listing import Line, is_padding
from crosslane.config.matrix import Target
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import Engine
from crosslane.tools.cost.estimate import simulate
from crosslane.trace.binary import Binary, MachineFunction

_LONGEST_LOOP = 2000  # instructions


@dataclass(frozen=True, eq=False)
class _Body:
    arch: Arch
    instructions: list[Instruction]
    flags: int = 0


def instruction_count(lines: Sequence[Line]) -> int:
    return sum(not is_padding(line) for line in lines)


def _innermost(lines: Sequence[Line]) -> list[range]:
    """By index. A branch back over a return joins a shared ending, and is no loop."""
    indexes = {line.address: index for index, line in enumerate(lines)}
    found: list[range] = []
    free = 0  # past the last loop or return; an inner loop ends before its outer one
    for index, line in enumerate(lines):
        first = indexes.get(line.place, -1) if line.place else -1
        if line.text.startswith("ret"):
            free = index + 1
        elif free <= first <= index < first + _LONGEST_LOOP and not line.text.startswith("call"):
            found.append(range(first, free := index + 1))
    return found


def loop_cycles(
    engine: Engine, target: Target, binary: Binary, listed: Mapping[MachineFunction, Sequence[Line]]
) -> dict[MachineFunction, list[float | None]]:
    """For one turn of each; None where there is no estimate."""
    bodies: dict[MachineFunction, list[tuple[_Body]]] = {}
    with binary.path.open("rb") as file:
        elf = ELFFile(file)
        for function, lines in listed.items():
            file.seek(next(elf.address_offsets(function.start)))
            code = file.read(function.size)
            ends = [*(line.address for line in lines[1:]), function.start + function.size]
            bodies[function] = []
            for span in _innermost(lines):
                places = [(lines[i].address, ends[i]) for i in span if not is_padding(lines[i])]
                body = [
                    Instruction(at, code[at - function.start : end - function.start], "", "")
                    for at, end in places
                ]
                bodies[function].append((_Body(target.arch, body),))
    try:
        cycles = simulate(engine, target, {loop for own in bodies.values() for loop in own})
    except ToolchainError as error:
        say(f"No estimate of cycles on {target.name}: {error.cause}", "yellow")
        cycles = {}
    return {function: [cycles.get(loop) for loop in own] for function, own in bodies.items()}
