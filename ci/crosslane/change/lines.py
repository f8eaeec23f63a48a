"""The state of each changed line, from the builds that keep it and the blocks that it holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from more_itertools import map_reduce

from crosslane.change import nasm
from crosslane.change.blocks import Need
from crosslane.change.builds import sources_of
from crosslane.change.diff import Edit, FileDiff
from crosslane.change.effect import Effect, Reading, Sides
from crosslane.change.ledger import Account, Ledger
from crosslane.change.source import Directive, Source, conditions_of
from crosslane.change.unit import Place

SYSTEMS = r"_*(APPLE|MINGW\d*|CYGWIN|EMSCRIPTEN|\w+BSD|ANDROID|AIX|WIN32|wasi)_*"
_OTHER_SYSTEM = re.compile(rf"#(if|elif|ifdef) ((defined)?[ (]*{SYSTEMS}[ )|&]*)+")
_CMAKE_FRAME = re.compile(r"(?i)\s*(else|end(if|foreach|while|function|macro|block))\s*\(|\s*#")
_MESON_FRAME = re.compile(r"\s*(else|endif|endforeach|[\])},\s]*)\s*(#.*)?$")
_CMAKE_BRANCH = re.compile(r"(?i)\s*(if|elseif|else|endif)\s*\(")
_DATA = re.compile(
    r"\s*(\w+:)?\s*\.([248]?byte|[hdx]?word|short|int|long|quad|octa|float|double|single|asci[iz]|string|incbin|fill|zero|space)\b"
)
_NO_INSTRUCTION = re.compile(r"\s*([\w.$]+:)?\s*([.;#@]|$)")


class State(StrEnum):
    RUN = "run"
    NOT_RUN = "not-run"
    NOT_COMPILED = "not-compiled"
    NO_CODE = "no-code"


class Gap(StrEnum):
    """What no build has accounted for, where no block is to blame."""

    HIDDEN = "hidden"  # by a condition
    UNREAD = "unread"
    IDLE_CONDITION = "idle condition"
    IDLE_MACRO = "idle macro"
    UNEVALUATED = "unevaluated"
    ASSEMBLED_DATA = "assembled data"
    UNASSEMBLED = "unassembled"


@dataclass
class ChangedLine:
    place: Place
    accounts: list[Account] = field(default_factory=list)
    gap: Gap | None = None
    clue: str = ""  # paths and conditions, which tell what build could close the gap
    needed: str = ""  # the conditions that would have to hold
    hiding: Sequence[Directive] = ()
    innermost: Directive | None = None  # of the conditions that hide it, if there are several
    is_for_another_system: bool = False  # than Linux
    is_deleted: bool = False  # the gap is that of lines which stood before this one

    @property
    def state(self) -> State:
        if self.gap:
            is_built = self.gap in (Gap.UNEVALUATED, Gap.ASSEMBLED_DATA)
            return State.NOT_RUN if is_built else State.NOT_COMPILED
        if not all(account.is_settled for account in self.accounts):
            return State.NOT_RUN
        needs = {account.block.need for account in self.accounts}
        return State.RUN if needs - {Need.COMPILES} else State.NO_CODE

    @property
    def is_untested(self) -> bool:
        return self.state in (State.NOT_RUN, State.NOT_COMPILED)


def changed_lines(
    sides: Sides, effects: Sequence[Effect], ledger: Ledger | None = None
) -> list[ChangedLine]:
    """With the lines that stay as they were, but whose tokens a macro or a condition changed."""
    lines: dict[Place, ChangedLine] = {}

    def line(place: Place) -> ChangedLine:
        return lines.setdefault(place, ChangedLine(place))

    for account in ledger.accounts.values() if ledger else ():
        for place in account.block.places:
            line(place).accounts.append(account)
    by_tokens = list(lines.values())
    for diff in sides.diffs:
        file = _File(sides, diff, effects, ledger)
        for number in (number for hunk in diff.hunks for number in hunk.new):
            line((diff.new.name, number))
        for edit in diff.edits if effects else ():
            for number in edit.new:
                file.explain(line((diff.new.name, number)), edit, by_tokens)
            if (lost := file.unseen_deletion(edit)) and not line(lost.place).gap:
                lines[lost.place] = lost
    return [lines[place] for place in sorted(lines)]


class _File:
    def __init__(
        self, sides: Sides, diff: FileDiff, effects: Sequence[Effect], ledger: Ledger | None
    ) -> None:
        self._sides, self._diff, self._effects, self._ledger = sides, diff, effects, ledger
        self._heads, self._bases = [one.head for one in effects], [one.base for one in effects]
        # Then nothing is known of it, and the build's error is the verdict.
        self._is_broken = any(one.error for one in self._heads)

    def explain(self, line: ChangedLine, edit: Edit, by_tokens: list[ChangedLine]) -> None:
        source, number = self._diff.new, line.place[1]
        if self._is_broken or line.accounts:
            return
        _find_gap(line, source, number, self._heads)
        if line.gap or not _kept(self._heads, source.name):
            return
        directive = source.as_code.directive_at.get(number)
        if directive and directive.text.startswith("%macro"):
            return
        if directive and directive.is_conditional:
            self._explain_condition(line, directive, edit)
        elif directive and directive.macro:
            self._explain_macro(line, directive.macro, by_tokens)
        elif not directive and self._is_assembly:
            self._explain_assembly(line, source.as_code.code[number])

    @property
    def _is_assembly(self) -> bool:
        name = self._diff.new.name
        units = (
            unit for one in self._heads for unit in one.units.values() if name in unit.branches
        )
        return all(unit.is_assembly or name not in dict(unit.places) for unit in units) and any(
            name in one.head.units[source].branches
            for one in self._effects
            for source in one.assembly
        )

    def _explain_assembly(self, line: ChangedLine, code: str) -> None:
        if not self._ledger:
            return
        is_included = not self._diff.new.name.endswith((".S", ".s"))
        has_blocks = self._ledger.has_instructions
        if _DATA.match(code) or nasm.is_data(code) or (is_included and not has_blocks):
            line.gap = Gap.ASSEMBLED_DATA
        elif not (
            _NO_INSTRUCTION.match(code)
            or line.place in self._ledger.assembled
            or (has_blocks and self._is_in_macro(line))
        ):
            line.gap = Gap.UNASSEMBLED

    def _is_in_macro(self, line: ChangedLine) -> bool:
        above = "\n".join(self._diff.new.as_code.code[: line.place[1]])
        return len(re.findall(r"\.macro\b|\.irpc?\b|\.rept\b", above)) > len(
            re.findall(r"\.end[mr]\b", above)
        )

    def _explain_condition(self, line: ChangedLine, directive: Directive, edit: Edit) -> None:
        """One that asks for other macros may change a build that has not been asked."""
        was = " ".join(self._diff.old.as_code.code[number] for number in edit.old)
        asked = {*re.findall(r"[A-Za-z_]\w*", was)} ^ {*re.findall(r"[A-Za-z_]\w*", str(directive))}
        asked -= {"defined", "if", "ifdef", "ifndef", "elif", "else", "endif"}
        is_replaced = any(number in self._diff.old.as_code.directive_at for number in edit.old)
        if is_replaced and not any(map(self._has_flips, self._effects)):
            line.gap, line.clue = Gap.IDLE_CONDITION, f"{line.place[0]} {was} {directive}"
            if not asked and self._is_respelled(was, directive):
                line.gap = None

    @staticmethod
    def _is_respelled(was: str, directive: Directive) -> bool:
        def plain(text: str) -> list[str]:
            text = re.sub(r"#\s*ifndef", "#if !", re.sub(r"#\s*ifdef", "#if", text))
            return re.findall(r"\w+|[^\s()\\]", text.replace("defined", ""))

        return plain(was) == plain(str(directive))

    def _has_flips(self, effect: Effect) -> bool:
        """Whether the build keeps other lines of the file, among those that were not edited."""
        old, new = self._diff.old.as_code, self._diff.new.as_code
        before = old.lines_in(frozenset(_kept([effect.base], old.name)))
        now = new.lines_in(frozenset(_kept([effect.head], new.name)))
        is_flipped = any(
            (line in now) != (was in before) for line, was in self._diff.origins.items()
        )
        return is_flipped or any(
            min(block.places)[0] == new.name
            for block in effect.probes.blocks.values()
            if block.places
        )

    def _explain_macro(self, line: ChangedLine, macro: str, by_tokens: list[ChangedLine]) -> None:
        names = _users(macro, self._heads)
        sources = sources_of(self._sides.head)
        for other in by_tokens:
            file, number = other.place
            if file in sources and names & {*sources[file].as_code.tokens(number)}:
                line.accounts += other.accounts
        if line.accounts or any(one.is_felt for one in self._effects):
            return
        for name, source in sources.items():
            places = source.as_code.mentions(macro) if self._sides.head.is_in_scope(name) else ()
            kept = _kept(self._heads, name)
            for number in (n for n in places if source.as_code.branch_of(n) not in kept):
                if (own := source.as_code.directive_at.get(number)) and own.macro == macro:
                    continue
                line.gap = Gap.IDLE_MACRO
                line.clue += f" {name} {conditions_of(source.as_code, number)}"

    def unseen_deletion(self, edit: Edit) -> ChangedLine | None:
        """If no build had some of the lines that are gone."""
        diff = self._diff
        last = max(len(diff.new.code) - 2, 1)
        line = ChangedLine((diff.new.name, min(edit.position, last)), is_deleted=True)
        if self._is_broken or any(one.error for one in self._bases):
            return None
        for number in edit.old if not edit.new else ():
            _find_gap(line, diff.old, number, self._bases)
            if line.gap and line.gap is not Gap.UNEVALUATED:
                return line
        return None


def _kept(readings: Iterable[Reading], file: str) -> set[int]:
    return {branch for one in readings for branch in one.branches.get(file, ())}


def _find_gap(line: ChangedLine, source: Source, number: int, readings: Sequence[Reading]) -> None:
    name, plans = source.name, [one.plan for one in readings]
    if kept := _kept(readings, name):
        code = source.as_code
        hiding = [branch for branch in code.nesting(number) if branch not in kept]
        if hiding and code.code[number].strip():
            line.gap, line.hiding = Gap.HIDDEN, code.branches[hiding[0]].conditions
            line.needed = conditions_of(code, number)
            conditions = [code.branches[branch].conditions for branch in hiding]
            line.innermost = conditions[-1][-1] if conditions[1:] else None
            line.is_for_another_system = any(
                _OTHER_SYSTEM.fullmatch(str(some[-1])) for some in conditions
            )
            line.clue = " ".join([name, *(one.text for some in conditions for one in some)])
    elif evaluated := {n for plan in plans for n in plan["evaluated"].get(name, ())}:
        frame = _MESON_FRAME if name.endswith("meson.build") else _CMAKE_FRAME
        if number not in evaluated and not frame.match(source.code[number]):
            line.gap, line.clue = Gap.UNEVALUATED, cmake_conditions(source, number)
            line.needed = re.sub(r"NOT\s+\w+", "", line.clue)
    elif name not in readings[0].subject.declarations() and not any(
        name in plan["opened"] for plan in plans
    ):
        line.needed = conditions_of(source, number)
        line.gap, line.clue = Gap.UNREAD, f"{name} {line.needed}"


def cmake_conditions(source: Source, number: int) -> str:
    found, depth, is_own = [], 0, True
    for code in reversed(source.code[: number + 1]):
        word = branch[1].lower() if (branch := _CMAKE_BRANCH.match(code)) else ""
        if not depth and is_own and word in ("if", "elseif", "else"):
            found.append(code.strip())
            is_own = False
        is_own |= word == "if" and not depth
        depth = max(depth + (word == "endif") - (word == "if"), 0)
    return " in ".join(found)


def _users(macro: str, readings: Iterable[Reading]) -> set[str]:
    """With the macros that expand to it."""
    units = (unit for one in readings for unit in one.units.values())
    uses = ((word, name) for unit in units for name, words in unit.macros.items() for word in words)
    users = map_reduce(uses, lambda use: use[0], lambda use: use[1], set)
    found, waiting = set(), {macro}
    while waiting:
        found |= waiting
        waiting = {name for word in waiting for name in users.get(word, ())} - found
    return found


def gaps(sides: Sides, effects: Sequence[Effect]) -> Iterator[ChangedLine]:
    return (line for line in changed_lines(sides, effects) if line.gap)
