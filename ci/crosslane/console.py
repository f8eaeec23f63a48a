"""Results go to standard output and progress to standard error. Neither reads markup."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LOG_WIDTH = 120


def _console(*, stderr: bool) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else _LOG_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


output = _console(stderr=False)
messages = _console(stderr=True)


def printable(text: str) -> str:
    """The text without control characters, which could steer a terminal or break XML."""
    return _CONTROL.sub("\ufffd", text)


def show(text: str = "", style: str | None = None) -> None:
    output.print(printable(text), style=style, soft_wrap=True)


def say(text: str, style: str | None = "dim") -> None:
    messages.print(printable(text), style=style, soft_wrap=True)


class Bar:
    def __init__(self, progress: Progress, title: str, total: float | None) -> None:
        self._progress = progress
        self._task = progress.add_task(title, total=total)

    def advance(self, steps: float = 1) -> None:
        self._progress.advance(self._task, steps)

    def move_to(self, done: float, total: float) -> None:
        self._progress.update(self._task, completed=done, total=total)


@contextmanager
def progress_bar(title: str, total: float | None = None) -> Iterator[Bar]:
    """A bar on a terminal, and one line in a log."""
    if not messages.is_terminal:
        say(f"{title} ...")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    hidden = not messages.is_terminal
    with Progress(*columns, console=messages, transient=True, disable=hidden) as progress:
        yield Bar(progress, title, total)
