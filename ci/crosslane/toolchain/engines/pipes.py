"""A running command with pipes."""

import os
import signal
import subprocess
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO

from crosslane.support.errors import ToolchainError


class Process(AbstractContextManager["Process"]):
    """Leaving its `with` block ends the command."""

    stdout: IO[bytes]

    @abstractmethod
    def send(self, data: bytes) -> None: ...

    @abstractmethod
    def close_input(self) -> None: ...

    @abstractmethod
    def wait(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    def send_last(self, data: bytes) -> None:
        # A command that stops reading tells why through its exit status.
        with suppress(OSError):
            self.send(data)
        self.close_input()

    def __exit__(self, *_: object) -> None:
        self.close()


class LocalProcess(Process):
    def __init__(self, argv: Sequence[str], stderr: IO[bytes]) -> None:
        try:
            self._child = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, process_group=0
            )
        except FileNotFoundError as error:
            raise ToolchainError(
                f"`{argv[0]}` is not on PATH", "Run `crosslane doctor`."
            ) from error
        assert self._child.stdin and self._child.stdout
        self._stdin, self.stdout = self._child.stdin, self._child.stdout

    def send(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def close_input(self) -> None:
        with suppress(OSError):
            self._stdin.close()

    def wait(self) -> int:
        return self._child.wait()

    def close(self) -> None:
        if self._child.returncode is None:
            # Ninja passes SIGTERM on to its compilers, which have process groups of their own.
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(self._child.pid, signal.SIGTERM)
                self._child.wait(timeout=2)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self.close_input()
        self.stdout.close()


class SessionProcess(LocalProcess):
    """An ssh client. The server counts its session until the remote command has ended."""

    def close(self) -> None:
        self.close_input()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=2)
        super().close()
