"""A running runner."""

import os
import select
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Self

from crosslane.guest.junk import Junk, junk_for
from crosslane.guest.protocol import (
    PRESETS_SINCE,
    WALL_TO_CPU_TIME,
    Response,
    convert_outputs,
    encode_request,
    response_size,
)
from crosslane.ops.call import Call, Ending, Reply, Tensor
from crosslane.ops.description import Description
from crosslane.ops.graphs.calls import operations_of
from crosslane.ops.oracle.activations import POISON
from crosslane.ops.registry import work_of
from crosslane.support.errors import GuestError
from crosslane.support.vocabulary import GRAPH
from crosslane.toolchain.engines.process import Launch

# A hang is measured in CPU time, and these leave QEMU a margin of ten or more.
BASE_SECONDS = 2.0
BASE_SECONDS_AFTER_A_HANG = 0.2  # or a kernel that always hangs would hold the run up for long
SECONDS_PER_UNIT_OF_WORK = 5e-6
_GRAPH_SPEED_UP_AFTER_A_HANG = 20  # a large one's limit is minutes
_START_SECONDS = 120
_MAX_DESCRIPTION_BYTES = 2**24
_ATTEMPTS = 3  # the runner is two processes, and someone may end first one and then the other
_WAIT_SLICES = 8  # so that being stopped for long uses up only one


class _LostError(GuestError):
    """The runner ended, and another may do better."""


def _may_be_from_outside(reply: Reply) -> bool:
    """Whether a signal ended the call that the runner could not trace to an instruction."""
    return reply.ending is Ending.SIGNAL and reply.signal != 0 and not reply.fault_pc


def _kernel_of(call: Call) -> tuple[str, str]:
    return " ".join(operations_of(call)) if call.op == GRAPH else call.op, call.type


class Guest:
    """A crash or a hang ends only the call that caused it, and a kill from outside ends none.

    `stderr` takes what the runner and QEMU print, such as a trace.
    """

    def __init__(
        self,
        launch: Launch,
        stderr: IO[bytes] | None = None,
        change_junk: Callable[[Junk], Junk] = lambda junk: junk,
    ) -> None:
        self._change_junk = change_junk
        self._launch = launch
        self._given_stderr = stderr
        self._cleanup = ExitStack()
        self._hung: set[tuple[str, str]] = set()
        self.starts = 0

    def __enter__(self) -> Self:
        for _ in range(_ATTEMPTS - 1):
            with suppress(_LostError):
                return self._start()
        return self._start()

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start(self) -> Self:
        self.starts += 1
        with self._cleanup:
            self._stderr = self._given_stderr or self._cleanup.enter_context(
                tempfile.TemporaryFile()  # noqa: SIM115
            )
            self._process = self._cleanup.enter_context(self._launch.start(self._stderr))
            self._slots: dict[Tensor, int] = {}
            self._others: dict[tuple[str, ...], Guest] = {}
            try:
                first, payload = self._receive(_START_SECONDS, _MAX_DESCRIPTION_BYTES)
                self.protocol = first.version  # a bundle's runner may be an old one
                self._order = first.order
                self.introduction = payload.decode()
                self.description = Description.parse(self.introduction)
            except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                kind = _LostError if isinstance(error, ConnectionError) else GuestError
                raise kind(f"The runner did not start: {self._last_words(error)}") from error
            self._cleanup = self._cleanup.pop_all()
        return self

    def _restart(self) -> None:
        self.__exit__()
        self.__enter__()

    @property
    def running(self) -> list["Guest"]:
        """With those on other CPUs, once a call has needed them."""
        return [self, *self._others.values()]

    def _guest_for(self, call: Call) -> "Guest":
        others = self._launch.others
        if not (launch := others.get(call.path) or others.get(call.guard)):
            return self
        if (command := tuple(launch.argv)) not in self._others:
            other = Guest(launch, self._given_stderr, self._change_junk)
            self._others[command] = self._cleanup.enter_context(other)
        return self._others[command]

    def call(
        self,
        call: Call,
        *,
        portable: bool = False,
        repeat: int | None = None,
        cold: bool = False,
        preset: bytes | None = None,
        cpu_seconds: float | None = None,
        order: str = "",
        rounding: str = "",
        zeroed: Collection[str] = (),
    ) -> Reply:
        """With `repeat`, the call is measured: the checks that would show in that are left out.

        With `cold`, the runner first pushes its data out of the CPU's caches.
        `preset` is what the outputs hold before the call. Without it, that is all ones.
        With the `order` "rising" or "falling", the threads take turns. `zeroed` names memory that
        starts as zeros: "outputs", "work" or "scratch".
        A graph can have the `rounding` "upward" or "downward".
        """
        kernel = _kernel_of(call)
        if cpu_seconds is None:
            base = BASE_SECONDS_AFTER_A_HANG if kernel in self._hung else BASE_SECONDS
            work_seconds = SECONDS_PER_UNIT_OF_WORK * work_of(call) * (repeat or 1)
            if kernel in self._hung and call.op == GRAPH:
                work_seconds /= _GRAPH_SPEED_UP_AFTER_A_HANG
            cpu_seconds = base * call.threads + work_seconds
        guest = self._guest_for(call)
        flags = [name.upper() for name in (order, rounding) if name]
        flags += (f"ZERO_{name.upper()}" for name in zeroed)
        once = partial(guest._call_once, call, portable, repeat, cold, preset, cpu_seconds, flags)
        reply = guest._undisturbed(once, kernel in self._hung)
        if reply.ending is Ending.UNKNOWN:
            raise GuestError(f"The runner cannot perform {call.op}: {reply.text}")
        if reply.ending is Ending.STATIC_WRITE:  # the first call may have filled a table
            reply = guest._undisturbed(once, kernel in self._hung)
        if reply.ending is Ending.TIMEOUT:
            self._hung.add(kernel)
        return reply

    def _undisturbed(self, once: Callable[[], Reply], has_hung: bool) -> Reply:
        """Call again after what may have come from outside. A fault that the runner saw stands."""
        for attempt in range(1, _ATTEMPTS):
            try:
                if not _may_be_from_outside(reply := once()):
                    return reply
            except _LostError:
                self._restart()
            except TimeoutError:
                self._restart()
                if has_hung or attempt > 1:
                    return Reply(Ending.TIMEOUT)
        try:
            return once()
        except TimeoutError:
            self._restart()
            return Reply(Ending.TIMEOUT)

    def _call_once(
        self,
        call: Call,
        portable: bool,
        repeat: int | None,
        cold: bool,
        preset: bytes | None,
        cpu_seconds: float,
        flags: Collection[str],
    ) -> Reply:
        takes_preset = self.protocol >= PRESETS_SINCE
        if preset is not None and not takes_preset:
            preset = bytes([POISON]) * len(preset)
        already_resident = frozenset(tensor for tensor in call.inputs if tensor in self._slots)
        for tensor in call.inputs:
            if tensor.resident:
                self._slots.setdefault(tensor, len(self._slots) + 1)
        request = encode_request(
            call,
            version=self.protocol,
            order=self._order,
            portable=portable,
            bare=repeat is not None,
            cold=cold,
            flags=flags,
            preset=preset if takes_preset else None,
            junk=self._change_junk(junk_for(call, portable=portable)),
            repeat=repeat or 1,
            cpu_seconds=cpu_seconds,
            slots=self._slots,
            already_resident=already_resident,
        )
        expected_bytes = call.output_bytes
        try:
            self._process.send(request)
            response, payload = self._receive(WALL_TO_CPU_TIME * cpu_seconds + 10, expected_bytes)
            if response.ending is Ending.DONE and len(payload) != expected_bytes:
                raise ValueError("its output has the wrong size")
        except TimeoutError:
            raise
        except (OSError, ValueError) as error:
            raise _LostError(f"The runner was lost: {self._last_words(error)}") from error
        if response.restarted:
            self._slots.clear()
            if response.ending is Ending.UNKNOWN:  # it has left the call to a new server
                return self._call_once(call, portable, repeat, cold, preset, cpu_seconds, flags)
        outputs = convert_outputs(call, payload, self._order)
        return response.reply(outputs, preset or b"", self.description)

    def _receive(self, seconds: float, max_payload: int) -> tuple[Response, bytes]:
        response = Response(self._read(response_size(), seconds))
        if response.payload_bytes > max_payload:
            raise ValueError("its answer is too long")
        return response, self._read(response.payload_bytes, seconds)

    def _read(self, size: int, seconds: float) -> bytes:
        source = self._process.stdout.fileno()
        pieces = []
        while size:
            waits = [seconds / _WAIT_SLICES] * _WAIT_SLICES
            if not any(select.select([source], [], [], wait)[0] for wait in waits):
                raise TimeoutError("it gave no answer")
            pieces.append(os.read(source, min(size, 2**20)))
            if not pieces[-1]:
                raise ConnectionError("its output ended")
            size -= len(pieces[-1])
        return b"".join(pieces)

    def _last_words(self, error: Exception) -> str:
        if self._given_stderr:
            return str(error)
        self._process.close()
        self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - 2000, 0))
        return self._stderr.read().decode(errors="replace").strip() or str(error)
