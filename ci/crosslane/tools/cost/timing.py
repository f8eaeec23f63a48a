"""Real time on a real CPU. Short samples take turns, so that all sides meet the same noise."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TypedDict

from crosslane.arch import GENERIC
from crosslane.config.matrix import Target
from crosslane.guest.hardware import Board, Hardware
from crosslane.guest.session import Guest
from crosslane.guest.sites import Site
from crosslane.ops.call import Call, Ending
from crosslane.ops.description import Description
from crosslane.ops.workload import Workload
from crosslane.subjects import SUBJECTS
from crosslane.support.console import say
from crosslane.support.errors import GuestError
from crosslane.support.progress import progress_bar
from crosslane.tools.cost.counting import Candidates, MeasuredRunner

ROUNDS = 41
_HEATS = 7
# Well inside a time slice, so that most samples are never interrupted.
_SAMPLE_NANOSECONDS = 600_000
_CONFIDENCE = 0.95


class Interval(TypedDict):
    """A median, and its 95 % confidence interval."""

    median: float
    low: float
    high: float


def median_interval(samples: Sequence[float]) -> Interval:
    """From the order of the samples alone, so outliers and skew do not widen or shift it."""
    ordered, count = sorted(samples), len(samples)
    rank, tail = 0, 0.0
    while (tail := tail + math.comb(count, rank) / 2**count) <= (1 - _CONFIDENCE) / 2:
        rank += 1
    low, high = ordered[max(rank - 1, 0)], ordered[-max(rank, 1)]
    median = statistics.median(ordered)
    return {"median": round(median, 4), "low": round(low, 4), "high": round(high, 4)}


@dataclass(frozen=True)
class Timed:
    path: str
    samples: list[float]  # nanoseconds for one call, a sample from each round

    def over(self, other: "Timed") -> Interval:
        """The ratio within each round, which a slow spell of the machine leaves alone."""
        return median_interval([a / b for a, b in zip(self.samples, other.samples, strict=True)])


class TimedCall:
    def __init__(self, guest: Guest, call: Call, portable: bool = False) -> None:
        self._guest, self._portable, self._repeat = guest, portable, 1
        self._call = replace(call, inputs=tuple(replace(t, resident=True) for t in call.inputs))
        for _ in range(3):
            self._repeat = math.ceil(_SAMPLE_NANOSECONDS / self.sample())

    def sample(self) -> float:
        reply = self._guest.call(self._call, portable=self._portable, repeat=self._repeat)
        if reply.ending is not Ending.DONE:
            kernel, ending = f"{self._call.op}/{self._call.type}", reply.ending.name.lower()
            raise GuestError(f"{kernel} returns under QEMU, but not on the real CPU: {ending}")
        return max(reply.nanoseconds, 1) / self._repeat


def race(timed_calls: Sequence[TimedCall], rounds: int = ROUNDS) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in timed_calls]
    order, shuffler = list(range(len(timed_calls))), random.Random(0)
    for _ in range(rounds):
        shuffler.shuffle(order)
        for index in order:
            samples[index].append(timed_calls[index].sample())
    return samples


@dataclass(frozen=True)
class Stopwatch:
    """Made by `stopwatch_for`, so it never times an emulator."""

    site: Site
    target: Target
    sides: Mapping[str, MeasuredRunner]

    def time_all(self, candidates: Candidates) -> dict[Workload, dict[str, Timed]]:
        """Only paths that gave the right answer take part."""
        paths: dict[Workload, dict[str, list[str]]] = defaultdict(dict)
        for (workload, side), found in candidates.items():
            paths[workload][side] = [one.path for one in found if not one.outcome.failed]
        times = {}
        with progress_bar(f"Timing {self.target.name}", len(paths)) as bar:
            for workload, by_side in paths.items():
                times[workload] = self._time(workload, by_side)
                bar.advance()
        return times

    def _time(self, workload: Workload, paths: Mapping[str, Sequence[str]]) -> dict[str, Timed]:
        """Each side that has paths, on its fastest. Heats choose that, and then do not count."""
        with ExitStack() as guests:
            finalists = {}
            for name in (name for name in self.sides if paths.get(name)):
                side = self.sides[name]
                guest = guests.enter_context(Guest(self.site.launch(side.runner, self.target)))
                portable = side.portable or _wants_portable_tier(self.target, guest.description)
                entries = [TimedCall(guest, workload.call(p), portable) for p in paths[name]]
                heats = [min(samples) for samples in race(entries, _HEATS)]
                winner = heats.index(min(heats))
                finalists[name] = paths[name][winner], entries[winner]
            samples = race([timed_call for _, timed_call in finalists.values()])
        return {
            name: Timed(path, times)
            for (name, (path, _)), times in zip(finalists.items(), samples, strict=True)
        }


def _wants_portable_tier(target: Target, description: Description) -> bool:
    subject = description.subject
    return SUBJECTS[subject].has_portable_tier and target.tier_of(subject) == GENERIC


def stopwatch_for(
    site: Site, target: Target, sides: Mapping[str, MeasuredRunner]
) -> Stopwatch | None:
    """None unless the site's own CPU runs the target's kernels."""
    assert isinstance(site, Hardware), "time under QEMU says nothing of speed"
    reasons: list[str] = []
    try:
        for runner in {side.runner for side in sides.values()}:
            with Guest(site.launch(runner, target)) as guest:
                found = guest.description
            wanted = target
            if _wants_portable_tier(target, found):  # which any CPU runs when it is asked to
                wanted = replace(target, tier=found.tier, subject_tiers={})
            reasons += found.differences(wanted, emulated=False)
    except GuestError as error:
        reasons.append(error.cause)
    if reasons and isinstance(site, Board):
        say(f"No real time for {target.name}: {reasons[0]}", "yellow")
    return None if reasons else Stopwatch(site, target, sides)
