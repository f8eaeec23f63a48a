"""One process that judges cases: its long-lived guests, and what it has found."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field

from crosslane.audit.memo import Memo
from crosslane.audit.records import run_case
from crosslane.audit.suites.plan import Item, SuitePlan
from crosslane.guest.session import Guest
from crosslane.ops.cases.case import Case, Group
from crosslane.results.schema import CaseRecord, Failure
from crosslane.support.errors import FatalError
from crosslane.support.vocabulary import PASSES
from crosslane.trace.reach import Executed, ReachLog


@dataclass
class WorkerResults:
    """On one target."""

    records: dict[str, CaseRecord] = field(default_factory=dict)
    executed: Executed = field(default_factory=dict)
    error: str = ""
    # The rest is from probing.
    hits: dict[str, list[int]] = field(default_factory=dict)  # of each case
    all_hits: set[int] = field(default_factory=set)  # with those that no one case is known for
    stopped: dict[str, Failure] = field(default_factory=dict)
    hung: set[str] = field(default_factory=set)  # operations
    # The marks of each group that ran to its end and hit no probe.
    marks: dict[Group, set[int]] = field(default_factory=dict)
    recurring: set[int] = field(default_factory=set)  # marks that a case hits on its second run
    lasting: set[int] = field(default_factory=set)  # probes and marks of calls that wrote statics

    def add(self, other: "WorkerResults") -> None:
        for name, part in vars(other).items():
            own = getattr(self, name)
            if isinstance(own, str):
                setattr(self, name, own or part)
            else:
                own.update(part)


class Worker:
    def __init__(self, plan: SuitePlan, cleanup: ExitStack) -> None:
        self._plan = plan
        self._cleanup = cleanup
        cleanup.callback(plan.graphs.portable.close)
        self._guests: dict[str, Guest] = {}
        self._reach_logs: dict[str, ReachLog] = {}
        self._lost: set[str] = set()
        self._found: dict[str, WorkerResults] = defaultdict(WorkerResults)

    def take(self) -> dict[str, WorkerResults]:
        """What it has found since it was last asked."""
        found, self._found = self._found, defaultdict(WorkerResults)
        return found

    def check(self, item: Item) -> None:
        # What a watched runner executes is credited to each case, so its reference must run too.
        with Memo(item.cases[0][0], self._plan.seed, not self._plan.watched) as memo:
            for case, targets in item.cases:
                self._judge(case, [target for target in targets if target not in self._lost], memo)

    def _judge(self, case: Case, waiting: list[str], memo: Memo) -> None:
        while waiting:
            try:
                guests = ((target, self._guest(target)) for target in waiting.copy())
                for target, record in run_case(case, self._plan.seed, guests, memo):
                    if reach_log := self._reach_logs.get(target):
                        # Or a case that proves nothing would hide what later ones execute.
                        reach_log.credit(case.id, forget=record["verdict"] not in PASSES)
                    waiting.remove(target)
                    self._found[target].records[case.id] = record
            except FatalError as error:  # the other targets go on
                self._lost.add(waiting[0])
                self._found[waiting.pop(0)].error = str(error)

    def _guest(self, target: str) -> Guest:
        if target in self._plan.watched:
            return self._reach_log(target).guest
        if target not in self._guests:
            if len(self._guests) >= self._plan.sessions:  # more targets than a board has sessions
                self._guests.popitem()[1].__exit__()
            self._guests[target] = self._cleanup.enter_context(Guest(self._plan.launches[target]))
        return self._guests[target]

    def _reach_log(self, target: str) -> ReachLog:
        if target not in self._reach_logs:
            reach_log = ReachLog(self._plan.watched[target])
            self._cleanup.callback(lambda: self._found[target].executed.update(reach_log.executed))
            self._reach_logs[target] = self._cleanup.enter_context(reach_log)
        return self._reach_logs[target]
