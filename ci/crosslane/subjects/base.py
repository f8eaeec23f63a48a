"""A snapshot of a subject's sources. The user's folder is read once and never written."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from crosslane.errors import InputError
from crosslane.files import digest, digest_of
from crosslane.matrix import Target
from crosslane.paths import native_dir

MAX_SOURCE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    # The sources by their path in the build, which starts with the subject's name.
    files: Mapping[str, bytes]
    cmake_options: Callable[[Target], Mapping[str, str]]
    same_bits: bool = False  # it promises them on every target

    @functools.cached_property
    def source_digest(self) -> str:
        return digest_of({name: digest(content) for name, content in self.files.items()})

    @functools.cached_property
    def build_files(self) -> dict[str, bytes]:
        return dict(self.files) | read_tree(native_dir() / "runner", "native/runner")


def read_tree(
    folder: Path, prefix: str, wanted: Callable[[str], bool] = lambda _: True
) -> dict[str, bytes]:
    """The files whose relative path, and that of each folder above them, is wanted."""
    files: dict[str, bytes] = {}
    total = 0
    for parent, folders, names in os.walk(folder, followlinks=True):

        def keep(name: str, parent: str = parent) -> bool:
            path = Path(parent, name)
            is_loop = path.is_symlink() and Path(parent).resolve().is_relative_to(path.resolve())
            is_build = (path / "CMakeCache.txt").exists()
            relative = path.relative_to(folder).as_posix()
            return not (name.startswith(".") or is_loop or is_build) and wanted(relative)

        folders[:] = filter(keep, folders)
        for path in (Path(parent, name) for name in filter(keep, names)):
            if not path.is_file():
                continue
            total += path.stat().st_size
            if total > MAX_SOURCE_BYTES:
                raise InputError(f"{folder} has more than {MAX_SOURCE_BYTES >> 20} MiB of sources")
            files[f"{prefix}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return files
