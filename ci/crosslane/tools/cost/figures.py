"""The figures of one side on one workload, as bench.json and compare.json hold them."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from more_itertools import chunked

from crosslane.config.matrix import Target
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine
from crosslane.tools.cost.counting import Counted, CountFigures, count_figures
from crosslane.tools.cost.estimate import Estimate
from crosslane.tools.cost.timing import Interval, Timed, median_interval

_NAMES_PER_COMMAND = 200


class Time(Interval):
    """In nanoseconds."""

    path: str


class Figures(TypedDict):
    path: str  # the one with the fewest instructions
    problem: str | None  # why the output is wrong
    digest: str | None  # of the output
    counts: CountFigures | None  # None if the call did not return
    functions: dict[str, CountFigures]  # the same for each function that ran
    estimate: Estimate | None  # of cycles, with the hot loops
    time: Time | None


def figures_of(
    counted: Counted, estimate: Estimate | None, timed: Timed | None, names: Mapping[str, str]
) -> Figures:
    profile = counted.profile
    for loop in estimate["loops"] if estimate else []:
        loop["function"] = names.get(loop["function"], loop["function"])
    functions = profile.by_name() if profile else {}
    return {
        "path": counted.path,
        "problem": counted.outcome.detail if counted.outcome.failed else None,
        "digest": counted.digest,
        "counts": count_figures(profile.total) if profile else None,
        "functions": {names.get(n, n): count_figures(counts) for n, counts in functions.items()},
        "estimate": estimate,
        "time": {**median_interval(timed.samples), "path": timed.path} if timed else None,
    }


def executed_names(counted: Iterable[Counted | None]) -> set[str]:
    return {f.name for one in counted if one and one.profile for f in one.profile.functions}


def demangle(engine: Engine, target: Target, names: set[str]) -> dict[str, str]:
    """The readable form of each C++ name."""
    mangled = sorted(name for name in names if name.startswith("_Z"))
    readable: dict[str, str] = {}
    for batch in chunked(mangled, _NAMES_PER_COMMAND):
        answer = binutil(engine, target.arch, "c++filt", *batch)
        readable |= zip(batch, answer.splitlines(), strict=False)
    return readable
