"""The geometry of the plot of error by layer. The scale is logarithmic, with zero below it."""

import math
from collections import defaultdict
from dataclasses import dataclass

from crosslane.tools.drift.results import Drift
from crosslane.tools.drift.summary import label

WIDTH, HEIGHT = 1100, 400
LEFT, RIGHT, TOP, LOWEST_DECADE, ZERO = 56, 1080, 14, 274, 306
_MAX_LABELS = 40
_MAX_DECADES_LABELLED = 12


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    layer: str
    error: float | None


@dataclass(frozen=True)
class Line:
    name: str
    points: list[Point]
    is_loss: bool


@dataclass(frozen=True)
class Plot:
    lines: list[Line]
    layers: list[tuple[float, str]]
    levels: list[tuple[float, str]]


def plot_errors(drift: Drift) -> Plot:
    """Paths with equal errors share a line. An error that is not finite lies on the top edge."""
    paths = defaultdict(list)
    for row in drift["rows"]:
        if row["layer_errors"]:
            paths[tuple(row["layer_errors"])].append(label(row))
    series = [(", ".join(names), list(errors), False) for errors, names in paths.items()]
    series += [
        (f"for scale: portable {loss['type']} against f32 weights", loss["layer_errors"], True)
        for loss in drift["losses"]
        if loss["computed_by"] == "kernels"
    ]
    decades = [math.log10(error) for _, errors, _ in series for error in errors if error]
    low, high = math.floor(min(decades, default=-8)), math.floor(max(decades, default=-1)) + 1

    def height(error: float | None) -> float:
        if not error:
            return TOP if error is None else ZERO
        return round(TOP + (high - math.log10(error)) / (high - low) * (LOWEST_DECADE - TOP), 1)

    layers = drift["layers"]
    xs = [round(LEFT + (RIGHT - LEFT) * (i + 0.5) / len(layers), 1) for i in range(len(layers))]
    lines = [
        Line(name, list(map(Point, xs, map(height, errors), layers, errors)), is_loss)
        for name, errors, is_loss in series
    ]
    labelled = range(low, high + 1, (high - low) // _MAX_DECADES_LABELLED + 1)
    levels = [(height(10.0**decade), f"1e{decade}") for decade in labelled]
    named = list(zip(xs, layers, strict=True))[:: -(len(layers) // _MAX_LABELS + 1)]
    return Plot(lines, named, [*levels, (ZERO, "0")])
