"""The end of a command that has a document: its files, and the terminal."""

import json
from collections.abc import Sequence
from pathlib import Path

from crosslane.reports import html, markdown
from crosslane.reports.document import Document
from crosslane.reports.folder import publish
from crosslane.reports.terminal import print_document
from crosslane.support.console import say


def deliver(
    data: object,
    document: Document,
    folder: Path,
    names: Sequence[str],
    *,
    indent: int | None = None,
    verdict_first: bool = False,
) -> None:
    """A name's suffix says what it holds. The document is printed even if the disk is full."""
    renderers = {
        ".json": lambda: json.dumps(data, indent=indent, allow_nan=False) + "\n",
        ".md": lambda: markdown.render(document),
        ".html": lambda: html.render(document),
    }
    try:
        publish(folder, {name: renderers[Path(name).suffix]() for name in names})
    finally:
        print_document(document, verdict_first=verdict_first)
    say(f"Reports: {folder}")
