"""A command with pipes, on this machine or in a container."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Self

from crosslane.errors import ToolchainError


class Process(ABC):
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

    def __enter__(self) -> Self:
        return self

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


@dataclass(frozen=True)
class Launch:
    """How to start a command. It is plain data, so that test workers need no engine."""

    argv: Sequence[str]
    container: str | None = None

    def start(self, stderr: IO[bytes]) -> Process:
        if self.container is None:
            return LocalProcess(self.argv, stderr)
        from crosslane.engines.docker_process import DockerProcess  # it imports this module

        return DockerProcess(self.container, self.argv, stderr)
