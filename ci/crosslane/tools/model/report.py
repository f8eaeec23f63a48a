"""A prediction in a report."""

from collections.abc import Iterator, Mapping

from crosslane.reports import document as doc
from crosslane.tools.cost.energy import CAVEAT
from crosslane.tools.model.plan import DECODE, GENERATED, PREFILL, PROMPT
from crosslane.tools.model.prediction import Operation, PhaseCost, Prediction

_TESTS = {PREFILL: f"prefill (pp{PROMPT})", DECODE: f"decode (tg{GENERATED})"}
_LEAST_SHARE = 0.005  # smaller operations are listed only if they changed
_MOST_OPERATIONS = 10


def prediction_blocks(
    target: str, found: Prediction, *, is_brief: bool = False
) -> Iterator[doc.Block]:
    unit = "instructions" if found["metric"] == "instructions" else "LMUL-weighted instructions"
    yield doc.Heading(f"One token of {found['name']} on {target}, in {unit}")
    sides = list(found["scenes"][PREFILL]["counts"])
    is_pair = len(sides) > 1
    counts = [*sides, "change"] if is_pair else sides
    estimates = [f"estimated cycles ({found['core_model']})"]
    if is_pair:
        estimates.append("estimated energy")
    rows = [[_TESTS[name], *_totals(scene)] for name, scene in found["scenes"].items()]
    yield doc.Table(["test", *counts, *estimates, "bytes read"], rows)
    if not is_brief:
        for name, scene in found["scenes"].items():
            headings = [_TESTS[name], "path", "share", *counts, "bytes read"]
            yield doc.Table(headings, list(_operations(scene, sides[0])), left=2)
    notes = [
        f"Predicted for one thread, with {found['context']:,} tokens of context beforehand, "
        "flash attention and an f16 cache.",
        "Decode is often bound by memory, so a saving in instructions is an upper limit there.",
    ]
    if is_pair:
        notes.append(CAVEAT)
    yield doc.Bullets([*notes, f"Not counted: {'; '.join(found['not_counted'])}."])


def _change(values: Mapping[str, int]) -> list[str]:
    first, *others = values.values()
    return [f"{100 * (others[-1] / max(first, 1) - 1):+,.1f} %"] if others else []


def _totals(scene: PhaseCost) -> Iterator[str]:
    yield from (f"{count:,}" for count in scene["counts"].values())
    yield from _change(scene["counts"])
    if cycles := scene["cycles"]:
        change = "".join(f" ({one})" for one in _change(cycles))
        yield f"{[*cycles.values()][-1]:,}{change}"
    else:
        yield "-"
    if len(scene["counts"]) > 1:
        yield "-" if scene["energy_percent"] is None else f"{scene['energy_percent']:+,.1f} %"
    yield f"{scene['memory_bytes']:,}"


def _counts(operation: Operation) -> dict[str, int]:
    return {side: cost["counts"]["weighted"] for side, cost in operation["sides"].items()}


def _operations(scene: PhaseCost, first: str) -> Iterator[list[str]]:
    total = max(scene["counts"][first], 1)
    notable = [
        one
        for one in scene["operations"]
        if _counts(one)[first] >= _LEAST_SHARE * total or len({*_counts(one).values()}) > 1
    ][:_MOST_OPERATIONS]
    rest = [one for one in scene["operations"] if one not in notable]
    groups = [(one["operation"], [one]) for one in notable]
    if rest:
        groups.append((f"{len(rest)} more", rest))
    for name, group in groups:
        counts = {side: sum(_counts(one)[side] for one in group) for side in scene["counts"]}
        paths = [", ".join(cost["paths"]) for cost in group[0]["sides"].values()]
        yield [
            name,
            "" if group is rest else " → ".join(dict.fromkeys(paths)),
            f"{100 * counts[first] / total:.1f} %",
            *(f"{count:,}" for count in counts.values()),
            *_change(counts),
            f"{sum(one['memory_bytes'] for one in group):,}",
        ]
