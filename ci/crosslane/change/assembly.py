"""In assembly, a block is an instruction that the base's machine code does not have."""

import difflib
import functools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from crosslane.arch.listing import Line, is_padding
from crosslane.audit.stacks import read_stacks
from crosslane.change.blocks import Block, Need
from crosslane.change.builds import sources_of
from crosslane.change.effect import Effect
from crosslane.change.nasm import is_data
from crosslane.change.unit import Place
from crosslane.subjects.notes import UNLISTED, read_json_note
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.machine_code import MachineCode


@dataclass
class Assembled:
    blocks: dict[object, Block] = field(default_factory=dict)  # a probe of these is an address
    places: set[Place] = field(default_factory=set)  # all lines that have instructions


def changed_instructions(
    engine: Engine, effect: Effect, base: Path | None, head: Path
) -> Assembled:
    found, arch = Assembled(), effect.configuration.targets[0].arch
    if not effect.assembly:
        return found

    def code_of(runner: Path) -> MachineCode:
        objdump = functools.partial(binutil, engine, arch, "objdump", runner)
        unlisted = [(start, end, name) for start, end, name in read_json_note(runner, UNLISTED)]
        return MachineCode(runner.read_bytes(), arch, objdump, unlisted)

    old, new = code_of(base) if base else None, code_of(head)
    # By label, so that code may move from one file to another.
    before = {old.label_of(part): part for part in old.parts} if old else {}
    ordinals: Counter[Place] = Counter()
    for source, labels in effect.assembly.items():
        unit = effect.head.units[source]
        own = [
            p
            for p in new.parts
            if new.source_at(p) == source and (unit.is_assembly or new.label_of(p) in labels)
        ]
        addresses = (line.address for part in own for line in new.lines(part))
        stacks = (
            read_stacks(engine, arch, head, effect.sides.head, addresses)
            if unit.is_assembly and not unit.is_nasm  # whose lines are those of its macros
            else {}
        )
        found.places |= {stack[-1][1:] for stack in stacks.values()}
        edited = {place for place in unit.places if place in effect.sides.edited}
        if unit.is_nasm:
            sources = sources_of(effect.sides.head)
            edited = {at for at in edited if not is_data(sources[at[0]].code[at[1]])}
        for part in own:
            label = new.label_of(part)
            former = _instructions(old, before[label]) if old and label in before else {}
            for address, is_deletion in _changed(former, _instructions(new, part)):
                places = {stacks[address][-1][1:]} if address in stacks else edited or {(source, 1)}
                ordinals[min(places)] += 1
                block = Block(Need.RUNS, label, places, probes={address}, is_deletion=is_deletion)
                found.blocks[min(places), "instruction", ordinals[min(places)]] = block
    return found


def _instructions(code: MachineCode, part: int) -> dict[int, str]:
    """A jump is told by the instruction that it goes to."""
    lines = [
        one for one in code.arch.without_addresses(code.lines(part), {}) if not is_padding(one)
    ]
    texts = {line.address: line.text for line in lines}

    def destination(line: Line) -> str:
        other = code.part_at(line.place) if line.place else None
        return texts.get(line.place or 0, code.label_of(other) if other else "")

    return {line.address: f"{line.text} {destination(line)}" for line in lines}


def _changed(old: dict[int, str], new: dict[int, str]) -> list[tuple[int, bool]]:
    addresses, found = list(new), []
    matcher = difflib.SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=False)
    for tag, _, _, start, stop in matcher.get_opcodes():
        if tag == "delete":
            found += [
                (address, True) for address in addresses[min(start, len(addresses) - 1) :][:1]
            ]
        elif tag != "equal":
            found += [(address, False) for address in addresses[start:stop]]
    return found
