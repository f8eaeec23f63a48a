"""For a run that has a baseline but is no review: the changed lines that it never ran."""

from collections.abc import Iterable

from more_itertools import map_reduce

from crosslane.audit.run import Audit, Job, Ready
from crosslane.results.schema import CaseRecord, Unrun
from crosslane.subjects import Subject
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.accounts import Accounts
from crosslane.tools.lines.changed import State, changed_lines
from crosslane.tools.lines.configuration import configurations
from crosslane.tools.lines.diff import diff_subjects
from crosslane.tools.lines.effect import Sides, effects_on
from crosslane.tools.lines.untracked import without_unused_files
from crosslane.trace.reach import Executed, Watch


class Onlooker:
    def __init__(self, engine: Engine, base: Subject, job: Job) -> None:
        self._engine = engine
        sides = Sides(base, job.subject, diff_subjects(base, job.subject))
        builds = configurations(job.subject, job.targets, job.compiler)
        sides = without_unused_files(engine, sides, builds)
        effects = effects_on(engine, sides, builds)
        self._effects = {t.name: one for one in effects for t in one.configuration.targets}
        self._lines = changed_lines(sides.diffs, effects)
        self._accounts = Accounts(self._lines, effects)
        self._untraced: set[str] = set()

    def watch(self, ready: Ready) -> Watch:
        effect = self._effects[ready.target.name]
        return self._accounts.watch(self._engine, effect, ready, by_kernel=False)

    def add(self, ready: Ready, executed: Executed | None, cases: Iterable[CaseRecord]) -> None:
        """`executed` is None if nothing was traced. Then no claim is made of its lines."""
        if executed is None:
            self._untraced.add(ready.target.name)
        else:
            self._accounts.add(
                self._engine, self._effects[ready.target.name], ready, executed, cases
            )

    def unrun_in(self, done: Audit) -> list[Unrun]:
        for name, ready in done.ready.items():
            self.add(ready, done.executed.get(name), done.results["targets"][name]["cases"])
        return self.unrun()

    def unrun(self) -> list[Unrun]:
        for effect in self._effects.values():
            self._accounts.settle(self._engine, effect, rerun=None)
        places = [
            line.place
            for line in self._lines
            if self._accounts.state(line) in (State.NOT_RUN, State.NOT_COMPILED)
            if self._untraced.isdisjoint(self._accounts.accounts[line.place].kept_by)
        ]
        by_file = map_reduce(places, lambda place: place[0], lambda place: place[1])
        return [Unrun(file=file, lines=lines) for file, lines in by_file.items()]
