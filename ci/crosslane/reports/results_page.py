"""index.html of `test` and `report`. Its script draws what depends on the filters."""

import shlex
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from crosslane.reports import scope
from crosslane.reports.page import TEMPLATES, render_page
from crosslane.reports.summary import COUNT_HEADINGS, Summary, describe_problem
from crosslane.reports.vectorization import vectorization_table
from crosslane.results.findings import Finding
from crosslane.results.schema import Failure
from crosslane.support.console import printable
from crosslane.support.errors import Status

_STRIP_LENGTH = 96


@dataclass(frozen=True)
class _Card:
    finding: Finding
    fields: list[tuple[str, str]]
    commands: list[str]
    strip: list[tuple[int, str]]  # index, and right, wrong or unlisted
    wrong: list[tuple[int, str, str, str]]  # index, expected, and actual where it agrees and not


def render_results_page(summary: Summary, comparison: Markup | None = None) -> str:
    return render_page(
        TEMPLATES / "results.html",
        summary.headline,
        passed=summary.status is Status.PASSED,
        summary=summary,
        comparison=comparison,
        results=summary.results,
        count_headings=COUNT_HEADINGS,
        gaps=_gaps(summary),
        cards=[_card(summary, finding) for finding in summary.findings],
        vectorization=vectorization_table(summary.results),
        data=_case_columns(summary),
    )


def _gaps(summary: Summary) -> list[tuple[str, str]]:
    """What keeps the run from passing, although no case fails."""
    results = summary.results
    gaps = [("nothing judged", target) for target in scope.unjudged_targets(results)]
    if scope.unaccepted_losses(results):
        gaps.append(("lost coverage", " ".join(scope.loss_remarks(results))))
    return gaps


def _card(summary: Summary, finding: Finding) -> _Card:
    fields = dict(summary.finding_fields(finding))
    commands = [fields.pop("rerun")]
    if bundle := fields.pop("bundle", ""):
        commands.insert(
            0, shlex.join(["crosslane", "repro", finding.failure.get("bundle", bundle)])
        )
    wrong = []
    for element in finding.failure.get("wrong", []):
        expected, actual = element["expected"], element["actual"]
        same = next(actual[:n] for n in range(len(actual), -1, -1) if expected[:n] == actual[:n])
        wrong.append((element["index"], expected, same, actual.removeprefix(same)))
    return _Card(finding, list(fields.items()), commands, _strip(finding.failure), wrong)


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
    """Each column as its distinct values, and for each case an index into them."""
    owners = {
        (target, case["id"]): number
        for number, finding in enumerate(summary.findings)
        for target, case in (*finding.own, *finding.dependent)
    }
    runs = summary.targets.items()
    targets = [target for target, run in runs for _ in run["cases"]]
    cases = [case for _, run in runs for case in run["cases"]]
    ids = [case["id"] for case in cases]
    notes = [describe_problem(c) if "failure" in c else c.get("reason", "") for c in cases]
    return {
        "target": _column(targets, first=summary.targets),
        "id": _column(ids),
        "op": _column([case["op"] for case in cases]),
        "type": _column([case["type"] for case in cases]),
        "verdict": _column([case["verdict"] for case in cases]),
        "share": _column([case["bound_used"] for case in cases]),
        "ulps": _column([case["ulps"] for case in cases]),
        "note": _column(notes),
        "finding": _column([*map(owners.get, zip(targets, ids, strict=True))]),
    }


def _column(cells: Sequence[Hashable], first: Iterable[Hashable] = ()) -> dict[str, object]:
    indices = {value: index for index, value in enumerate(dict.fromkeys([*first, *cells]))}
    values = [printable(value) if isinstance(value, str) else value for value in indices]
    return {"values": values, "of": [*map(indices.get, cells)]}
