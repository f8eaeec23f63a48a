"""BASE and HEAD: folders, or revisions of a git repository, and what differs between them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crosslane.change.builds import readers, sources_of
from crosslane.subjects import Subject, at_revision, default_subject, kind_in, named, recognise
from crosslane.subjects.git import git, resolve
from crosslane.subjects.history import commit_in
from crosslane.support.errors import FatalError, InputError

BASE, HEAD = "base", "head"
WORK_TREE = "."
_CODE = (".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".inl")


@contextmanager
def blaming(side: str, name: str) -> Iterator[None]:
    """An error says which side it is of."""
    try:
        yield
    except FatalError as error:
        raise type(error)(f"{side.upper()} ({name}): {error.cause}", error.next_step) from error


def load_side(name: str, options: Mapping[str, Path | None]) -> Subject:
    """A name is a revision unless a folder of that name holds a subject."""
    if not name:
        raise InputError("the name is empty", "Give a git revision or a folder.")
    folder = Path(name).expanduser()
    given = named(options)
    if folder.is_dir() and given and (twin := given.counterpart(folder)):
        if twin is given or not resolve(given.folder, name):
            return twin
    elif kind_in(folder):
        return recognise(folder)
    elif given and name == WORK_TREE:
        return given
    home = given or _subject_here()
    if commit_in(home.folder, name):
        return at_revision(home, name)
    if folder.is_dir():
        return recognise(folder)  # which says what the folder lacks
    raise InputError(
        f"no such folder, and no revision of a git repository that holds {home.folder}",
        "--ggml DIR names the repository. In a shallow clone, fetch the revision first.",
    )


def _subject_here() -> Subject:
    top = git(Path.cwd(), "rev-parse", "--show-toplevel")
    folders = [Path.cwd(), *([Path(top.decode().strip())] if top else [])]
    found = next(filter(kind_in, folders), None)
    return recognise(found) if found else default_subject()


def reached_by_change(base: Subject, head: Subject) -> Callable[[str], bool]:
    """Whether a compilation unit may differ between the two binaries.

    It follows #include by file name and ignores #if, so it errs only towards yes.
    """
    paths = base.files.keys() | head.files.keys()
    changed = {path for path in paths if base.files.get(path) != head.files.get(path)}
    if any(not path.endswith((*_CODE, ".md")) for path in changed):  # such as the compiler's flags
        return lambda _: True

    return readers([*sources_of(base).values(), *sources_of(head).values()], changed).__contains__
