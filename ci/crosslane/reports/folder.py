"""The --out folder, in which the user may keep files of their own."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from crosslane.errors import InputError
from crosslane.files import write_all

# Every report carries one of these near its start.
_SIGNATURES = (
    b'"generator": "crosslane"',
    b"written by crosslane",
    b'<testsuites name="crosslane"',
)


def claim(folder: Path, names: Iterable[str]) -> None:
    """Before the work starts, make sure that its reports can be written and destroy nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"--out {folder} cannot be made a folder: {error.strerror}") from error
    for path in (folder / name for name in names):
        if path.exists() and not _is_report(path):
            raise InputError(
                f"{path} was not written by crosslane, and would be replaced",
                "Move it, or choose another folder with --out.",
            )


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(400)
    return any(signature in start for signature in _SIGNATURES)


def publish(folder: Path, files: Mapping[str, str | bytes]) -> None:
    write_all({folder / name: content for name, content in files.items()})
