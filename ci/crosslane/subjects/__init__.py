"""A subject is the code under test. Each kind has a file in kinds/."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from crosslane.subjects import kinds
from crosslane.subjects.git import checked_out, resolve
from crosslane.subjects.record import Subject
from crosslane.support.errors import InputError

__all__ = ["SUBJECTS", "Subject", "at_revision", "default_subject", "kind_in", "named", "recognise"]

_FOUND: list[type[Subject]] = [
    importlib.import_module(module.name).SUBJECT
    for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
]
SUBJECTS = {kind.name: kind for kind in _FOUND}


def kind_in(folder: Path) -> type[Subject] | None:
    return next((kind for kind in reversed(_FOUND) if kind.find(folder)), None)


def recognise(folder: Path) -> Subject:
    if kind := kind_in(folder):
        return kind.load(folder)
    raise InputError(f"{folder} holds neither {' nor '.join(kind.title for kind in _FOUND)}")


def named(options: Mapping[str, str | Path | None]) -> Subject | None:
    """The subject whose folder is among these flags or inputs."""
    given = ((kind, options.get(kind.option)) for kind in reversed(_FOUND))
    return next((kind.load(Path(folder)) for kind, folder in given if folder), None)


def default_subject() -> Subject:
    return next(kind.load(folder) for kind in _FOUND if (folder := kind.default_folder()))


def at_revision(subject: Subject, revision: str) -> Subject:
    """The same subject as it was at a revision of the repository that holds it."""
    with checked_out(subject.folder, revision) as copy:
        try:
            commit = resolve(subject.folder, revision)
            return replace(
                type(subject).load(copy), folder=subject.folder, revision=commit, uncommitted=False
            )
        except InputError as error:
            cause = error.cause.replace(str(copy), f"{subject.folder} at {revision}")
            raise InputError(cause, error.next_step) from error
