"""Keep drawing legal calls, above all near those that reached new code, and shrink what fails."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random
from time import monotonic

from more_itertools import flatten, map_reduce

from crosslane.audit.records import run_case
from crosslane.audit.run import Audit, Ready
from crosslane.guest.session import Guest
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.space import EXPLORED, LONG_RUN, Point, Space, pick
from crosslane.ops.description import Description
from crosslane.ops.registry import offered_kernels
from crosslane.ops.selection import parse_expression
from crosslane.results.schema import CaseRecord, kernel_of
from crosslane.support.console import say
from crosslane.support.errors import GuestError, InputError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import MachineFunction, read_runner
from crosslane.trace.reach import ReachLog, watched_launch

_NEIGHBOURS = 24  # tried around each call that reached new code
_GUIDED_SHARE = 3 / 4  # of the draws
_LONG_SHARE = 1 / 16  # of the draws, which may pass a space's limit on work
_SAMPLES = 100  # drawn from a space to learn whether -k chooses any of it
_SHRINKING_RUNS = 100
_MAX_IDLE_DRAWS = 2000  # in a row, after which the chosen spaces count as used up


def subject_code(ready: Ready) -> list[MachineFunction]:
    return read_runner(ready.runner.path).subject_functions


@dataclass(frozen=True)
class _Draw:
    space: Space
    point: Point

    @property
    def case(self) -> Case:
        return self.space.case(self.point, EXPLORED)


def explore(engine: Engine, done: Audit, seconds: int) -> None:
    """Add cases to the results. The targets share the time."""
    runs = done.results["targets"]
    explorers = [_Explorer(done, name) for name in done.ready if "error" not in runs[name]]
    useful = [explorer for explorer in explorers if explorer.spaces]
    if explorers and not useful:
        raise InputError(
            f"There is nothing to explore in -k '{done.job.selection.expression}'",
            "Choose by operation, type or path, like -k 'mul_mat and q4_K'.",
        )
    for explorer in useful:
        try:
            explorer.run(engine, seconds / len(useful))
        except GuestError as error:
            runs[explorer.target]["error"] = f"Exploring stopped: {error}"


class _Explorer:
    def __init__(self, done: Audit, target: str) -> None:
        self.target = target
        self._done = done
        self._results = done.results["targets"][target]
        self._rng = Random(f"{done.job.seed} {target}")
        self._matches = parse_expression(done.job.selection.expression)
        self._records = {case["id"]: case for case in self._results["cases"]}
        self._faults = {_fault(case) for case in self._results["cases"]}
        self._reached = set(flatten(done.executed.get(target, {}).values()))
        self._reach_log: ReachLog | None = None
        self._unread: dict[str, _Draw] = {}  # by id; QEMU's log comes a little after the reply
        self._promising: deque[_Draw] = deque()
        self._finders: list[_Draw] = []
        kernels = offered_kernels(Description.parse(done.ready[target].introduction))
        spaces = ((op.name, space) for op, info in kernels for space in op.spaces(info))
        chosen = (pair for pair in spaces if self._is_chosen(pair[1]))
        by_op = map_reduce(chosen, lambda pair: pair[0], lambda pair: pair[1]).values()
        # An operation on a hundred types is drawn ten times as often as one on a single type.
        self.spaces = [group for group in by_op for _ in range(round(len(group) ** 0.5))]

    def _is_chosen(self, space: Space) -> bool:
        points = (space.draw(self._rng) for _ in range(_SAMPLES))
        return any(self._matches(_Draw(space, one).case.id.lower()) for one in points if one)

    def run(self, engine: Engine, seconds: float) -> None:
        ready, before = self._done.ready[self.target], len(self._records)
        with ExitStack() as stack:
            if self.target in self._done.executed:
                code = subject_code(ready)
                logged = watched_launch(engine, ready.target, ready.runner.path, code)
                self._reach_log = stack.enter_context(ReachLog(logged))
                guest = self._reach_log.guest
            else:
                guest = stack.enter_context(Guest(ready.launch))
            bar = stack.enter_context(progress_bar(f"Exploring {self.target}", seconds))
            start = monotonic()
            for draw in self._draws():
                fault = _fault(self._try(draw, guest))
                if fault and fault not in self._faults:
                    self._faults.add(fault)
                    self._shrink(draw, guest)
                if (elapsed := monotonic() - start) >= seconds:
                    break
                bar.move_to(elapsed, seconds)
        self._read_log()
        new = f", of which {len(self._finders):,} reached new code" if self._reach_log else ""
        say(f"Explored {len(self._records) - before:,} calls on {self.target}{new}")

    def _draws(self) -> Iterator[_Draw]:
        idle, rng = 0, self._rng
        while (idle := idle + 1) < _MAX_IDLE_DRAWS:
            self._read_log()
            near = self._next_centre() if rng.random() < _GUIDED_SHARE else None
            space = near.space if near else pick(rng, pick(rng, self.spaces))
            times_limit = LONG_RUN if rng.random() < _LONG_SHARE else 1
            if point := space.draw(rng, times_limit, near.point if near else None):
                name = (draw := _Draw(space, point)).case.id
                if name not in self._records and self._matches(name.lower()):
                    idle = 0
                    yield draw

    def _next_centre(self) -> _Draw | None:
        """A few neighbours may miss the next branch, so half of the idle draws go back for more."""
        if self._promising:
            return self._promising.pop()
        if self._finders and self._rng.random() < 1 / 2:
            return pick(self._rng, self._finders)
        return None

    def _try(self, draw: _Draw, guest: Guest) -> CaseRecord:
        case = draw.case
        if case.id not in self._records:
            ((_, record),) = run_case(case, self._done.job.seed, [(self.target, guest)])
            self._records[case.id] = record
            self._results["cases"].append(record)
            self._results["selected"] += 1
            self._done.cases[self.target][case.id] = case
            if self._reach_log:
                self._unread[case.id] = draw
                self._reach_log.credit(case.id)
        return self._records[case.id]

    def _read_log(self) -> None:
        if not self._reach_log:
            return
        for name, addresses in self._reach_log.take():
            if name in self._unread and not self._reached.issuperset(addresses):
                self._finders.append(self._unread[name])
                self._promising += [self._unread[name]] * _NEIGHBOURS
            self._reached.update(addresses)

    def _shrink(self, draw: _Draw, guest: Guest) -> None:
        """So that the id to rerun is a plain one. Its bundle is cut down further."""
        fault = _fault(self._try(draw, guest))
        end, before = len(self._records) + _SHRINKING_RUNS, None
        while draw is not before:
            before = draw
            for name in draw.space.dimensions:
                for point in draw.space.plainer(draw.point, name):
                    plainer = _Draw(draw.space, point)
                    if len(self._records) < end and _fault(self._try(plainer, guest)) == fault:
                        draw = plainer
                        break


def _fault(case: CaseRecord) -> tuple[str, str] | None:
    return (kernel_of(case), case["failure"]["symptom"]) if "failure" in case else None
