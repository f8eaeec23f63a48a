"""What the two sides' figures for a workload amount to."""

from crosslane.config.matrix import Target
from crosslane.ops.workload import Workload
from crosslane.tools.compare.schema import Checks, Percentages, WorkloadChange, WorkloadEffect
from crosslane.tools.cost.energy import picojoules
from crosslane.tools.cost.figures import Figures
from crosslane.tools.cost.timing import Interval

# An estimate or a time must move this many percent to count. Any change of a count does.
NOTICEABLE = 5.0


def workload_change(
    workload: Workload,
    base: Figures | None,
    head: Figures | None,
    time_ratio: Interval | None,
    *,
    runs_changed_code: bool,
    checks: Checks,
) -> WorkloadChange:
    percent = _percentages(base, head, time_ratio)
    if not head:
        effect = WorkloadEffect.REMOVED
    elif not base:
        effect = WorkloadEffect.WRONG if head["problem"] else WorkloadEffect.NEW
    elif base["problem"] and not head["problem"]:
        effect = WorkloadEffect.FIXED
    else:
        effect = _by_cost(percent, runs_changed_code)
        kernel = f"{workload.call(head['path']).op}/{workload.type}"
        is_new = any(fault["kernel"] == kernel for fault in checks["new_faults"])
        is_new |= bool(head["problem"] and not base["problem"])
        is_old = head["problem"] or any(f["kernel"] == kernel for f in checks["old_faults"])
        if is_new or (is_old and effect in (WorkloadEffect.IMPROVED, WorkloadEffect.MIXED)):
            effect = WorkloadEffect.WRONG
    if effect in (WorkloadEffect.WRONG, WorkloadEffect.FIXED):
        # A wrong kernel earns no speed-up, but it answers for a count that grew.
        growth = percent["count"] if effect is WorkloadEffect.WRONG else None
        percent = {"count": growth if (growth or 0) > 0 else None, "estimate": None, "time": None}
    return {
        "workload": workload.name,
        "op": workload.op,
        "type": workload.type,
        "shape": workload.shape,
        "path": workload.path or None,
        "remainder": workload.remainder,
        "effect": effect,
        "percent": percent,
        "bits_changed": bool(base and head and base["digest"] != head["digest"]),
        "base": base,
        "head": head,
    }


def with_energy(target: Target, workload: Workload, change: WorkloadChange) -> WorkloadChange:
    """Where a change in the count is given. Each side reads its inputs from memory once."""
    base, head = (side["counts"] if side else None for side in (change["base"], change["head"]))
    if base and head and change["percent"]["count"] is not None:
        read = 0
        if base != head:  # equal counts give 0 % without the cost of making the inputs
            read = sum(one.data.nbytes for one in workload.call(workload.path).inputs)
        before, after = (round(picojoules(target, counts, read)) for counts in (base, head))
        change["percent"]["energy"] = _growth(before, after)
    return change


def _percentages(base: Figures | None, head: Figures | None, ratio: Interval | None) -> Percentages:
    percent: Percentages = {"count": None, "estimate": None, "time": None}
    if base and head and base["counts"] and head["counts"]:
        percent["count"] = _growth(base["counts"]["weighted"], head["counts"]["weighted"])
    if base and head and base["estimate"] and head["estimate"]:
        percent["estimate"] = _growth(base["estimate"]["cycles"], head["estimate"]["cycles"])
    if ratio:
        median, low, high = (round(100 * (ratio[key] - 1), 2) for key in ("median", "low", "high"))
        percent["time"] = {"median": median, "low": low, "high": high}
    return percent


def _growth(before: int, after: int) -> float:
    return 100 * (after - before) / max(before, 1)


def _by_cost(percent: Percentages, runs_changed_code: bool) -> WorkloadEffect:
    count = percent["count"] or 0
    # Time outranks the estimate of it. Neither speaks for code that is as it was.
    low = high = percent["estimate"] or 0
    if time := percent["time"]:
        low, high = time["low"], time["high"]
    if not (runs_changed_code or count):
        return WorkloadEffect.UNTOUCHED
    is_dearer, is_cheaper = count > 0 or low > NOTICEABLE, count < 0 or high < -NOTICEABLE
    if is_dearer:
        return WorkloadEffect.MIXED if is_cheaper else WorkloadEffect.REGRESSED
    return WorkloadEffect.IMPROVED if is_cheaper else WorkloadEffect.UNTOUCHED
