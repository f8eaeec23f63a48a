"""One token of a model on each side, operation by operation."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from crosslane.config.matrix import Target
from crosslane.support.errors import GuestError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.tools.cost.counting import CountFigures, count_figures, count_metric
from crosslane.tools.cost.energy import picojoules
from crosslane.tools.cost.estimate import estimate_cycles
from crosslane.tools.model.plan import SCENES, TokenPlan
from crosslane.tools.model.scaling import Scaler
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import Tracer

_Kernel = tuple[str, str]  # its scene, and its name


class TokenCost(TypedDict):
    """For one token."""

    paths: list[str]
    counts: CountFigures
    cycles: int | None


class Operation(TypedDict):
    operation: str
    memory_bytes: int
    sides: dict[str, TokenCost]


class PhaseCost(TypedDict):
    counts: dict[str, int]  # by side, in the target's headline count
    cycles: dict[str, int] | None
    energy_percent: float | None  # of the last side against the first; an estimate
    memory_bytes: int
    operations: list[Operation]  # those that all sides have, the dearest first


class Prediction(TypedDict):
    """A target's `model` in bench.json, and its `model_details` in compare.json."""

    name: str
    architecture: str
    context: int  # tokens that are in the cache beforehand
    metric: str
    core_model: str
    scenes: dict[str, PhaseCost]  # prefill and decode
    not_counted: list[str]


def predict(
    engine: Engine, target: Target, runners: Mapping[str, Path], plan: TokenPlan
) -> Prediction:
    distinct = list(dict.fromkeys(runners.values()))
    with (
        progress_bar(f"Counting {plan.header.name} on {target.name}"),
        ThreadPoolExecutor() as pool,
    ):
        found = pool.map(lambda runner: _costs(engine, target, runner, plan), distinct)
        by_runner = dict(zip(distinct, found, strict=True))
    sides = {side: by_runner[runner] for side, runner in runners.items()}
    memory: dict[_Kernel, float] = defaultdict(float)
    for scene, works in plan.works.items():
        for work in works:
            memory[scene, f"{work.op}[{work.type}]"] += work.memory_bytes
    operations: dict[str, list[Operation]] = {scene: [] for scene in SCENES}
    lacking: dict[str, dict[str, None]] = defaultdict(dict)
    for (scene, name), size in memory.items():
        if without := [side for side in sides if (scene, name) not in sides[side]]:
            lacking[" and ".join(without)][name] = None
        else:
            own = {side: costs[scene, name] for side, costs in sides.items()}
            operations[scene].append(Operation(operation=name, memory_bytes=round(size), sides=own))
    declined = [f"{', '.join(names)}, which {who} cannot run" for who, names in lacking.items()]
    return {
        "name": plan.header.name,
        "architecture": plan.header.architecture,
        "context": plan.context,
        "metric": count_metric(target),
        "core_model": target.core_model,
        "scenes": {scene: _scene(target, list(sides), own) for scene, own in operations.items()},
        "not_counted": [*declined, *plan.left_out],
    }


def _costs(
    engine: Engine, target: Target, runner: Path, plan: TokenPlan
) -> dict[_Kernel, TokenCost]:
    weights: dict[_Kernel, dict[Profile, float]] = defaultdict(lambda: defaultdict(float))
    paths: dict[_Kernel, dict[str, None]] = defaultdict(dict)
    declined = set()
    with Tracer(engine, target, runner) as tracer:
        scaler = Scaler(tracer)
        for scene, work in ((scene, one) for scene, works in plan.works.items() for one in works):
            kernel = scene, f"{work.op}[{work.type}]"
            try:
                found = None if kernel in declined else scaler.parts(work)
            except GuestError:  # a crash ends a traced runner, which the next trace starts again
                found = None
                tracer.restart()
            if not found:
                declined.add(kernel)
                continue
            paths[kernel][found[0]] = None
            for profile, weight in found[1]:
                weights[kernel][profile] += weight * work.calls
    profiles = {one: Profile.blend(parts) for one, parts in weights.items() if one not in declined}
    estimates = estimate_cycles(engine, target, list(profiles.values()))
    return {
        kernel: {
            "paths": list(filter(None, paths[kernel])),
            "counts": count_figures(profile.total),
            "cycles": estimate["cycles"] if estimate else None,
        }
        for (kernel, profile), estimate in zip(profiles.items(), estimates, strict=True)
    }


def _scene(target: Target, sides: list[str], operations: list[Operation]) -> PhaseCost:
    memory = sum(one["memory_bytes"] for one in operations)
    costs = {side: [one["sides"][side] for one in operations] for side in sides}
    energies = [
        sum(picojoules(target, one["counts"], 0) for one in own) + picojoules(target, {}, memory)
        for own in costs.values()
    ]
    has_cycles = all(one["cycles"] is not None for own in costs.values() for one in own)
    cycles = {side: sum(one["cycles"] or 0 for one in own) for side, own in costs.items()}
    has_ratio = len(sides) > 1 and energies[0] > 0
    return {
        "counts": {s: sum(one["counts"]["weighted"] for one in own) for s, own in costs.items()},
        "cycles": cycles if has_cycles else None,
        "energy_percent": round(100 * (energies[-1] / energies[0] - 1), 2) if has_ratio else None,
        "memory_bytes": memory,
        "operations": sorted(
            operations, key=lambda op: -op["sides"][sides[0]]["counts"]["weighted"]
        ),
    }
