"""Find the bundles in what the user gave: a bundle, a folder, or an artifact's zip."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from crosslane.support.errors import InputError
from crosslane.tools.replay.archive import open_archive
from crosslane.tools.replay.bundle import MANIFEST, MAX_BYTES, Bundle, read_bundle
from crosslane.tools.replay.folder import FOLDER, SUFFIX

# Downloading all of a run's artifacts gives one folder for each.
_PLACES = ("", f"{FOLDER}/", f"*/{FOLDER}/", f"*/*/{FOLDER}/")


@dataclass(frozen=True)
class FoundBundle:
    """A bundle that is not read until it is wanted."""

    name: str
    load: Callable[[], Bundle]


def find_bundles(path: Path) -> list[FoundBundle]:
    if path.is_dir():
        files = (file for place in _PLACES for file in sorted(path.glob(f"{place}*{SUFFIX}")))
        found = [one for file in files if file.is_file() for one in _in_folder(file)]
    elif path.is_file():
        found = list(_in_file(path))
    else:
        raise InputError(f"{path} is neither a file nor a folder")
    if not found:
        raise InputError(
            f"{path} is no bundle, and holds none",
            f"`crosslane test` writes one to {FOLDER}/ for each finding.",
        )
    return found


def _in_folder(file: Path) -> Iterator[FoundBundle]:
    """One damaged file must not keep the others from running, so it is refused in its turn."""
    try:
        yield from _in_file(file)
    except InputError:
        yield FoundBundle(file.name, partial(_load, file, str(file)))


def _in_file(path: Path) -> Iterator[FoundBundle]:
    with open_archive(path, str(path)) as archive:
        names = sorted(archive.sizes)
    if MANIFEST in names or "runner" in names:
        yield FoundBundle(path.name, partial(_load, path, str(path)))
        return
    for member in map(PurePosixPath, names):
        if member.suffix == SUFFIX and member.parent.name in (FOLDER, ""):
            yield FoundBundle(member.name, partial(_load_member, path, str(member)))


def _load(path: Path, label: str) -> Bundle:
    with open_archive(path, label) as archive:
        return read_bundle(archive)


def _load_member(path: Path, member: str) -> Bundle:
    with open_archive(path, str(path)) as artifact, tempfile.NamedTemporaryFile() as copy:
        copy.writelines(artifact.chunks(member, MAX_BYTES))
        copy.flush()
        return _load(Path(copy.name), f"{member} in {path}")
