"""Results go to standard output and progress to standard error. Neither reads markup."""

import os
import re

from rich.console import Console

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LOG_WIDTH = 120


def _console(*, stderr: bool) -> Console:
    width = None if os.isatty(2 if stderr else 1) else _LOG_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


output = _console(stderr=False)
messages = _console(stderr=True)


def printable(text: str) -> str:
    """The text without control characters, which could steer a terminal or break XML."""
    return text if text.isprintable() else _CONTROL.sub("\ufffd", text)


def show(text: str = "", style: str | None = None) -> None:
    output.print(printable(text), style=style, soft_wrap=True)


def say(text: str, style: str | None = "dim") -> None:
    messages.print(printable(text), style=style, soft_wrap=True)
