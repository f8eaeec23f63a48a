"""Compare two subjects on one target."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from crosslane.audit.fast_path import prove_fast_paths
from crosslane.audit.run import Job, Ready, prepare
from crosslane.audit.suites.plan import Plan
from crosslane.audit.suites.session import run_suites
from crosslane.config.matrix import Target
from crosslane.guest.sites import Emulator, Site
from crosslane.ops.description import Description
from crosslane.ops.selection import Selection
from crosslane.ops.workload import Workload
from crosslane.support.errors import GuestError
from crosslane.toolchain.engines import Engine
from crosslane.tools.compare.checks import compare_cases, have_same_program, types_to_check
from crosslane.tools.compare.effects import with_energy, workload_change
from crosslane.tools.compare.functions import FunctionDifference, compare_functions
from crosslane.tools.compare.model import Checks, FunctionChange, TargetComparison, WorkloadChange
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
from crosslane.tools.lines.onlooker import Onlooker
from crosslane.tools.model.plan import Plan as ModelPlan
from crosslane.tools.model.prediction import predict
from crosslane.trace.binary import Function, read_runner
from crosslane.trace.reach import watched

_Best = Mapping[tuple[Workload, str], counting.Counted | None]


@dataclass(frozen=True)
class Request:
    names: Mapping[str, str]  # what the user called each side
    jobs: Mapping[str, Job]
    is_reached: Callable[[str], bool]
    onlooker: Onlooker
    expression: str
    accepts_losses: bool = False
    model: ModelPlan | None = None  # without an expression, only its types are compared


def compare_targets(
    engine: Engine, hardware: Site, request: Request, targets: Sequence[Target]
) -> dict[str, TargetComparison]:
    built: list[dict[str, Ready]] = [{} for _ in targets]
    for target, ready in zip(targets, built, strict=True):
        for side, job in request.jobs.items():
            with blaming(side, request.names[side]):
                ready[side] = prepare(engine, Emulator(engine), job, target)
    check_selection((one for ready in built for one in _offered(ready)), request.expression)
    return {
        target.name: _compare_target(engine, hardware, request, target, ready)
        for target, ready in zip(targets, built, strict=True)
    }


def _offered(ready: Mapping[str, Ready]) -> list[Workload]:
    offers = [Description.parse(one.introduction) for one in ready.values()]
    finders = main_workloads, other_workloads, probe_workloads
    return [workload for find in finders for offer in offers for workload in find(offer)]


def _compare_target(
    engine: Engine, hardware: Site, request: Request, target: Target, ready: Mapping[str, Ready]
) -> TargetComparison:
    paths = ready[BASE].runner.path, ready[HEAD].runner.path
    offers = [Description.parse(one.introduction) for one in ready.values()]
    workloads = select(_offered(ready), request.expression)
    if request.model and not request.expression:
        workloads = [one for one in workloads if one.type in request.model.types]

    sides = {side: counting.Side(one.runner.path) for side, one in ready.items()}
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
    types = [] if have_same_program(*paths) else _reached_types(request, offers, functions, best)
    checks = _check(engine, request, ready, types)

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
        return Function("", 0, 0, unit).in_subject and request.is_reached(unit)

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


def _reached_types(
    request: Request, offers: list[Description], functions: FunctionDifference, best: _Best
) -> list[str] | None:
    """With -k or a model, only the types of the chosen workloads are of interest."""
    if request.expression or request.model:
        return sorted({workload.type for workload, _ in best})
    executed: dict[str, set[str]] = defaultdict(set)
    outputs: dict[Workload, set[object]] = defaultdict(set)
    for (workload, _), counted in best.items():
        executed[workload.type] |= executed_names([counted])
        profile = counted.profile if counted else None
        outputs[workload].add(counted and profile and (counted.digest, profile.total.weighted))
    disturbed = {workload.type for workload, seen in outputs.items() if len(seen) > 1}
    base, head = (offer.types for offer in offers)
    disturbed |= {name for name in base if base[name] != head.get(name)}
    offered = {name for offer in offers for name in offer.types}
    return types_to_check(functions.names, executed, disturbed, offered)


def _check(
    engine: Engine, request: Request, ready: Mapping[str, Ready], types: list[str] | None
) -> Checks:
    """Both sides run in one session, and so share its inputs and the oracle's answers."""
    if types == []:  # the programs are the same, so the lines that they keep changed nothing
        request.onlooker.add(ready[HEAD], None, [])
        return compare_cases(types, [], [], request.accepts_losses)
    # Only the first is sure to run its portable tier too.
    sides = {side: ready[side] for side in (HEAD, BASE)}
    head = ready[HEAD]
    watch = watched(engine, head.target, head.runner.path, request.onlooker.watch(head))
    plan = Plan(
        seed=0,
        selection=Selection(" or ".join(f"-{name}-" for name in types or [])),
        launches={side: one.launch for side, one in sides.items()},
        introductions={side: one.introduction for side, one in sides.items()},
        samples=[],
        watched={HEAD: watch},
    )
    records = {}
    for side, gathered in (outcomes := run_suites(plan)).items():
        records[side] = list(gathered.records.values())
        cases = {case.id: case for case in plan.matching[side]}
        with blaming(side, request.names[side]):
            if gathered.error:
                raise GuestError(gathered.error)
            target, runner = sides[side].target, sides[side].runner.path
            prove_fast_paths(engine, target, runner, records[side], cases, plan.seed)
    request.onlooker.add(head, outcomes[HEAD].executed, records[HEAD])
    return compare_cases(types, records[BASE], records[HEAD], request.accepts_losses)


def _function_changes(
    functions: FunctionDifference, best: _Best, names: Mapping[str, str]
) -> list[FunctionChange]:
    """Those whose code or cost changed, the largest change in cost first."""
    costs: dict[str, Counter[tuple[str, str]]] = {BASE: Counter(), HEAD: Counter()}
    executed = {}
    for (_, side), counted in best.items():
        for one, counts in counted.profile.functions.items() if counted and counted.profile else ():
            costs[side][one.name, one.source] += counts.weighted
            executed[one.name, one.source] = one
    rows = [
        ("modified" if old and new else "new" if new else "removed", old, new)
        for old, new in functions.pairs
    ]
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
