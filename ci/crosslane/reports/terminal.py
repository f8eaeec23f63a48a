"""A document on the terminal. Lines break between words, never inside a number or a name."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from crosslane.reports import document as doc
from crosslane.support.console import output, printable, show

_Line = tuple[str, str]  # its text and its style
_BLANK = "", ""
_STYLES = {"good": "green", "bad": "red", "warn": "yellow", "": ""}
_VERDICT_STYLES = {True: "bold green", False: "bold red", None: "bold"}
_DIFF_STYLES = {"+": "green", "-": "red"}
_GAP = "  "
# Where a line may break: in prose, and in a cell that holds one name or one figure.
_BETWEEN_WORDS, _BEFORE_BRACKETS = re.compile(r" (?!%)"), re.compile(r" (?=\()")
_LEAST_LABEL = 10
# What a screen of 80 by 24 leaves for a brief list, and for one item if that is too little.
_SCREEN_WIDTH, _BRIEF_LINES, _BRIEF_ITEM = 80, 10, 145


def print_document(
    document: doc.Document, *, verbose: bool = False, verdict_first: bool = False
) -> None:
    """The verdict comes last, where the eye lands."""
    lines = [*_prose(document.subject), *_blocks(document.blocks, verbose)]
    if verdict := document.verdict:
        closing = _prose(verdict.text, _VERDICT_STYLES[verdict.passed])
        if any(isinstance(block, doc.Heading) for block in document.blocks):
            lines.append(_BLANK)
        lines = [*closing, *lines] if verdict_first else [*lines, *closing]
    _print(lines)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    _print(_table(doc.Table(headings, list(rows), left)))


def _print(lines: Iterable[_Line]) -> None:
    previous = _BLANK
    for line in lines:
        if not line == previous == _BLANK:
            show(*line)
        previous = line


def _blocks(blocks: Iterable[doc.Block], verbose: bool) -> Iterator[_Line]:
    for block in blocks:
        match block:
            case doc.Heading(text, level, tone):
                yield _BLANK
                yield from _prose(text, f"bold {_STYLES[tone]}" if level == 1 else "underline")
            case doc.Paragraph(text):
                yield from _prose(text)
            case doc.Bullets(items, brief):
                for item in _shortened(items) if brief and not verbose else items:
                    yield from _prose(item, indent=len(_GAP))
            case doc.Table() if block.rows:
                yield from _table(block)
            case doc.CodeBlock(text, is_diff):
                for line in text.split("\n"):
                    yield line, _DIFF_STYLES.get(line[:1], "") if is_diff else ""
            case doc.Fields(pairs, commands):
                width = max([_LEAST_LABEL, *(len(label) for label, _ in pairs)])
                for label, value in pairs:
                    line = f"  {label:<{width}} {value}"
                    yield from [(line, "")] if label in commands else _prose(line, indent=width + 3)
            case doc.Fold(title, inner, _) if verbose:
                yield from _blocks([doc.Heading(title), *inner], verbose)
                yield _BLANK
            case doc.Fold(gist=gist) if gist:
                yield from _prose(gist, "yellow", len(_GAP))


def _shortened(items: Sequence[str]) -> Sequence[str]:
    if sum(len(_wrap(item, _SCREEN_WIDTH, len(_GAP))) for item in items) <= _BRIEF_LINES:
        return items
    more = " ... (--verbose has the rest)"
    return [
        textwrap.shorten(item, _BRIEF_ITEM, placeholder=more, break_on_hyphens=False)
        for item in items
    ]


def _prose(text: str, style: str = "", indent: int = 0) -> list[_Line]:
    """In a log a sentence stays on one line, where a search finds it."""
    text = text.replace("\n", " ")
    lines = _wrap(text, output.width, indent) if output.is_terminal else [text]
    return [(line, style) for line in lines]


def _wrap(
    text: str, width: int, indent: int = 0, breaks: re.Pattern[str] = _BETWEEN_WORDS
) -> list[str]:
    first, *words = breaks.split(text)
    lines = [first]
    for word in words:
        if cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(" " * min(indent, width - cell_len(word)) + word)
    return lines


class _Column:
    def __init__(self, cells: Sequence[str], *, is_left: bool, is_prose: bool) -> None:
        self._cells = [" ".join(printable(cell).split()) for cell in cells]
        self._is_left, self._breaks = is_left, _BETWEEN_WORDS if is_prose else _BEFORE_BRACKETS
        self.natural = max(map(cell_len, self._cells))
        self.least = max(cell_len(line) for cell in self.wrapped(0) for line in cell)

    def wrapped(self, width: int) -> list[list[str]]:
        heading, *cells = self._cells
        return [_wrap(heading, width), *(_wrap(one, width, 0, self._breaks) for one in cells)]

    def padded(self, line: str, width: int) -> str:
        padding = " " * (width - cell_len(line))
        return line + padding if self._is_left else padding + line


def _table(table: doc.Table) -> Iterator[_Line]:
    """If it is too wide, it goes on below, with the first column again."""
    key, *others = (
        _Column(cells, is_left=index < table.left, is_prose=0 < index < table.left)
        for index, cells in enumerate(zip(table.headings, *table.rows, strict=True))
    )
    parts = [[key]]
    for column in others:
        if _spare([key.least, column.least]) < 0:
            yield from _records(table)
            return
        if _spare([one.least for one in (*parts[-1], column)]) < 0:
            parts.append([key])
        parts[-1].append(column)
    for part in parts:
        yield from _part(part)


def _spare(widths: Sequence[int]) -> int:
    return output.width - sum(widths) - len(_GAP) * (len(widths) - 1)


def _part(columns: Sequence[_Column]) -> Iterator[_Line]:
    widths = [column.natural for column in columns]
    for _ in range(-_spare(widths)):
        slack = [width - column.least for column, width in zip(columns, widths, strict=True)]
        widths[slack.index(max(slack))] -= 1
    for number, row in enumerate(zip(*map(_Column.wrapped, columns, widths), strict=True)):
        for cells in zip_longest(*row, fillvalue=""):
            line = _GAP.join(map(_Column.padded, columns, cells, widths)).rstrip()
            yield line, "" if number else "bold"
        if not number:
            yield "─" * (output.width - _spare(widths)), "dim"
    yield _BLANK


def _records(table: doc.Table) -> Iterator[_Line]:
    """For names so long that no column fits beside them."""
    for name, *cells in table.rows:
        yield from _prose(name, "bold")
        for heading, cell in zip(table.headings[1:], cells, strict=True):
            yield from _prose(f"  {heading}: {cell}", indent=4)
    yield _BLANK
