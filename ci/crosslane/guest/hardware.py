"""Sites with a real CPU: the engine's own machine, and a board behind ssh."""

import re
import shlex
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from crosslane.arch import Arch
from crosslane.config.matrix import Place, Target
from crosslane.support.errors import GuestError
from crosslane.support.files import digest
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.engines.process import Launch
from crosslane.toolchain.engines.ssh import ssh_command

_DESCRIBE = "uname -s; uname -m; head -n 40 /proc/cpuinfo 2>/dev/null"
_CPU_FIELDS = ("model name", "CPU implementer", "CPU part", "uarch", "isa")
_START, _END = "crosslane-start", "crosslane-end"
# The folder lasts as long as this session's input, so it goes however the connection ends.
_HOLD_A_FOLDER = (
    'folder=$(mktemp -d "${TMPDIR:-/tmp}/crosslane.XXXXXX") || exit; '
    """trap 'rm -rf "$folder"' EXIT; trap exit HUP INT PIPE TERM; """
    f'echo {_START}; echo "$folder"; {_DESCRIBE}; echo {_END}; cat >/dev/null'
)
# sshd allows 10 on a connection. One holds the folder, and one is spare for a runner that hangs.
_SESSIONS = 8


@dataclass(frozen=True)
class Machine:
    name: str
    system: str
    arch: str
    model: str
    flags: frozenset[str] = frozenset()  # those of /proc/cpuinfo, where it has such a line

    @staticmethod
    def parse(name: str, lines: Sequence[str]) -> "Machine":
        system, arch, *rest = [*lines, "", ""]
        fields = dict(re.findall(r"(?m)^(\w[\w ]*?)\s*: *(.+)$", "\n".join(rest)))
        model = " ".join(fields[key] for key in _CPU_FIELDS if key in fields)
        return Machine(
            name, system, arch, model or arch, frozenset(fields.get("flags", "").split())
        )

    def shortfall(self, name: str, arch: Arch, features: Iterable[str]) -> str:
        """Why it cannot run `name`, as far as can be told without a program; else empty."""
        # Left to itself, a kernel with binfmt handlers would quietly emulate a foreign runner.
        if (self.system, self.arch) != ("Linux", arch.uname):
            return f"{self.name} is {self.arch} {self.system}, and {name} needs {arch} Linux"
        absent = {
            one.name for one in arch.features if one.cpuinfo and one.cpuinfo not in self.flags
        }
        if self.flags and (lacking := [one for one in features if one in absent]):
            return f"{self.name} lacks {', '.join(lacking)}, which {name} needs"
        return ""


@dataclass(frozen=True)
class Hardware(ABC):
    machine: Machine
    emulated = can_inspect = False

    def admit(self, target: Target) -> None:
        if Place.HARDWARE not in target.runs_on:
            raise GuestError(
                f"{target.name} runs only under QEMU",
                "Leave out --native and --ssh, or add hardware to its runs_on.",
            )
        if shortfall := self.machine.shortfall(target.name, target.arch, target.real_features):
            raise GuestError(shortfall)

    @abstractmethod
    def stage(self, file: Path) -> str:
        """Make a file of the host readable and runnable there; return its path there."""

    @abstractmethod
    def command(self, argv: Sequence[str]) -> Launch: ...

    def launch(self, runner: Path, target: Target) -> Launch:
        self.admit(target)
        return self.command([self.stage(runner)])

    def cpu(self, target: Target) -> str:
        return self.machine.model

    def emulator(self, target: Target) -> str | None:
        return None


@dataclass(frozen=True)
class ThisMachine(Hardware):
    """The engine's sandbox without QEMU. On a Mac, that is Docker's Linux machine."""

    engine: Engine

    @staticmethod
    def of(engine: Engine) -> "ThisMachine":
        lines = finish(engine.sandbox(["sh", "-c", _DESCRIBE])).text.splitlines()
        return ThisMachine(Machine.parse("This machine", lines), engine)

    def stage(self, file: Path) -> str:
        return self.engine.stage(file)

    def command(self, argv: Sequence[str]) -> Launch:
        return self.engine.sandbox(argv)


@dataclass(frozen=True)
class Board(Hardware):
    """Made by `connect`, whose connection all its commands share."""

    socket: Path
    folder: str
    copied: set[str] = field(default_factory=set)

    def stage(self, file: Path) -> str:
        content = file.read_bytes()
        remote = f"{self.folder}/{digest(content)}/{file.name}"
        return self._copy('mkdir -p "${0%/*}" && cat >"$0" && chmod 700 "$0"', remote, content)

    def unpack(self, tar: bytes) -> str:
        """Into a folder of its own, whose path is returned."""
        return self._copy(
            'mkdir "$0" && cd "$0" && tar -xmof -', f"{self.folder}/{digest(tar)}", tar
        )

    def _copy(self, script: str, remote: str, content: bytes) -> str:
        if remote not in self.copied:
            copy = finish(self.command(["sh", "-c", script, remote]), stdin=content)
            if copy.status:
                raise GuestError(f"Could not copy files to {self.machine.name}: {copy.log}")
            self.copied.add(remote)
        return remote

    def is_connected(self) -> bool:
        return not finish(self.command(["test", "-d", self.folder])).status

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> Launch:
        options = ["ControlMaster=no", "BatchMode=yes", "ClearAllForwardings=yes"]
        if terminal:
            options += ["RequestTTY=force", "EscapeChar=none", "LogLevel=ERROR"]
        command = ssh_command(self.machine.name, self.socket, options, argv)
        return Launch(command, sessions=_SESSIONS)


@contextmanager
def connect(host: str) -> Iterator[Board]:
    """Logs in once, in the foreground, where ssh can ask for a password or about a host key."""
    # A socket's path is limited to about 100 bytes, which a TMPDIR may exceed.
    with (
        tempfile.TemporaryDirectory(prefix="crosslane-", dir="/tmp") as scratch,
        tempfile.TemporaryFile() as errors,
    ):
        socket = Path(scratch, "ssh")
        options = "ControlMaster=yes", "ControlPersist=no"
        command = ssh_command(host, socket, options, ["sh", "-c", _HOLD_A_FOLDER])
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors) as session:
            assert session.stdin and session.stdout
            try:
                folder, *description = _greeting(host, session.stdout, errors)
                yield Board(Machine.parse(host, description), socket, folder)
            finally:
                session.stdin.close()
                try:
                    session.wait(timeout=5)
                except subprocess.TimeoutExpired:
                    session.kill()


def _greeting(host: str, output: IO[bytes], errors: IO[bytes]) -> list[str]:
    lines: list[str] = []
    for line in (raw.decode(errors="replace").rstrip("\n") for raw in output):
        if line == _END:
            return lines[1:]
        if not lines and line != _START:
            raise GuestError(
                f"The shell on {host} prints text of its own: {line[:200]}",
                "Make its start-up files silent when there is no terminal, as scp needs too.",
            )
        lines.append(line)
    errors.seek(0)
    raise GuestError(
        f"Could not start a session on {host}: {errors.read().decode(errors='replace').strip()}",
        f"Check that `ssh {shlex.quote(host)} true` works.",
    )
