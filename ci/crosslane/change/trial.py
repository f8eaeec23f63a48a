"""Try a change on some targets, with one compiler."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import first

from crosslane.audit.drawing import build_call
from crosslane.audit.records import failed_check
from crosslane.audit.run import Audit, Job, audit, prepare
from crosslane.audit.trial import both_sides
from crosslane.change.against import hold_against_base, ids_offered_only_by
from crosslane.change.blocks import Block, Need
from crosslane.change.effect import Effect
from crosslane.change.graphs import ChangeGraphs
from crosslane.change.ledger import Ledger
from crosslane.change.reach import (
    Probed,
    Reach,
    build_probed,
    entries_that_matter,
    find_reach,
    probe_graphs,
    with_asserts,
)
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Placement
from crosslane.results.schema import CaseRecord
from crosslane.subjects import Subject
from crosslane.subjects.build import building
from crosslane.support.background import in_background
from crosslane.support.errors import BuildError, GuestError, UntriedError
from crosslane.support.vocabulary import (
    FAILURES,
    FAST_PATH,
    GRAPH,
    PASSES,
    Acceptance,
    Verdict,
)
from crosslane.support.words import first_error
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.ninja import BUILDS_AT_ONCE

_READ_AT_START = "is read while the subject starts, so all cases stand for it"


@dataclass
class ChangeTrial:
    job: Job  # of the head, with the cases that the user allows
    effects: Mapping[str, Effect]  # all of these go by target
    base_runners: dict[str, Path] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # the compiler's message
    untried: dict[str, str] = field(default_factory=dict)  # for a cause outside the change
    probed: dict[str, Probed] = field(default_factory=dict)
    reaches: dict[str, Reach] = field(default_factory=dict)
    # Cases that a check stops in the base too, with its words. One target stands for the others.
    old_stops: set[tuple[str, str]] = field(default_factory=set)
    audit: Audit | None = None
    before: Audit | None = None

    @property
    def sound_targets(self) -> list[Target]:
        unbuilt = {*self.broken, *self.untried}
        return [target for target in self.job.targets if target.name not in unbuilt]

    def blocks(self, target: str) -> dict[object, Block]:
        assembled = self.probed[target].assembled.blocks if target in self.probed else {}
        return self.effects[target].probes.blocks | assembled

    def running_changed_blocks(self, target: str) -> set[str]:
        """The ids of those cases. Others may only enter a changed function."""
        probes = {probe for block in self.blocks(target).values() for probe in block.probes}
        return {case for case, hits in self.reaches[target].hits.items() if hits & probes}

    def why_all(self, target: str) -> str:
        if why := self.effects[target].why_all:
            return why
        if self.effects[target].offers_other_calls and target not in self.base_runners:
            return "the base does not build"
        if self.reaches[target].at_start:
            return "changed code runs while the subject starts"
        if self.reaches[target].leaves_state:
            return "a changed function runs only once, or in a call that writes static data"
        entries = {n for some in self.effects[target].probes.entered.values() for n in some}
        is_blind = entries & self.probed[target].lost or self.reaches[target].error
        return "the build with probes failed" if is_blind else ""

    def records(self, target: str) -> list[CaseRecord]:
        runs = self.audit.results["targets"] if self.audit else {}
        return runs[target]["cases"] if target in runs else []


@dataclass(frozen=True)
class ChangeTester:
    engine: Engine
    site_for: Placement
    ledger: Ledger
    accepted: Collection[Acceptance]
    every_case: bool  # and not only those that the change can reach
    whole_base: bool  # each of them runs on the base too, whether or not the verdict needs that
    adjust: Callable[[Audit], None]  # before the head's run is held against the base
    graphs: ChangeGraphs

    def try_change(
        self, job: Job, effects: Mapping[str, Effect], *, is_extra: bool = False
    ) -> ChangeTrial:
        """An extra target is judged only if it reaches a block that nothing else has."""
        trial = ChangeTrial(job := replace(job, graphs=self.graphs.head), effects)
        for target in job.targets:
            sides = effects[target.name].sides
            if doubt := sides.head.untried_since(sides.base, self.engine, target):
                trial.untried[target.name] = doubt
        self._build(trial, is_extra=is_extra)
        live = [one for one in job.targets if one.name in trial.probed]
        sites = {target.name: self.site_for(target) for target in live}
        builds = {name: (effects[name], probed) for name, probed in trial.probed.items()}
        trial.reaches = find_reach(self.engine, replace(job, targets=live), sites, builds)
        if not (is_extra or self.every_case):
            self._add_reserves(trial)
        if is_extra:
            live = [target for target in live if self._is_of_use(trial, target.name)]
            self._build_both_sides(trial, live)
        for target in live if is_extra else job.targets:
            self.ledger.open(trial.blocks(target.name), [target])
        self._run(trial, job.targets if self.every_case else live)
        for target in live:
            self._credit(trial, target.name)
        return trial

    def _add_reserves(self, trial: ChangeTrial) -> None:
        """Of the tree's graphs that are not among the usual cases."""
        reaching: set[str] = set()
        entering: dict[object, set[str]] = defaultdict(set)
        unreached: dict[object, Block] = {}
        reached: set[object] = set()
        for name, reach in trial.reaches.items():
            by_op: dict[str, set[int]] = defaultdict(set)
            for case in (one for one in reach.hits if reach.cases[one].family == GRAPH):
                by_op[reach.cases[case].op] |= reach.hits[case]
            passed = (hits for case, hits in reach.hits.items() if case not in reach.stopped)
            hit = reach.at_start.union(*passed)
            for key, block in trial.blocks(name).items():
                reaching |= {op for op, hits in by_op.items() if hits & block.probes}
                entering[key] |= {op for op, hits in by_op.items() if hits & block.entered}
                if block.probes & hit or block.need is not Need.RUNS:
                    reached.add(key)
                else:
                    unreached[key] = block
        left = unreached.keys() - reached
        short = self.graphs.named_in({unreached[key].name for key in left if not entering[key]})
        short = short.union(*(entering[key] for key in left))
        hung = {op for reach in trial.reaches.values() for op in reach.hung}
        if keys := self.graphs.add_reserves(reaching - hung, short - hung):
            probe_graphs(trial.job, trial.reaches, keys)

    def _build(self, trial: ChangeTrial, *, is_extra: bool) -> None:
        """An extra target's probes come first, since they may show it to be of no use."""
        job, effects = replace(trial.job, targets=trial.sound_targets), trial.effects
        base = first(effects.values()).sides.base
        is_whole = not is_extra or any(effect.assembly for effect in effects.values())
        # The probed build takes all other objects from the change's own, unless it needs none.
        is_apart = is_whole and all(map(_changes_only_probed_units, effects.values()))
        if is_apart:
            trial.base_runners = self._runners(job, base)
        elif is_whole:
            self._build_both_sides(trial, job.targets)
        firsts = {effects[one.name]: one.name for one in trial.sound_targets}
        tasks = [
            functools.partial(build_probed, self.engine, job, effect, trial.base_runners.get(name))
            for effect, name in firsts.items()
        ]
        with in_background(tasks, BUILDS_AT_ONCE) as futures:
            if is_apart:
                self._runners(job, job.subject, trial)
            by_effect = {effect: one.result() for effect, one in zip(firsts, futures, strict=True)}
        for name in (target.name for target in trial.sound_targets):
            effect = effects[name]
            trial.probed[name] = by_effect[effect]
            self.ledger.assembled |= by_effect[effect].assembled.places
            self.ledger.has_instructions |= bool(by_effect[effect].assembled.blocks)
            if error := effect.head.error or by_effect[effect].error:
                trial.broken[name] = f"it does not compile with asserts on:\n{error}"

    def _build_both_sides(self, trial: ChangeTrial, targets: Sequence[Target]) -> None:
        job, base = replace(trial.job, targets=targets), first(trial.effects.values()).sides.base
        trial.base_runners = self._runners(job, base)
        self._runners(job, job.subject, trial)

    def _runners(
        self, job: Job, subject: Subject, trial: ChangeTrial | None = None
    ) -> dict[str, Path]:
        """The trial gets the errors."""
        with building(self.engine, subject, job.targets, job.compiler) as builds:
            wait(builds.values())
        runners = {}
        for name, build in builds.items():
            try:
                runners[name] = build.result().path
            except BuildError as error:
                if trial and isinstance(error, UntriedError):
                    lead = error.cause.partition(":\n")[0]
                    trial.untried[name] = f"{lead}: {first_error(error.cause)}"
                elif trial:
                    trial.broken[name] = error.cause
        return runners

    def _is_of_use(self, trial: ChangeTrial, target: str) -> bool:
        reach = trial.reaches[target]
        hit = reach.at_start.union(*reach.hits.values())
        pairs = self.ledger.of(trial.blocks(target))
        return any(block.probes & hit for block, account in pairs if not account.is_settled)

    def _run(self, trial: ChangeTrial, targets: Collection[Target]) -> None:
        hitting = {name: set(reach.hits) for name, reach in trial.reaches.items()}
        only = {}
        for target in targets if not self.every_case else ():
            if not trial.why_all(name := target.name):
                cases = trial.reaches[name].cases
                kernels = {(cases[one].op, cases[one].info.name) for one in hitting[name]}
                proofs = (
                    c.id
                    for c in cases.values()
                    if c.family == FAST_PATH and (c.op, c.info.name) in kernels
                )
                changed = (
                    c.id for c in cases.values() if c.dimensions.get(GRAPH) in self.graphs.changed
                )
                only[name] = frozenset(
                    [*hitting[name], *proofs, *changed, *self._newly_offered(trial, target)]
                )
        if not (chosen := [target for target in targets if only.get(target.name, True)]):
            return
        trial.audit = done = audit(
            self.engine, self.site_for, replace(trial.job, targets=chosen, only=only)
        )
        self.adjust(done)
        for name in done.ready.keys() & trial.reaches.keys():
            self._add_failed_checks(trial, done, name)
        if done.ready:
            base = first(trial.effects.values()).sides.base
            ran = {name: {case["id"] for case in trial.records(name)} for name in done.ready}
            running = {name: trial.running_changed_blocks(name) for name in trial.reaches}
            also = None if self.every_case else ran if self.whole_base else running
            former = replace(done.job, subject=base, graphs=self.graphs.base)
            trial.before = hold_against_base(
                self.engine, self.site_for, done, former, also, self.accepted, self.graphs.lost
            )

    def _newly_offered(self, trial: ChangeTrial, target: Target) -> frozenset[str]:
        effect, site = trial.effects[target.name], self.site_for(target)
        if not effect.offers_other_calls:
            return frozenset()
        now, former = (
            prepare(self.engine, site, replace(trial.job, subject=side), target).introduction
            for side in (effect.sides.head, effect.sides.base)
        )
        return ids_offered_only_by(now, former, trial.job)

    def _add_failed_checks(self, trial: ChangeTrial, done: Audit, target: str) -> None:
        """Those that hold in the base. Only the build with probes has them on."""
        stopped = trial.reaches[target].stopped
        records = [
            one
            for one in trial.records(target)
            if one["id"] in stopped and "failure" not in one and one["digest"]
        ]
        if not records:
            return
        messages = {record["id"]: stopped[record["id"]]["detail"] for record in records}
        own, sides = done.ready[target].target, trial.effects[target].sides
        unknown = {case for case in messages if (case, messages[case]) not in trial.old_stops}
        old = self._stopping(trial, own, sides.base, unknown)
        trial.old_stops |= {(case, messages[case]) for case in old}
        # The build with probes is less optimized than a user's, and that alone may trip an assert.
        new = self._stopping(trial, own, sides.head, unknown - old)
        for record in (one for one in records if one["id"] in new):
            record.pop("reason", None)
            record["verdict"], record["failure"] = Verdict.CRASH, stopped[record["id"]].copy()

    def _stopping(
        self, trial: ChangeTrial, target: Target, side: Subject, ids: set[str]
    ) -> set[str]:
        """Those of the cases that stop on that side, with the checks on that stopped them."""
        if not ids:
            return set()
        effect, reach = trial.effects[target.name], trial.reaches[target.name]
        messages = {reach.stopped[case]["detail"] for case in ids}
        is_base = side is effect.sides.base
        subject = with_asserts(side, effect, is_base=is_base, messages=messages)
        job = replace(trial.job, subject=subject)
        found = set()
        with (
            suppress(BuildError, GuestError) if is_base else nullcontext(),
            Guest(prepare(self.engine, self.site_for(target), job, target).launch) as guest,
        ):
            for case in sorted(ids):
                call = build_call(reach.cases[case], job.seed, guest)
                replies = (guest.call(one, portable=p) for one, p in both_sides(guest, call))
                if any(failed_check(call, reply) for reply in replies):
                    found.add(case)
        return found

    def _credit(self, trial: ChangeTrial, target: str) -> None:
        reach, probed = trial.reaches[target], trial.probed[target]
        records = trial.records(target)
        telling = [one["id"] for one in records if _tells(one)]
        judged = {hit for case in telling for hit in reach.hits.get(case, ())}
        judged |= reach.at_start if telling else set()
        hit = reach.at_start.union(*reach.hits.values())
        pairs = list(self.ledger.of(trial.blocks(target)))
        mattering = self._mattering(trial, target, [b for b, one in pairs if not one.is_settled])
        for block, account in pairs:
            account.is_entered |= bool(block.entered & hit)
            account.ran_in_vain |= block.need is not Need.MATTERS and bool(block.probes & hit)
            if reach.error:
                account.obstacle = reach.error
            elif block.probes <= probed.lost and block.need is Need.RUNS:
                account.obstacle = (
                    probed.why_lost if block.probes else "its syntax was not understood"
                )
            is_shown = bool(block.probes & judged)
            if block.need is Need.MATTERS:
                is_early = bool(block.probes & reach.at_start and telling)
                is_shown = block.entry in mattering or is_early
                account.edge = _READ_AT_START if is_early and block.entry not in mattering else ""
                account.obstacle = account.obstacle or probed.why_lost
            if is_shown:
                account.shown_on.append(target)

    def _mattering(self, trial: ChangeTrial, target: str, blocks: list[Block]) -> set[int]:
        reach, probes = trial.reaches[target], trial.effects[target].probes
        entries = {block.entry for block in blocks if block.entry is not None}
        if not entries or not reach.ready or trial.probed[target].lost:
            return set()
        uses = {number for block in blocks if block.entry is not None for number in block.probes}
        ids = [
            one["id"] for one in trial.records(target) if _tells(one) and one["id"] in reach.cases
        ]
        ids.sort(key=lambda one: not uses & reach.hits.get(one, set()))  # the likeliest first
        cases = (reach.cases[one] for one in ids)
        return entries_that_matter(reach, cases, entries, probes.entries, trial.job.seed)


def _changes_only_probed_units(effect: Effect) -> bool:
    probed = {unit.source for unit in effect.changed_units}
    pairs = ((effect.base.units.get(name), new) for name, new in effect.head.units.items())
    differing = {new.source for old, new in pairs if not old or old.rows != new.rows}
    return not (effect.why_all or effect.head.error) and differing == probed


def _tells(case: CaseRecord) -> bool:
    """Whether the case would show a fault of the change."""
    return case["verdict"] in FAILURES or (case["verdict"] in PASSES and "weakness" not in case)
