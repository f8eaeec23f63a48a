"""Show how far a long step has come: as a bar on a terminal, and as lines in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from crosslane.support.console import messages, printable, say

LOG_INTERVAL_SECONDS = 10.0


class Bar:
    def __init__(self, progress: Progress, title: str, total: float | None) -> None:
        self._progress = progress
        self._task = progress.add_task(title, total=total, activity="")

    def advance(self, steps: float = 1) -> None:
        self._progress.advance(self._task, steps)

    def move_to(self, done: float, total: float) -> None:
        self._progress.update(self._task, completed=done, total=total)

    def describe(self, activity: str) -> None:
        """Name what is being worked on now."""
        self._progress.update(self._task, activity=printable(activity))


@contextmanager
def progress_bar(title: str, total: float | None = None) -> Iterator[Bar]:
    name, activity = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[activity]}")
    )
    columns = name, BarColumn(), TimeElapsedColumn(), activity
    hidden = not messages.is_terminal
    with Progress(*columns, console=messages, transient=True, disable=hidden) as progress:
        bar, ended = Bar(progress, title, total), threading.Event()
        # By the clock and not by the step, since one slow step must not look like a hang.
        logger = threading.Thread(target=_log_until, args=(ended, progress), daemon=True)
        if hidden:
            say(f"{title} ...")
            logger.start()
        try:
            yield bar
        finally:
            ended.set()
            if hidden:
                logger.join()


def _log_until(ended: threading.Event, progress: Progress) -> None:
    start, task = time.monotonic(), progress.tasks[0]
    while not ended.wait(LOG_INTERVAL_SECONDS):
        minutes, seconds = divmod(round(time.monotonic() - start), 60)
        steps = f"{task.completed:,.0f} of {task.total:,.0f} steps" if task.total else ""
        parts = steps, task.fields["activity"], f"{minutes}:{seconds:02} elapsed"
        say(f"{task.description}: {', '.join(filter(None, parts))}")
