"""The bundled kernel library, or a copy of it."""

import re
from pathlib import Path

from crosslane.subjects.base import Subject, read_tree
from crosslane.support.errors import InputError
from crosslane.support.paths import native_dir

_MARKER = "include/crosslane_kernels.h"
# The runner is always the installed one, which speaks this package's protocol. Reports lie among
# the sources when crosslane is run from inside them.
_NO_SOURCE = re.compile(
    r"runner|.*\.(md|html|xml|zip|jsonl|previous)|(.*/)?(results|compare|bench|drift|mutation)\.json"
)


def find_library(folder: Path) -> Path | None:
    return next((at for at in (folder, folder / "native") if (at / _MARKER).is_file()), None)


def default_library() -> Path:
    """That of the clone of crosslane which holds the working folder, or else the installed one."""
    here = Path.cwd()
    for at in (here, *here.parents):
        if (at / "ci/crosslane").is_dir() and (at / "native/kernels").is_dir():
            return at / "native"
    return native_dir()


def load_library(folder: Path | None = None) -> Subject:
    folder = folder or default_library()
    root = find_library(folder)
    if root is None:
        raise InputError(f"{folder} is no copy of crosslane's kernel library: it has no {_MARKER}")
    files = read_tree(root, "native", lambda path: not _NO_SOURCE.fullmatch(path))
    return Subject("native", root.resolve(), files, lambda _: {}, same_bits=True).with_revision()
