"""Count the instructions of workloads, each on its own path or on the cheapest."""

import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from crosslane.arch.instruction import InstructionClass
from crosslane.audit.judge import Outcome, output_digest
from crosslane.audit.trial import judge_alone
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.call import Call, Ending
from crosslane.ops.workload import Workload
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.tools.cost.workloads import paths_of
from crosslane.trace.blocks import Counts
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import Tracer

_SIDES_AT_ONCE = 2
# A path that costs this many times the cheapest one in miniature is not traced at full size.
_HOPELESS = 1.5

# Instructions in all, weighted (by LMUL on RISC-V; elsewhere the same number), and of each kind.
CountFigures = dict[str, int]


def count_figures(counts: Counts) -> CountFigures:
    kinds = {kind.value: counts.kinds[kind] for kind in InstructionClass}
    return {"instructions": counts.instructions, "weighted": counts.weighted, **kinds}


def count_metric(target: Target) -> str:
    return "weighted_instructions" if target.arch.has_register_groups else "instructions"


@dataclass(frozen=True)
class MeasuredRunner:
    runner: Path
    portable: bool = False  # the bundled library's portable tier, or a function's reference


@dataclass(frozen=True)
class Counted:
    path: str
    outcome: Outcome
    digest: str | None
    profile: Profile | None  # None if the call did not return


Candidates = dict[tuple[Workload, str], list[Counted]]  # by workload and side


def cheapest(candidates: Sequence[Counted]) -> Counted | None:
    """A path that gives the wrong answer is chosen only if there is no other."""

    def cost(counted: Counted) -> tuple[bool, float]:
        profile = counted.profile
        return counted.outcome.failed, profile.total.weighted if profile else float("inf")

    return min(candidates, key=cost, default=None)


def count_all(
    engine: Engine,
    target: Target,
    sides: Mapping[str, MeasuredRunner],
    workloads: Sequence[Workload],
    on_every_path: Collection[str] = (),
) -> Candidates:
    """The judged and counted paths; none where a side lacks the workload.

    Each side has a thread. An error or Ctrl-C stops them after their current workload.
    """
    stop = threading.Event()

    def count_side(name: str) -> dict[Workload, list[Counted]]:
        side, counted = sides[name], {}
        margin = 1 if side.portable else _HOPELESS
        if name in on_every_path:
            margin = float("inf")
        launch = Emulator(engine).launch(side.runner, target)
        with Guest(launch) as guest, Tracer(engine, target, side.runner) as tracer:
            counter = _Counter(guest, tracer, side.portable, margin)
            for workload in takewhile(lambda _: not stop.is_set(), workloads):
                counted[workload] = counter.count(workload)
                bar.advance()
        return counted

    with (
        progress_bar(f"Counting {target.name}", len(sides) * len(workloads)) as bar,
        ThreadPoolExecutor(_SIDES_AT_ONCE) as pool,
    ):
        try:
            found = dict(zip(sides, pool.map(count_side, sides), strict=True))
        finally:
            stop.set()
    return {(workload, name): found[name][workload] for workload in workloads for name in sides}


@dataclass(frozen=True)
class _Counter:
    guest: Guest  # survives a crash, so each call is tried here before it is traced
    tracer: Tracer
    portable: bool
    margin: float
    rehearsed: set[tuple[str, str]] = field(default_factory=set)  # kinds and paths

    def count(self, workload: Workload) -> list[Counted]:
        # The miniature also does whatever the subject sets up on first use.
        paths = paths_of(workload, self.guest.description)
        if not (workload.is_probe and {(workload.kind, path) for path in paths} <= self.rehearsed):
            costs = {path: self._rehearse(workload.miniature.call(path)) for path in paths}
            self.rehearsed.update((workload.kind, path) for path in paths if costs[path])
            limit = self.margin * min(filter(None, costs.values()), default=1)
            paths = [path for path in paths if costs[path] <= limit]
        counted = (self._count(workload, path) for path in paths)
        return [one for one in counted if one]

    def _rehearse(self, call: Call) -> int:
        if self.guest.call(call, portable=self.portable).ending is not Ending.DONE:
            return 0
        return self.tracer.trace(call, portable=self.portable)[1].total.weighted

    def _count(self, workload: Workload, path: str) -> Counted | None:
        call = workload.call(path)
        reply = self.guest.call(call, portable=self.portable)
        if reply.ending is Ending.UNSUPPORTED:
            return None
        profile = None
        if reply.ending is Ending.DONE:
            _, profile = self.tracer.trace(call, portable=self.portable, find_loops=True)
        outcome = judge_alone(self.guest, call, reply, portable=self.portable)
        return Counted(path, outcome, output_digest(call, reply), profile)
