"""The old faults that a matrix file lists."""

from collections import defaultdict
from collections.abc import Iterable

from crosslane.findings import Failed, pattern_of
from crosslane.matrix import KnownFailure
from crosslane.results import CaseRecord, KnownEntry, Results, kernel_of
from crosslane.vocabulary import Condition, Verdict


def _covers(entry: KnownEntry, case: CaseRecord) -> bool:
    conditions = map(Condition.parse, entry["when"])
    return (
        "failure" in case
        and (kernel_of(case), case["failure"]["symptom"]) == (entry["kernel"], entry["symptom"])
        and all(condition and condition.holds(case["shape"]) for condition in conditions)
    )


def _failures(results: Results, target: str) -> list[CaseRecord]:
    return [case for case in results["targets"][target]["cases"] if "failure" in case]


def mark_listed(results: Results, listed: Iterable[KnownFailure]) -> None:
    failures = {target: _failures(results, target) for target in results["targets"]}
    for known in (known for known in listed if known.target in failures):
        entry: KnownEntry = {
            "target": known.target,
            "kernel": known.kernel,
            "symptom": known.symptom,
            "when": list(map(str, known.when)),
        }
        results["known_failures"].append(entry)
        for case in failures[known.target]:
            if _covers(entry, case):
                case["verdict"] = Verdict.KNOWN


def stale_entries(results: Results) -> list[KnownEntry]:
    """Listed failures whose kernel ran and did not fail. One shard alone cannot tell."""
    if results["shard"][1] > 1:
        return []
    by_kernel: dict[tuple[str, str], list[CaseRecord]] = defaultdict(list)
    for target, run in results["targets"].items():
        for case in [] if "error" in run else run["cases"]:
            by_kernel[target, kernel_of(case)].append(case)
    return [
        entry
        for entry in results["known_failures"]
        if (cases := by_kernel[entry["target"], entry["kernel"]])
        and not any(_covers(entry, case) for case in cases)
    ]


def entries_for(results: Results) -> list[KnownFailure]:
    """Entries that cover the failures not yet known, and as little else as their patterns allow."""
    groups: dict[tuple[str, str, str], list[Failed]] = defaultdict(list)
    for target in results["targets"]:
        for case in _failures(results, target):
            if case["verdict"] == Verdict.KNOWN:
                continue
            groups[target, kernel_of(case), case["failure"]["symptom"]].append((target, case))
    return [KnownFailure(*key, pattern_of(results, failed)) for key, failed in groups.items()]
