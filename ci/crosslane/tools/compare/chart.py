"""The geometry of the chart: a bar for each measure of each workload that changed."""

import math
from dataclasses import dataclass

from crosslane.tools.compare.model import TargetComparison, WorkloadChange
from crosslane.tools.compare.sections import touched
from crosslane.tools.compare.verdict import percentage

WIDTH = 900
_ZERO, _REACH = 610, 210  # where the axis is, and the longest bar
_BAR, _GAP, _TOP = 13, 9, 22
_LEAST_RATIO = 1.1  # at the end of the scale, so that a small change looks small


@dataclass(frozen=True)
class Bar:
    measure: str
    label: str
    x: float
    y: int
    width: float
    is_dearer: bool


@dataclass(frozen=True)
class Chart:
    rows: list[tuple[str, list[Bar]]]
    height: int
    zero: int = _ZERO
    width: int = WIDTH


def _measures(change: WorkloadChange) -> dict[str, float]:
    percent = change["percent"]
    time = percent["time"]["median"] if percent["time"] else None
    measures = {"count": percent["count"], "estimate": percent["estimate"], "time": time}
    return {name: value for name, value in measures.items() if value is not None}


def _length(percent: float) -> float:
    """Logarithmic, so that twice and half the cost are equally long."""
    return math.log(max(1 + percent / 100, 1e-3))


def chart_of(run: TargetComparison) -> Chart:
    """If nothing changed, it shows that: every workload's count, at zero."""
    shown = {one["workload"]: _measures(one) for one in touched(run) if _measures(one)}
    shown = shown or {"all others" if touched(run) else "all workloads": {"count": 0.0}}
    lengths = [abs(_length(value)) for measures in shown.values() for value in measures.values()]
    scale = _REACH / max(math.log(_LEAST_RATIO), *lengths)
    rows, y = [], _TOP
    for workload, measures in shown.items():
        bars = []
        for measure, value in measures.items():
            width = round(max(abs(_length(value)) * scale, 1), 1)
            x = _ZERO - width if value < 0 else _ZERO
            bars.append(Bar(measure, percentage(value), x, y, width, is_dearer=value > 0))
            y += _BAR
        rows.append((workload, bars))
        y += _GAP
    return Chart(rows, y)
