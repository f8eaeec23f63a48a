"""A subject is the code under test: the bundled kernel library, or a ggml tree."""

from dataclasses import replace
from pathlib import Path

from crosslane.subjects.base import Subject
from crosslane.subjects.ggml import find_ggml, load_ggml
from crosslane.subjects.git import checked_out, resolve
from crosslane.subjects.library import find_library, load_library
from crosslane.support.errors import InputError

__all__ = ["Subject", "at_revision", "load_ggml", "load_library", "recognise"]


def recognise(folder: Path) -> Subject:
    if find_library(folder):
        return load_library(folder)
    if find_ggml(folder):
        return load_ggml(folder)
    raise InputError(f"{folder} holds neither a ggml tree nor crosslane's kernel library")


def at_revision(subject: Subject, revision: str) -> Subject:
    """The same subject as it was at a revision of the repository that holds it."""
    with checked_out(subject.folder, revision) as copy:
        try:
            commit = resolve(subject.folder, revision)
            return replace(
                recognise(copy), folder=subject.folder, revision=commit, uncommitted=False
            )
        except InputError as error:
            cause = error.cause.replace(str(copy), f"{subject.folder} at {revision}")
            raise InputError(cause, error.next_step) from error
