"""The plot of error by layer. The scale is logarithmic, with zero below it.

An x is a percentage of the width and a y is in pixels, so text keeps its size on a narrow screen.
"""

import math
from pathlib import Path

from more_itertools import map_reduce

from crosslane.reports.document import Figure
from crosslane.reports.html import fragment
from crosslane.tools.drift.results import Drift, label

_TOP, _LOWEST_DECADE, _ZERO = 14, 274, 306
_MAX_LAYERS_LABELLED, _MAX_DECADES_LABELLED = 25, 12


def plot_errors(drift: Drift) -> Figure:
    """Paths with equal errors share a line. An error that is not finite lies on the top edge."""
    measured = (row for row in drift["rows"] if row["layer_errors"])
    paths = map_reduce(measured, lambda row: tuple(row["layer_errors"]), label)
    lines = [
        (", ".join(names), list(errors), f"pen-{index % 6}{' dashed' if index % 12 >= 6 else ''}")
        for index, (errors, names) in enumerate(paths.items())
    ]
    lines += [
        (f"for scale: portable {loss['type']} against f32 weights", loss["layer_errors"], "loss")
        for loss in drift["losses"]
        if loss["computed_by"] == "kernels"
    ]
    decades = [math.log10(error) for _, errors, _ in lines for error in errors if error]
    low, high = math.floor(min(decades, default=-8)), math.floor(max(decades, default=-1)) + 1

    def height(error: float | None) -> float:
        if not error:
            return _TOP if error is None else _ZERO
        return round(_TOP + (high - math.log10(error)) / (high - low) * (_LOWEST_DECADE - _TOP), 1)

    layers = drift["layers"]
    labelled = range(low, high + 1, (high - low) // _MAX_DECADES_LABELLED + 1)
    picture = fragment(
        Path(__file__).with_name("plot.html"),
        lines=lines,
        layers=[(round(100 * (i + 0.5) / len(layers), 2), name) for i, name in enumerate(layers)],
        step=math.ceil(len(layers) / _MAX_LAYERS_LABELLED) or 1,
        levels={f"1e{decade}": height(10.0**decade) for decade in labelled} | {"0": _ZERO},
        y=height,
        text=drift["text"],
    )
    return Figure(picture, "Error by layer")
