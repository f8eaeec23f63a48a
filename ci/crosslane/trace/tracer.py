"""A runner under QEMU's log: the profile of each call's measured part, or all that it ran."""

import fcntl
import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import qemu_of
from crosslane.ops.call import Call, Reply
from crosslane.support.errors import GuestError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.process import Launch
from crosslane.trace.binary import Binary, MachineFunction, read_runner
from crosslane.trace.blocks import parse_listing
from crosslane.trace.log import LogReader
from crosslane.trace.profile import Profile

BEGIN, END = "xl_measure_begin", "xl_measure_end"
# The runner's clock, and ggml's tables. Every graph asks for those, but only the first fills them.
_SET_UP = ("clock_gettime", "__clock_gettime", "ggml_cpu_init")
_ROOM_BYTES = 64
_PIPE_BYTES = 2**20
_GATHER_SECONDS = 0.002
_CPU_SECONDS = 60  # traced calls have been seen to return, so this only ends a lost run
_LOG_SECONDS = 120
_LAST_WORDS_SECONDS = 0.2


def _logged_launch(engine: Engine, target: Target, runner: Path, options: Sequence[str]) -> Launch:
    """In one process, so that the log stays on standard error. A crash ends the runner."""
    program = [engine.stage(runner), "--direct"]
    return engine.sandbox([qemu_of(engine, target), "-cpu", target.cpu, *options, *program])


def with_room(call: Call) -> Call:
    """QEMU widens some x86 loads past a buffer's end, which only a fault handler could excuse."""
    names = [*(tensor.name for tensor in call.tensors), "scratch"]
    return replace(call, guard="end", slack=dict.fromkeys(names, _ROOM_BYTES))


def log_options(binary: Binary, is_left_out: Callable[[MachineFunction], bool]) -> list[str]:
    """QEMU itself drops what is left out, which is far cheaper than logging it."""
    ranges = [f"{binary.addresses[marker]:#x}+1" for marker in (BEGIN, END)]
    start: int | None = binary.code.start
    for function in binary.functions:
        if not is_left_out(function):
            start = function.start if start is None else start
        elif start is not None:
            if start < function.start:
                ranges.append(f"{start:#x}..{function.start - 1:#x}")
            start = None
    if start is not None:
        ranges.append(f"{start:#x}..{binary.code.stop:#x}")
    return ["-d", "in_asm,exec,nochain", "-dfilter", ",".join(ranges)]


class Tracer:
    """`subject_only` also leaves out the C library, and with it most of ggml's start."""

    def __init__(
        self, engine: Engine, target: Target, runner: Path, *, subject_only: bool = False
    ) -> None:
        self.binary = read_runner(runner)

        def is_left_out(function: MachineFunction) -> bool:
            is_own = function.in_runner or function.name.partition(".")[0] in _SET_UP
            return is_own or (subject_only and not function.in_subject)

        self._arch = target.arch
        self._launch = _logged_launch(engine, target, runner, log_options(self.binary, is_left_out))
        self._find_loops = False
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        begin, end = (self.binary.addresses[marker] for marker in (BEGIN, END))
        self._reader = reader = LogReader(
            self._arch, begin, end, lambda: Profile(self.binary, find_loops=self._find_loops)
        )
        self._profiles: queue.SimpleQueue[Profile] = queue.SimpleQueue()
        reading, writing = os.pipe()
        with suppress(AttributeError, OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        threading.Thread(target=self._follow, args=(reader, reading), daemon=True).start()
        with self._cleanup:
            log = self._cleanup.enter_context(os.fdopen(writing, "wb"))
            with self._last_words():
                self.guest = self._cleanup.enter_context(Guest(self._launch, log))
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def restart(self) -> Self:
        self.__exit__()
        return self.__enter__()

    @contextmanager
    def _last_words(self) -> Iterator[None]:
        try:
            yield
        except GuestError as error:
            time.sleep(_LAST_WORDS_SECONDS)  # the reader is behind
            said = b"\n".join(self._reader.other_lines.copy()).decode(errors="replace")
            raise GuestError(f"{error.cause}\n{said}".strip()) from error

    def _follow(self, reader: LogReader, descriptor: int) -> None:
        for profile in reader.profiles(_chunks(descriptor)):
            self._profiles.put(profile)

    def trace(
        self, call: Call, *, portable: bool = False, find_loops: bool = False
    ) -> tuple[Reply, Profile]:
        """Only for calls on one thread. A call that the subject declines executes nothing."""
        self._find_loops = find_loops
        starts = self.guest.starts
        with self._last_words():
            reply = self.guest.call(
                with_room(call), portable=portable, repeat=1, cpu_seconds=_CPU_SECONDS
            )
        if not reply.nanoseconds:
            return reply, Profile(self.binary)
        if self.guest.starts != starts:  # the lost run may have left a profile too
            return self.restart().trace(call, portable=portable, find_loops=find_loops)
        try:
            return reply, self._profiles.get(timeout=_LOG_SECONDS)
        except queue.Empty as error:
            raise GuestError("QEMU's log does not show the measured part") from error


def _chunks(descriptor: int) -> Iterator[bytes]:
    with os.fdopen(descriptor, "rb", buffering=0) as pipe:
        while chunk := pipe.read(_PIPE_BYTES):
            yield chunk
            if len(chunk) < _PIPE_BYTES // 32:  # or each line that QEMU writes would wake us
                time.sleep(_GATHER_SECONDS)


@contextmanager
def covering(engine: Engine, target: Target, runner: Path) -> Iterator[tuple[Guest, set[int]]]:
    """A guest, and a set that holds the address of each executed instruction after the block.

    QEMU logs a block once, as it translates it, so this is cheap.
    Code that lies before or after all of the subject's is left out.
    The guest does not survive a crash, so give it only calls that are known to return.
    """
    addresses: set[int] = set()
    options = ["-d", "in_asm", "-dfilter", read_runner(runner).subject_span]
    with tempfile.TemporaryFile() as log:
        with Guest(_logged_launch(engine, target, runner, options), log) as guest:
            yield guest, addresses
        log.seek(0)
        addresses.update(one.address for one in parse_listing(log.read().splitlines(), target.arch))
