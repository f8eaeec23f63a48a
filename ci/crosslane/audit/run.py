"""Build a subject for some targets, run the suites on them, and return the results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from crosslane.arch import GENERIC
from crosslane.audit.graphs import Recording, TreeGraphs, tree_graphs
from crosslane.audit.passes import Passes
from crosslane.audit.proofs import prove_all
from crosslane.audit.suites.plan import SuitePlan
from crosslane.audit.suites.session import OnFailure, run_suites
from crosslane.config.matrix import Compiler, Target
from crosslane.formats.model_sample import Sample
from crosslane.guest.session import Guest
from crosslane.guest.sites import Placement, Site
from crosslane.ops.cases.case import Case
from crosslane.ops.declared.calls import unguarded_inputs
from crosslane.ops.description import Description
from crosslane.ops.registry import testable_samples, untestable_types, untested_kernels
from crosslane.ops.selection import ID_HINT, Selection
from crosslane.results.schema import SCHEMA, Results, TargetResults
from crosslane.subjects import Subject
from crosslane.subjects.build import Runner, build_runner, building
from crosslane.support.background import in_waves
from crosslane.support.console import say
from crosslane.support.errors import BuildError, GuestError, InputError
from crosslane.support.files import digest
from crosslane.support.vocabulary import GRAPH
from crosslane.toolchain.cmake import compiling_packages
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.process import Launch
from crosslane.trace.binary import MachineFunction
from crosslane.trace.reach import Executed, watched_launch


@dataclass(frozen=True)
class Job:
    subject: Subject
    targets: Sequence[Target]
    compiler: Compiler
    seed: int = 0
    selection: Selection = field(default_factory=Selection)
    samples: list[Sample] = field(default_factory=list)
    arguments: Sequence[str] = ()  # those that a rerun needs beside the target and -k
    must_match: bool = False  # each word of -k must choose a case, which a baseline may lack
    watch: Callable[["Ready"], Iterable[MachineFunction]] | None = None  # to note what they execute
    left_out: Mapping[str, str] = field(default_factory=dict)  # targets and why, for the report
    only: Mapping[str, frozenset[str]] = field(default_factory=dict)  # a target's ids, if not all
    # What a target's cases are made for, if not for what its own runner offers.
    introductions: Mapping[str, str] = field(default_factory=dict)
    graphs: TreeGraphs | None = None  # if not the usual ones of the subject's own tests
    on_failure: OnFailure | None = None  # as each case fails, before any is held against a base
    recalls_passes: bool = False  # what the same runner has passed before need not run again

    @property
    def has_kernels(self) -> bool:
        return not all(target.ladder for target in self.targets)


@dataclass(frozen=True)
class Ready:
    """A target whose runner has shown that it is on the right CPU. Its tier is the runner's."""

    target: Target
    runner: Runner
    launch: Launch
    introduction: str


@dataclass(frozen=True)
class Audit:
    job: Job
    results: Results
    ready: dict[str, Ready]
    cases: dict[str, dict[str, Case]]  # by target and id
    offered: dict[str, list[Case]]  # by target, whatever -k chose
    sites: dict[str, Site]  # by target
    executed: dict[str, Executed] = field(default_factory=dict)  # by target, if it was watched


def prepare(engine: Engine, site: Site, job: Job, target: Target) -> Ready:
    _admit(site, job, target)
    return _start(site, target, build_runner(engine, job.subject, target, job.compiler))


def _admit(site: Site, job: Job, target: Target) -> None:
    # Not when the matrix file is read, since `run` and `ctest` have no use for the tier.
    if (tier := target.tier_of(job.subject.name)) not in (tiers := (GENERIC, *target.arch.tiers)):
        raise GuestError(
            f"{target.name} has the tier {tier}, which {target.arch} does not have",
            f"In the matrix file, choose from: {', '.join(tiers)}.",
        )
    site.admit(target)


def _start(site: Site, target: Target, runner: Runner) -> Ready:
    launch = site.launch(runner.path, target)
    with Guest(launch) as guest:
        if differences := guest.description.differences(target, emulated=site.emulated):
            raise GuestError(f"This is not {target.name}: {'; '.join(differences)}")
        target = replace(target, tier=guest.description.tier, subject_tiers={})
        return Ready(target, runner, launch, guest.introduction)


def audit(engine: Engine, site_for: Placement, job: Job) -> Audit:
    """A target that does not build or start gets an error, and the others still run.

    Targets that run together share each right answer, so they wait for each other's builds
    unless that leaves a core idle.
    """
    if job.graphs is None and job.has_kernels:
        recording = Recording.of(engine, job.subject, job.compiler)
        job = replace(job, graphs=tree_graphs(job.subject, recording, job.selection))
    sites = {target.name: site_for(target) for target in job.targets}
    done = Audit(job, _empty_results(job), {}, {}, {}, sites)
    runs, admitted = done.results["targets"], {}
    for target in job.targets:
        runs[target.name] = _empty_run(engine, sites[target.name], job, target)
        if unrun := job.subject.unrun_variants(target):
            runs[target.name]["unrun_variants"] = unrun
        with _noting_errors(runs[target.name]):
            _admit(sites[target.name], job, target)
            admitted[target.name] = target
    with building(engine, job.subject, [*admitted.values()], job.compiler) as builds:
        for names in in_waves(builds):
            ready = {}
            for name in names:
                with _noting_errors(runs[name]):
                    ready[name] = _start(sites[name], admitted[name], builds[name].result())
                del admitted[name]
            _run_cases(engine, done, ready, is_last=not admitted)
    return replace(done, ready={name: done.ready[name] for name in runs if name in done.ready})


@contextmanager
def _noting_errors(run: TargetResults) -> Iterator[None]:
    try:
        yield
    except (BuildError, GuestError) as error:
        run["error"] = str(error)


def _run_cases(engine: Engine, done: Audit, ready: dict[str, Ready], *, is_last: bool) -> None:
    job, runs = done.job, done.results["targets"]
    launches = {name: one.launch for name, one in ready.items()}
    introductions = {
        name: job.introductions.get(name, one.introduction) for name, one in ready.items()
    }
    _check_samples(job.samples, map(Description.parse, introductions.values()))
    watches = {
        name: watched_launch(engine, one.target, one.runner.path, job.watch(one))
        for name, one in ready.items()
        if job.watch and done.sites[name].emulated
    }
    graphs = job.graphs or TreeGraphs()
    only = dict(job.only)  # narrowed below, once the plan has told which cases there are
    plan = SuitePlan(
        job.seed, job.selection, launches, introductions, job.samples, watches, only, graphs=graphs
    )
    if job.must_match and is_last:
        earlier = {name: one.introduction for name, one in done.ready.items()}
        whole = replace(plan, introductions=earlier | introductions) if earlier else plan
        _refuse_an_empty_selection(whole, job)
    if any(case.family == GRAPH for name in ready for case in plan.to_run(name)):
        graphs.build_portable(engine, job.subject, job.compiler)
    if graphs.remarks:
        done.results["graph_remarks"] = graphs.remarks
    if graphs.errors:
        done.results["graph_errors"] = graphs.errors
    done.ready.update(ready)
    done.offered.update(plan.offered)
    wanted = {name: [case.id for case in plan.to_run(name)] for name in ready}
    passes = {
        name: Passes(_facts_of_run(done, name, plan), plan.to_run(name))
        for name in ready
        if job.recalls_passes and done.sites[name].emulated
    }
    only |= {name: frozenset(wanted[name]).difference(one.known) for name, one in passes.items()}
    by_target = run_suites(plan, job.on_failure) if ready else {}
    for name, gathered in by_target.items():
        _describe(runs[name], job.subject, ready[name], plan.offered[name])
        records = gathered.records
        if name in passes:
            passes[name].add(records.values())
            records = records | passes[name].known
        runs[name]["cases"] = [records[one] for one in wanted[name] if one in records]
        runs[name]["selected"] = len(plan.matching[name])
        done.cases[name] = {case.id: case for case in plan.matching[name]}
        if name in watches:
            done.executed[name] = gathered.executed
        if gathered.error:
            runs[name]["error"] = gathered.error
    prove_all(engine, done, [name for name in ready if "error" not in runs[name]])


def _facts_of_run(done: Audit, target: str, plan: SuitePlan) -> list[object]:
    """All but the case that a record depends on."""
    environment = done.results["targets"][target]["environment"]
    runners = done.ready[target].runner.path.name, plan.graphs.portable.identity
    cpu = environment["qemu"], environment["cpu"], done.ready[target].target.other_cpus
    return [plan.seed, runners, cpu, plan.introductions[target]]


def _empty_results(job: Job) -> Results:
    results: Results = {
        "schema": SCHEMA,
        "generator": "crosslane",
        "subject": job.subject.name,
        "seed": job.seed,
        "same_bits": job.subject.same_bits,
        "revision": job.subject.revision,
        "folder": str(job.subject.folder),
        "uncommitted": job.subject.uncommitted,
        "source_digest": job.subject.source_digest,
        "expression": job.selection.expression,
        "shard": [job.selection.shard, job.selection.shards],
        "arguments": list(job.arguments),
        "known_failures": [],
        "targets": {},
    }
    if job.left_out:
        results["left_out"] = dict(job.left_out)
    subject = job.subject
    if parts := [part.title for part in subject.out_of_reach if part.is_in(subject.files)]:
        results["out_of_reach"] = parts
    return results


def _check_samples(samples: list[Sample], descriptions: Iterable[Description]) -> None:
    """Say which of a model's types the subject lacks. A run must not pass without using any."""
    if not samples:
        return
    notes = set()
    for description in descriptions:
        used = {sample.type for sample in testable_samples(description, samples)}
        lacking = ", ".join(sorted({sample.type for sample in samples} - used))
        cause = f"the {description.subject} subject cannot multiply {lacking}"
        if not used:
            offered = [name for name, info in description.types.items() if "vec_dot" in info.offers]
            raise InputError(
                f"{samples[0].file}: no usable weights, since {cause}",
                f"It multiplies {', '.join(offered)}.",
            )
        if lacking:
            notes.add(f"{samples[0].file}: some tensors are left out, since {cause}")
    for note in sorted(notes):
        say(note, "yellow")


def _refuse_an_empty_selection(plan: SuitePlan, job: Job) -> None:
    if not plan.items and not plan.graphs.graphs:  # the words may have been meant for those
        for remark in plan.graphs.remarks:
            say(remark, "yellow")
    if not any(plan.offered.values()):  # the report says why
        return
    if len(plan.offered) == len(job.targets):  # or a word may be for a target that did not build
        job.selection.refuse_idle_words(case for cases in plan.offered.values() for case in cases)
    if plan.matching and not plan.items:
        where = "this shard" if any(plan.matching.values()) else f"-k '{job.selection.expression}'"
        raise InputError(f"No case is selected by {where}", ID_HINT)


def _empty_run(engine: Engine, site: Site, job: Job, target: Target) -> TargetResults:
    engine.provide(target.arch)
    return {
        "environment": {
            "engine": engine.name,
            "compiler": engine.version(job.compiler.for_arch(target.arch).c),
            "qemu": site.emulator(target),
            "cpu": site.cpu(target),
            "vlen": target.vlen,
            "arch": target.arch.name,
            "packages": compiling_packages(engine, job.compiler, target.arch),
        },
        "cases": [],
    }


def _describe(run: TargetResults, subject: Subject, ready: Ready, cases: Sequence[Case]) -> None:
    description = Description.parse(ready.introduction)
    environment = run["environment"]
    environment["vlen"], environment["tier"] = description.vlen, description.tier
    environment["features"] = sorted(description.features)
    environment["extensions"] = sorted(description.extensions)
    if ready.target.is_soft:
        environment["stand_ins"] = ready.target.stand_ins
    environment["options"] = ready.runner.options
    environment["runner"] = digest(ready.runner.path.read_bytes())
    if untestable := untestable_types(description):
        run["untestable_types"] = untestable
    unoffered = subject.unoffered(ready.target, {case.op for case in cases})
    if untested := untested_kernels(description, cases) + unoffered:
        run["untested"] = untested
    functions = dict.fromkeys(case.declared for case in cases if case.declared)
    if unguarded := [text for one in functions for text in unguarded_inputs(one)]:
        run["unguarded"] = unguarded
    left_out = set(subject.operations()) - {op for case in cases for op in case.operations}
    if left_out and not ready.target.ladder:
        run["untested_operations"] = sorted(left_out)
