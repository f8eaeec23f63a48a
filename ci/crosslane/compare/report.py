"""A comparison on the terminal, in JSON, in Markdown and as a page."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from markupsafe import Markup

from crosslane.compare.chart import chart_of
from crosslane.compare.model import FILE_NAME, Comparison
from crosslane.compare.sections import sections
from crosslane.console import say, show
from crosslane.errors import InputError
from crosslane.reports import markdown
from crosslane.reports.folder import publish
from crosslane.reports.page import PAGE_NAME, render_page
from crosslane.reports.results_page import render_results_page
from crosslane.reports.summary import Summary
from crosslane.reports.terminal import print_table
from crosslane.results import load_results

REPORT_FILES = (FILE_NAME, "summary.md", PAGE_NAME)
_TEMPLATES = Path(__file__).parent


def report(comparison: Comparison, folder: Path) -> None:
    as_json = json.dumps(comparison, allow_nan=False) + "\n"
    contents = as_json, "\n\n".join(_markdown(comparison)) + "\n", _page(comparison, folder)
    publish(folder, dict(zip(REPORT_FILES, contents, strict=True)))
    _print(comparison)
    say(f"Reports: {folder}")


def _subtitle(comparison: Comparison) -> str:
    return f"{comparison['subject']}: from {comparison['base']} to {comparison['head']}"


def _print(comparison: Comparison) -> None:
    show(comparison["verdict"], "bold green" if comparison["passed"] else "bold red")
    for target, run in comparison["targets"].items():
        show(f"\n{target}", "bold")
        for section in sections(run):
            if section.rows:
                show()
                print_table(section.headings, section.rows, section.left)
            for note in section.notes:
                show(note)


def _markdown(comparison: Comparison) -> Iterator[str]:
    yield markdown.SIGNATURE
    yield f"## {markdown.text(comparison['verdict'])}"
    yield markdown.text(_subtitle(comparison))
    for target, run in comparison["targets"].items():
        yield f"### {markdown.text(target)}"
        for section in sections(run):
            if section.rows:
                yield markdown.table(section.headings, section.rows, section.left)
            if section.notes:
                yield "\n".join(f"- {markdown.text(note)}" for note in section.notes)


def _page(comparison: Comparison, folder: Path) -> str:
    """Beside the results of a test, it is a section of their page, which it would else replace."""
    verdict, subtitle = comparison["verdict"], _subtitle(comparison)
    with suppress(InputError):
        summary = Summary(load_results(folder))
        return render_results_page(summary, _section(comparison, f"{subtitle}. {verdict}"))
    return render_page(
        _TEMPLATES / "comparison.html",
        verdict,
        passed=comparison["passed"],
        subtitle=subtitle,
        targets=list(comparison["targets"]),
        section=_section(comparison, ""),
    )


def _section(comparison: Comparison, caption: str) -> Markup:
    targets = [(name, chart_of(run), sections(run)) for name, run in comparison["targets"].items()]
    template = _TEMPLATES / "section.html"
    return Markup(render_page(template, "", passed=None, targets=targets, caption=caption))
