"""A command in a running container, with pipes."""

import os
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from docker.errors import DockerException
from docker.utils.socket import STDOUT, SocketError, frames_iter

from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines.docker_host import docker_api
from crosslane.toolchain.engines.pipes import Process

# The SDK loses output that arrives together with the HTTP response, so the command waits for a
# first line. Its process id is the only handle that Docker leaves for ending it.
_GATE = ("sh", "-c", 'read -r _ && echo $$ && exec "$@"', "sh")


def raw_socket(stream: Any) -> socket.socket:
    connection: socket.socket = getattr(stream, "_sock", stream)
    connection.settimeout(None)
    return connection


class DockerProcess(Process):
    def __init__(self, container: str, argv: Sequence[str], stderr: IO[bytes]) -> None:
        self._container = container
        try:
            self._id = docker_api().exec_create(container, [*_GATE, *argv], stdin=True)["Id"]
            self._stream = docker_api().exec_start(self._id, socket=True)
        except (DockerException, OSError) as error:
            raise ToolchainError(f"Docker could not start `{argv[0]}`: {error}") from error
        self._socket = raw_socket(self._stream)
        reading, writing = os.pipe()
        self.stdout = os.fdopen(reading, "rb")
        self._pump = threading.Thread(
            target=self._split_output, args=(writing, os.dup(stderr.fileno())), daemon=True
        )
        self._pump.start()
        self.send(b"\n")
        with open(reading, "rb", buffering=0, closefd=False) as unbuffered:
            self._pid = unbuffered.readline().decode(errors="replace").strip()

    def _split_output(self, stdout: int, stderr: int) -> None:
        with (
            suppress(OSError, ValueError, SocketError),
            os.fdopen(stdout, "wb") as output,
            os.fdopen(stderr, "wb") as errors,
        ):
            for stream, data in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
                file = output if stream == STDOUT else errors
                file.write(data)
                file.flush()

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close_input(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def wait(self) -> int:
        self._pump.join()
        try:
            while (state := docker_api().exec_inspect(self._id))["Running"]:
                time.sleep(0.005)
        except (DockerException, OSError) as error:
            raise ToolchainError(f"The Docker container was lost: {error}") from error
        return int(state["ExitCode"])

    def close(self) -> None:
        self.close_input()
        self._pump.join(timeout=0.2)
        if self._pump.is_alive():
            with suppress(DockerException, OSError):
                kill = ["sh", "-c", 'kill -KILL "$1"', "sh", self._pid]
                docker_api().exec_start(docker_api().exec_create(self._container, kill)["Id"])
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self.stdout.close()
        self._stream.close()
