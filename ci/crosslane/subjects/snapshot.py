"""Read a subject's sources. The user's folder is read once and never written."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from crosslane.support.console import say
from crosslane.support.errors import InputError

MAX_SOURCE_BYTES = 256 * 2**20


def read_tree(
    folder: Path, prefix: str, wanted: Callable[[str], bool] = lambda _: True
) -> dict[str, bytes]:
    """The files whose relative path, and that of each folder above them, is wanted.

    A link is followed only within the folder's repository, or the folder if it has none, and not
    to hidden files such as .git/config: what is read here ends up in builds and in bundles.
    """
    root = Path(os.path.realpath(folder))
    home = home_of(root) or root
    files: dict[str, bytes] = {}
    total = 0
    for parent, folders, names in os.walk(folder, followlinks=True):

        def keep(name: str, parent: str = parent) -> bool:
            path = Path(parent, name)
            if name.startswith(".") or not wanted(path.relative_to(folder).as_posix()):
                return False
            if path.is_symlink() and not _may_follow(path, root, home):
                return False
            return not any((path / mark).exists() for mark in ("CMakeCache.txt", "meson-private"))

        folders[:] = filter(keep, folders)
        for path in (Path(parent, name) for name in filter(keep, names)):
            if not path.is_file():
                continue
            total += path.stat().st_size
            if total > MAX_SOURCE_BYTES:
                raise InputError(f"{folder} has more than {MAX_SOURCE_BYTES >> 20} MiB of sources")
            files[f"{prefix}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return files


def executable_among(folder: Path, names: Iterable[str]) -> frozenset[str]:
    """Of names that start with a prefix, which stands for the folder."""
    return frozenset(name for name in names if os.access(folder / name.partition("/")[2], os.X_OK))


def home_of(folder: Path) -> Path | None:
    """The top of its repository."""
    return next((at for at in (folder, *folder.parents) if (at / ".git").exists()), None)


def _may_follow(link: Path, root: Path, home: Path) -> bool:
    destination = Path(os.path.realpath(link))
    if link.parent.resolve().is_relative_to(destination):  # a loop
        return False
    base = next((at for at in (root, home) if destination.is_relative_to(at)), None)
    if base and not any(part.startswith(".") for part in destination.relative_to(base).parts):
        return True
    problem = "a hidden file" if base else f"outside {home}"
    say(f"Left out: {link} is a link to {destination}, which is {problem}", "yellow")
    return False
