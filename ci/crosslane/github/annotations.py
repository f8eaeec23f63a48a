"""Findings as annotations on a check."""

from collections.abc import Iterator
from pathlib import Path

from crosslane.github.github import annotation
from crosslane.reports.summary import Summary
from crosslane.results.findings import Finding

MAX_OF_A_LEVEL = 9  # GitHub shows ten of a step, and a comparison may add one


def annotations(summary: Summary, sources: Path | None) -> list[str]:
    """`sources` is the subject's folder, relative to the repository."""
    return within_limit(list(_errors(summary, sources)), "error")


def within_limit(lines: list[str], level: str) -> list[str]:
    if len(lines) <= MAX_OF_A_LEVEL:
        return lines
    more = f"{len(lines) - MAX_OF_A_LEVEL + 1} more are in the summary."
    return [*lines[: MAX_OF_A_LEVEL - 1], annotation(level, more, title="There is more")]


def _errors(summary: Summary, sources: Path | None) -> Iterator[str]:
    for target, error in summary.errors.items():
        yield annotation("error", error, title=f"{target}: no result")
    for finding in summary.findings:
        if finding.is_known:
            continue
        message = "\n".join(f"{label}: {text}" for label, text in summary.finding_fields(finding))
        title = f"{finding.kernel}: {finding.symptom}"
        yield annotation("error", message, title=title, **_place(finding, sources))
    if summary.broken_promises:
        ids = "\n".join(summary.broken_promises[:5])
        yield annotation("error", ids, title="Other bits on other targets")


def _place(finding: Finding, sources: Path | None) -> dict[str, str]:
    code = finding.code
    if code and sources and (path := sources / code["file"].partition("/")[2]).is_file():
        return {"file": path.as_posix(), "line": str(code["line"])}
    return {}
