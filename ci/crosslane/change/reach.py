"""Which cases reach the changed code. A build with probes runs them, and judges nothing."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import map_reduce

from crosslane.audit.drawing import CodecError, build_call
from crosslane.audit.graphs import TreeGraphs
from crosslane.audit.judge import output_digest
from crosslane.audit.run import Job, Ready, prepare
from crosslane.audit.suites.plan import SuitePlan
from crosslane.audit.suites.session import run_suites
from crosslane.audit.trial import both_sides
from crosslane.change.assembly import Assembled, changed_instructions
from crosslane.change.effect import Effect
from crosslane.change.index import Index
from crosslane.guest.session import Guest
from crosslane.guest.sites import Site
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case
from crosslane.results.schema import Failure
from crosslane.subjects import Subject
from crosslane.subjects.build import build_runner
from crosslane.support.errors import BuildError, GuestError
from crosslane.support.vocabulary import GRAPH
from crosslane.support.words import first_error
from crosslane.toolchain.engines import Engine
from crosslane.trace.probes import Probing, spoil_entries

_ASSERTION = re.compile(r"Assertion `([^\"\\]+?)(' failed|[\"\\])")


@dataclass
class Probed:
    """One build with its probes. In its changed units, asserts are on and locals are watched."""

    subject: Subject | None = None  # None if it needs no probes, or takes none
    lost: set[int] = field(default_factory=set)  # probes that it had to do without
    why_lost: str = ""
    error: str = ""  # the compiler's, if the change does not compile with asserts on
    is_marked: bool = False
    assembled: Assembled = field(default_factory=Assembled)


@dataclass
class Reach:
    """On one target."""

    ready: Ready | None = None
    probing: Probing = field(default_factory=lambda: Probing(0))
    error: str = ""  # why the build with probes did not start
    at_start: set[int] = field(default_factory=set)
    leaves_state: bool = False  # a changed function may, and later cases may rely on that
    hits: dict[str, set[int]] = field(default_factory=dict)  # of each case that has any
    stopped: dict[str, Failure] = field(default_factory=dict)  # by a check of this build
    hung: set[str] = field(default_factory=set)  # operations
    cases: dict[str, Case] = field(default_factory=dict)


def with_asserts(
    subject: Subject, effect: Effect, *, is_base: bool, messages: Collection[str] = ()
) -> Subject:
    """Without probes. Given the messages of failed asserts, only in the units that hold those."""
    units = (effect.base if is_base else effect.head).units
    chosen = [units[one.source] for one in effect.changed_units if one.source in units]
    conditions = [_ASSERTION.search(message) for message in messages]
    if conditions and all(conditions):
        chosen = [unit for unit in chosen if any(unit.mentions(c[1]) for c in conditions if c)]
    overlay = {unit.source: unit.with_insertions([], "", "") for unit in chosen}
    watches_locals = any("local variable" in message for message in messages)
    return replace(subject.plain, overlay=overlay, watches_locals=watches_locals)


def build_probed(engine: Engine, job: Job, effect: Effect, base: Path | None) -> Probed:
    target, probes, probed = effect.configuration.targets[0], effect.probes, Probed()

    def build(subject: Subject) -> Path:
        return build_runner(engine, subject, target, job.compiler).path

    # The watch takes registers, which inline assembly may not be able to spare.
    tries = (True, True, True), (True, True, False), (True, False, False), (False, False, False)
    for fragile, watches, marked in tries if probes.count or effect.assembly else ():
        overlay = probes.overlay(effect.changed_units, fragile=fragile, marked=marked)
        subject = replace(
            job.subject.plain, overlay=overlay, watches_locals=watches and bool(overlay)
        )
        try:
            runner = build(subject)
        except BuildError as error:
            if watches:
                continue
            probed.why_lost = probed.why_lost or first_error(error.cause)
            probed.lost = probes.fragile if fragile else set(range(probes.count))
            continue
        probed.subject, probed.is_marked = subject, marked
        probed.assembled = changed_instructions(engine, effect, base, runner)
        return probed
    if probed.why_lost:
        try:
            build(with_asserts(job.subject, effect, is_base=False))
        except BuildError as error:
            with suppress(BuildError):
                build(with_asserts(effect.sides.base, effect, is_base=True))
                probed.error = error.cause
    return probed


def find_reach(
    engine: Engine,
    job: Job,
    sites: Mapping[str, Site],
    builds: Mapping[str, tuple[Effect, Probed]],
) -> dict[str, Reach]:
    """By target. A case that enters no changed function does what it did in the base."""
    found = {target.name: Reach() for target in job.targets}
    early_marks = {}
    for target in job.targets:
        (effect, probed), reach = builds[target.name], found[target.name]
        if not probed.subject:
            continue
        addresses = sorted({n for block in probed.assembled.blocks.values() for n in block.probes})
        reach.probing = Probing(effect.probes.count, addresses, effect.probes.mark_count)
        try:
            reach.ready = prepare(
                engine, sites[target.name], replace(job, subject=probed.subject), target
            )
        except GuestError as error:  # as when an assert fails while it starts
            reach.error = error.cause
            continue
        with Guest(reach.ready.launch) as guest:
            hits, early_marks[target.name], _ = reach.probing.take_all(guest)
            reach.at_start = set(hits)
    plan = _plan(job, found, only := dict[str, frozenset[str]]())
    indexes, ids = {}, {name: {c.id for c in cases} for name, cases in plan.matching.items()}
    for name, cases in plan.matching.items():
        (effect, probed), reach = builds[name], found[name]
        if not (
            effect.probes.can_be_entered or effect.why_all or effect.assembly or reach.at_start
        ):
            ids[name] = set()
        elif (
            reach.ready
            and probed.is_marked
            and not (effect.why_all or reach.at_start or job.samples)
        ):
            indexes[name] = Index(engine, job, effect, reach.ready, cases)
            ids[name] = indexes[name].cases_to_probe()
    leaders = _leaders(
        {
            name: builds[name][0]
            for name in ids
            if builds[name][0].probes.can_be_entered or ids[name]
        }
    )
    slow = {name: {c.id for c in cases if c.starts_slowly} for name, cases in plan.matching.items()}
    followed = {name: slow[name] & slow[leader] for name, leader in leaders.items()}
    only |= {name: frozenset(ids[name] - followed.get(name, set())) for name in ids}
    for name, gathered in (run_suites(plan) if ids else {}).items():
        if gathered.error:
            raise GuestError(f"No result on {name}: {gathered.error}")
        reach = found[name]
        reach.cases = {case.id: case for case in plan.matching[name]}
        reach.hits = {
            case: set(hits) - reach.at_start for case, hits in gathered.hits.items() if hits
        }
        reach.stopped, reach.hung = gathered.stopped, gathered.hung
        entries = {n for some in builds[name][0].probes.entered.values() for n in some}
        hit = gathered.all_hits.union(*reach.hits.values())
        if (entries & hit) - reach.at_start - _recurring(reach, reach.probing, entries, job.seed):
            reach.at_start |= hit - set().union(*reach.hits.values())
            reach.leaves_state = True
        reach.leaves_state |= reach.probing.has_probe(gathered.lasting)
        if name in leaders:
            reach.hits |= {one: set() for one in followed[name] & found[leaders[name]].hits.keys()}
        if name in indexes and not reach.leaves_state:
            indexes[name].add(only[name], gathered, early_marks[name])
    return found


def _plan(job: Job, found: Mapping[str, Reach], only: Mapping[str, frozenset[str]]) -> SuitePlan:
    ready = {name: one.ready for name, one in found.items() if one.ready}
    return SuitePlan(
        job.seed,
        job.selection,
        {name: one.launch for name, one in ready.items()},
        {name: one.introduction for name, one in ready.items()},
        job.samples,
        only=only,
        probing={name: found[name].probing for name in ready},
        graphs=job.graphs or TreeGraphs(),
    )


def probe_graphs(job: Job, found: Mapping[str, Reach], keys: Collection[str]) -> None:
    """Add what the cases of these graphs reach, which have joined the job since."""
    plan = _plan(job, found, only := dict[str, frozenset[str]]())
    for name, cases in plan.matching.items():
        found[name].cases = {case.id: case for case in cases}
        only[name] = frozenset(case.id for case in cases if case.dimensions.get(GRAPH) in keys)
    for name, gathered in (run_suites(plan) if any(only.values()) else {}).items():
        if gathered.error:
            raise GuestError(f"No result on {name}: {gathered.error}")
        reach = found[name]
        reach.hits |= {c: set(hits) - reach.at_start for c, hits in gathered.hits.items() if hits}
        reach.stopped |= gathered.stopped
        reach.leaves_state |= reach.probing.has_probe(gathered.lasting)


def _recurring(reach: Reach, probing: Probing, entries: set[int], seed: int) -> set[int]:
    """Those of the probes that a case hits on its second run too."""
    assert reach.ready
    quickest = sorted(reach.hits, key=lambda one: reach.cases[one].starts_slowly, reverse=True)
    samples = {hit: one for one in quickest for hit in reach.hits[one] & entries}
    found: set[int] = set()
    with Guest(reach.ready.launch) if samples else nullcontext() as guest:
        for case in map(reach.cases.__getitem__, set(samples.values())):
            assert guest
            for _ in range(2):
                probing.take_hits(guest)
                with suppress(CodecError):
                    for call, portable in both_sides(guest, build_call(case, seed, guest)):
                        guest.call(call, portable=portable)
            found.update(probing.take_hits(guest))
    return found


def _leaders(effects: Mapping[str, Effect]) -> dict[str, str]:
    """Of targets with the same changed functions, the first probes the cases that start slowly."""
    alike = map_reduce(
        effects, lambda name: (*effects[name].probes.entered, *effects[name].probes.blocks)
    )
    return {name: leader for leader, *others in alike.values() for name in others}


def entries_that_matter(
    reach: Reach, cases: Iterable[Case], entries: Collection[int], count: int, seed: int
) -> set[int]:
    """Those without which one of the cases gives another output."""
    assert reach.ready
    waiting = sorted(entries)
    with Guest(replace(reach.ready.launch, others={})) as guest:

        def outputs(call: Call, spoiled: Sequence[int]) -> list[object]:
            found: list[object] = []
            for one, portable in both_sides(guest, call):
                spoil_entries(guest, count, spoiled)  # each time, since a crash undoes it
                reply = guest.call(one, portable=portable)
                found += [reply.ending, output_digest(one, reply)]
            return found

        def mattering(call: Call, right: list[object], some: list[int]) -> set[int]:
            if outputs(call, some) == right:
                return set()
            halves = some[: len(some) // 2], some[len(some) // 2 :]
            return (
                {n for half in halves for n in mattering(call, right, half)}
                if halves[0]
                else {*some}
            )

        for case in cases:
            if not waiting:
                break
            with suppress(CodecError):
                spoil_entries(guest, count, ())
                call = build_call(case, seed, guest)
                right = outputs(call, ())
                if (found := mattering(call, right, waiting)) and outputs(call, ()) == right:
                    waiting = [one for one in waiting if one not in found]
    return {*entries} - {*waiting}
