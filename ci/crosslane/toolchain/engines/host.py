"""The tools on PATH, as inside a CI job's container. Nothing is isolated."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from crosslane.arch import Arch
from crosslane.support.paths import cache_dir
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
    def is_fetched(cls, arch: Arch | None = None, *, llvm: bool = False) -> bool:
        programs = ["cmake", *["clang-19"] * llvm, *([arch.tool("gcc")] if arch else [])]
        return all(map(shutil.which, programs))

    def _add(self, arch: Arch) -> None:
        """What is on PATH is the user's affair."""

    def remedy(self) -> str:
        return "Install Debian 13's tools (GCC 14, QEMU 10), or use --engine rootfs."

    def workshop(self, argv: Sequence[str]) -> Launch:
        return Launch(argv)

    def sandbox(self, argv: Sequence[str]) -> Launch:
        return Launch(argv)

    def stage(self, file: Path) -> str:
        return str(file.resolve())
