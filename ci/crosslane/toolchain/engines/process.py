"""How to start a command, on this machine or in a container."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO

from crosslane.toolchain.engines.pipes import LocalProcess, Process, SessionProcess

__all__ = ["Launch", "Process"]


@dataclass(frozen=True)
class Launch:
    """It is plain data, so that test workers need no engine."""

    argv: Sequence[str]
    container: str | None = None
    sessions: int | None = None  # how many commands its site can run at once, if there is a limit
    # Runners on other CPUs, by the path or the guard of the calls that they get.
    others: Mapping[str, "Launch"] = field(default_factory=dict)

    def start(self, stderr: IO[bytes]) -> Process:
        if self.container:
            from crosslane.toolchain.engines.docker_process import DockerProcess

            return DockerProcess(self.container, self.argv, stderr)
        return (SessionProcess if self.sessions else LocalProcess)(self.argv, stderr)
