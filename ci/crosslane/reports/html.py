"""A document as a page, or as a part of one. templates/blocks.html has the markup."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from crosslane.reports.document import Block, Document
from crosslane.reports.page import TEMPLATES, render_page


def render(document: Document) -> str:
    assert document.verdict, "a page starts with one"
    verdict, template = document.verdict, TEMPLATES / "document.html"
    context = {"subject": document.subject, "blocks": document.blocks}
    return render_page(template, verdict.text, passed=verdict.passed, **context)


def render_blocks(blocks: Sequence[Block], name: str) -> Markup:
    """`name` is the id of the part."""
    return fragment(TEMPLATES / "blocks.html", blocks=blocks, name=name)


def fragment(template: Path, **context: object) -> Markup:
    return Markup(render_page(template, "", passed=None, **context))
