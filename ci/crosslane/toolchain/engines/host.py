"""The tools on PATH, as inside a CI job's container. Nothing is isolated."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from crosslane.support.errors import ToolchainError
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines.additions import Added, Addition, Part, Tools
from crosslane.toolchain.engines.base import Engine
from crosslane.toolchain.engines.process import Launch


class HostEngine(Engine):
    name = "host"
    isolates = False
    pins_versions = False

    def _start(self) -> None:
        work = cache_dir() / "work" / self.name
        work.mkdir(parents=True, exist_ok=True)
        self.work = PurePosixPath(work)

    @classmethod
    def is_fetched(cls, part: Part | None = None, *, llvm: bool = False) -> bool:
        if isinstance(part, Addition):
            return bool(part.kept) and not part.architecture and Path("/", part.kept).exists()
        if isinstance(part, Tools):
            return True
        programs = ["cmake", "clang-19"] if llvm else ["cmake"]
        if part:
            programs.append(part.tool("gcc"))
        return all(map(shutil.which, programs))

    def _add(self, part: Part) -> None:
        """What is on PATH is the user's affair."""

    def _locate(self, part: Addition) -> Added:
        if not self.is_fetched(part):
            raise ToolchainError(
                f"The host engine lacks {part.title}",
                f"Install {part.package}, or use --engine rootfs or --engine docker.",
            )
        return Added(f"/{part.kept}", self.packages().get(part.package, ""))

    def remedy(self) -> str:
        return "Install Debian 13's tools (GCC 14, QEMU 10), or use --engine rootfs."

    def workspace(self, argv: Sequence[str]) -> Launch:
        return Launch(argv)

    def sandbox(self, argv: Sequence[str]) -> Launch:
        return Launch(argv)

    def stage(self, file: Path) -> str:
        return str(file.resolve())
