"""The report on the terminal. The verdict comes last, where the eye lands."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.columns import Columns
from rich.table import Table

from crosslane.reports import vectorization
from crosslane.reports.summary import COUNT_HEADINGS, Summary, Tolerance
from crosslane.support.console import output, printable, show
from crosslane.support.errors import Status

_TARGETS_PER_TABLE = 4


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns hold names, and the others figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(
            printable(heading), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(printable, row))
    output.print(table)
    show()


def print_report(summary: Summary) -> None:
    _print_tolerances(summary)
    _print_vectorization(summary)
    _print_targets(summary)
    for remark in summary.remarks():
        show(remark, "dim")
    for finding in reversed(summary.findings):
        if finding.is_known:
            where = ", ".join(finding.failing_targets)
            show(f"Known: {finding.kernel} {finding.symptom} on {where}", "yellow")
    for finding in (finding for finding in summary.findings if not finding.is_known):
        show(f"\n{finding.kernel}: {finding.symptom}", "bold red")
        for label, text in summary.finding_fields(finding):
            show(f"  {label:<11}{text}")
    for target, error in summary.errors.items():
        show(f"\n{target}: no result", "bold red")
        show(error)
    show(f"\nSubject: {summary.origin}", "dim")
    show(summary.headline, "bold green" if summary.status is Status.PASSED else "bold red")


def _print_targets(summary: Summary) -> None:
    rows = []
    for target, run in summary.targets.items():
        environment = run["environment"]
        counts = (f"{count:,}" for count in summary.counts(target))
        cpu = environment.get("tier", "-"), str(environment["vlen"] or "-")
        rows.append([target, *cpu, *counts, str(summary.with_portable(target))])
    reference = "= portable" if summary.results["same_bits"] else "= x86-scalar"
    print_table(["target", "tier", "vlen", *COUNT_HEADINGS, reference], rows, left=2)


def _print_vectorization(summary: Summary) -> None:
    headings, rows = vectorization.vectorization_table(summary.results)
    if rows and not summary.results["same_bits"]:
        show(vectorization.TITLE, "bold")
        print_table(headings, rows, left=len(headings))


def _print_tolerances(summary: Summary) -> None:
    groups = summary.tolerance_groups
    kernels = sorted({k for _, worst in groups for k in worst if worst[k] != Tolerance(0, 0)})
    if not kernels:
        return
    show("\nWorst error, and share of its bound (kernels not listed are exact)", "bold")
    if len(groups) == 1:
        width = max(map(len, kernels))
        cells = [printable(f"{kernel:<{width}} {groups[0][1][kernel]}") for kernel in kernels]
        output.print(Columns(cells, column_first=True, padding=(0, 3)))
        show()
        return
    for start in range(0, len(groups), _TARGETS_PER_TABLE):
        shown = groups[start : start + _TARGETS_PER_TABLE]
        rows = [
            [kernel, *(str(worst.get(kernel, "-")) for _, worst in shown)] for kernel in kernels
        ]
        print_table(["kernel", *("\n".join(targets) for targets, _ in shown)], rows)
