"""The toolchain unpacked in the user's cache, and entered with bubblewrap."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from crosslane.engines.base import WORK, Engine, listed_packages, parse_versions
from crosslane.engines.debian import DOWNLOAD_LOCK, bubblewrap, mmdebstrap
from crosslane.engines.process import Launch
from crosslane.errors import ToolchainError
from crosslane.files import digest, digest_of, locked
from crosslane.matrix import ARCHITECTURES
from crosslane.paths import cache_dir

_VERSIONS = "versions.txt"
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


def _root_for(groups: Sequence[str]) -> Path:
    return cache_dir() / "toolchains" / f"{groups[-1]}-{digest_of(listed_packages(groups))}"


def existing_root(groups: Sequence[str]) -> Path | None:
    roots = _root_for(("core", "llvm")), _root_for(groups)
    return next((root for root in roots if root.is_dir()), None)


def bubblewrap_problem(bwrap: str) -> ToolchainError | None:
    probe = [bwrap, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    tried = subprocess.run(probe, capture_output=True, text=True, errors="replace", check=False)
    if tried.returncode == 0:
        return None
    cause = f"bubblewrap cannot make a sandbox here: {tried.stderr.strip()}"
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return ToolchainError(
            f"{cause}\nAppArmor forbids unprivileged user namespaces.",
            f"sudo sysctl kernel.{_APPARMOR_SWITCH.name}=0",
        )
    return ToolchainError(
        cause, "Allow user namespaces, or use --engine docker; inside a container, --engine host."
    )


class RootfsEngine(Engine):
    name = "rootfs"

    def _start(self) -> None:
        self._bwrap = bubblewrap()
        if problem := bubblewrap_problem(self._bwrap):
            raise problem
        self.root = existing_root(self.groups) or _fetch(self.groups)
        self._work = cache_dir() / "work" / self.name
        self._work.mkdir(parents=True, exist_ok=True)
        self._staged: dict[str, Path] = {}

    def packages(self) -> dict[str, str]:
        return parse_versions((self.root / _VERSIONS).read_text())

    def _enter(self, mounts: Sequence[str], argv: Sequence[str]) -> Launch:
        system = ["--ro-bind", str(self.root), "/", "--dev", "/dev", "--proc", "/proc"]
        environment = ["--clearenv", "--setenv", "PATH", "/usr/bin", "--chdir", "/tmp"]
        options = [*_ISOLATION, *system, "--tmpfs", "/tmp", *mounts, *environment]
        return Launch([self._bwrap, *options, "--", *argv])

    def workshop(self, argv: Sequence[str]) -> Launch:
        return self._enter(["--bind", str(self._work), str(WORK)], argv)

    def sandbox(self, argv: Sequence[str]) -> Launch:
        """Mounts the staged files that the command names."""
        named = [path for path in self._staged if any(path in word for word in argv)]
        mounts = [word for path in named for word in ("--ro-bind", str(self._staged[path]), path)]
        return self._enter(mounts, argv)

    def stage(self, file: Path) -> str:
        staged = f"/tmp/{digest(bytes(file.resolve()))}/{file.name}"
        self._staged = self._staged | {staged: file.resolve()}
        return staged


def _fetch(groups: Sequence[str]) -> Path:
    root = _root_for(groups)
    with locked("rootfs"):
        if root.is_dir():
            return root
        with locked(DOWNLOAD_LOCK):
            for abandoned in root.parent.glob("partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
        root.parent.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=root.parent))
        try:
            _unpack(groups, partial)
            partial.chmod(0o755)
            partial.rename(root)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return root


def _unpack(groups: Sequence[str], root: Path) -> None:
    options = ["--mode=chrootless", "--variant=extract", "--skip=check/chrootless"]
    options += [f"--include={','.join(listed_packages(groups))}"]
    options += [f'--extract-hook=ls "$1/var/cache/apt/archives" > "$1/{_VERSIONS}"']
    mmdebstrap(options, root, "Fetching the toolchain (first use only)")

    archives = [name.split("_") for name in (root / _VERSIONS).read_text().split()]
    versions = [f"{parts[0]} {unquote(parts[1])}\n" for parts in archives if len(parts) == 3]
    (root / _VERSIONS).write_text("".join(versions))
    needed = {f"qemu-{arch}" for arch in ARCHITECTURES}
    for emulator in (root / "usr/bin").glob("qemu-*"):
        if emulator.name not in needed:
            emulator.unlink()
    (root / WORK.name).mkdir()
