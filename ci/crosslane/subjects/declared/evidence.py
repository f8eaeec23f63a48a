"""What a runner's machine code says of its declared functions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from crosslane.arch.constants import constants
from crosslane.toolchain.machine_code import MachineCode

SIGNS = "signs"  # the note that lists the telling instructions
_TABLE = "xl_variants"
_OWN, _REFERENCE = 1, 5  # in one of its rows: native/runner/functions/declared.h
_MOST_CONSTANTS = 256  # of one variant, the nearest to its start


def entries(code: MachineCode, count: int) -> Iterator[tuple[int, int]]:
    """Where each variant starts, and its reference."""
    for row in code.pointers_at(code.address_of(_TABLE), count):
        words = code.pointers_at(row, _REFERENCE + 1)
        yield code.arch.entries(words[_OWN], 0)[0], code.arch.entries(words[_REFERENCE], 0)[0]


def constants_near(code: MachineCode, starts: Iterable[int]) -> tuple[list[int], list[int]]:
    """Those that these functions and their callees compare with, and the others that they hold."""
    found = [
        one
        for part in code.reachable(starts)
        for one in constants(code.lines(part), code.arch.arithmetic, code.data_at)
        if abs(one.value) > 2
    ]
    compared = dict.fromkeys(one.value for one in found if one.is_compared)
    others = dict.fromkeys(one.value for one in found if one.value not in compared)
    return [*compared][:_MOST_CONSTANTS], [*others][:_MOST_CONSTANTS]


def telling_instructions(code: MachineCode, patterns: Iterable[str]) -> dict[str, list[int]]:
    """For each pattern, the first that matches it in each stretch of code without a jump.

    A pattern may go on with the name of the subject's function that is called.
    """
    found: dict[str, list[int]] = defaultdict(list)
    for pattern in patterns:
        matches = re.compile(pattern).match
        for part in code.parts:
            lines = code.lines(part)
            landings, is_found = {line.place for line in lines}, False
            for line in lines:
                if line.address in landings:
                    is_found = False
                callee = f" <{code.label_of(line.place)}>" if line.place in code.parts else ""
                if not is_found and matches(line.text + callee):
                    found[pattern].append(line.address)
                    is_found = True
                if line.place is not None:
                    is_found = False
    return found
