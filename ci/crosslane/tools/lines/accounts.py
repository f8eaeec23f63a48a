"""The state of each changed line, from what the cases executed on each target."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crosslane.audit.run import Ready
from crosslane.results.schema import CaseRecord
from crosslane.subjects import Subject
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.changed import ChangedLine, Role, State
from crosslane.tools.lines.effect import Effect
from crosslane.tools.lines.evidence import PROBE, Evidence, judged_addresses, with_probes
from crosslane.tools.lines.outline import Entity, Kind, Outline, Statement
from crosslane.tools.lines.reading import Place, Reading
from crosslane.trace.lines import LineTable, read_line_table
from crosslane.trace.reach import Executed, Watch


@dataclass
class Account:
    """Targets are listed by name."""

    kept_by: list[str] = field(default_factory=list)
    run_on: list[str] = field(default_factory=list)
    run_in_vain_on: list[str] = field(default_factory=list)  # by cases that judge nothing new
    has_code: bool = False
    function: str = ""  # the one that holds it, or the macro or declaration that it is a part of
    is_in_function: bool = False
    is_entered: bool = False  # that function ran


@dataclass(frozen=True)
class _Question:
    """It is answered with yes if one of its statements ran."""

    line: ChangedLine
    entity: Entity
    outline: Outline
    users: dict[Place, Entity]


# Runs the same cases on another snapshot. For each target: what the judged cases executed.
Rerun = Callable[[Subject, Callable[[Ready], Watch]], dict[str, tuple[Ready, set[int]]]]


class Accounts:
    """Give `watch` to the run of the new side, and then each target's outcome to `add`."""

    def __init__(self, lines: Sequence[ChangedLine], effects: Iterable[Effect]) -> None:
        self.accounts: dict[Place, Account] = defaultdict(Account)
        self._questions = {effect: list(_questions(lines, effect)) for effect in effects}
        self._tables: dict[Path, LineTable] = {}
        self._open: dict[Effect, dict[Place, tuple[Statement, Account]]] = defaultdict(dict)
        for effect, questions in self._questions.items():
            names = [target.name for target in effect.configuration.targets]
            for line in (line for line in lines if line.is_kept(effect)):
                self.accounts[line.place].kept_by += names
            for one in questions:
                account = self.accounts[one.line.place]
                account.has_code, account.function = True, " or ".join(one.entity.names[-1:])
                account.is_in_function = one.entity.kind is Kind.FUNCTION

    def _entities(self, effect: Effect) -> set[Entity]:
        return {e for one in self._questions[effect] for e in (one.entity, *one.users.values())}

    def _table(self, engine: Engine, effect: Effect, ready: Ready) -> LineTable:
        if (runner := ready.runner.path) not in self._tables:
            files = {entity.file for entity in self._entities(effect)}
            self._tables[runner] = read_line_table(engine, ready.target.arch, runner, files)
        return self._tables[runner]

    def watch(self, engine: Engine, effect: Effect, ready: Ready, *, by_kernel: bool) -> Watch:
        table = self._table(engine, effect, ready)
        functions = {
            f for one in self._entities(effect) for f in table.functions(one.file, one.lines)
        }
        starts = (function.start for function in functions)
        return Watch.around(ready.runner.path, starts, by_kernel=by_kernel)

    def add(
        self,
        engine: Engine,
        effect: Effect,
        ready: Ready,
        executed: Executed,
        cases: Iterable[CaseRecord],
    ) -> None:
        table, target = self._table(engine, effect, ready), ready.target.name
        judged = Evidence(table, judged_addresses(executed, cases))
        by_any = Evidence(table, {at for addresses in executed.values() for at in addresses})
        for one in self._questions[effect]:
            account, (file, line) = self.accounts[one.line.place], one.line.place
            account.is_entered |= bool(judged.touched(file, one.entity.lines))
            if has_run := _ran(judged, one, effect.head):
                account.run_on += [target] * (target not in account.run_on)
            elif _ran(by_any, one, effect.head):
                account.run_in_vain_on.append(target)
            elif has_run is None and (statement := one.outline.statement(line)):
                self._open[effect][file, line] = statement, account

    def settle(self, engine: Engine, effect: Effect, rerun: Rerun | None) -> None:
        """Decide the lines of which the optimizer left no clear trace, by a build with probes.

        Without one, they count as run if their function ran.
        """
        unclear = {
            place: one for place, one in self._open.pop(effect, {}).items() if not one[1].run_on
        }
        statements = [*dict.fromkeys((file, one[0]) for (file, _), one in unclear.items())]
        probes: dict[Path, dict[int, int]] = {}

        def watch(ready: Ready) -> Watch:
            symbols = binutil(engine, ready.target.arch, "nm", ready.runner.path)
            found = re.findall(rf"(?m)^(\w+) . {PROBE}(\d+)_", symbols)
            probes[ready.runner.path] = {int(address, 16): int(n) for address, n in found}
            return Watch.around(ready.runner.path, probes[ready.runner.path])

        runs = rerun(with_probes(effect.sides.head, statements), watch) if rerun and unclear else {}
        for target, (ready, executed) in runs.items():
            hit = {statements[n] for at, n in probes[ready.runner.path].items() if at in executed}
            for (file, _), (statement, account) in unclear.items():
                account.run_on += [target] * ((file, statement) in hit)
        for _, account in unclear.values() if not runs else ():
            account.run_on += account.kept_by[:1] * account.is_entered

    def state(self, line: ChangedLine) -> State:
        account = self.accounts[line.place]
        if line.role is Role.NO_CODE:
            return State.NO_CODE
        if line.role is Role.CONDITION:
            has_flips = any(effect.has_flips for effect in self._questions if line.is_kept(effect))
            return State.NO_CODE if has_flips else State.NOT_COMPILED
        if not account.kept_by:
            is_brace = line.source.is_punctuation(line.line) and line.role is Role.NEIGHBOUR
            return State.NO_CODE if is_brace and not line.deleted else State.NOT_COMPILED
        if not account.has_code:
            return State.NO_CODE
        return State.RUN if account.run_on else State.NOT_RUN


def _questions(lines: Sequence[ChangedLine], effect: Effect) -> Iterator[_Question]:
    reading = effect.head
    users: dict[Entity, dict[Place, Entity]] = {}
    for line in lines:
        if line.role in (Role.NO_CODE, Role.CONDITION) or not line.is_kept(effect):
            continue
        if line.deleted and not _leaves_a_gap(line, effect.base):
            continue
        for outline in reading.outlines(*line.place):
            entity = outline.entity(line.line)
            if entity.kind is Kind.FUNCTION:
                directive = line.source.directive_at.get(line.line)
                is_brace = line.source.is_punctuation(line.line)
                if not directive and (not is_brace or outline.closes_empty_block(line.line)):
                    yield _Question(line, entity, outline, {})
            elif entity.kind in (Kind.MACRO, Kind.DECLARATION) and entity.names:
                users[entity] = users.get(entity) or reading.users(entity)
                # A macro that only conditions ask for counts through the lines that they let in.
                if users[entity] or not any(reading.mentions(entity)):
                    yield _Question(line, entity, outline, users[entity])


def _leaves_a_gap(line: ChangedLine, base: Reading) -> bool:
    """Whether what was deleted was a part of something that is still there."""
    return any(
        (entity.file, entity.lines.start) not in line.deleted
        for place in line.deleted
        for entity in base.entities(*place)
    )


def _ran(evidence: Evidence, question: _Question, reading: Reading) -> bool | None:
    entity, line = question.entity, question.line.line
    if entity.kind is Kind.FUNCTION:
        statement = question.outline.statement(line)
        return evidence.ran(entity, statement, line) if statement else False

    def has_run(place: Place, user: Entity) -> bool:
        if not evidence.touched(user.file, user.lines):
            return False
        statements = [outline.statement(place[1]) for outline in reading.outlines(*place)]
        return any(not one or evidence.ran(user, one, place[1]) is not False for one in statements)

    is_own_code = bool(
        evidence.touched(entity.file, [line])
    )  # a macro's call can define a function
    return is_own_code or any(has_run(*user) for user in question.users.items())
