"""How well counts and llvm-mca's estimates predict measured time, over the kernels of a bench run.

The run is that of `crosslane bench x86-avx2 --ggml DIR`, on an idle x86 machine.
"""

import argparse
import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosslane.reports.terminal import print_table
from crosslane.tools.bench.schema import GGML, TIME, TUNED, BenchResults

WORST_SHOWN = 3


@dataclass(frozen=True)
class Kernel:
    workload: str
    side: str
    count: float
    cycles: float
    nanoseconds: float


Predictor = Callable[[Kernel], float]
PREDICTORS: dict[str, Predictor] = {
    "count": lambda kernel: kernel.count,
    "estimate": lambda kernel: kernel.cycles,
}


def timed_kernels(bench: BenchResults) -> Iterator[Kernel]:
    """The vector kernels that were counted and timed on the same path."""
    for row in (row for row in bench["rows"] if row["metric"] == TIME):
        for side in (side for side in (TUNED, GGML) if side in row["sides"]):
            figures = row["sides"][side]
            counts, estimate, time = figures["counts"], figures["estimate"], figures["time"]
            if counts and estimate and time and time["path"] == figures["path"]:
                costs = counts["instructions"], estimate["cycles"], time["median"]
                yield Kernel(row["workload"], side, *costs)


def errors(kernels: Sequence[Kernel], predictor: Predictor) -> list[float]:
    """Predicted over measured time, with the one rate that fits the median kernel."""
    rate = statistics.median(kernel.nanoseconds / predictor(kernel) for kernel in kernels)
    return [rate * predictor(kernel) / kernel.nanoseconds for kernel in kernels]


def typical(ratios: Sequence[float]) -> str:
    return f"{100 * math.expm1(statistics.median(abs(math.log(r)) for r in ratios)):.0f} %"


def scores(kernels: Sequence[Kernel], predictor: Predictor) -> list[str]:
    ratios = errors(kernels, predictor)
    worst = sorted(zip(ratios, kernels, strict=True), key=lambda pair: -abs(math.log(pair[0])))
    dots = [kernel for kernel in kernels if kernel.workload.startswith("vec_dot")]
    columns = [predictor(kernel) for kernel in dots], [kernel.nanoseconds for kernel in dots]
    ranks = [np.argsort(np.argsort(column)).tolist() for column in columns]

    pairs = [
        (predictor(theirs) / predictor(ours), theirs.nanoseconds / ours.nanoseconds)
        for ours in kernels
        for theirs in kernels
        if (ours.side, theirs.side, ours.workload) == (TUNED, GGML, theirs.workload)
    ]
    right = sum((predicted > 1) == (measured > 1) for predicted, measured in pairs)
    return [
        typical(ratios),
        f"{statistics.correlation(ranks[0], ranks[1]):.2f}",
        f"{right} of {len(pairs)}",
        typical([predicted / measured for predicted, measured in pairs]),
        ", ".join(f"{k.side} {k.workload} {ratio:.2f}" for ratio, k in worst[:WORST_SHOWN]),
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bench", type=Path, metavar="BENCH_JSON")


def run(arguments: argparse.Namespace) -> None:
    kernels = list(timed_kernels(json.loads(arguments.bench.read_text())))
    if not any(kernel.side == GGML for kernel in kernels):
        raise SystemExit("This needs a run of `crosslane bench --ggml` with real times.")
    questions = [
        f"median error of the predicted time, over {len(kernels)} kernels",
        "rank correlation with time, over the dot products",
        "names the faster of ggml's kernel and the tuned one",
        "median error of that ratio",
        "worst cases, as predicted over measured time",
    ]
    answers = [scores(kernels, predictor) for predictor in PREDICTORS.values()]
    print_table(["", *PREDICTORS], zip(questions, *answers, strict=True), left=3)
