"""Show how far a long step has come: as a bar on a terminal, and as lines in a log."""

import functools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, Task, TaskID, TextColumn, TimeElapsedColumn

from crosslane.support.console import messages, printable, say

LOG_INTERVAL_SECONDS = 10.0
_adding_or_removing = threading.Lock()


class Bar:
    def __init__(self, progress: Progress, task: TaskID) -> None:
        self._progress, self._task = progress, task

    def advance(self, steps: float = 1) -> None:
        self._progress.advance(self._task, steps)

    def move_to(self, done: float, total: float) -> None:
        self._progress.update(self._task, completed=done, total=total)

    def describe(self, activity: str) -> None:
        """Name what is being worked on now."""
        self._progress.update(self._task, activity=printable(activity))


@functools.cache
def _display() -> Progress:
    """One for all threads, since a terminal has one place for bars."""
    name, activity = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[activity]}")
    )
    columns = name, BarColumn(), TimeElapsedColumn(), activity
    return Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal)


@contextmanager
def progress_bar(title: str, total: float | None = None) -> Iterator[Bar]:
    with _adding_or_removing:
        progress = _display()
        task = progress.add_task(title, total=total, activity="")
        progress.start()
        ended = threading.Event()
        # By the clock and not by the step, since one slow step must not look like a hang.
        logger = threading.Thread(target=_log_until, args=(ended, progress.tasks[-1]), daemon=True)
    try:
        if progress.disable:
            say(f"{title} ...")
            logger.start()
        yield Bar(progress, task)
    finally:
        ended.set()
        if logger.is_alive():
            logger.join()
        with _adding_or_removing:
            if progress.task_ids == [task]:
                _display.cache_clear()
                progress.stop()
            progress.remove_task(task)


def _log_until(ended: threading.Event, task: Task) -> None:
    start = time.monotonic()
    while not ended.wait(LOG_INTERVAL_SECONDS):
        minutes, seconds = divmod(round(time.monotonic() - start), 60)
        steps = f"{task.completed:,.0f} of {task.total:,.0f} steps" if task.total else ""
        parts = steps, task.fields["activity"], f"{minutes}:{seconds:02} elapsed"
        say(f"{task.description}: {', '.join(filter(None, parts))}")
