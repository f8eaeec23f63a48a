"""Compare two subjects on one target."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from more_itertools import first

from crosslane.audit.run import Job, Ready, prepare
from crosslane.change import judge
from crosslane.change.diff import diff_subjects
from crosslane.change.effect import Sides
from crosslane.config.matrix import Matrix, Target
from crosslane.guest.sites import Emulator, Site
from crosslane.ops.description import Description
from crosslane.ops.selection import Selection
from crosslane.ops.workload import Workload
from crosslane.support.errors import GuestError
from crosslane.support.vocabulary import Acceptance
from crosslane.toolchain.engines import Engine
from crosslane.tools.compare.checks import checks_of
from crosslane.tools.compare.effects import with_energy, workload_change
from crosslane.tools.compare.functions import FunctionDifference, compare_functions, kind_of_change
from crosslane.tools.compare.schema import Checks, FunctionChange, TargetComparison, WorkloadChange
from crosslane.tools.compare.sides import BASE, HEAD, blaming
from crosslane.tools.compare.structs import compare_structs
from crosslane.tools.cost import counting
from crosslane.tools.cost.estimate import estimate_cycles
from crosslane.tools.cost.figures import demangle, executed_names, figures_of
from crosslane.tools.cost.timing import stopwatch_for
from crosslane.tools.cost.workloads import (
    check_selection,
    main_workloads,
    other_workloads,
    probe_workloads,
    select,
)
from crosslane.tools.model.plan import TokenPlan
from crosslane.tools.model.prediction import predict
from crosslane.trace.binary import MachineFunction, read_runner

_Best = Mapping[tuple[Workload, str], counting.Counted | None]


@dataclass(frozen=True)
class CompareRequest:
    names: Mapping[str, str]  # what the user called each side
    jobs: Mapping[str, Job]
    is_reached: Callable[[str], bool]
    matrix: Matrix
    expression: str
    accepted: Collection[Acceptance]
    model: TokenPlan | None  # without an expression, only its types are compared


def compare_targets(
    engine: Engine, hardware: Site, request: CompareRequest, targets: Sequence[Target]
) -> tuple[dict[str, TargetComparison], judge.Judgement]:
    built: list[dict[str, Ready]] = [{} for _ in targets]
    for target, ready in zip(targets, built, strict=True):
        for side, job in request.jobs.items():
            with blaming(side, request.names[side]):
                ready[side] = prepare(engine, Emulator(engine), job, target)
    check_selection((one for ready in built for one in _offered(ready)), request.expression)
    judgement = judge.judge_change(_change(engine, request, targets, built))
    trial = first(judgement.trials, None)
    audits = {HEAD: trial.audit, BASE: trial.before} if trial else {}
    for side, audit in audits.items():
        for run in audit.results["targets"].values() if audit else ():
            if "error" in run:
                with blaming(side, request.names[side]):
                    raise GuestError(run["error"])
    compared = {
        one.name: _compare_target(engine, hardware, request, one, ready, checks_of(trial, one.name))
        for one, ready in zip(targets, built, strict=True)
    }
    return compared, judgement


def _change(
    engine: Engine,
    request: CompareRequest,
    targets: Sequence[Target],
    built: Sequence[Mapping[str, Ready]],
) -> judge.ChangeRequest:
    """With -k or a model, only the types of the chosen workloads are of interest."""
    base, job = request.jobs[BASE].subject, replace(request.jobs[HEAD], targets=targets)
    if request.expression or request.model:
        types = sorted({one.type for ready in built for one in _workloads(request, ready)})
        job = replace(job, selection=Selection(" or ".join(f"-{name}-" for name in types)))
    sides = Sides(base, job.subject, diff_subjects(base, job.subject))
    return judge.ChangeRequest(
        sides,
        job,
        request.matrix,
        lambda _: engine,
        lambda _: lambda _: Emulator(engine),
        judge.Extent.GIVEN,
        request.accepted,
    )


def _workloads(request: CompareRequest, ready: Mapping[str, Ready]) -> list[Workload]:
    workloads = select(_offered(ready), request.expression)
    if request.model and not request.expression:
        return [one for one in workloads if one.type in request.model.types]
    return workloads


def _offered(ready: Mapping[str, Ready]) -> list[Workload]:
    offers = [Description.parse(one.introduction) for one in ready.values()]
    finders = main_workloads, other_workloads, probe_workloads
    return [workload for find in finders for offer in offers for workload in find(offer)]


def _compare_target(
    engine: Engine,
    hardware: Site,
    request: CompareRequest,
    target: Target,
    ready: Mapping[str, Ready],
    checks: Checks,
) -> TargetComparison:
    paths = ready[BASE].runner.path, ready[HEAD].runner.path
    workloads = _workloads(request, ready)
    sides = {side: counting.MeasuredRunner(one.runner.path) for side, one in ready.items()}
    candidates = counting.count_all(engine, target, sides, workloads)
    best = {key: counting.cheapest(found) for key, found in candidates.items()}
    stopwatch = stopwatch_for(hardware, target, sides)
    # There are hundreds of probes, so only those whose count moved are also timed and simulated.
    studied = [key for key in best if not key[0].is_probe or _count_moved(best, key[0])]
    times = stopwatch.time_all({key: candidates[key] for key in studied}) if stopwatch else {}
    profiles = [one.profile if (one := best[key]) else None for key in studied]
    estimates = dict(zip(studied, estimate_cycles(engine, target, profiles), strict=True))

    binaries = read_runner(paths[0]), read_runner(paths[1])
    functions = compare_functions(engine, target.arch, *binaries, request.is_reached)
    names = demangle(engine, target, functions.names | executed_names(best.values()))

    changes: list[WorkloadChange] = []
    for workload in workloads:
        timed = times.get(workload, {})
        counted = [best[workload, side] for side in sides]
        if not any(counted):  # both sides decline it
            continue
        base, head = (
            figures_of(one, estimates.get((workload, side)), timed.get(side), names)
            if one
            else None
            for side, one in zip(sides, counted, strict=True)
        )
        ratio = timed[HEAD].over(timed[BASE]) if len(timed) == len(sides) else None
        is_hit = bool(executed_names(counted) & functions.names)
        change = workload_change(
            workload, base, head, ratio, runs_changed_code=is_hit, checks=checks
        )
        changes.append(with_energy(target, workload, change))

    def is_own_and_reached(unit: str) -> bool:
        return MachineFunction("", 0, 0, unit).in_subject and request.is_reached(unit)

    compared: TargetComparison = {
        "metric": counting.count_metric(target),
        "compiler": ready[HEAD].runner.compiler,
        "core_model": target.core_model,
        "timed_on": hardware.cpu(target) if stopwatch else None,
        "workloads": changes,
        "functions": _function_changes(functions, best, names),
        "unchanged_functions": functions.unchanged,
        "base_code_bytes": functions.base_bytes,
        "head_code_bytes": functions.head_bytes,
        "structs": compare_structs(*paths, is_own_and_reached),
        "checks": checks,
    }
    if request.model:
        found = predict(engine, target, dict(zip(sides, paths, strict=True)), request.model)
        compared["model"] = {name: scene["counts"] for name, scene in found["scenes"].items()}
        compared["model_details"] = found
    return compared


def _count_moved(best: _Best, workload: Workload) -> bool:
    sides = best[workload, BASE], best[workload, HEAD]
    return len({one.profile.total.weighted for one in sides if one and one.profile}) > 1


def _function_changes(
    functions: FunctionDifference, best: _Best, names: Mapping[str, str]
) -> list[FunctionChange]:
    """Those whose code or cost changed, the largest change in cost first."""
    costs: dict[str, Counter[tuple[str, str]]] = {BASE: Counter(), HEAD: Counter()}
    executed = {}
    for (_, side), counted in best.items():
        if not (counted and counted.profile):
            continue
        for one, counts in counted.profile.functions.items():
            costs[side][one.name, one.source] += counts.weighted
            executed[one.name, one.source] = one
    rows = [(kind_of_change(old, new), old, new) for old, new in functions.pairs]
    listed = {(one.name, one.source) for pair in functions.pairs for one in pair if one}
    rows += [
        ("unchanged", one, one)
        for key, one in executed.items()
        if key not in listed and costs[BASE][key] != costs[HEAD][key]
    ]
    changes: list[FunctionChange] = [
        {
            "name": names.get(named.name, named.name),
            "source": named.source,
            "change": change,
            "base_bytes": old.size if old else 0,
            "head_bytes": new.size if new else 0,
            "base_cost": costs[BASE][old.name, old.source] if old else 0,
            "head_cost": costs[HEAD][new.name, new.source] if new else 0,
        }
        for change, old, new in rows
        if (named := new or old)
    ]
    return sorted(changes, key=lambda one: (-abs(one["head_cost"] - one["base_cost"]), one["name"]))
