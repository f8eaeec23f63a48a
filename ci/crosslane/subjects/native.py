"""The bundled kernel library, or a copy of it."""

from pathlib import Path

from crosslane.errors import InputError
from crosslane.paths import native_dir
from crosslane.subjects.base import Subject, read_tree

_MARKER = "include/crosslane_kernels.h"


def find_library(folder: Path) -> Path | None:
    return next((at for at in (folder, folder / "native") if (at / _MARKER).is_file()), None)


def load_library(folder: Path | None = None) -> Subject:
    root = find_library(folder or native_dir())
    if root is None:
        raise InputError(f"{folder} is no copy of crosslane's kernel library: it has no {_MARKER}")
    files = read_tree(root, "native", lambda path: path != "runner")
    return Subject("native", root.resolve(), files, lambda _: {}, same_bits=True)
