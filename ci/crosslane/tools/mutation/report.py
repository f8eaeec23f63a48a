"""mutation.json, mutation.md, and the same on the terminal."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from crosslane.reports import markdown
from crosslane.reports.folder import publish
from crosslane.reports.terminal import print_table
from crosslane.support.console import show
from crosslane.tools.mutation.mutant import Kind
from crosslane.tools.mutation.outcome import Fate, Result
from crosslane.tools.mutation.unreached import Unreached

REPORT_FILES = ("mutation.json", "mutation.md")
_COUNT_HEADINGS = (*Fate, "kill rate")
_IDLE_HEADINGS = ("file", "lines", "reached by", "instructions")
_DIFF_STYLES = {"+": "green", "-": "red"}


class TargetReport(TypedDict):
    killed: int
    survived: int
    excluded: int
    population: int  # the mutants that the sample was drawn from
    mutants: list[Result]
    kernel_instructions: int
    unreached: list[Unreached]


class Report(TypedDict):
    generator: str
    schema: int
    subject: str
    origin: str  # the folder and the revision
    source_digest: str
    seed: int
    expression: str
    other_targets: bool  # whether those outside the run were asked what they execute
    targets: dict[str, TargetReport]


def target_report(
    results: list[Result], population: int, instructions: int, idle: list[Unreached]
) -> TargetReport:
    fates = Counter(result["fate"] for result in results)
    return {
        "killed": fates[Fate.KILLED],
        "survived": fates[Fate.SURVIVED],
        "excluded": fates[Fate.EXCLUDED],
        "population": population,
        "mutants": results,
        "kernel_instructions": instructions,
        "unreached": idle,
    }


def write_reports(report: Report, folder: Path) -> None:
    page = "\n\n".join(_markdown(report)) + "\n"
    try:
        publish(folder, dict(zip(REPORT_FILES, (json.dumps(report, indent=1), page), strict=True)))
    finally:
        _print(report, folder)


def _all(report: Report) -> list[Result]:
    return [result for target in report["targets"].values() for result in target["mutants"]]


def _counts(results: Iterable[Result]) -> list[str]:
    fates = Counter(result["fate"] for result in results)
    judged = fates[Fate.KILLED] + fates[Fate.SURVIVED]
    # Rounded down, so that one survivor in thousands does not read as none.
    rate = f"{1000 * fates[Fate.KILLED] // judged / 10} %" if judged else "-"
    return [*(str(fates[fate]) for fate in Fate), rate]


def _headline(report: Report) -> str:
    killed, survived, excluded, rate = _counts(_all(report))
    equivalent = sum("equivalent" in result for result in _all(report))
    return (
        f"{killed} of {int(killed) + int(survived)} mutants killed ({rate}); {survived} survived, "
        f"{equivalent} of them labelled equivalent; {excluded} more excluded"
    )


def _target_rows(report: Report) -> list[list[str]]:
    return [[name, *_counts(target["mutants"])] for name, target in report["targets"].items()]


def _survivors(report: Report) -> Iterator[tuple[str, str, str]]:
    """The title, the diff and the remark of each."""
    for name, target in report["targets"].items():
        for one in (one for one in target["mutants"] if one["fate"] == Fate.SURVIVED):
            remark = f"{one['detail'].capitalize()}."
            if "equivalent" in one:
                remark += f" Equivalent ({one['labelled_by']}-labelled): {one['equivalent']}"
            place = f"{one['file']}:{one['line']} in {one['function']}"
            yield f"Survived on {name}: {one['kind']}, {place}", one["diff"], remark


def _idle_summary(report: Report, name: str) -> str:
    target = report["targets"][name]
    others = "other targets" if report["other_targets"] else "other targets of this run"
    idle = sum(row["instructions"] for row in target["unreached"])
    nowhere = sum(row["instructions"] for row in target["unreached"] if not row["reached_by"])
    return (
        f"{name}: no case executed {idle:,} of {target['kernel_instructions']:,} kernel "
        f"instructions; {others} reach {idle - nowhere:,} of those"
    )


def _idle_rows(idle: Sequence[Unreached]) -> Iterator[list[str]]:
    together: dict[tuple[str, str], list[Unreached]] = defaultdict(list)
    for row in idle:
        together[row["file"], ", ".join(row["reached_by"]) or "none"].append(row)
    for (file, targets), rows in sorted(together.items()):
        lines = _spans([row["line"] for row in rows])
        yield [file, lines, targets, str(sum(row["instructions"] for row in rows))]


def _spans(numbers: Sequence[int]) -> str:
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def _markdown(report: Report) -> Iterator[str]:
    yield markdown.SIGNATURE
    yield f"## {markdown.text(_headline(report))}"
    subject = f"{report['subject']} in {report['origin']}"
    yield markdown.text(f"Subject: {subject}, seed {report['seed']}.")
    yield markdown.table(["target", *_COUNT_HEADINGS], _target_rows(report))
    by_kind = {kind: [one for one in _all(report) if one["kind"] == kind] for kind in Kind}
    rows = [[kind, *_counts(results)] for kind, results in by_kind.items() if results]
    yield markdown.table(["mutation", *_COUNT_HEADINGS], rows)
    for title, diff, remark in _survivors(report):
        yield from (f"### {markdown.text(title)}", markdown.code_block(diff), markdown.text(remark))
    yield "### Instructions that never ran"
    for name, target in report["targets"].items():
        table = markdown.table(_IDLE_HEADINGS, _idle_rows(target["unreached"]), left=3)
        yield markdown.folded(markdown.text(_idle_summary(report, name)), table)


def _print(report: Report, folder: Path) -> None:
    for title, diff, remark in _survivors(report):
        show(title, "bold")
        for line in diff.split("\n")[2:]:
            show(line, _DIFF_STYLES.get(line[:1]))
        show(f"{remark}\n")
    for name in report["targets"]:
        show(_idle_summary(report, name))
    show(f"They are listed by source line in {folder / 'mutation.md'}\n")
    print_table(["target", *_COUNT_HEADINGS], _target_rows(report))
    show(_headline(report), "bold")
