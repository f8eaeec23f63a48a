"""A comparison on the terminal, in JSON, in Markdown and as a page."""

import json
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from crosslane.reports import markdown, show_beside_results
from crosslane.reports.folder import publish
from crosslane.reports.page import PAGE_NAME, render_page
from crosslane.reports.terminal import print_table
from crosslane.support.console import say, show
from crosslane.tools.compare.chart import chart_of
from crosslane.tools.compare.model import FILE_NAME, Comparison
from crosslane.tools.compare.sections import sections

REPORT_FILES = (FILE_NAME, "summary.md", PAGE_NAME)
_TEMPLATES = Path(__file__).parent


def report(comparison: Comparison, folder: Path) -> None:
    as_json = json.dumps(comparison, allow_nan=False) + "\n"
    contents = as_json, "\n\n".join(_markdown(comparison)) + "\n", _page(comparison)
    _print(comparison)
    publish(folder, dict(zip(REPORT_FILES, contents, strict=True)))
    caption = f"{_subtitle(comparison)}. {comparison['verdict']}"
    show_beside_results(folder, _section(comparison, caption))
    say(f"Reports: {folder}")


def _subtitle(comparison: Comparison) -> str:
    return f"{comparison['subject']}: from {comparison['base']} to {comparison['head']}"


def _origins(comparison: Comparison) -> list[str]:
    return [f"{side.upper()} is {origin}." for side, origin in comparison["origins"].items()]


def _stacked(row: list[str], left: int) -> list[str]:
    """A figure's brackets go on a line of their own, which leaves room for long names."""
    return [*row[:left], *(cell.replace(" (", "\n(") for cell in row[left:])]


def _print(comparison: Comparison) -> None:
    show(comparison["verdict"], "bold green" if comparison["passed"] else "bold red")
    show("\n".join(_origins(comparison)))
    for target, run in comparison["targets"].items():
        show(f"\n{target}", "bold")
        for section in sections(run):
            if section.rows:
                show()
                headings, *rows = (
                    _stacked(row, section.left) for row in (section.headings, *section.rows)
                )
                print_table(headings, rows, section.left)
            for note in section.notes:
                show(note)


def _markdown(comparison: Comparison) -> Iterator[str]:
    yield markdown.SIGNATURE
    yield f"## {markdown.text(comparison['verdict'])}"
    yield markdown.text(" ".join([f"{_subtitle(comparison)}.", *_origins(comparison)]))
    for target, run in comparison["targets"].items():
        yield f"### {markdown.text(target)}"
        for section in sections(run):
            if section.rows:
                yield markdown.table(section.headings, section.rows, section.left)
            if section.notes:
                yield "\n".join(f"- {markdown.text(note)}" for note in section.notes)


def _page(comparison: Comparison) -> str:
    return render_page(
        _TEMPLATES / "comparison.html",
        comparison["verdict"],
        passed=comparison["passed"],
        subtitle=_subtitle(comparison),
        targets=list(comparison["targets"]),
        section=_section(comparison, ""),
    )


def _section(comparison: Comparison, caption: str) -> Markup:
    targets = [(name, chart_of(run), sections(run)) for name, run in comparison["targets"].items()]
    template = _TEMPLATES / "section.html"
    return Markup(render_page(template, "", passed=None, targets=targets, caption=caption))
