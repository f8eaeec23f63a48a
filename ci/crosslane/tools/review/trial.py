"""Run the cases that a change reaches with one compiler, and judge them against the base."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from crosslane.audit.against import hold_against
from crosslane.audit.diagnosis import diagnose
from crosslane.audit.run import Audit, Job, Ready, audit
from crosslane.config.matrix import KnownFailure, Target
from crosslane.guest.sites import Placement
from crosslane.ops.selection import Selection
from crosslane.results.known import mark_listed
from crosslane.subjects import Subject
from crosslane.subjects.build import Runner, building
from crosslane.support.errors import BuildError, GuestError
from crosslane.support.vocabulary import FAILURES
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.accounts import Accounts
from crosslane.tools.lines.effect import Effect
from crosslane.tools.lines.evidence import judged_addresses
from crosslane.tools.lines.reading import Place
from crosslane.tools.review.baseline import Baseline, baselines, kernel_prefix
from crosslane.trace.lines import read_line_table
from crosslane.trace.reach import START, Watch

_MOST_KERNELS = 150  # beyond that, leaving the others out saves little


@dataclass(frozen=True)
class Reach:
    """What a change needs on one target."""

    effect: Effect
    target: Target
    kernels: set[str] | None  # as the start of their ids; None for all
    why_all: str = ""
    unbounded: Place | None = None


@dataclass
class Trial:
    job: Job  # of the new side, with the cases that the user allows
    baselines: dict[str, Baseline]
    reaches: list[Reach]
    audit: Audit | None = None
    broken: dict[str, str] = field(default_factory=dict)  # the compiler's message, by target

    def kernels_that_ran_it(self, target: str) -> set[str]:
        executed = self.audit.executed.get(target, {}) if self.audit else {}
        return {kernel_prefix(case_id) for case_id in executed} - {START}

    def broken_kernels(self, target: str) -> set[str]:
        cases = self.audit.results["targets"][target]["cases"] if self.audit else []
        return {kernel_prefix(case["id"]) for case in cases if case["verdict"] in FAILURES}


@dataclass(frozen=True)
class Court:
    engine: Engine
    site_for: Placement
    accounts: Accounts
    known_failures: Sequence[KnownFailure]
    accepts_losses: bool

    def try_change(self, job: Job, effects: Sequence[Effect]) -> Trial:
        effect_of = {t.name: effect for effect in effects for t in effect.configuration.targets}
        job = replace(job, targets=[t for effect in effects for t in effect.configuration.targets])
        before = baselines(self.engine, self.site_for, replace(job, subject=effects[0].sides.base))
        with building(self.engine, job.subject, job.targets, job.compiler) as builds:
            reaches = [reach for effect in effects for reach in self._reaches(effect, before)]
            trial = Trial(job, before, reaches)
            _await_builds(trial, builds)
        wanted = [one for one in reaches if one.kernels != set()]
        if wanted := [one for one in wanted if one.target.name not in trial.broken]:

            def watch(ready: Ready) -> Watch:
                effect = effect_of[ready.target.name]
                return self.accounts.watch(self.engine, effect, ready, by_kernel=True)

            selection = narrowed(job.selection, [one.kernels for one in wanted])
            targets = [one.target for one in wanted]
            chosen = replace(job, targets=targets, selection=selection, watch=watch)
            trial.audit = done = self._judged(chosen, before)
            diagnose(self.engine, done)
            for name, executed in done.executed.items():
                cases = done.results["targets"][name]["cases"]
                self.accounts.add(self.engine, effect_of[name], done.ready[name], executed, cases)
            for effect in effects:
                self.accounts.settle(self.engine, effect, self._rerun(chosen, effect, before))
        return trial

    def _reaches(self, effect: Effect, before: dict[str, Baseline]) -> list[Reach]:
        targets = effect.configuration.targets
        lines, unbounded = effect.suspects()
        runner = before[targets[0].name].runner
        if effect.is_rebuilt or unbounded or not runner:
            why = effect.is_rebuilt or "the base does not build" * (not runner)
            return [Reach(effect, target, None, why, unbounded) for target in targets]
        table = read_line_table(self.engine, targets[0].arch, runner, lines)
        functions = {one for file in lines for one in table.functions(file, lines[file])}

        def reach(target: Target) -> Reach:
            if before[target.name].entered is None:
                return Reach(effect, target, None, "the base could not be traced there")
            if START in (kernels := before[target.name].kernels_entering(functions)):
                return Reach(effect, target, None, "changed code runs while the subject starts")
            return Reach(effect, target, kernels)

        return list(map(reach, targets))

    def _judged(self, job: Job, before: dict[str, Baseline]) -> Audit:
        done = audit(self.engine, self.site_for, job)
        for target, run in done.results["targets"].items():
            if "error" in run:
                raise GuestError(f"No result on {target}: {run['error']}")
        # Only where the base cannot tell does the matrix file say which failures are old.
        lacking = {name for name, baseline in before.items() if "error" in baseline.run}
        mark_listed(done.results, [one for one in self.known_failures if one.target in lacking])
        runs = {name: before[name].run for name in done.results["targets"]}
        hold_against(done, {**done.results, "targets": runs}, self.accepts_losses)
        return done

    def _rerun(
        self, job: Job, effect: Effect, before: dict[str, Baseline]
    ) -> Callable[[Subject, Callable[[Ready], Watch]], dict[str, tuple[Ready, set[int]]]]:
        def rerun(
            probed: Subject, watch: Callable[[Ready], Watch]
        ) -> dict[str, tuple[Ready, set[int]]]:
            targets = [target for target in job.targets if target in effect.configuration.targets]
            try:
                done = self._judged(
                    replace(job, subject=probed, targets=targets, watch=watch), before
                )
            except GuestError:  # a probe cannot stand everywhere, as in a constexpr function
                return {}
            runs = done.results["targets"]
            return {
                name: (done.ready[name], judged_addresses(executed, runs[name]["cases"]))
                for name, executed in done.executed.items()
            }

        return rerun


def _await_builds(trial: Trial, builds: Mapping[str, Future[Runner]]) -> None:
    for name, build in builds.items():
        try:
            build.result()
        except BuildError as error:
            if trial.baselines[name].runner is None:
                cause = f"Neither side builds for {name}. {error.cause}"
                raise BuildError(cause, "Name other targets.") from error
            trial.broken[name] = error.cause


def narrowed(allowed: Selection, wanted: Sequence[set[str] | None]) -> Selection:
    """All targets get the same cases, since they share the work of the oracle."""
    kernels = sorted({kernel for one in wanted for kernel in one or ()})
    if None in wanted or len(kernels) > _MOST_KERNELS:
        return allowed
    parts = filter(None, (allowed.expression, " or ".join(kernels)))
    return Selection(" and ".join(f"({part})" for part in parts))
