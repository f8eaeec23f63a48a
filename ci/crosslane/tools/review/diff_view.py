"""The diff on a review's page, with the state of each line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import map_reduce

from crosslane.change.builds import sources_of
from crosslane.change.diff import FileDiff
from crosslane.change.source import Source
from crosslane.reports import document as doc
from crosslane.reports.html import fragment
from crosslane.support.files import digest
from crosslane.tools.review.change import Change
from crosslane.tools.review.schema import ReviewFinding, ReviewLine

_CONTEXT = 3
_MOST_ROWS = 5000  # in one file


@dataclass(frozen=True)
class _Row:
    sign: str  # +, -, a space, or nothing for a gap
    text: str = ""
    number: int | None = None
    line: ReviewLine | None = None
    anchor: str = ""
    findings: Sequence[ReviewFinding] = ()  # those that suspect it


def anchor(path: str, line: int) -> str:
    return f"line-{digest(os.fsencode(path))[:8]}-{line}"


def diff_view(
    change: Change, lines: Sequence[ReviewLine], findings: Sequence[ReviewFinding]
) -> Iterator[doc.Block]:
    if change.sides.diffs:
        yield doc.Figure(fragment(Path(__file__).with_name("key.html")), "The change")
    states = map_reduce(lines, lambda line: line["file"])
    diffs = {diff.new.name: diff for diff in change.sides.diffs}
    for name, source in sources_of(change.sides.head).items():
        if change.path(name) in states:  # a changed condition can let in lines of other files
            diffs.setdefault(name, FileDiff(source, source, []))
    for name, diff in sorted(diffs.items()):
        path = change.path(name)
        title = f"{change.path(diff.old.name)} → {path}" if diff.is_renamed else path
        rows = list(_rows(diff, {line["line"]: line for line in states.get(path, ())}))
        rows = [
            replace(
                row,
                anchor=anchor(path, row.number),
                findings=[f for f in findings if (path, row.number) in f["suspects"]],
            )
            if row.number
            else row
            for row in rows
        ]
        more = max(len(rows) - _MOST_ROWS, 0)
        view = fragment(
            Path(__file__).with_suffix(".html"), rows=rows[:_MOST_ROWS], more=more, path=path
        )
        yield doc.Figure(view, title)


def _written(source: Source) -> list[str]:
    return ["", *source.content.decode(errors="replace").replace("\r\n", "\n").split("\n")]


def _rows(diff: FileDiff, states: Mapping[int, ReviewLine]) -> Iterator[_Row]:
    old, new = _written(diff.old), _written(diff.new)
    removed = {hunk.new.start: hunk.old for hunk in diff.hunks}
    near = range(-_CONTEXT, _CONTEXT + 1)
    shown = {line + step for line in (*states, *removed) for step in near}
    for number in sorted(line for line in shown if 0 < line <= len(new)):
        if number - 1 not in shown:
            yield _Row("")
        yield from (_Row("-", old[line]) for line in removed.get(number, ()))
        if number < len(new) - (not new[-1]):
            yield _Row(
                " " if number in diff.origins else "+", new[number], number, states.get(number)
            )
