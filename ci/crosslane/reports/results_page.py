"""index.html of `test` and `report`. Its script draws what depends on the filters."""

import re
import shlex
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np
from more_itertools import longest_common_prefix
from numpy.typing import NDArray

from crosslane.reports.document import EmbeddedReport
from crosslane.reports.page import TEMPLATES, render_page
from crosslane.reports.summary import (
    COUNT_HEADINGS,
    Agreement,
    Summary,
    describe_problem,
    error_of,
    figure_text,
    share_text,
)
from crosslane.reports.vectorization import vectorization_table
from crosslane.results import scope
from crosslane.results.findings import Finding, rerun_prefix, size_order
from crosslane.results.schema import Failure
from crosslane.support.console import printable
from crosslane.support.errors import Status
from crosslane.support.vocabulary import Verdict
from crosslane.support.words import plural

_STRIP_LENGTH = 96
_BESIDE_THE_PAGE = re.compile(r"(\w[\w .+-]*/)*\w[\w .+-]*\.zip")
_FAILING: tuple[str, ...] = Verdict.KNOWN, Verdict.MISMATCH, Verdict.TIMEOUT, Verdict.CRASH
_GRAVITY = {verdict: rank for rank, verdict in enumerate(_FAILING, 1)}  # the others have none


@dataclass(frozen=True)
class _Card:
    finding: Finding
    fields: list[tuple[str, str]]
    commands: list[str]
    link: str  # to its bundle
    strip: list[tuple[int, str]]  # index, and right, wrong or unlisted
    wrong: list[tuple[int, str, str, str]]  # index, expected, and actual where it agrees and not


def render_results_page(summary: Summary, comparison: EmbeddedReport | None = None) -> str:
    return render_page(
        TEMPLATES / "results.html",
        summary.headline,
        passed=summary.status is Status.PASSED,
        summary=summary,
        comparison=comparison,
        results=summary.results,
        count_headings=COUNT_HEADINGS,
        plural=plural,
        unjudged=scope.unjudged_targets(summary.results),
        has_lost=scope.unaccepted_losses(summary.results),
        cards=[_card(summary, finding) for finding in summary.findings],
        vectorization=vectorization_table(summary.results),
        data=_case_columns(summary) | _bits(summary),
    )


def _card(summary: Summary, finding: Finding) -> _Card:
    fields = summary.finding_fields(finding)
    commands = [dict(fields)["rerun"]]
    if bundle := finding.failure.get("bundle", ""):
        commands.insert(0, shlex.join(["crosslane", "repro", bundle]))
    link = quote(bundle) if _BESIDE_THE_PAGE.fullmatch(bundle) else ""
    wrong = []
    for element in finding.failure.get("wrong", []):
        expected, actual = element["expected"], element["actual"]
        same = "".join(longest_common_prefix([expected, actual]))
        wrong.append((element["index"], expected, same, actual.removeprefix(same)))
    return _Card(finding, fields, commands, link, _strip(finding.failure), wrong)


def _strip(failure: Failure) -> list[tuple[int, str]]:
    """The stretch of the output in which the first wrong element lies."""
    wrong = {element["index"] for element in failure.get("wrong", [])}
    if not wrong:
        return []
    start = min(wrong) // _STRIP_LENGTH * _STRIP_LENGTH
    count, elements = failure.get("wrong_count", 0), failure.get("elements", 0)
    after = "right" if count <= len(wrong) else "unlisted"
    if count - len(wrong) == elements - max(wrong) - 1:
        after = "wrong"
    return [
        (index, "wrong" if index in wrong else "right" if index < max(wrong) else after)
        for index in range(start, min(start + _STRIP_LENGTH, elements))
    ]


def _case_columns(summary: Summary) -> dict[str, object]:
    """Each column as its distinct values, and for each case, worst first, an index into them."""
    owners = {
        (target, case["id"]): number
        for number, finding in enumerate(summary.findings)
        for target, case in finding.cases
    }
    # A card tells of the first of its cases that the filters let through.
    turns = {
        (target, case["id"]): turn
        for finding in summary.findings
        for turn, (target, case) in enumerate(
            failed
            for some in (finding.own, finding.dependent)
            for failed in sorted(some, key=lambda one: size_order(one[1]))
        )
    }
    runs = summary.targets.items()
    targets = [target for target, run in runs for _ in run["cases"]]
    cases = [case for _, run in runs for case in run["cases"]]
    ids = [case["id"] for case in cases]
    notes = [describe_problem(c) if "failure" in c else c.get("reason", "") for c in cases]
    errors = [*map(error_of, cases)]
    shares, ulps = ([error[side] for error in errors] for side in (0, 1))
    gravity = [_GRAVITY.get(case["verdict"], 0) for case in cases]
    order = np.lexsort(-np.array([_sizes(ulps), _sizes(shares), gravity]))

    def column(
        cells: Sequence[Hashable],
        first: Iterable[Hashable] = (),
        shown: Callable[[Any], object] = printable,
    ) -> dict[str, object]:
        indices = {value: index for index, value in enumerate(dict.fromkeys([*first, *cells]))}
        of = np.array([*map(indices.get, cells)])[order]
        return {"values": [*map(shown, indices)], "of": of.tolist()}

    return {
        "target": column(targets, first=summary.targets),
        "id": column(ids),
        "op": column([case["op"] for case in cases]),
        "type": column([case["type"] for case in cases]),
        "verdict": column([case["verdict"] for case in cases]),
        "share": column(shares, shown=_share),
        "ulps": column(ulps, shown=figure_text),
        "note": column(notes),
        "finding": column([*map(owners.get, zip(targets, ids, strict=True))], shown=lambda n: n),
        "turn": column([*map(turns.get, zip(targets, ids, strict=True))], shown=lambda n: n),
        "rerun": [printable(rerun_prefix(summary.results, target)) for target in summary.targets],
    }


def _share(share: float | None) -> tuple[float | None, str]:
    """For a plot, which takes all that are over the bound alike, and for the reader."""
    return share if share is None or share <= 1 else 2, share_text(share)


def _sizes(errors: Iterable[float | None]) -> NDArray[np.float64]:
    """A NaN is the greatest, then infinity, and a missing error the least."""
    sizes = np.array([-1.0 if error is None else error for error in errors])
    return np.where(np.isnan(sizes), np.inf, sizes.clip(max=sys.float_info.max))


def _bits(summary: Summary) -> dict[str, object]:
    kernels = {
        printable(kernel): {
            "group": group,
            "pairs": pairs.tolist(),
            "portable": [by.get(kernel, Agreement()) for by in summary.portable_by_kernel.values()],
            "everywhere": summary.across_targets.get(kernel, Agreement()),
        }
        for kernel, (group, pairs) in summary.pairwise_by_kernel.items()
    }
    return {
        "bits": [*kernels.items()],
        "promise": printable(summary.promise),
        "hasPortable": bool(summary.subject.plain_side()),
    }
