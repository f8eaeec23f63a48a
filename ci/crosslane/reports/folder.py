"""The --out folder, which several commands may share, with each other and with the user.

A command gives the names of its reports, with its JSON file first.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from crosslane.results.merging import RERUNS
from crosslane.support.errors import FatalError, InputError
from crosslane.support.files import write_all

# Every report carries one of these near its start.
_SIGNATURES = (
    b'"generator": "crosslane"',
    b"written by crosslane",
    b'<testsuites name="crosslane"',
)
# These names go to the first of the claimants that has reported in the folder. All but `test`
# also keep copies, named after their JSON file.
_SHARED = ("summary.md", "index.html")
_CLAIMANTS = ("results.json", "compare.json", "drift.json")
_LEAST_ROOM = 16 * 1024


def claim(folder: Path, names: Sequence[str]) -> None:
    """Before the work starts: its reports can be written, and no older verdict stands for it."""
    check(folder, names)
    withdraw(folder, names)
    with _writing(folder), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(_LEAST_ROOM))


def check(folder: Path, names: Sequence[str]) -> None:
    """Make the folder, and make sure that the reports would destroy nothing of the user's."""
    with _writing(folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"--out {folder} cannot be made a folder: {error.strerror}") from error
        for path in replaced(folder, names):
            _refuse_if_foreign(path)


def _refuse_if_foreign(path: Path) -> None:
    if path.exists() and not _is_report(path):
        raise InputError(
            f"{path} was not written by crosslane, and would be replaced",
            "Move it, or choose another folder with --out.",
        )


def replaced(folder: Path, names: Sequence[str]) -> list[Path]:
    """The files that a run replaces or removes."""
    return [*_places(folder, names), _previous(folder, names)]


def withdraw(folder: Path, names: Sequence[str]) -> None:
    """A command's first act, so that no older verdict stands for it however it stops.

    The JSON file is only set aside, and the bundles stay, so that such a run loses nothing.
    """
    with _writing(folder):
        places = _places(folder, names)
        if (holder := _holder(folder)) in _CLAIMANTS[1:] and holder != names[0]:
            for shared in (folder / name for name in _SHARED if folder / name in places):
                if _is_report(shared) and not (copy := _copy(shared, holder)).exists():
                    shared.replace(copy)  # the first release kept no copies
        main, *others = places
        for path in filter(_is_report, others):
            path.unlink(missing_ok=True)
        if _is_report(main):
            _refuse_if_foreign(previous := _previous(folder, names))
            with suppress(FileNotFoundError):
                main.replace(previous)


def place_for_rerun(folder: Path) -> Path:
    """Where one case can report without replacing the report that named it, or any other."""
    if not (folder.is_dir() and any(folder.iterdir())):
        return folder
    with _writing(folder):
        (folder / RERUNS).mkdir(exist_ok=True)
        number = 1
        while True:
            with suppress(FileExistsError):
                (place := folder / RERUNS / str(number)).mkdir()
                return place
            number += 1


def publish(folder: Path, files: Mapping[str, str | bytes]) -> None:
    names = list(files)
    with _writing(folder):
        write_all({path: files[name] for path, name in _places(folder, names).items()})
        _previous(folder, names).unlink(missing_ok=True)


def _places(folder: Path, names: Sequence[str]) -> dict[Path, str]:
    places = {folder / name: name for name in names}
    if names[0] in _CLAIMANTS[1:]:
        is_outranked = _holder(folder) in _CLAIMANTS[: _CLAIMANTS.index(names[0])]
        for name in _SHARED:
            places[_copy(folder / name, names[0])] = name
            if is_outranked:
                del places[folder / name]
    return places


def _holder(folder: Path) -> str:
    return next((name for name in _CLAIMANTS if _is_report(folder / name)), "")


def _copy(shared: Path, claimant: str) -> Path:
    return shared.with_stem(Path(claimant).stem)


def _previous(folder: Path, names: Sequence[str]) -> Path:
    return folder / f"{names[0]}.previous"


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(400)
    return any(signature in start for signature in _SIGNATURES)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FatalError(
            f"--out {folder} cannot be written: {error.strerror}",
            "Mend that, or choose another folder with --out.",
        ) from error
