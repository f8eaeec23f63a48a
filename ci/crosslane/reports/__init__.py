"""Reports are pure functions of the results."""

from pathlib import Path

from crosslane.console import say
from crosslane.errors import Status
from crosslane.reports.folder import publish
from crosslane.reports.junit import render_junit
from crosslane.reports.markdown import render_markdown
from crosslane.reports.page import PAGE_NAME
from crosslane.reports.results_page import render_results_page
from crosslane.reports.summary import Summary
from crosslane.reports.terminal import print_report
from crosslane.results import FILE_NAME, Results, dump_results

REPORT_FILES = (FILE_NAME, "summary.md", "junit.xml", PAGE_NAME)


def report(results: Results, folder: Path) -> Status:
    """Write and print every report; return the exit status that the results call for."""
    summary = Summary(results)
    contents = (
        dump_results(results),
        render_markdown(summary),
        render_junit(summary),
        render_results_page(summary),
    )
    publish(folder, dict(zip(REPORT_FILES, contents, strict=True)))
    print_report(summary)
    say(f"Reports: {folder}")
    return summary.status
