"""A running runner."""

import os
import select
import tempfile
from contextlib import ExitStack
from typing import IO, Self

from crosslane.call import Call, Ending, Reply, Tensor
from crosslane.description import Description
from crosslane.engines.process import Launch
from crosslane.errors import GuestError
from crosslane.protocol import WALL_TO_CPU_TIME, Response, encode_request, response_size

# A hang is measured in CPU time, and these leave QEMU a margin of ten or more.
BASE_SECONDS = 2.0
BASE_SECONDS_AFTER_A_HANG = 0.2  # or a kernel that always hangs would hold the run up for long
SECONDS_PER_UNIT_OF_WORK = 5e-6
_START_SECONDS = 120
_MAX_DESCRIPTION_BYTES = 2**20


class Guest:
    """A crash or a hang ends only the call that caused it.

    `stderr` takes what the runner and QEMU print, such as a trace.
    """

    def __init__(self, launch: Launch, stderr: IO[bytes] | None = None) -> None:
        self._launch = launch
        self._given_stderr = stderr
        self._cleanup = ExitStack()
        self._hung: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        with self._cleanup:
            self._stderr = self._given_stderr or self._cleanup.enter_context(
                tempfile.TemporaryFile()
            )
            self._process = self._cleanup.enter_context(self._launch.start(self._stderr))
            self._slots: dict[Tensor, int] = {}
            try:
                _, payload = self._receive(_START_SECONDS, _MAX_DESCRIPTION_BYTES)
                self.introduction = payload.decode()
                self.description = Description.parse(self.introduction)
            except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                raise GuestError(f"The runner did not start: {self._last_words(error)}") from error
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def call(
        self,
        call: Call,
        *,
        portable: bool = False,
        repeat: int = 1,
        cpu_seconds: float | None = None,
    ) -> Reply:
        kernel = call.op, call.type
        if cpu_seconds is None:
            base = BASE_SECONDS_AFTER_A_HANG if kernel in self._hung else BASE_SECONDS
            cpu_seconds = base * call.threads + SECONDS_PER_UNIT_OF_WORK * call.work * repeat
        already_resident = frozenset(tensor for tensor in call.inputs if tensor in self._slots)
        for tensor in call.inputs:
            if tensor.resident:
                self._slots.setdefault(tensor, len(self._slots) + 1)
        request = encode_request(
            call,
            portable=portable,
            repeat=repeat,
            cpu_seconds=cpu_seconds,
            slots=self._slots,
            already_resident=already_resident,
        )
        expected_bytes = call.output.rows * call.output.row_bytes
        try:
            self._process.send(request)
            response, payload = self._receive(WALL_TO_CPU_TIME * cpu_seconds + 10, expected_bytes)
            if response.ending is Ending.DONE and len(payload) != expected_bytes:
                raise ValueError("its output has the wrong size")
        except TimeoutError:
            self.__exit__()
            self.__enter__()
            return Reply(Ending.TIMEOUT)
        except (OSError, ValueError) as error:
            raise GuestError(f"The runner was lost: {self._last_words(error)}") from error
        if response.restarted:
            self._slots.clear()
        if response.ending is Ending.TIMEOUT:
            self._hung.add(kernel)
        return response.reply(payload, self.description.same_bits)

    def _receive(self, seconds: float, max_payload: int) -> tuple[Response, bytes]:
        response = Response(self._read(response_size(), seconds))
        if response.payload_bytes > max_payload:
            raise ValueError("its answer is too long")
        return response, self._read(response.payload_bytes, seconds)

    def _read(self, size: int, seconds: float) -> bytes:
        source = self._process.stdout.fileno()
        pieces = []
        while size:
            if not select.select([source], [], [], seconds)[0]:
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
