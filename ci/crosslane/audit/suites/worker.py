"""One test process: its long-lived guests, and the file that it appends records to."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from crosslane.audit.records import LendingError, build_call, failed_check, run_case
from crosslane.audit.suites.plan import Item, Plan
from crosslane.audit.trial import both_sides
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending
from crosslane.ops.cases.case import Case
from crosslane.support.errors import FatalError
from crosslane.support.vocabulary import PASSES
from crosslane.trace.reach import START, Witness

FAILED_CASES = "These cases failed:"


class Worker:
    def __init__(self, plan: Plan, folder: Path, cleanup: ExitStack) -> None:
        self._plan = plan
        self._cleanup = cleanup
        cleanup.callback(plan.graphs.portable.close)
        self._guests: dict[str, Guest] = {}
        self._witnesses: dict[str, Witness] = {}
        self._last_kernel: dict[str, tuple[str, str]] = {}
        self._lost: set[str] = set()
        self._log = cleanup.enter_context((folder / f"{os.getpid()}.jsonl").open("a"))

    def check(self, item: Item) -> None:
        if self._plan.probing:
            self._probe(item.cases)
            self._log.flush()
            return
        failures = []
        for case, targets in item.cases:
            waiting = [target for target in targets if target not in self._lost]
            while waiting:
                try:
                    guests = ((target, self._guest(target, case)) for target in waiting.copy())
                    for target, record in run_case(case, self._plan.seed, guests):
                        if witness := self._witnesses.get(target):
                            # Or a case that proves nothing would hide what later ones execute.
                            witness.credit(case.id, forget=record["verdict"] not in PASSES)
                        waiting.remove(target)
                        self._write(target, "case", record)
                        if "failure" in record:
                            failures.append(f"{target} {case.id}")
                except FatalError as error:  # the other targets go on
                    self._lost.add(waiting[0])
                    self._write(waiting.pop(0), "error", str(error))
        self._log.flush()
        if failures:
            pytest.fail("\n".join([FAILED_CASES, *failures]), pytrace=False)

    def _probe(self, cases: Sequence[tuple[Case, list[str]]]) -> None:
        """Most families hit nothing, and asking once after all their cases shows that."""
        targets = {*self._plan.probing}
        hitting = self._probe_case(*cases[0])
        quiet = targets - hitting if len(targets) <= self._plan.sessions else set()
        together = self._probe_together([(case, quiet & {*own}) for case, own in cases[1:]])
        for case, own in cases[1:]:
            self._probe_case(case, [one for one in own if one not in quiet or one in together])
            for target in quiet & {*own} - together.keys():
                self._write(target, "hits", {case.id: []})
        for target, hits in together.items():  # some code runs only the first time
            self._write(target, "hit somewhere", hits)

    def _probe_case(self, case: Case, targets: Iterable[str]) -> set[str]:
        """Returns the targets on which it hit something."""
        call, hitting = None, set()
        for target in targets:
            with suppress(LendingError):
                call = self._run_probed(case, target, call)
            hits = self._plan.probing[target].take_hits(self._guests[target])
            self._write(target, "hits", {case.id: hits})
            hitting |= {target} if hits else set()
        return hitting

    def _probe_together(self, cases: Sequence[tuple[Case, set[str]]]) -> dict[str, list[int]]:
        """The hits of those targets that have any, or whose runner was lost with them."""
        lost = set()
        for case, targets in cases:
            call = None
            for target in targets:
                guest = self._guests.get(target)
                starts = [one.starts for one in guest.running] if guest else []
                with suppress(LendingError):
                    call = self._run_probed(case, target, call)
                now = [one.starts for one in self._guests[target].running]
                lost |= {target} if now[: len(starts)] != starts else set()
        used = {target for _, targets in cases for target in targets}
        hits = {one: self._plan.probing[one].take_hits(self._guests[one]) for one in used}
        return {target: own for target, own in hits.items() if own or target in lost}

    def _run_probed(self, case: Case, target: str, call: Call | None) -> Call:
        """`call` is the case's on another target."""
        is_new, guest = target not in self._guests, self._guest(target, case)
        if is_new:
            self._plan.probing[target].take_hits(guest)  # those of its start
        if call is None or not case.info.is_decodable:
            call = build_call(case, self._plan.seed, guest)
        for one, portable in both_sides(guest, call):
            reply = guest.call(one, portable=portable)
            if failure := failed_check(one, reply):
                self._write(target, "stopped", {case.id: failure})
            if reply.ending is Ending.TIMEOUT:
                self._write(target, "hung", case.op)
        return call

    def _guest(self, target: str, case: Case) -> Guest:
        if target in self._plan.watched:
            return self._witness(target, (case.op, case.info.name)).guest
        if target not in self._guests:
            if len(self._guests) >= self._plan.sessions:  # more targets than a board has sessions
                self._guests.popitem()[1].__exit__()
            self._guests[target] = self._cleanup.enter_context(Guest(self._plan.launches[target]))
        return self._guests[target]

    def _witness(self, target: str, kernel: tuple[str, str]) -> Witness:
        watched = self._plan.watched[target]
        if target not in self._witnesses:
            witness = Witness(watched.launch)
            self._cleanup.callback(lambda: self._write(target, "executed", witness.executed))
            self._witnesses[target] = self._cleanup.enter_context(witness)
        elif watched.by_kernel and kernel != self._last_kernel[target]:
            self._witnesses[target].credit(START, forget=True)
        self._last_kernel[target] = kernel
        return self._witnesses[target]

    def _write(self, target: str, kind: str, content: object) -> None:
        self._log.write(json.dumps([target, kind, content]) + "\n")
