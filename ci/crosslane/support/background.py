"""Work that goes on beside the main thread, and ends when that thread stops waiting for it."""

import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

WATCH_SECONDS = 5.0  # longer than a link, during which cores are idle to no use
_SECONDS_TO_STOP = 15.0  # a thread that waits for another run's lock is left behind
_thread = threading.local()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread, so long work has to call this now and then."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise KeyboardInterrupt


@contextmanager
def in_background(tasks: Sequence[Callable[[], T]], threads: int) -> Iterator[list[Future[T]]]:
    """They start in order. What is unfinished when the block ends is interrupted."""
    futures: list[Future[T]] = [Future() for _ in tasks]
    queue, abandoned = deque(zip(tasks, futures, strict=True)), threading.Event()

    def work() -> None:
        _thread.abandoned = abandoned
        while not abandoned.is_set():
            try:
                task, future = queue.popleft()
            except IndexError:
                return
            try:
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)

    workers = [threading.Thread(target=work, daemon=True) for _ in range(threads)]
    try:
        for worker in workers:
            worker.start()
        yield futures
    finally:
        abandoned.set()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(deadline - time.monotonic(), 0))


def in_parallel(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    tasks = [functools.partial(work, one) for one in items]
    with in_background(tasks, usable_cores()) as futures:
        return [one.result() for one in futures]


def in_waves(futures: Mapping[str, Future[T]]) -> Iterator[list[str]]:
    """Their names once all are done; those that are done come sooner if a core is idle."""
    pending = dict(futures)
    while pending:
        idle = idle_seconds()
        done = wait(pending.values(), timeout=WATCH_SECONDS).done
        wave = [name for name, future in pending.items() if future in done]
        if len(wave) == len(pending) or (wave and idle_seconds() - idle > 0.8 * WATCH_SECONDS):
            pending = {name: future for name, future in pending.items() if name not in wave}
            yield wave


def idle_seconds() -> float:
    """Of the cores that this process may use, together. Where it is unknown, one is idle."""
    try:
        rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    except OSError:
        return time.monotonic()
    own = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    return sum(int(row[4]) for row in rows if row[0] in own) / os.sysconf("SC_CLK_TCK")
