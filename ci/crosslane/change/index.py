"""Which groups of cases enter each function of a changed file, as earlier reviews have seen.

Up to its first changed function, a case goes the way that it goes in the base. So a case that
enters none need not run, and what is known of it also holds for a base that has moved.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from more_itertools import map_reduce

from crosslane.audit.run import Job, Ready
from crosslane.audit.suites.worker import WorkerResults
from crosslane.change.builds import Configuration
from crosslane.change.diff import diff_subjects
from crosslane.change.effect import Effect, Sides, study
from crosslane.ops.cases.case import Case
from crosslane.subjects import Subject, at_revision
from crosslane.support.errors import FatalError
from crosslane.support.files import digest_of
from crosslane.support.paths import own_version
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine

_CACHE = DiskCache("entering", megabytes=64)


@dataclass
class _UnitIndex:
    """Groups go by their keys, and functions by their bare names."""

    functions: set[str] = field(default_factory=set)  # all that had a mark
    recurring: set[str] = field(default_factory=set)  # those that leave nothing for other cases
    entered: dict[str, set[str]] = field(default_factory=dict)  # by each group that is known
    lasting: set[str] = field(default_factory=set)  # those of a call that wrote static data

    def without(self, groups: Collection[str]) -> "_UnitIndex":
        kept = {key: names for key, names in self.entered.items() if key not in groups}
        return _UnitIndex(self.functions, self.recurring, kept, self.lasting)


class Index:
    """Of one target."""

    def __init__(
        self, engine: Engine, job: Job, effect: Effect, ready: Ready, cases: Sequence[Case]
    ) -> None:
        self._engine, self._effect, self._base = engine, effect, effect.sides.base
        options = sorted(ready.runner.options.items() - {("WATCH_LOCALS", "ON")})
        build = repr(job.compiler), ready.runner.compiler, repr(ready.target.cpu), options
        self._key = own_version(), build, job.seed
        self._cases = cases
        by_group = map_reduce(cases, lambda case: case.group)
        self._group_keys = {group: _key_of(own) for group, own in by_group.items()}
        self._units = {unit: self._load(unit) for unit in effect.probes.marks}

    def cases_to_probe(self) -> set[str]:
        """The ids of all that may enter a changed function."""
        quiet = self._quiet_groups(self._effect, self._units, must_recur=False)
        return {case.id for case in self._cases if self._group_keys[case.group] not in quiet}

    def add(self, probed: Collection[str], gathered: WorkerResults, at_start: set[int]) -> None:
        """`probed` has the ids of the cases that ran."""
        groups = {case.group for case in self._cases if case.id in probed}
        partial = {case.group for case in self._cases if case.id not in probed}
        for unit, marks in self._effect.probes.marks.items():
            names = {number: name for name, numbers in marks.items() for number in numbers}
            old = self._units[unit].without({self._group_keys[group] for group in groups})
            recurring = {names[one] for one in gathered.recurring & names.keys()}
            early = {names[one] for one in at_start & names.keys()}
            # A function that was not marked then may have been entered by any of those groups.
            functions = old.functions & marks.keys() if old.entered else set(marks)
            lasting = old.lasting | {names[one] for one in gathered.lasting & names.keys()}
            recurring = (old.recurring | recurring) - early - lasting
            new = _UnitIndex(functions, recurring, old.entered, lasting)
            for group in groups - partial & gathered.marks.keys():
                entered = {names[one] for one in gathered.marks[group] & names.keys()}
                new.entered[self._group_keys[group]] = entered
            _CACHE.write(self._entry(self._base.source_digest, unit), msgspec.msgpack.encode(new))
            _CACHE.put(self._last_base(unit), [self._base.revision, self._base.source_digest])

    def _quiet_groups(
        self, effect: Effect, units: Mapping[str, _UnitIndex], *, must_recur: bool
    ) -> set[str]:
        """Those that are known to enter no function which this effect changes."""
        if effect.why_all or effect.assembly:
            return set()
        quiet = set(self._group_keys.values())
        for (unit, name), is_new in effect.probes.functions.items():
            if is_new and name.isidentifier() and not _is_named_in(effect, name):
                continue  # only changed code can call it
            index = units.get(unit, _UnitIndex())
            if is_new or name not in (index.recurring if must_recur else index.functions):
                return set()
            quiet &= {key for key, names in index.entered.items() if name not in names}
        return quiet if effect.probes.functions or must_recur else set()

    def _entry(self, sources: str, unit: str) -> str:
        return digest_of([self._key, sources, unit])

    def _last_base(self, unit: str) -> str:
        return digest_of([self._key, str(self._base.folder), unit, "last"])

    def _read(self, sources: str, unit: str) -> _UnitIndex:
        kept = _CACHE.read(self._entry(sources, unit))
        return msgspec.msgpack.decode(kept, type=_UnitIndex) if kept else _UnitIndex()

    def _load(self, unit: str) -> _UnitIndex:
        own = self._read(self._base.source_digest, unit)
        if own.entered or not (last := _CACHE.get(self._last_base(unit))):
            return own
        revision, sources = last
        move = _move(self._engine, self._effect.configuration, revision, sources, self._effect)
        if not move or move.offers_other_calls:
            return own
        moved = {source: self._read(sources, source) for source, _ in move.probes.functions}
        former = self._read(sources, unit)
        return former.without(
            former.entered.keys() - self._quiet_groups(move, moved, must_recur=True)
        )


def _key_of(cases: Sequence[Case]) -> str:
    """Of one group: all that its calls are made from, but the seed."""
    first = cases[0]
    names = [case.input_name for case in cases]
    return digest_of([first.group, first.info.layout, repr(first.declared), names])


def _is_named_in(effect: Effect, name: str) -> bool:
    """In the base. A new function of a known name may take the place of another."""
    in_files = (name.encode() in text for text in effect.sides.base.build_files.values())
    return any(in_files) or any(unit.count(name) for unit in effect.base.units.values())


@functools.lru_cache(maxsize=16)
def _move(
    engine: Engine, build: Configuration, revision: str | None, sources: str, effect: Effect
) -> Effect | None:
    """What has changed since that former base, if git still has it."""
    base: Subject = effect.sides.base
    try:
        former = at_revision(effect.sides.head, revision) if revision else None
    except FatalError:
        return None
    if not former or former.source_digest != sources:
        return None
    return study(engine, Sides(former, base, diff_subjects(former, base)), build)
