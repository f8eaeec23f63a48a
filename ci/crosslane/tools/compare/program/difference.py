"""What differs between two builds of a program. Nothing is run."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from posixpath import basename
from typing import TypedDict

from crosslane.config.matrix import Compiler, Target
from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.tools.compare.functions import compare_functions, kind_of_change
from crosslane.tools.compare.listing import disassembled
from crosslane.tools.compare.program.build import SOURCES, BuiltProgram, Tree, build_program
from crosslane.tools.compare.program.loops import instruction_count, loop_cycles
from crosslane.tools.compare.sides import blaming
from crosslane.tools.compare.structs import StructChange, compare_structs
from crosslane.tools.cost.figures import demangle
from crosslane.trace.binary import Binary, MachineFunction

MOST_STUDIED = 200  # functions whose loops and callers are worked out
MOST_UNITS = 12  # whose structs are read: a changed header shows in any unit that has it
_SOURCE = re.compile(rf"(\.\./src/)?{SOURCES}/")
_MENTION = re.compile(r"^ *([0-9a-f]+):\t.*?\b([0-9a-f]+) <[^+>]*>", re.M)


class FunctionSize(TypedDict):
    bytes: int
    instructions: int | None  # None past the most that are studied, as are the next two
    loops: int | None
    loop_cycles: float | None  # for one turn of each innermost loop


class ProgramFunction(TypedDict):
    name: str
    source: str
    change: str  # modified, new or removed
    base: FunctionSize | None
    head: FunctionSize | None
    callers: list[str]


class ProgramChange(TypedDict):
    name: str
    core_model: str
    functions: list[ProgramFunction]  # the largest change first
    unchanged_functions: int
    base_code_bytes: int
    head_code_bytes: int
    structs: list[StructChange]
    unread_units: int  # changed ones whose structs were not read


def compare_trees(
    engine: Engine, target: Target, compiler: Compiler, trees: Mapping[str, Tree], name: str
) -> ProgramChange:
    with tempfile.TemporaryDirectory() as folder:
        built = []
        for side, tree in trees.items():
            with blaming(side, str(tree.folder)):
                built.append(
                    build_program(engine, tree, name, target, compiler, Path(folder, side))
                )
        return _compare(engine, target, name, *built)


def _compare(
    engine: Engine, target: Target, name: str, base: BuiltProgram, head: BuiltProgram
) -> ProgramChange:
    differing = base.differing_sources(head)
    binaries = Binary(base.path), Binary(head.path)
    found = compare_functions(
        engine, target.arch, *binaries, lambda unit: basename(unit) in differing, _is_own
    )
    pairs = sorted(found.pairs, key=lambda pair: -found.size_of_change(pair))
    studied = [[one for pair in pairs[:MOST_STUDIED] if (one := pair[side])] for side in (0, 1)]
    shapes = [_shapes(engine, target, *side) for side in zip(binaries, studied, strict=True)]
    gone = [old for old, new in pairs[:MOST_STUDIED] if old and not new]
    old_callers = _callers(engine, target, binaries[0], gone)
    new_callers = _callers(engine, target, binaries[1], studied[1])
    calling = {one for side in (old_callers, new_callers) for own in side.values() for one in own}
    names = demangle(engine, target, found.names | calling)

    def shape(side: int, one: MachineFunction | None) -> FunctionSize | None:
        if not one:
            return None
        unstudied = FunctionSize(bytes=one.size, instructions=None, loops=None, loop_cycles=None)
        return shapes[side].get(one, unstudied)

    def callers_of(one: MachineFunction, callers: Mapping[MachineFunction, set[str]]) -> list[str]:
        return sorted({names.get(caller, caller) for caller in callers.get(one, ())})

    # The units of the largest changes come first.
    units = dict.fromkeys(basename(one.source) for pair in pairs for one in pair if one)
    read = [*units | dict.fromkeys(sorted(differing))][:MOST_UNITS]
    return {
        "name": name,
        "core_model": target.core_model,
        "functions": [
            {
                "name": names.get(named.name, named.name),
                "source": _SOURCE.sub("", named.source, count=1),
                "change": kind_of_change(old, new),
                "base": shape(0, old),
                "head": shape(1, new),
                "callers": callers_of(named, new_callers if new else old_callers),
            }
            for old, new in pairs
            if (named := new or old)
        ],
        "unchanged_functions": found.unchanged,
        "base_code_bytes": found.base_bytes,
        "head_code_bytes": found.head_bytes,
        "structs": compare_structs(base.path, head.path, lambda unit: basename(unit) in read),
        "unread_units": len(differing - {*read}),
    }


def _is_own(function: MachineFunction) -> bool:
    return bool(_SOURCE.match(function.source))


def _shapes(
    engine: Engine, target: Target, binary: Binary, functions: Sequence[MachineFunction]
) -> dict[MachineFunction, FunctionSize]:
    lines = disassembled(engine, target.arch, binary, functions)
    cycles = loop_cycles(engine, target, binary, {one: lines[one] for one in functions})
    return {
        one: FunctionSize(
            bytes=one.size,
            instructions=instruction_count(lines[one]),
            loops=len(cycles[one]),
            loop_cycles=None if None in cycles[one] else round(sum(filter(None, cycles[one])), 1),
        )
        for one in functions
    }


def _callers(
    engine: Engine, target: Target, binary: Binary, functions: Sequence[MachineFunction]
) -> Mapping[MachineFunction, set[str]]:
    """Those that call it, jump to it or take its address. A call through a pointer is not seen."""
    if not functions:
        return {}
    wanted = "\n".join(f"<{one.name}>" for one in functions)
    tool, path = target.arch.tool("objdump"), engine.stage(binary.path)
    script = '"$0" -d --no-show-raw-insn "$1" | grep -F -e "$2"'
    listing = finish(engine.sandbox(["sh", "-c", script, tool, path, wanted]))
    if listing.status > 1:
        raise ToolchainError(f"objdump could not read the program: {listing.stderr.strip()}")
    callers: dict[MachineFunction, set[str]] = defaultdict(set)
    for place, goal in _MENTION.findall(listing.text):
        caller, callee = (binary.function_at(int(one, 16)) for one in (place, goal))
        if caller != callee and caller.size:
            callers[callee].add(caller.name)
    return callers
