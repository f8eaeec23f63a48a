"""The chart of a comparison: a bar for each measure of each workload that changed."""

import math
from collections.abc import Sequence
from pathlib import Path

from crosslane.reports.document import Figure
from crosslane.reports.html import fragment
from crosslane.tools.compare.schema import WorkloadChange
from crosslane.tools.compare.verdict import percentage

_LEAST_RATIO = 1.1  # at the end of the scale, so that a small change looks small


def _measures(change: WorkloadChange) -> dict[str, float]:
    percent = change["percent"]
    time = percent["time"]["median"] if percent["time"] else None
    measures = {"count": percent["count"], "estimate": percent["estimate"], "time": time}
    return {name: value for name, value in measures.items() if value is not None}


def _length(percent: float) -> float:
    """Logarithmic, so that twice and half the cost are equally long."""
    return abs(math.log(max(1 + percent / 100, 1e-3)))


def chart_of(touched: Sequence[WorkloadChange]) -> Figure:
    """If nothing changed, it shows that: every workload's count, at zero."""
    shown = {one["workload"]: _measures(one) for one in touched if _measures(one)}
    shown = shown or {"all others" if touched else "all workloads": {"count": 0.0}}
    lengths = (_length(value) for measures in shown.values() for value in measures.values())
    context = {"longest": max(math.log(_LEAST_RATIO), *lengths), "length": _length}
    template = Path(__file__).with_name("chart.html")
    return Figure(fragment(template, shown=shown, percentage=percentage, **context))
