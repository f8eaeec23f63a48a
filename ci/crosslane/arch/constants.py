"""The numbers that a function's machine code builds, and those that it compares with.

It is read from top to bottom, whatever its jumps. A wrong guess only adds a case.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from crosslane.arch.listing import Line

NUMBER = r"(?P<n>-?(?:0x[0-9a-f]+|\d+))"
_OPERAND = re.compile(r"[a-z]+\d*[a-z]?")


@dataclass(frozen=True)
class ConstantStep:
    """An instruction that makes a number.

    Its pattern has the group `n`, and may have `shift`, the register `to`, and the register `base`.
    A base that is not known counts as 0, so `x - 1101` leaves -1101.
    """

    pattern: str
    value: Callable[[int, int, int], int] = lambda base, n, shift: base + (n << shift)


def subtracting(base: int, n: int, shift: int) -> int:
    return base - (n << shift)


@dataclass(frozen=True)
class ConstantRules:
    steps: tuple[ConstantStep, ...]
    compares: str  # a pattern for the instructions that do
    register: Callable[[str], str] = str  # one name for all its widths
    page: str = r"(?!)"  # an instruction that puts a page's address into `to`
    in_page: str = r"(?!)"  # one that then names the place `n` bytes from `base`


class Constant(NamedTuple):
    value: int
    is_compared: bool = False


def constants(
    lines: Iterable[Line], rules: ConstantRules, data_at: Callable[[int], int | None]
) -> Iterator[Constant]:
    """`data_at` gives the word of constant data at an address, if there is any."""
    known: dict[str, int] = {}
    pages: dict[str, int] = {}
    for line in lines:
        if page := re.match(rules.page, line.text):
            pages[page["to"]] = line.place or 0
            continue
        place, is_in_page = line.place, False
        if (inside := re.match(rules.in_page, line.text)) and inside["base"] in pages:
            place, is_in_page = pages.pop(inside["base"]) + int(inside["n"] or "0", 0), True
        operands = list(map(rules.register, _OPERAND.findall(line.text.partition(" ")[2])))
        held = [known[name] for name in operands if name in known]
        to, value, number = _made(line, rules, known)
        if place is not None and place != value and (word := data_at(place)) is not None:
            yield Constant(word)
            value = None
        if value is not None and not is_in_page:
            yield Constant(value)
        if re.match(rules.compares, line.text):
            # A range is tested by taking off its start, and comparing with its length.
            numbers = held if value is None else [*held, number]
            yield from (Constant(abs(one), True) for one in numbers)
            yield Constant(sum(map(abs, numbers)), True)
        elif to is None:
            for name in operands[:1] + operands[-1:]:  # either end may be what it writes
                known.pop(name, None)
        if to is not None and value is not None and not is_in_page:
            known[to] = value


def _made(
    line: Line, rules: ConstantRules, known: dict[str, int]
) -> tuple[str | None, int | None, int]:
    """The register that it sets, the value, and the number as it stands in the instruction."""
    for step in rules.steps:
        if found := re.match(step.pattern, line.text):
            parts = found.groupdict()
            number, shift = int(parts["n"], 0), int(parts.get("shift") or "0", 0)
            if 2**63 <= number < 2**64:
                number -= 2**64
            base = known.get(rules.register(parts.get("base") or ""), 0)
            to = parts.get("to") and rules.register(parts["to"])
            return to, step.value(base, number, shift), number << shift
    return None, None, 0
