"""drift.json, Markdown, the page and the terminal."""

import json
from collections.abc import Iterator
from pathlib import Path

from crosslane.reports import markdown
from crosslane.reports.folder import publish
from crosslane.reports.page import PAGE_NAME, render_page
from crosslane.reports.terminal import print_table
from crosslane.support.console import say, show
from crosslane.support.errors import Status
from crosslane.tools.drift import plot, summary
from crosslane.tools.drift.results import FILE_NAME, Drift

REPORT_FILES = (FILE_NAME, "summary.md", PAGE_NAME)


def report(drift: Drift, folder: Path) -> Status:
    contents = (
        json.dumps(drift, indent=1, allow_nan=False) + "\n",
        "\n\n".join(_markdown_blocks(drift)) + "\n",
        _page(drift),
    )
    try:
        publish(folder, dict(zip(REPORT_FILES, contents, strict=True)))
    finally:
        _print(drift)
    say(f"Reports: {folder}")
    return summary.status(drift)


def _verdict(drift: Drift) -> bool | None:
    """None where differences are only measured."""
    if summary.status(drift) is not Status.PASSED:
        return False
    rows = drift["rows"]
    return None if len(rows) == 1 or any(row["first_difference"] for row in rows) else True


def _continuation_lines(drift: Drift) -> list[str]:
    return [f"{words}  {paths}" for words, paths in summary.continuations(drift)]


def _print(drift: Drift) -> None:
    show(f"\n{summary.subtitle(drift)}\n")
    for table in summary.losses_table(drift), summary.paths_table(drift):
        show(table.title, "bold")
        print_table(table.headings, table.rows, table.left)
    if lines := _continuation_lines(drift):
        show(f"Greedy continuation of {summary.prompt(drift)}", "bold")
        show("".join(f"  {line}\n" for line in lines))
    for note in summary.notes(drift):
        show(note, "dim")
    for finding in summary.findings(drift):
        show(finding)
    style = {True: "bold green", False: "bold red", None: "bold"}[_verdict(drift)]
    show(summary.headline(drift), style)


def _markdown_blocks(drift: Drift) -> Iterator[str]:
    yield markdown.SIGNATURE
    yield f"## {markdown.text(summary.headline(drift))}"
    yield markdown.text(summary.subtitle(drift))
    if remarks := [*summary.findings(drift), *summary.notes(drift)]:
        yield "\n".join(f"- {markdown.text(remark)}" for remark in remarks)
    for table in summary.paths_table(drift), summary.losses_table(drift):
        yield f"### {markdown.text(table.title)}"
        yield markdown.table(table.headings, table.rows, table.left)
    if lines := _continuation_lines(drift):
        yield "### Greedy continuation"
        yield markdown.code_block("\n".join([f"After {summary.prompt(drift)}:", *lines]))


def _page(drift: Drift) -> str:
    return render_page(
        Path(__file__).with_name("page.html"),
        summary.headline(drift),
        passed=_verdict(drift),
        subtitle=summary.subtitle(drift),
        findings=list(summary.findings(drift)),
        notes=list(summary.notes(drift)),
        paths=summary.paths_table(drift),
        losses=summary.losses_table(drift),
        text=drift["text"],
        continuations=summary.continuations(drift),
        plot=plot.plot_errors(drift),
        frame=plot,
    )
