"""Measure each workload on one target: portable, tuned, and ggml's."""

from collections.abc import Mapping, Sequence

from crosslane.config.matrix import Target
from crosslane.ops.registry import op_of
from crosslane.ops.workload import REPACKED, Workload
from crosslane.toolchain.engines import Engine
from crosslane.tools.bench.schema import GENERIC, GGML, GGML_UNPACKED, TIME, TUNED, BenchRow
from crosslane.tools.cost.counting import MeasuredRunner, cheapest, count_all, count_metric
from crosslane.tools.cost.estimate import estimate_cycles
from crosslane.tools.cost.figures import Figures, demangle, executed_names, figures_of
from crosslane.tools.cost.timing import Stopwatch


def bench_target(
    engine: Engine,
    target: Target,
    sides: Mapping[str, MeasuredRunner],
    workloads: Sequence[Workload],
    stopwatch: Stopwatch | None,
) -> list[BenchRow]:
    traced = {name: side for name, side in sides.items() if name != GGML_UNPACKED}
    # The fewest instructions need not be the least time, so the stopwatch gets a choice.
    on_every_path = [GGML, TUNED] if stopwatch else [GGML]
    candidates = count_all(engine, target, traced, workloads, on_every_path)
    for workload in workloads:
        if GGML in sides and op_of(workload).converts_activations:
            unpacked = [one for one in candidates[workload, GGML] if one.path != REPACKED]
            candidates[workload, GGML_UNPACKED] = unpacked
    best = {key: cheapest(paths) for key, paths in candidates.items()}
    profiles = [counted.profile if counted else None for counted in best.values()]
    estimates = dict(zip(best, estimate_cycles(engine, target, profiles), strict=True))
    names = demangle(engine, target, executed_names(best.values()))
    times = stopwatch.time_all(candidates) if stopwatch else {}

    def row(workload: Workload) -> BenchRow:
        timed = times.get(workload, {})
        figures = {
            side: figures_of(counted, estimates[workload, side], timed.get(side), names)
            for side in sides
            if (counted := best.get((workload, side)))
        }
        has_both = GGML in timed and TUNED in timed
        return {
            "target": target.name,
            "workload": workload.name,
            "op": workload.op,
            "type": workload.type,
            "shape": workload.shape,
            "metric": TIME if stopwatch else count_metric(target),
            "generic": _cost(figures.get(GENERIC)),
            "tuned": _cost(figures.get(TUNED)),
            "ggml": _cost(figures.get(GGML)),
            "ggml_without_repack": _cost(figures.get(GGML_UNPACKED)),
            "ggml_over_tuned": timed[GGML].over(timed[TUNED]) if has_both else None,
            "sides": figures,
        }

    return list(map(row, workloads))


def _cost(found: Figures | None) -> float | None:
    if not found or found["problem"] or not found["counts"]:
        return None
    return round(found["time"]["median"], 1) if found["time"] else found["counts"]["weighted"]
