"""A subject is the code under test. Each kind has a file in kinds/."""

import importlib
import os
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from crosslane.config.matrix import Target
from crosslane.subjects import kinds
from crosslane.subjects.checkout import checked_out
from crosslane.subjects.git import ignored_paths
from crosslane.subjects.history import commit_in, file_at, repository_top
from crosslane.subjects.record import Subject
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.support.files import write_whole

__all__ = [
    "FLAGS",
    "SUBJECTS",
    "Subject",
    "at_revision",
    "busy_targets",
    "default_subject",
    "fitting_targets",
    "kind_in",
    "named",
    "recognise",
    "unfit_targets",
    "with_tests_from",
]

_FOUND: list[type[Subject]] = [
    importlib.import_module(module.name).SUBJECT
    for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
]
SUBJECTS = {kind.name: kind for kind in _FOUND}
# A fork is a subclass of the kind that it comes from, and shares its flag.
FLAGS = {kind.option: kind for kind in _FOUND if "option" in vars(kind)}


def kind_in(folder: Path) -> type[Subject] | None:
    forks = (kind for kind in _FOUND if kind not in FLAGS.values())
    return next((kind for kind in (*forks, *reversed(FLAGS.values())) if kind.find(folder)), None)


def recognise(folder: Path) -> Subject:
    if kind := kind_in(folder):
        return kind.load(folder)
    raise InputError(
        f"{folder} holds neither {' nor '.join(kind.title for kind in FLAGS.values())}"
    )


def named(options: Mapping[str, str | Path | None]) -> Subject | None:
    """The subject whose folder is among these flags or inputs."""
    for option, kind in reversed(FLAGS.items()):
        if folder := options.get(option):
            forks = (fork for fork in _FOUND if fork is not kind and fork.option == option)
            found = next((fork for fork in forks if fork.find(Path(folder))), kind)
            return found.load(Path(folder))
    return None


def fitting_targets(subject: Subject, targets: Sequence[Target]) -> list[Target]:
    """For the default targets. If none fits, all stay, and each says why when it is built."""
    fitting = [target for target in targets if not subject.why_not_on(target)]
    if not fitting:
        return list(targets)
    for target in targets:
        if target not in fitting:
            say(f"Left out: {target.name}, since {subject.why_not_on(target)}", "yellow")
    return fitting


def unfit_targets(
    subject: Subject, wanted: Sequence[Target], kept: Sequence[Target]
) -> dict[str, str]:
    """For the report: why each default target was dropped, for the subject or for a real CPU."""
    return {
        one.name: f"It is not built, since {why}"
        if (why := subject.why_not_on(one))
        else "It cannot run on the chosen machine"
        for one in wanted
        if one not in kept
    }


def busy_targets(
    subject: Subject, targets: Sequence[Target]
) -> tuple[list[Target], dict[str, str]]:
    """Those with anything to test, and why the others are left out. If all are idle, all stay."""
    idle = {one.name: why for one in targets if (why := subject.why_idle_on(one))}
    busy = [one for one in targets if one.name not in idle]
    return (busy, idle) if busy else (list(targets), {})


def default_subject() -> Subject:
    return next(kind.load(folder) for kind in _FOUND if (folder := kind.default_folder()))


def with_tests_from(subject: Subject, folder: Path) -> Subject:
    if not subject.without_tests:
        raise InputError(f"--tests-from is for a ggml tree, and not for {subject.title}")
    other = subject.load(folder)
    if not other.tests:
        raise InputError(
            f"There is no {subject.tests_file(other.folder)}",
            "Give --tests-from a checkout of ggml or llama.cpp that has its tests.",
        )
    return replace(subject, tests_from=other)


def at_revision(subject: Subject, revision: str) -> Subject:
    """The same subject as it was at a revision of the repository that holds it.

    The sources that git ignores, such as a config.h, stay as they are, as in a checkout.
    If it had sources above the subject's folder, its own folder is higher: see `rooted_at`.
    """
    folder, top = subject.folder, repository_top(subject.folder).resolve()
    paths = {name: folder / name.partition("/")[2] for name in subject.files}
    # Each source as it is named and where its links lead, with the folders above each.
    named_at = {name: {path, *path.parents} for name, path in paths.items()}
    real_at = {name: {path.resolve(), *path.resolve().parents} for name, path in paths.items()}
    used, ignored = set().union(*named_at.values(), *real_at.values()), ignored_paths(top)
    with checked_out(folder, revision, whole=subject.reads_above, needs=used.__contains__) as copy:
        for name, path in paths.items():
            content = subject.files[name] if ignored & real_at[name] and path.is_file() else None
            if content is None and ignored & named_at[name]:  # an ignored link to tracked code
                content = file_at(path.resolve(), revision)
            place = Path(os.path.realpath(copy / path.relative_to(folder)))
            if content is not None and _is_free(place):
                write_whole(place, content, 0o755 if name in subject.executable else 0o644)
        try:
            before = subject.load_copy(copy)
        except InputError as error:
            cause = error.cause.replace(str(copy), f"{folder} at {revision}")
            raise InputError(cause, error.next_step) from error
        if before.folder in copy.parents:
            folder = folder.parents[copy.parents.index(before.folder)]
    tests_file = subject.tests_file(subject.folder)
    return replace(
        before,
        folder=folder,
        revision=commit_in(top, revision),
        uncommitted=False,
        tests=(tests_file and file_at(tests_file, revision)) or b"",
        tests_from=subject.tests_from,
    )


def _is_free(path: Path) -> bool:
    return not path.exists() and not any(parent.is_file() for parent in path.parents)
