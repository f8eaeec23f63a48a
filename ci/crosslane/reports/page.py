"""The frame of every HTML page: one file that loads nothing and runs only its own script."""

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from crosslane.support.console import printable

PAGE_NAME = "index.html"
TEMPLATES = Path(__file__).parent / "templates"


def render_page(template: Path, headline: str, *, passed: bool | None, **context: object) -> str:
    """Fill a template that extends "frame.html" and defines the block `content`.

    A .css and a .js file of the template's name are inlined, if they are there. Everything in
    `context` is escaped. `passed` marks the headline; None is for a page without a verdict.
    A `comparison` in the context has its verdict shown beside the headline.
    frame.css lists the classes and colours that a template can use.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = _inline(template, ".js")
    return environment.get_template(template.name).render(
        headline=headline,
        passed=passed,
        style=_inline(template, ".css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **context,
    )


def _inline(template: Path, suffix: str) -> Markup:
    paths = TEMPLATES / f"frame{suffix}", template.with_suffix(suffix)
    return Markup("\n".join(path.read_text("utf-8") for path in paths if path.exists()))


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
