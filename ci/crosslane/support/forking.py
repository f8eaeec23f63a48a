"""Share work among forked processes, which start at once and need nothing sent to them."""

import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from crosslane.support.errors import FatalError, InternalError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Work = Callable[[Iterator[_Item]], Generator[_Result, None, None]]
_TICKET_BYTES = 4
_SECONDS_TO_STOP = 10


class WorkerError(FatalError):
    """One of the workers failed or was killed. The others have done the rest."""


def shared_out(
    items: Sequence[_Item], work: Work[_Item, _Result], workers: int
) -> Iterator[_Result]:
    """What `work` yields in each worker, as it comes. Each takes the next item when it is free."""
    if min(workers, len(items)) < 2:
        try:
            yield from work(iter(items))
        except Exception as error:
            raise _as_worker_error(error) from error
        return
    trouble, context = None, multiprocessing.get_context("fork")
    with ExitStack() as cleanup:
        # They share its position, so each number is read once.
        tickets = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))
        tickets.write(b"".join(number.to_bytes(_TICKET_BYTES) for number in range(len(items))))
        tickets.seek(0)
        waiting = []
        for _ in range(min(workers, len(items))):
            reading, writing = context.Pipe(duplex=False)
            worker = context.Process(target=_serve, args=(items, work, tickets.fileno(), writing))
            with writing:
                worker.start()
            cleanup.callback(worker.join, _SECONDS_TO_STOP)
            cleanup.callback(worker.terminate)
            waiting.append(cleanup.enter_context(reading))
        while waiting:
            ready = wait(waiting)
            for pipe in [one for one in waiting if one in ready]:
                try:
                    is_last, content = pipe.recv()
                except (EOFError, OSError):
                    is_last, content = True, ("A worker was killed.", "Run it again.")
                if not is_last:
                    yield content
                    continue
                waiting.remove(pipe)
                trouble = trouble or content
    if trouble:
        raise WorkerError(*trouble)


def _as_worker_error(error: Exception) -> WorkerError:
    fatal = error if isinstance(error, FatalError) else InternalError(error)
    return WorkerError(fatal.cause, fatal.next_step)


def _serve(
    items: Sequence[_Item], work: Work[_Item, _Result], tickets: int, pipe: Connection
) -> None:
    def own_items() -> Iterator[_Item]:
        while ticket := os.read(tickets, _TICKET_BYTES):
            yield items[int.from_bytes(ticket)]

    signal.signal(signal.SIGINT, lambda *_: None)  # the parent ends it, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _let_go_of_files(kept={0, 1, 2, tickets, pipe.fileno()})
    with suppress(KeyboardInterrupt, BrokenPipeError):
        trouble = None
        try:
            with closing(work(own_items())) as results:
                for result in results:
                    pipe.send((False, result))
        except Exception as error:
            trouble = (fatal := _as_worker_error(error)).cause, fatal.next_step
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        pipe.send((True, trouble))


def _let_go_of_files(kept: set[int]) -> None:
    """A copy would hold the parent's locks, and keep its pipes from ending.

    Each number stays taken, since objects of the parent may still close it.
    """
    inherited = set(map(int, os.listdir("/dev/fd")))  # noqa: PTH208
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in inherited - kept - {nothing}:
        os.dup2(nothing, descriptor, inheritable=False)
