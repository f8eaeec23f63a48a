"""The figures and sentences that every report shows."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from more_itertools import first, map_reduce
from numpy.typing import NDArray

from crosslane.reports.vectorization import fast_path_remarks
from crosslane.results import scope
from crosslane.results.findings import Finding, describe_code, find_findings, rerun_command
from crosslane.results.known import short_id, stale_entries
from crosslane.results.schema import CaseRecord, Results, kernel_of, subject_of
from crosslane.results.scope import Lack, Scope, texts_of
from crosslane.subjects.record import describe_origin
from crosslane.support.errors import Status
from crosslane.support.vocabulary import FAILURES, PASSES, Symptom, Verdict
from crosslane.support.words import plural

_FEW_NAMES = 3
_MILD = Lack.NO_CASES, Lack.NOT_TRIED, Lack.UNSUPPORTED, Lack.WEAKER_ORACLE, Lack.BLIND_SPOT
COUNT_HEADINGS = ("cases", "exact", "within", "unsupported", "known", "failed")


class Agreement(NamedTuple):
    identical: int = 0
    compared: int = 0

    def __str__(self) -> str:
        return f"{self.identical:,}/{self.compared:,}" if self.compared else "-"


@dataclass(frozen=True)
class Tolerance:
    ulps: float | None
    bound_used: float

    def __str__(self) -> str:
        return f"{share_text(self.bound_used)}, {figure_text(self.ulps)} ULP"


class Summary:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.targets = results["targets"]
        self.subject = subject_of(results)
        self.reference = self.subject.plain_side() or "x86-scalar"
        self._verdicts = {
            target: Counter(case["verdict"] for case in run["cases"])
            for target, run in self.targets.items()
        }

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
        verdicts = self._verdicts[target]
        others = Verdict.EXACT, Verdict.WITHIN, Verdict.UNSUPPORTED, Verdict.KNOWN
        failed = sum(verdicts[verdict] for verdict in FAILURES)
        return verdicts.total(), *(verdicts[verdict] for verdict in others), failed

    @functools.cached_property
    def _outputs(self) -> dict[str, list[dict[str, CaseRecord]]]:
        """By kernel: for each input that gave an output, the targets' records."""
        outputs: dict[tuple[str, str | None], dict[str, CaseRecord]] = defaultdict(dict)
        for target, run in self.targets.items():
            for case in run["cases"]:
                if case["digest"] and case["verdict"] != Verdict.UNSUPPORTED:
                    outputs[_call_of(case), case["input_digest"]][target] = case
        return dict(map_reduce(outputs.values(), lambda by: kernel_of(first(by.values()))))

    @functools.cached_property
    def pairwise_by_kernel(self) -> dict[str, tuple[list[int], NDArray[np.int64]]]:
        """Each target's group, and the agreement of each two groups. A group has equal outputs."""
        rows, kernels = {target: row for row, target in enumerate(self.targets)}, {}
        for kernel, inputs in self._outputs.items():
            # Each input is a column of numbers, which are equal where the outputs are, or 0.
            outputs = [[0] * len(inputs) for _ in rows]
            for column, records in enumerate(inputs):
                seen: dict[str | None, int] = {}
                for target, case in records.items():
                    outputs[rows[target]][column] = seen.setdefault(case["digest"], len(seen) + 1)
            groups: dict[tuple[int, ...], int] = {}
            members = [groups.setdefault(tuple(row), len(groups)) for row in outputs]
            table = np.array(list(groups))
            shared = ((row[row > 0], table[:, row > 0]) for row in table)
            pairs = [[(other == own).sum(1), (other > 0).sum(1)] for own, other in shared]
            kernels[kernel] = members, np.array(pairs).transpose(0, 2, 1)
        return kernels

    @functools.cached_property
    def pairwise(self) -> dict[tuple[str, str], Agreement]:
        sums = np.zeros((len(self.targets), len(self.targets), 2), np.int64)
        for members, pairs in self.pairwise_by_kernel.values():
            sums += pairs[members][:, members]
        return {
            (target, other): Agreement(*counts)
            for target, row in zip(self.targets, sums.tolist(), strict=True)
            for other, counts in zip(self.targets, row, strict=True)
        }

    @functools.cached_property
    def portable_by_kernel(self) -> dict[str, dict[str, Agreement]]:
        """By target and kernel: the outputs that have the bits of the portable tier."""
        return {
            target: _agreements(
                (kernel_of(case), case["digest"] == case["portable_digest"])
                for case in run["cases"]
                if case.get("portable_digest")
            )
            for target, run in self.targets.items()
        }

    def with_portable(self, target: str) -> Agreement:
        """With the subject's plain side or, for one that has none, with its x86-scalar build."""
        if self.subject.plain_side():
            return _total(self.portable_by_kernel[target].values())
        return self.pairwise.get((target, self.reference), Agreement())

    @functools.cached_property
    def across_targets(self) -> dict[str, Agreement]:
        """For each kernel, the outputs that are identical on all the targets that gave one."""
        return _agreements(
            (kernel, len({case["digest"] for case in records.values()}) == 1)
            for kernel, inputs in self._outputs.items()
            for records in inputs
            if len(records) > 1
        )

    @property
    def promise(self) -> str:
        title = getattr(self.subject, "title", self.results["subject"])
        return "" if self.results["same_bits"] else f" ({title} does not promise that they are)"

    @functools.cached_property
    def broken_promises(self) -> list[str]:
        """Ids that pass on their own and yet differ between targets, where that is a failure."""
        return [
            first(records.values())["id"]
            for inputs in (self._outputs.values() if self.results["same_bits"] else ())
            for records in inputs
            if len({c["digest"] for c in records.values() if c["verdict"] in PASSES}) > 1
        ]

    @functools.cached_property
    def tolerances(self) -> dict[str, dict[str, Tolerance]]:
        """By target and kernel: the worst passing case, as a share of its bound and in ULPs."""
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
        sure = self.totals["failed"] - scope.doubtful_failures(self.results).total()
        has_failed = bool(sure or self.broken_promises)
        return scope.verdict_of(self.scope, has_failed=has_failed)

    @functools.cached_property
    def scope(self) -> Scope:
        return scope.scope_of(self.results)

    @functools.cached_property
    def unshown(self) -> list[str]:
        return list(dict.fromkeys(kernel for kernel, _ in scope.unshown_kernels(self.results)))

    @property
    def headline(self) -> str:
        totals = self.totals
        parts = [f"{totals['exact'] + totals['within']:,} passed"]
        for name in "failed", "known", "unsupported":
            if totals[name]:
                parts.append(f"{totals[name]:,} {name}")
        if new := sum(not finding.is_known for finding in self.findings):
            parts.append(plural(new, "finding"))
        if self.broken_promises:
            parts.append(f"{len(self.broken_promises):,} with other bits on other targets")
        if lost := scope.unaccepted_losses(self.results):
            parts.append(f"coverage lost in {plural(len(lost), 'kernel')}")
        if unjudged := scope.unjudged_targets(self.results):
            parts.append(f"nothing judged on {', '.join(unjudged)}")
        if self.unshown:
            parts.append(f"{plural(len(self.unshown), 'kernel')} not shown to be right")
        if variants := scope.unrun_variants(self.results):
            parts.append(f"{plural(len(variants), 'variant')} not run")
        if unrun := self.results.get("unrun_changes"):
            parts.append(scope.never_ran(unrun))
        if self.errors:
            parts.append(f"no result for {', '.join(self.errors)}")
        word = {Status.PASSED: "PASS", Status.FAILED: "FAIL", Status.INCOMPLETE: "INCOMPLETE"}
        if len(unjudged) == len(self.targets):
            word[Status.BAD_INPUT] = "NOTHING TESTED"
        return f"{word.get(self.status, 'ERROR')}: {', '.join(parts)}"

    def finding_fields(self, finding: Finding, *, here: bool = False) -> list[tuple[str, str]]:
        """A label may repeat. `here` is for a reader on this machine, who can use its paths."""
        target, case = finding.smallest
        alike = map_reduce(finding.also_fails, lambda kernel: ", ".join(finding.counts[kernel]))

        def tally(*kernels: str) -> str:
            return plural(sum(finding.counts[kernel].total() for kernel in kernels), "case")

        fields = [
            ("function", describe_code(finding.code)),
            ("cases", f"{len(finding.cases):,}"),
            ("fails on", f"{', '.join(finding.failing_targets)} ({tally(finding.kernel)})"),
            *(("also fails", f"{', '.join(k)} on {on} ({tally(*k)})") for on, k in alike.items()),
            ("passes on", ", ".join(finding.passing_targets)),
            ("pattern", "; ".join(finding.remarks)),
            ("smallest", f"{case['id']} on {target}"),
            ("layout", case.get("layout", "")),
            ("problem", describe_problem(case)),
            ("shrunk to", finding.failure.get("shrunk", "")),
            ("rerun", rerun_command(self.results, target, case, here=here)),
            ("bundle", finding.failure.get("bundle", "")),
        ]
        return [(label, text) for label, text in fields if text]

    def remarks(self) -> list[str]:
        """What a reader should know beside the tables, with the gravest last."""
        brief = map(_with_few_names, self.operation_gaps)
        return [*self.notes, *brief, *self.gaps, *self.warnings]

    @property
    def warnings(self) -> list[str]:
        return texts_of(self.scope, set(Lack) - {*_MILD, Lack.NO_OPERATION_CASES, Lack.NO_ORACLE})

    @property
    def operation_gaps(self) -> list[str]:
        return texts_of(self.scope, [Lack.NO_OPERATION_CASES, Lack.NO_ORACLE])

    @property
    def gaps(self) -> list[str]:
        return texts_of(self.scope, _MILD)

    @property
    def notes(self) -> Iterator[str]:
        if self.across_targets:
            total = _total(self.across_targets.values())
            yield f"Bit-exactness: {total} outputs are identical on all targets{self.promise}."
        yield from _hardware_remarks(self.results)
        yield from fast_path_remarks(self.results)
        for case_id in self.broken_promises[:5]:
            yield f"The portable tier gives other bits on other targets: {case_id}"
        extent = " in the selected cases" if self.results["expression"] else "; remove the entry"
        for entry in stale_entries(self.results):
            known = f"{entry['kernel']} {entry['symptom']} on {entry['target']}"
            yield f"Known failure {known} no longer fails{extent}."
        for target, run in self.targets.items():
            fixed = Counter("/".join(case_id.split("-")[:2]) for case_id in run.get("fixed", []))
            for kernel, count in fixed.items():
                yield f"Fixed since the baseline: {kernel} on {target} ({plural(count, 'case')})."


def _hardware_remarks(results: Results) -> Iterator[str]:
    """A real CPU is not chosen by the target's entry, so the report says what it was."""
    for target, run in results["targets"].items():
        found = run["environment"]
        if not found["qemu"] and "extensions" in found and "tier" in found:
            used = f", with {' '.join(found['extensions'])}" if found["extensions"] else ""
            yield f"{target} ran the {found['tier']} tier on {found['cpu']}{used}."


def _call_of(case: CaseRecord) -> str:
    """The variants of a function get the same calls. A target's last one stands for it."""
    return f"{case['op']} {short_id(case)}" if "sizes" in case["shape"] else case["id"]


def _agreements(outputs: Iterable[tuple[str, bool]]) -> dict[str, Agreement]:
    counts = Counter(outputs)
    return {k: Agreement(counts[k, True], counts[k, True] + counts[k, False]) for k, _ in counts}


def _total(agreements: Iterable[Agreement]) -> Agreement:
    return Agreement(*map(sum, zip(*agreements, strict=True)))


def _worst_errors(cases: list[CaseRecord]) -> dict[str, Tolerance]:
    shares, ulps = defaultdict(list), defaultdict(list)
    for case in cases:
        if case["verdict"] in PASSES and (share := case["bound_used"]) is not None:
            shares[kernel := kernel_of(case)].append(share)
            if (error := case["ulps"]) is not None:
                ulps[kernel].append(error)
    return {k: Tolerance(max(ulps[k], default=None), max(found)) for k, found in shares.items()}


def error_of(case: CaseRecord) -> tuple[float | None, float | None]:
    """As a share of its bound, and in ULPs. A record holds only what is finite of either."""
    share, ulps = case["bound_used"], case["ulps"]
    if "failure" not in case:
        return share, ulps
    wrong = case["failure"].get("wrong", [])
    values = {value.lstrip("-") for one in wrong for value in (one["actual"], one["expected"])}
    if values & {"nan", "inf"}:
        return (math.nan, math.nan) if "nan" in values else (math.inf, math.inf)
    is_boundless = wrong and case["failure"]["symptom"] != Symptom.BITS_DIFFER
    return share or (math.inf if is_boundless else None), ulps or None


def figure_text(figure: float | None) -> str:
    if figure is None:
        return "-"
    if not math.isfinite(figure):
        return "NaN" if math.isnan(figure) else "∞"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{float(f'{figure:.3g}'):g}")


def share_text(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return figure_text(share)
    # With as many digits as it takes to stay on its side of the bound.
    rounded = (float(f"{share:.{digits}g}") for digits in range(3 if share > 0.99 else 2, 18))
    shown = next((one for one in rounded if one != 1), share)
    if share > 1:
        return f"{figure_text(shown) if shown >= 2 else f'{shown:.15g}'} ×"  # noqa: RUF001
    return f"{figure_text(100 * shown) if shown < 0.5 else f'{100 * shown:.15g}'} %"


def describe_problem(case: CaseRecord) -> str:
    failure = case["failure"]
    if not failure.get("wrong"):
        return failure["detail"]
    wrong = failure["wrong"][0]
    values = f"expected {wrong['expected']}, actual {wrong['actual']}"
    return f"{failure['detail']}; first at index {wrong['index']}: {values}"


def _with_few_names(text: str) -> str:
    """Of a sentence that ends in a list."""
    lead, _, listed = text.rpartition(": ")
    names = listed.split(", ")
    return text if len(names) <= _FEW_NAMES else f"{lead}: {', '.join(names[:_FEW_NAMES])}, ..."
