"""The figures and sentences that every report shows."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crosslane.reports import scope
from crosslane.reports.vectorization import fast_path_remarks
from crosslane.results.findings import Finding, find_findings, rerun_command
from crosslane.results.known import stale_entries
from crosslane.results.schema import CaseRecord, Results, kernel_of
from crosslane.subjects.record import describe_origin
from crosslane.support.errors import Status
from crosslane.support.vocabulary import FAILURES, PASSES, Verdict

BLIND_SPOTS = "QEMU accepts misaligned vector loads and hides weak memory ordering."
COUNT_HEADINGS = ("cases", "exact", "within", "unsupported", "known", "failed")


@dataclass(frozen=True)
class Agreement:
    identical: int = 0
    compared: int = 0

    def __str__(self) -> str:
        return f"{self.identical:,}/{self.compared:,}" if self.compared else "-"


@dataclass(frozen=True)
class Tolerance:
    ulps: float
    bound_used: float

    def __str__(self) -> str:
        return f"{self.ulps:.3g} ULP, {100.0 * self.bound_used:.2g} %".replace("e+0", "e")


class Summary:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.targets = results["targets"]

    @functools.cached_property
    def findings(self) -> list[Finding]:
        return find_findings(self.results)

    @property
    def origin(self) -> str:
        results = self.results
        folder = results.get("folder", "an unrecorded folder")
        where = describe_origin(folder, results["revision"], results.get("uncommitted", False))
        return f"{results['subject']} in {where}"

    def counts(self, target: str) -> tuple[int, ...]:
        """In the order of COUNT_HEADINGS."""
        verdicts = Counter(case["verdict"] for case in self.targets[target]["cases"])
        others = Verdict.EXACT, Verdict.WITHIN, Verdict.UNSUPPORTED, Verdict.KNOWN
        failed = sum(verdicts[verdict] for verdict in FAILURES)
        return verdicts.total(), *(verdicts[verdict] for verdict in others), failed

    @functools.cached_property
    def _outputs(self) -> dict[tuple[str, str | None], dict[str, CaseRecord]]:
        """For each input that gave an output, the targets' records."""
        outputs: dict[tuple[str, str | None], dict[str, CaseRecord]] = defaultdict(dict)
        for target, run in self.targets.items():
            for case in run["cases"]:
                if case["digest"] and case["verdict"] != Verdict.UNSUPPORTED:
                    outputs[case["id"], case["input_digest"]][target] = case
        return outputs

    @functools.cached_property
    def pairwise(self) -> dict[tuple[str, str], Agreement]:
        """Each input is a column of numbers, which are equal where the outputs are, or 0."""
        rows = {target: row for row, target in enumerate(self.targets)}
        outputs = np.zeros((len(rows), len(self._outputs)), np.min_scalar_type(len(rows)))
        for column, records in enumerate(self._outputs.values()):
            numbers: dict[str | None, int] = {}
            for target, case in records.items():
                outputs[rows[target], column] = numbers.setdefault(case["digest"], len(numbers) + 1)
        pairs = {}
        for target, row in rows.items():
            shared = outputs[:, outputs[row] > 0]
            identical, compared = (shared == shared[row]).sum(axis=1), (shared > 0).sum(axis=1)
            for other, *counts in zip(rows, identical.tolist(), compared.tolist(), strict=True):
                pairs[target, other] = Agreement(*counts)
        return pairs

    def with_portable(self, target: str) -> Agreement:
        """With the portable tier or, for a subject that has none, with its x86-scalar build."""
        if not self.results["same_bits"]:
            return self.pairwise.get((target, "x86-scalar"), Agreement())
        cases = [case for case in self.targets[target]["cases"] if case.get("portable_digest")]
        same = sum(case["digest"] == case["portable_digest"] for case in cases)
        return Agreement(same, len(cases))

    @functools.cached_property
    def across_targets(self) -> dict[str, Agreement]:
        """For each kernel, the outputs that are identical on all the targets that gave one."""
        same: dict[str, list[bool]] = defaultdict(list)
        for records in (found.values() for found in self._outputs.values() if len(found) > 1):
            same[kernel_of(next(iter(records)))].append(len({c["digest"] for c in records}) == 1)
        return {kernel: Agreement(sum(flags), len(flags)) for kernel, flags in same.items()}

    @functools.cached_property
    def broken_promises(self) -> list[str]:
        """Ids that pass on their own and yet differ between targets, where that is a failure."""
        return [
            case_id
            for (case_id, _), records in self._outputs.items()
            if self.results["same_bits"]
            and len({c["digest"] for c in records.values() if c["verdict"] in PASSES}) > 1
        ]

    @functools.cached_property
    def tolerances(self) -> dict[str, dict[str, Tolerance]]:
        """By target and kernel: the worst passing case, in ULPs and as a share of its bound."""
        return {target: _worst_errors(run["cases"]) for target, run in self.targets.items()}

    @functools.cached_property
    def tolerance_groups(self) -> list[tuple[list[str], dict[str, Tolerance]]]:
        """Targets with equal figures share an entry."""
        groups: dict[object, tuple[list[str], dict[str, Tolerance]]] = {}
        for target in self.targets:
            if worst := self.tolerances[target]:
                groups.setdefault(tuple(worst.items()), ([], worst))[0].append(target)
        return list(groups.values())

    @property
    def errors(self) -> dict[str, str]:
        return {target: run["error"] for target, run in self.targets.items() if "error" in run}

    @functools.cached_property
    def totals(self) -> dict[str, int]:
        rows = [self.counts(target) for target in self.targets]
        return {name: sum(row[i] for row in rows) for i, name in enumerate(COUNT_HEADINGS)}

    @property
    def status(self) -> Status:
        if self.errors:
            return Status.BROKEN_ENVIRONMENT
        if self.totals["failed"] or self.broken_promises or scope.unaccepted_losses(self.results):
            return Status.FAILED
        return Status.BAD_INPUT if scope.unjudged_targets(self.results) else Status.PASSED

    @property
    def headline(self) -> str:
        totals = self.totals
        parts = [f"{totals['exact'] + totals['within']:,} passed"]
        parts += [f"{totals[name]:,} {name}" for name in COUNT_HEADINGS[:2:-1] if totals[name]]
        if new := sum(not finding.is_known for finding in self.findings):
            parts.append(plural(new, "finding"))
        if self.broken_promises:
            parts.append(f"{len(self.broken_promises):,} with other bits on other targets")
        if lost := scope.unaccepted_losses(self.results):
            parts.append(f"coverage lost in {plural(len(lost), 'kernel')}")
        if unjudged := scope.unjudged_targets(self.results):
            parts.append(f"nothing judged on {', '.join(unjudged)}")
        if self.errors:
            parts.append(f"no result for {', '.join(self.errors)}")
        word = {Status.PASSED: "PASS", Status.FAILED: "FAIL"}
        if len(unjudged) == len(self.targets):
            word[Status.BAD_INPUT] = "NOTHING TESTED"
        return f"{word.get(self.status, 'ERROR')}: {', '.join(parts)}"

    def finding_fields(self, finding: Finding) -> list[tuple[str, str]]:
        target, case = finding.smallest
        failure = finding.failure
        fields = [
            (
                "fails on",
                f"{', '.join(finding.failing_targets)} ({plural(len(finding.own), 'case')})",
            ),
            ("passes on", ", ".join(finding.passing_targets)),
            ("pattern", "; ".join(finding.remarks)),
            ("also fails", ", ".join(finding.also_fails)),
            ("smallest", f"{case['id']} on {target}"),
            ("layout", case.get("layout", "")),
            ("problem", describe_problem(case)),
            ("rerun", rerun_command(self.results, target, case)),
            ("bundle", failure.get("bundle", "")),
        ]
        return [(label, text) for label, text in fields if text]

    def remarks(self) -> Iterator[str]:
        """What a reader should know beside the tables."""
        if self.across_targets:
            agreements = self.across_targets.values()
            total = Agreement(
                sum(a.identical for a in agreements), sum(a.compared for a in agreements)
            )
            promise = "" if self.results["same_bits"] else " (ggml does not promise that they are)"
            yield f"Bit-exactness: {total} outputs are identical on all targets{promise}."
        yield from fast_path_remarks(self.results)
        for case_id in self.broken_promises[:5]:
            yield f"The portable tier gives other bits on other targets: {case_id}"
        for entry in stale_entries(self.results):
            extent = (
                " in the selected cases" if self.results["expression"] else "; remove the entry"
            )
            known = f"{entry['kernel']} {entry['symptom']} on {entry['target']}"
            yield f"Known failure {known} no longer fails{extent}."
        for target, run in self.targets.items():
            fixed = Counter("/".join(case_id.split("-")[:2]) for case_id in run.get("fixed", []))
            for kernel, count in fixed.items():
                yield f"Fixed since the baseline: {kernel} on {target} ({plural(count, 'case')})."
            if "untestable_types" in run:
                names = ", ".join(run["untestable_types"])
                yield f"Not tested on {target}, since nothing can decode them: {names}."
        cases = [case for run in self.targets.values() for case in run["cases"]]
        for reason, count in Counter(case["reason"] for case in cases if "reason" in case).items():
            yield f"Unsupported ({plural(count, 'case')}): {reason}."
        if weak := sorted({case["type"] for case in cases if "oracle" in case}):
            yield f"Weaker oracle, the subject's own dequantizer: {', '.join(weak)}."
        yield from scope.scope_remarks(self.results)
        if any(run["environment"]["qemu"] for run in self.targets.values()):
            yield f"Blind spots: {BLIND_SPOTS}"
        yield from scope.loss_remarks(self.results)


def _worst_errors(cases: list[CaseRecord]) -> dict[str, Tolerance]:
    passing: dict[str, list[CaseRecord]] = defaultdict(list)
    for case in cases:
        if case["verdict"] in PASSES:
            passing[kernel_of(case)].append(case)
    return {
        kernel: Tolerance(
            max(case["ulps"] or 0 for case in found), max(case["bound_used"] or 0 for case in found)
        )
        for kernel, found in passing.items()
    }


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_problem(case: CaseRecord) -> str:
    failure = case["failure"]
    if not failure.get("wrong"):
        return failure["detail"]
    first = failure["wrong"][0]
    values = f"expected {first['expected']}, actual {first['actual']}"
    return f"{failure['detail']}; first at index {first['index']}: {values}"
