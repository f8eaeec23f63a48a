"""A worker that judges nothing, and only notes which probes and marks each case hits."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress

from crosslane.audit.drawing import CodecError
from crosslane.audit.memo import Memo
from crosslane.audit.records import failed_check, is_added_check
from crosslane.audit.suites.plan import Item, SuitePlan
from crosslane.audit.suites.worker import Worker
from crosslane.audit.trial import both_sides
from crosslane.ops.call import Call, Ending
from crosslane.ops.cases.case import Case


class Prober(Worker):
    def __init__(self, plan: SuitePlan, cleanup: ExitStack) -> None:
        super().__init__(plan, cleanup)
        self._recurring: dict[str, set[int]] = defaultdict(set)

    def check(self, item: Item) -> None:
        """Most items hit nothing, and asking once after all their cases shows that."""
        (first, its_targets), *others = item.cases
        self._marks: dict[str, set[int]] = defaultdict(set)
        self._eventful: set[str] = set()  # targets on which it may go otherwise than in the base
        with Memo(first, self._plan.seed) as self._memo:
            self._probe_alone(first, its_targets)
            self._find_recurring(first, its_targets)
            targets = {*self._plan.probing}
            quiet = targets - self._eventful if len(targets) <= self._plan.sessions else set()
            quiet -= self._probe_together([(case, quiet & {*own}) for case, own in others])
            for case, own in others:
                self._probe_alone(case, [one for one in own if one not in quiet])
                for target in quiet & {*own}:
                    self._found[target].hits[case.id] = []
        for case, own in item.cases:
            for target in {*own} - self._eventful:
                self._found[target].marks[case.group] = self._marks[target]

    def _probe_alone(self, case: Case, targets: Iterable[str]) -> None:
        call = None
        for target in targets:
            call = self._run(case, target, call)
            self._found[target].hits[case.id] = self._take_hits(target)

    def _find_recurring(self, case: Case, targets: Iterable[str]) -> None:
        """Some functions run only the first time, and later cases rely on what they left."""
        for target in targets:
            if first_time := self._marks[target] - self._recurring[target]:
                self._run(case, target, None)
                hits, marks = self._take_all(target)
                self._found[target].all_hits.update(hits)
                if hits:
                    self._eventful.add(target)
                self._marks[target] |= marks
                self._recurring[target] |= first_time & marks
                self._found[target].recurring |= first_time & marks

    def _probe_together(self, cases: Collection[tuple[Case, set[str]]]) -> set[str]:
        """Returns the targets that have any hits, or whose runner was lost with them."""
        lost = set()
        for case, targets in cases:
            call = None
            for target in targets:
                before = self._starts(target)
                call = self._run(case, target, call)
                if self._starts(target)[: len(before)] != before:
                    lost.add(target)
        used = {target for _, targets in cases for target in targets}
        hits = {target: self._take_hits(target) for target in used}
        for target in used:  # some code runs only the first time
            self._found[target].all_hits.update(hits[target])
        self._eventful |= lost
        return lost | {target for target in used if hits[target]}

    def _starts(self, target: str) -> list[int]:
        guest = self._guests.get(target)
        return [one.starts for one in guest.running] if guest else []

    def _take_all(self, target: str) -> tuple[list[int], set[int]]:
        hits, marks, lasting = self._plan.probing[target].take_all(self._guests[target])
        self._found[target].lasting |= lasting
        return hits, marks

    def _take_hits(self, target: str) -> list[int]:
        hits, marks = self._take_all(target)
        self._marks[target] |= marks
        if hits:
            self._eventful.add(target)
        return hits

    def _run(self, case: Case, target: str, call: Call | None) -> Call | None:
        """`call` is the case's on another target."""
        is_new, guest = target not in self._guests, self._guest(target)
        if is_new:
            self._plan.probing[target].take_all(guest)  # those of its start
        with suppress(CodecError):
            if call is None or not case.info.is_decodable:
                call = self._memo.call(case, guest)
            for one, portable in both_sides(guest, call):
                reply = guest.call(one, portable=portable)
                if failure := failed_check(one, reply):
                    self._found[target].stopped[case.id] = failure
                if reply.ending is Ending.TIMEOUT:
                    self._found[target].hung.add(case.op)
                if (failure and is_added_check(failure)) or reply.ending is Ending.TIMEOUT:
                    self._eventful.add(target)
            return call
        self._eventful.add(target)
        return None
