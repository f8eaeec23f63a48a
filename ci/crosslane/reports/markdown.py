"""A document as GitHub's Markdown, which also serves as a job's step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from crosslane.reports import document as doc
from crosslane.support.console import printable

SIGNATURE = "<!-- written by crosslane -->"
_SPECIAL = re.compile(
    r"[\\`*\[\]<>|&~#@!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    r"|^[-+](?=[- ])|^\d(?=\d*[.)] )"  # at the start, a list or a rule
)


def render(document: doc.Document) -> str:
    title = [f"## {text(document.verdict.text)}"] if document.verdict else []
    parts = SIGNATURE, *title, text(document.subject), render_blocks(document.blocks)
    return "\n\n".join(filter(None, parts)) + "\n"


def render_blocks(blocks: Iterable[doc.Block]) -> str:
    return "\n\n".join(_blocks(blocks))


def _blocks(blocks: Iterable[doc.Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case doc.Heading(words, level):
                yield f"##{'#' * level} {text(words)}"
            case doc.Paragraph(words):
                yield text(words)
            case doc.Bullets(items) if items:
                yield "\n".join(f"- {text(item)}" for item in items)
            case doc.Table(headings, rows, left) if rows:
                yield table(headings, rows, left)
            case doc.CodeBlock(content):
                yield code_block(content)
            case doc.Fields(pairs):
                width = max(len(label) for label, _ in pairs)
                yield code_block("\n".join(f"{label:<{width}} {value}" for label, value in pairs))
            case doc.Fold(title, inner):
                yield f"<details><summary>{text(title)}</summary>"
                yield from (*_blocks(inner), "</details>")


def text(words: str) -> str:
    """Words that stay words: no markup, link, mention or table border."""
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", " ".join(printable(words).split()))


def code_block(content: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}text\n{printable(content)}\n{fence}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    rule = ["---" if index < left else "---:" for index in range(len(headings))]
    lines = [map(text, headings), rule, *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
