"""The toolchain unpacked in the user's cache, and entered with bubblewrap."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from crosslane.arch import ARCHITECTURES, Arch
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import digest, digest_of, locked
from crosslane.support.paths import cache_dir
from crosslane.toolchain.cache import require_writable_cache
from crosslane.toolchain.engines.additions import Addition, Part, Tools
from crosslane.toolchain.engines.base import (
    WORK,
    Engine,
    core_architectures,
    listed_packages,
    package_groups,
    parse_versions,
)
from crosslane.toolchain.engines.debian import (
    DOWNLOAD_LOCK,
    bubblewrap,
    install,
    mmdebstrap,
    unpack_addition,
)
from crosslane.toolchain.engines.inventory import add_part, damage, part_damage, part_inventory
from crosslane.toolchain.engines.process import Launch

_ALL_GROUPS = "core", "llvm"
_VERSIONS = "versions.txt"
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


def _root_for(groups: Sequence[str]) -> Path:
    return cache_dir() / "toolchains" / f"{groups[-1]}-{digest_of(listed_packages(groups))}"


def existing_root(groups: Sequence[str]) -> Path | None:
    roots = _root_for(_ALL_GROUPS), _root_for(groups)
    return next((root for root in roots if root.is_dir()), None)


def is_on(switch: Path) -> bool:
    return switch.exists() and switch.read_text().strip() == "1"


def bubblewrap_problem(bwrap: str) -> ToolchainError | None:
    probe = [bwrap, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    tried = subprocess.run(probe, capture_output=True, text=True, errors="replace", check=False)
    if tried.returncode == 0:
        return None
    cause = f"bubblewrap cannot make a sandbox here: {tried.stderr.strip()}"
    if is_on(APPARMOR_SWITCH):
        return ToolchainError(
            f"{cause}\nAppArmor forbids unprivileged user namespaces.",
            f"sudo sysctl kernel.{APPARMOR_SWITCH.name}=0",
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
        self._work = cache_dir() / "work" / self.name
        self._work.mkdir(parents=True, exist_ok=True)
        self._staged: dict[str, Path] = {}
        self.root = existing_root(self.groups) or _root_for(self.groups)
        if not self.root.is_dir() or damage(self.root):
            self._fetch()

    def _fetch(self) -> None:
        with locked("rootfs"):
            title = "Fetching the toolchain (first use only)"
            if self.root.is_dir():  # perhaps another run has just fetched it
                if not (fault := damage(self.root)):
                    return
                say(f"The toolchain in {self.root} is damaged: {fault}", "yellow")
                title = "Fetching the toolchain again"
            groups = _ALL_GROUPS if self.root == _root_for(_ALL_GROUPS) else self.groups
            with self._partial() as unpacked:
                _unpack(listed_packages(groups), unpacked, title)
                install(unpacked, self.root)

    @contextmanager
    def _partial(self) -> Iterator[Path]:
        with locked(DOWNLOAD_LOCK):
            for abandoned in self.root.parent.glob("partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
        self.root.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix="partial-", dir=self.root.parent, ignore_cleanup_errors=True
        ) as partial:
            yield Path(partial, "root")

    @classmethod
    def is_fetched(cls, part: Part | None = None, *, llvm: bool = False) -> bool:
        root = existing_root(package_groups(llvm=llvm))
        if root is None or part is None or part in core_architectures():
            return root is not None
        return part_inventory(root, part.name).exists()

    def _add(self, part: Part) -> None:
        """The folder grows in place: no two parts have a file in common."""
        if not part_damage(self.root, part.name):
            return
        require_writable_cache(to_build=True)
        with locked("rootfs"):
            if not (fault := part_damage(self.root, part.name)):
                return
            what = f"the compiler for {part}" if isinstance(part, Arch) else part.title
            title = f"Fetching {what} (first use only)"
            if is_repair := part_inventory(self.root, part.name).exists():
                say(f"{what[0].upper()}{what[1:]} in {self.root} is damaged: {fault}", "yellow")
                title = f"Fetching {what} again"
            with self._partial() as unpacked:
                if isinstance(part, Addition):
                    unpack_addition(part, unpacked, title)
                elif isinstance(part, Tools):
                    _unpack(part.packages, unpacked, title)
                else:
                    packages = list(part.packages)
                    # A folder that is older than the architecture's record did not keep its QEMU.
                    if is_repair or not (self.root / "usr/bin" / part.qemu).exists():
                        packages.append("qemu-user")
                    _unpack(packages, unpacked, title)
                    (unpacked / _VERSIONS).rename(unpacked / f"{part}.{_VERSIONS}")
                add_part(self.root, part.name, unpacked)

    def remedy(self) -> str:
        return f"Delete {cache_dir() / 'toolchains'}; the next run fetches the toolchain again."

    def packages(self) -> dict[str, str]:
        """A part lists all that it depends on, of which the folder kept its own versions."""
        added = self._provided.difference(core_architectures())
        listings = [*(f"{arch}.{_VERSIONS}" for arch in added), _VERSIONS]
        return parse_versions("".join((self.root / name).read_text() for name in listings))

    def _enter(self, mounts: Sequence[str], argv: Sequence[str]) -> Launch:
        system = ["--ro-bind", str(self.root), "/", "--dev", "/dev", "--proc", "/proc"]
        environment = ["--clearenv", "--setenv", "PATH", "/usr/bin", "--chdir", "/tmp"]
        options = [*_ISOLATION, *system, "--tmpfs", "/tmp", *mounts, *environment]
        return Launch([self._bwrap, *options, "--", *argv])

    def workspace(self, argv: Sequence[str]) -> Launch:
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


def _unpack(packages: Sequence[str], root: Path, title: str) -> None:
    root.mkdir()
    options = ["--mode=chrootless", "--variant=extract", "--skip=check/chrootless"]
    options += [f"--include={','.join(packages)}"]
    options += [f'--extract-hook=ls "$1/var/cache/apt/archives" > "$1/{_VERSIONS}"']
    mmdebstrap(options, root, title)

    archives = [name.split("_") for name in (root / _VERSIONS).read_text().split()]
    versions = [f"{parts[0]} {unquote(parts[1])}\n" for parts in archives if len(parts) == 3]
    (root / _VERSIONS).write_text("".join(versions))
    needed = {arch.qemu for arch in ARCHITECTURES.values()}
    for emulator in (root / "usr/bin").glob("qemu-*"):
        if emulator.name not in needed:
            emulator.unlink()
    (root / WORK.name).mkdir()
