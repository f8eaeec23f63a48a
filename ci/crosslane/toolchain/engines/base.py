"""What every engine offers."""

import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import ClassVar, Self

from crosslane.arch import ARCHITECTURES, FEATURES, Arch
from crosslane.support.errors import ToolchainError
from crosslane.support.paths import containers_dir
from crosslane.toolchain.engines.additions import (
    NEWER_QEMU,
    QEMU_VERSION,
    VERSION_FILE,
    Added,
    Addition,
    Part,
    Tools,
)
from crosslane.toolchain.engines.process import Launch

WORK = PurePosixPath("/crosslane")
_DPKG_QUERY = ("/bin/sh", "-c", "dpkg-query --show --showformat='${Package} ${Version}\\n'")


def package_groups(*, llvm: bool) -> tuple[str, ...]:
    return ("core", "llvm") if llvm else ("core",)


def listed_packages(groups: Sequence[str]) -> list[str]:
    rows = map(str.split, (containers_dir() / "packages.txt").read_text().splitlines())
    return [name for row in rows if row and row[0] in groups for name in row[1:]]


def core_architectures() -> list[Arch]:
    """Those that every toolchain has from the start."""
    core = set(listed_packages(["core"]))
    return [arch for arch in ARCHITECTURES.values() if core.issuperset(arch.packages)]


def needs_newer_qemu(features: Iterable[str]) -> bool:
    return any(FEATURES[name].first_qemu > QEMU_VERSION for name in features if name in FEATURES)


def parse_versions(listing: str) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in listing.splitlines())


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def log(self) -> str:
        return (self.text + self.stderr).strip()


class Engine(ABC):
    """A toolchain with two ways in.

    `workspace` commands share the folder `work`, which lasts between runs. `sandbox` commands see
    only staged files, and have no network and no writable host folder.
    """

    name: ClassVar[str]
    isolates: ClassVar[bool] = True
    pins_versions: ClassVar[bool] = True
    work: PurePosixPath = WORK

    def __init__(self, *, llvm: bool = False) -> None:
        self.groups = package_groups(llvm=llvm)
        self._cleanup = ExitStack()
        self._versions: dict[str, str] = {}
        self._packages: dict[str, str] | None = None
        self._provided = set(core_architectures())
        self._added: dict[Addition, Added] = {}
        self._tools: set[Tools] = set()
        self._providing = threading.RLock()

    def __enter__(self) -> Self:
        with self._cleanup:
            self._start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def at_exit(self, close: Callable[[], None]) -> None:
        self._cleanup.callback(close)

    @abstractmethod
    def _start(self) -> None:
        """Fetch the toolchain if it is not there yet."""

    @classmethod
    @abstractmethod
    def is_fetched(cls, part: Part | None = None, *, llvm: bool = False) -> bool:
        """Whether such an engine could start, and have that part, without a download."""

    def provide(self, *architectures: Arch) -> None:
        """Make their compilers, binutils and QEMU ready, and fetch those that are not there yet."""
        for arch in architectures:
            if arch not in self._provided:
                with self._providing:
                    self._add(arch)
                    self._packages = None
                    self._provided.add(arch)

    def provide_tools(self, tools: Tools) -> None:
        with self._providing:
            if tools not in self._tools:
                self._add(tools)
                self._tools.add(tools)

    @abstractmethod
    def _add(self, part: Part) -> None: ...

    def addition(self, part: Addition) -> Added:
        """It is fetched if it is not there yet."""
        with self._providing:
            if part not in self._added:
                self._added[part] = self._locate(part)
        return self._added[part]

    def _locate(self, part: Addition) -> Added:
        self._add(part)
        version = finish(self.sandbox(["cat", f"{part.folder}/{VERSION_FILE}"])).text.strip()
        return Added(f"{part.folder}/{part.kept or 'source'}", version)

    def qemu(self, arch: Arch, features: Iterable[str]) -> str:
        """The program that emulates such a CPU."""
        self.provide(arch)
        is_newer = self.pins_versions and needs_newer_qemu(features)
        return self.addition(NEWER_QEMU).path if is_newer else arch.qemu

    @abstractmethod
    def remedy(self) -> str:
        """What to do about a tool that does not work."""

    def packages(self) -> dict[str, str]:
        """The installed version of each package; none where there is no dpkg."""
        if self._packages is None:
            self._packages = parse_versions(finish(self.sandbox(_DPKG_QUERY)).text)
        return self._packages

    @abstractmethod
    def workspace(self, argv: Sequence[str]) -> Launch: ...

    @abstractmethod
    def sandbox(self, argv: Sequence[str]) -> Launch: ...

    @abstractmethod
    def stage(self, file: Path) -> str:
        """Make a file of the host readable and runnable in the sandbox; return its path there."""

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        on_line: Callable[[str], None] | None = None,
    ) -> Finished:
        """Run a workspace command to its end. `on_line` follows its standard output."""
        return finish(self.workspace(argv), stdin=stdin, on_line=on_line)

    def check(self, argv: Sequence[str], *, stdin: bytes = b"") -> Finished:
        finished = self.run(argv, stdin=stdin)
        if finished.status:
            raise ToolchainError(
                f"`{argv[0]}` failed in the {self.name} engine: {finished.stderr.strip()}",
                f"Run `crosslane doctor --engine {self.name}`.",
            )
        return finished

    def version(self, program: str) -> str:
        if program not in self._versions:
            finished = finish(self.sandbox([program, "--version"]))
            if finished.status or not finished.text:
                raise ToolchainError(
                    f"`{program}` does not run in the {self.name} engine: {finished.log}",
                    f"Run `crosslane doctor --engine {self.name}`.",
                )
            self._versions[program] = finished.text.splitlines()[0]
        return self._versions[program]


def finish(
    launch: Launch, *, stdin: bytes = b"", on_line: Callable[[str], None] | None = None
) -> Finished:
    """Run a command that reads all its input before it writes much."""
    with tempfile.TemporaryFile() as errors, launch.start(errors) as process:
        process.send_last(stdin)
        lines = []
        for line in process.stdout:
            lines.append(line)
            if on_line:
                on_line(line.decode(errors="replace"))
        status = process.wait()
        errors.seek(0)
        return Finished(status, b"".join(lines), errors.read().decode(errors="replace"))
