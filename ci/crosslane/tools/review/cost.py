"""The instructions that each path of the changed kernels takes, before and after."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from crosslane.audit.run import Ready
from crosslane.change.trial import ChangeTrial
from crosslane.config.matrix import Target
from crosslane.ops.description import Description
from crosslane.ops.workload import Workload
from crosslane.support.background import in_background, usable_cores
from crosslane.support.files import digest_of
from crosslane.support.vocabulary import FAILURES
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.tools.cost import counting
from crosslane.tools.cost.workloads import main_workloads, other_workloads, probe_workloads
from crosslane.tools.model.plan import TokenPlan
from crosslane.tools.model.prediction import Prediction, predict
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.review.schema import ReviewCost

MOST_WORKLOADS = 40  # on one target
_CACHE = DiskCache("counts", megabytes=8)
_Counts = dict[str, tuple[int, bool]]  # by workload: its count, and whether its result is right


def workloads_for(description: Description, kernels: set[tuple[str, str]]) -> list[Workload]:
    """A kernel with several paths has a small workload for each."""
    finders = main_workloads, other_workloads, probe_workloads
    offered = [one for find in finders for one in find(description) if not one.remainder]
    with_paths = {(one.op, one.type) for one in offered if one.path}
    return [
        one
        for one in offered
        if (one.op, one.type) in kernels and (one.path or (one.op, one.type) not in with_paths)
    ]


def costs(engine: Engine, trial: ChangeTrial, targets: set[str]) -> Iterator[ReviewCost]:
    """On those of the targets that ran a changed line. A kernel that it broke has no cost."""
    every = trial.audit.ready.values() if trial.audit else ()
    chosen = [one for one in every if one.target.name in targets]
    tasks = [functools.partial(_costs_on, engine, trial, ready) for ready in chosen]
    with in_background(tasks, usable_cores()) as futures:
        for future in futures:
            yield from future.result()


def predictions(
    engine: Engine, trial: ChangeTrial, targets: set[str], plan: TokenPlan
) -> Iterator[tuple[str, Prediction]]:
    """On those of the targets that ran a changed line, and on which it broke nothing."""
    for name, ready in trial.audit.ready.items() if trial.audit else ():
        base = trial.base_runners.get(name)
        if name in targets and base and not _broken_kernels(trial, name):
            runners = {"base": base, "head": ready.runner.path}
            yield name, predict(engine, ready.target, runners, plan)


def _broken_kernels(trial: ChangeTrial, target: str) -> set[tuple[str, str]]:
    return {(one["op"], one["type"]) for one in trial.records(target) if one["verdict"] in FAILURES}


def _costs_on(engine: Engine, trial: ChangeTrial, ready: Ready) -> list[ReviewCost]:
    name = ready.target.name
    if not (base_runner := trial.base_runners.get(name)):
        return []
    cases = map(trial.reaches[name].cases.__getitem__, trial.running_changed_blocks(name))
    kernels = {(case.op, case.info.name) for case in cases}
    kernels -= _broken_kernels(trial, name)
    workloads = workloads_for(Description.parse(ready.introduction), kernels)[:MOST_WORKLOADS]
    runners = base_runner, ready.runner.path
    base, head = (_counts(engine, ready.target, runner, workloads) for runner in runners)
    return [
        ReviewCost(
            target=name,
            compiler=trial.job.compiler.name,
            workload=workload,
            base=base[workload][0],
            head=head[workload][0],
            is_right=(base[workload][1], head[workload][1]),
        )
        for workload in base
        if workload in head
    ]


def _counts(engine: Engine, target: Target, runner: Path, workloads: Sequence[Workload]) -> _Counts:
    def count() -> _Counts:
        found = counting.count_all(engine, target, {"": counting.MeasuredRunner(runner)}, workloads)
        best = {workload.name: counting.cheapest(paths) for (workload, _), paths in found.items()}
        return {
            name: (one.profile.total.weighted, not one.outcome.failed)
            for name, one in best.items()
            if one and one.profile
        }

    names = [workload.name for workload in workloads]
    key = digest_of([runner.name, target.cpu, names, MutantInputs(0, "").key])
    return _CACHE.remember(key, count) if workloads else {}
