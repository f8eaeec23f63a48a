"""mutation.json, mutation.md, and the same on the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from more_itertools import consecutive_groups, map_reduce

from crosslane.reports import document as doc
from crosslane.reports.delivery import deliver
from crosslane.tools.mutation.mutant import Fate, MutantResult, MutationKind
from crosslane.tools.mutation.unreached import Unreached

REPORT_FILES = ("mutation.json", "mutation.md")
_COUNT_HEADINGS = (*Fate, "kill rate")
_IDLE_HEADINGS = ("file", "lines", "reached by", "instructions")


class TargetReport(TypedDict):
    killed: int
    survived: int
    excluded: int
    population: int  # the mutants that the sample was drawn from
    mutants: list[MutantResult]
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
    results: list[MutantResult], population: int, instructions: int, idle: list[Unreached]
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
    subject = f"Subject: {report['subject']} in {report['origin']}, seed {report['seed']}."
    blocks = [*_tables(report), *_survivors(report), *_never_ran(report)]
    document = doc.Document(doc.VerdictLine(_headline(report)), subject, blocks)
    deliver(report, document, folder, REPORT_FILES, indent=1)


def _all(report: Report) -> list[MutantResult]:
    return [result for target in report["targets"].values() for result in target["mutants"]]


def _counts(results: Iterable[MutantResult]) -> list[str]:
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


def _tables(report: Report) -> Iterator[doc.Block]:
    rows = [[name, *_counts(target["mutants"])] for name, target in report["targets"].items()]
    yield doc.Table(["target", *_COUNT_HEADINGS], rows)
    by_kind = {kind: [one for one in _all(report) if one["kind"] == kind] for kind in MutationKind}
    rows = [[kind, *_counts(results)] for kind, results in by_kind.items() if results]
    yield doc.Table(["mutation", *_COUNT_HEADINGS], rows)


def _survivors(report: Report) -> Iterator[doc.Block]:
    for name, target in report["targets"].items():
        for one in (one for one in target["mutants"] if one["fate"] == Fate.SURVIVED):
            remark = f"{one['detail'].capitalize()}."
            if "equivalent" in one:
                remark += f" Equivalent ({one['labelled_by']}-labelled): {one['equivalent']}"
            place = f"{one['file']}:{one['line']} in {one['function']}"
            yield doc.Heading(f"Survived on {name}: {one['kind']}, {place}")
            yield from (doc.CodeBlock(one["diff"], is_diff=True), doc.Paragraph(remark))


def _never_ran(report: Report) -> Iterator[doc.Block]:
    yield doc.Heading("Instructions that never ran")
    others = "other targets" if report["other_targets"] else "other targets of this run"
    for name, target in report["targets"].items():
        idle = sum(row["instructions"] for row in target["unreached"])
        elsewhere = sum(row["instructions"] for row in target["unreached"] if row["reached_by"])
        title = (
            f"{name}: no case executed {idle:,} of {target['kernel_instructions']:,} kernel "
            f"instructions; {others} reach {elsewhere:,} of those"
        )
        table = doc.Table(_IDLE_HEADINGS, list(_idle_rows(target["unreached"])), left=3)
        yield doc.Fold(title, [table], gist=f"{title} ({REPORT_FILES[1]} has their lines)")


def _idle_rows(idle: Sequence[Unreached]) -> Iterator[list[str]]:
    together = map_reduce(idle, lambda row: (row["file"], ", ".join(row["reached_by"]) or "none"))
    for (file, targets), rows in sorted(together.items()):
        lines = _spans([row["line"] for row in rows])
        yield [file, lines, targets, str(sum(row["instructions"] for row in rows))]


def _spans(numbers: Sequence[int]) -> str:
    spans = map(list, consecutive_groups(numbers))
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
