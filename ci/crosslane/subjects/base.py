"""A snapshot of a subject's sources. The user's folder is read once and never written."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.config.matrix import Target
from crosslane.subjects.git import has_changes, head_revision
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.support.files import digest, digest_of
from crosslane.support.paths import native_dir

MAX_SOURCE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    # The sources by their path in the build, which starts with the subject's name.
    files: Mapping[str, bytes]
    cmake_options: Callable[[Target], Mapping[str, str]]
    same_bits: bool = False  # it promises them on every target
    revision: str | None = None
    uncommitted: bool = False  # the sources differ from that revision

    @property
    def origin(self) -> str:
        return describe_origin(str(self.folder), self.revision, self.uncommitted)

    def with_revision(self) -> "Subject":
        """Asked as the sources are read, since the user may edit or commit while the cases run."""
        revision = head_revision(self.folder)
        sources = {name.partition("/")[2] for name in self.files}
        uncommitted = revision is not None and has_changes(self.folder, sources)
        return replace(self, revision=revision, uncommitted=uncommitted)

    @functools.cached_property
    def source_digest(self) -> str:
        return digest_of({name: digest(content) for name, content in self.files.items()})

    @functools.cached_property
    def build_files(self) -> dict[str, bytes]:
        return dict(self.files) | read_tree(native_dir() / "runner", "native/runner")


def describe_origin(folder: str, revision: str | None, uncommitted: bool) -> str:
    if not revision:
        return f"{folder}, which has no git revision"
    return f"{folder} at {revision[:12]}{', with uncommitted changes' * uncommitted}"


def read_tree(
    folder: Path, prefix: str, wanted: Callable[[str], bool] = lambda _: True
) -> dict[str, bytes]:
    """The files whose relative path, and that of each folder above them, is wanted.

    A link is followed only within the folder's repository, or the folder if it has none, and not
    to hidden files such as .git/config: what is read here ends up in builds and in bundles.
    """
    root = Path(os.path.realpath(folder))
    home = next((at for at in (root, *root.parents) if (at / ".git").exists()), root)
    files: dict[str, bytes] = {}
    total = 0
    for parent, folders, names in os.walk(folder, followlinks=True):

        def keep(name: str, parent: str = parent) -> bool:
            path = Path(parent, name)
            if name.startswith(".") or not wanted(path.relative_to(folder).as_posix()):
                return False
            if path.is_symlink() and not _may_follow(path, root, home):
                return False
            return not (path / "CMakeCache.txt").exists()

        folders[:] = filter(keep, folders)
        for path in (Path(parent, name) for name in filter(keep, names)):
            if not path.is_file():
                continue
            total += path.stat().st_size
            if total > MAX_SOURCE_BYTES:
                raise InputError(f"{folder} has more than {MAX_SOURCE_BYTES >> 20} MiB of sources")
            files[f"{prefix}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return files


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
