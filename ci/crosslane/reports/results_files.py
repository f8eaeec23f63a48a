"""Write and print the reports of a test run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from crosslane.reports import markdown
from crosslane.reports.document import EmbeddedReport
from crosslane.reports.folder import publish
from crosslane.reports.junit import render_junit
from crosslane.reports.page import PAGE_NAME
from crosslane.reports.results_document import results_document
from crosslane.reports.results_page import render_results_page
from crosslane.reports.summary import Summary
from crosslane.reports.terminal import print_document
from crosslane.results.findings import Finding
from crosslane.results.schema import FILE_NAME, Results, dump_results, load_results
from crosslane.support.console import say
from crosslane.support.errors import FatalError, InputError, Status
from crosslane.support.files import write_whole

REPORT_FILES = (FILE_NAME, "summary.md", "junit.xml", PAGE_NAME)


def report(
    results: Results,
    folder: Path,
    add_bundles: Callable[[Sequence[Finding]], None] = lambda _: None,
    *,
    verbose: bool = False,
) -> Status:
    """Write and print every report; return the exit status that the results call for.

    The findings are on the disk before `add_bundles` runs, and are printed whatever goes wrong.
    """
    summary = Summary(results)
    junit = render_junit(summary)

    def write() -> None:
        page = render_results_page(summary)
        contents = dump_results(results), markdown.render(results_document(summary)), junit, page
        publish(folder, dict(zip(REPORT_FILES, contents, strict=True)))

    try:
        write()
        add_bundles(summary.findings)
        if any("bundle" in finding.failure for finding in summary.findings):
            try:
                write()
            except FatalError as error:
                say(f"The reports do not name the bundles. {error.cause}", "yellow")
    finally:
        print_document(results_document(summary, here=True), verbose=verbose)
    say(f"Reports: {folder}")
    return summary.status


def show_beside_results(folder: Path, comparison: EmbeddedReport | None) -> None:
    """If the folder has a test's results, put a comparison into their page, or take it out."""
    with suppress(InputError):
        page = render_results_page(Summary(load_results(folder)), comparison)
        write_whole(folder / PAGE_NAME, page)
