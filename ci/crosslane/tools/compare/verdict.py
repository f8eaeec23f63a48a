"""The first line of a comparison, and whether it passes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from crosslane.results.schema import Unrun
from crosslane.results.scope import never_ran
from crosslane.tools.compare.schema import TargetComparison, WorkloadChange, WorkloadEffect

Targets = Mapping[str, TargetComparison]


def percentage(value: float | None) -> str:
    """Only no change at all is 0 %."""
    if not value:
        return "-" if value is None else "0 %"
    return f"{value:+,.1f} %" if abs(value) >= 0.1 else f"{value:+.1g} %"


def _changes(targets: Targets) -> Iterator[tuple[str, WorkloadChange]]:
    return ((name, one) for name, run in targets.items() for one in run["workloads"])


def _new_faults(targets: Targets) -> Iterator[str]:
    for name, run in targets.items():
        for change in run["workloads"]:
            base, head = change["base"], change["head"]
            if head and head["problem"] and not (base and base["problem"]):
                yield f"{change['workload']} on {name}"
        yield from (f"{fault['kernel']} on {name}" for fault in run["checks"]["new_faults"])


def _slowdown(change: WorkloadChange) -> tuple[float, str]:
    if time := change["percent"]["time"]:
        return time["median"], "time"
    return change["percent"]["estimate"] or 0, "estimated cycles"


def _worst_regression(targets: Targets) -> str:
    """By the exact counts; by time or its estimate only if no count grew."""
    dearer = [
        (name, one)
        for name, one in _changes(targets)
        if one["effect"] in (WorkloadEffect.REGRESSED, WorkloadEffect.MIXED)
        or (one["percent"]["count"] or 0) > 0
    ]
    if not dearer:
        return "no regression"
    name, worst = max(
        dearer, key=lambda pair: (max(pair[1]["percent"]["count"] or 0, 0), _slowdown(pair[1]))
    )
    count = worst["percent"]["count"] or 0
    amount, unit = (count, "instructions") if count > 0 else _slowdown(worst)
    return f"worst regression {worst['workload']} on {name}, {percentage(amount)} {unit}"


def has_outputs(run: TargetComparison) -> bool:
    """Whether any workload gave one on both sides."""
    pairs = ((one["base"], one["head"]) for one in run["workloads"])
    return any(base and head and base["digest"] and head["digest"] for base, head in pairs)


def decide(
    targets: Targets, fail_over: float | None, unrun: Sequence[Unrun] = ()
) -> tuple[bool, str]:
    changes = [one for _, one in _changes(targets)]
    growths = [one["percent"]["count"] or 0 for one in changes]
    is_over = fail_over is not None and max(growths, default=0) > fail_over
    fault = next(_new_faults(targets), None)

    parts = [f"new fault in {fault}"] if fault else []
    losses = (
        f"{loss['kernel']} on {name}"
        for name, run in targets.items()
        for loss in run["checks"]["lost"]
        if not loss["accepted"]
    )
    if lost := next(losses, None):
        parts.append(f"lost coverage of {lost}")
    parts.append(_worst_regression(targets))
    if is_over:
        parts[-1] += f", over the limit of {fail_over or 0:g} %"
    effects = Counter(one["effect"] for one in changes)
    parts.append(", ".join(f"{effects[e]} {e}" for e in WorkloadEffect if effects[e]))
    if set(effects) == {WorkloadEffect.UNTOUCHED} and not any(growths):
        parts[-1] += " (0 %)"
    has_other_bits = any(one["bits_changed"] for one in changes)
    has_other_bits |= any(run["checks"]["changed_bits"] for run in targets.values())
    same = "same output bits" if any(map(has_outputs, targets.values())) else "no output compared"
    parts.append("output bits changed" if has_other_bits else same)
    if unrun:
        parts.append(never_ran(unrun))
    passed = not (fault or is_over or lost)
    return passed, f"{'PASS' if passed else 'FAIL'}: {'; '.join(filter(None, parts))}"
