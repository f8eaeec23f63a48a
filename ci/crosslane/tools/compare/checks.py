"""What the judge of a change found on one target, as a comparison gives it."""

from collections import Counter
from collections.abc import Iterable

from more_itertools import map_reduce

from crosslane.change.trial import ChangeTrial
from crosslane.results.findings import size_order
from crosslane.results.schema import CaseRecord, kernel_of
from crosslane.support.vocabulary import FAILURES, Symptom, Verdict
from crosslane.tools.compare.schema import Checks, Fault


def checks_of(trial: ChangeTrial | None, target: str) -> Checks:
    """Here a fall back to scalar code is a cost, which the counts show. Its result is right."""
    head = trial.records(target) if trial else []
    runs = trial.before.results["targets"] if trial and trial.before and head else {}
    old = {case["id"]: case for case in runs[target]["cases"]} if runs else {}
    both = [(old[case["id"]], case) for case in head if case["id"] in old]
    changed = Counter(
        kernel_of(after)
        for before, after in both
        if before["input_digest"] == after["input_digest"] and before["digest"] and after["digest"]
        if before["digest"] != after["digest"]
    )
    wrong = [case for case in head if _is_wrong(case)]
    lost = []
    if trial and trial.audit and head:
        lost = trial.audit.results["targets"][target].get("lost", [])
    is_whole = bool(trial and head and trial.why_all(target) and not trial.job.selection.expression)
    return {
        "types": None if is_whole else sorted({case["type"] for case in head}),
        "cases": len(head),
        "changed_bits": dict(changed),
        "new_faults": _faults(case for case in wrong if case["verdict"] in FAILURES),
        "old_faults": _faults(case for case in wrong if case["verdict"] == Verdict.KNOWN),
        "fixed_faults": _faults(a for a, b in both if _is_wrong(a) and not _is_wrong(b)),
        "left_fast_path": sorted(
            {kernel_of(b) for a, b in both if _is_slow(b) and not _is_slow(a)}
        ),
        "lost": [loss for loss in lost if not loss["cause"].startswith("fell back")],
    }


def _is_wrong(case: CaseRecord) -> bool:
    return "failure" in case and case["failure"]["symptom"] != Symptom.SCALAR_FALLBACK


def _is_slow(case: CaseRecord) -> bool:
    is_scalar = "executed" in case and case["executed"]["path"] == "scalar"
    return is_scalar or ("failure" in case and not _is_wrong(case))


def _faults(cases: Iterable[CaseRecord]) -> list[Fault]:
    groups = map_reduce(cases, lambda case: (kernel_of(case), case["failure"]["symptom"]))
    smallest = {key: min(own, key=size_order)["id"] for key, own in groups.items()}
    return [
        Fault(kernel=kernel, symptom=symptom, cases=len(own), example=smallest[kernel, symptom])
        for (kernel, symptom), own in groups.items()
    ]
