"""A revision as git would check it out: with its submodules, links, modes and line endings."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from crosslane.subjects.git import GITLINK, LINK, git_text, required_git
from crosslane.subjects.history import commit_in, repository_top
from crosslane.support.errors import InputError

_FETCH = "In a shallow or partial clone, fetch the revision and its files first."


@contextmanager
def checked_out(
    folder: Path,
    revision: str,
    *,
    whole: bool = False,
    needs: Callable[[Path], bool] = lambda _: True,
) -> Iterator[Path]:
    """A temporary copy of the folder and of what its links lead to, or of the `whole` repository.

    A submodule that lacks its commit is an error if the caller `needs` it, and else stays empty.
    """
    top = repository_top(folder).resolve()
    inner = folder.resolve().relative_to(top)
    unknown = InputError(
        f"'{revision}' is no revision of a git repository that holds {folder}", _FETCH
    )
    if not (commit := commit_in(top, revision)):
        raise unknown
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve() / "tree"
        tree = _Tree(top, git_text(top, "rev-parse", "--absolute-git-dir"), commit, copy, needs)
        wanted = {PurePosixPath() if whole else PurePosixPath(inner)}
        links: list[Path] = []
        while new := tree.write(wanted):
            links += (_kept_inside(path, top, copy) for path in new if path.is_symlink())
            ends = (Path(os.path.realpath(link)) for link in links)
            wanted = {PurePosixPath(e.relative_to(copy)) for e in ends if e.is_relative_to(copy)}
        for link in [one for one in links if not Path(os.path.realpath(one)).is_relative_to(copy)]:
            link.unlink()
        if whole:
            Path(os.path.realpath(copy / inner)).mkdir(parents=True, exist_ok=True)
        if not (copy / inner).is_dir():
            raise unknown
        yield (copy / inner).resolve()


def _kept_inside(link: Path, top: Path, copy: Path) -> Path:
    """An absolute link would lead back to the work tree."""
    if (destination := link.readlink()).is_relative_to(top):
        link.unlink()
        link.symlink_to(copy / destination.relative_to(top))
    return link


class _Tree:
    """One commit of one repository, written part by part through an index of its own."""

    def __init__(
        self, top: Path, store: str, commit: str, copy: Path, needs: Callable[[Path], bool]
    ) -> None:
        self._top, self._store, self._commit, self._copy = top, store, commit, copy
        self._needs = needs
        (copy / ".git").mkdir(parents=True)  # which bounds where links and includes may lead
        self._git("read-tree", commit)
        entries = (
            one.partition("\t") for one in self._git("ls-files", "-z", "-s").split("\0")[:-1]
        )
        self._unwritten = {PurePosixPath(name): facts.split() for facts, _, name in entries}

    def _git(self, *command: str, stdin: bytes = b"") -> str:
        variables = {
            "GIT_DIR": self._store,
            "GIT_WORK_TREE": str(self._copy),
            "GIT_INDEX_FILE": str(self._copy / ".git/index"),
        }
        try:
            return os.fsdecode(required_git(self._copy, *command, stdin=stdin, variables=variables))
        except InputError as error:
            cause = f"{self._top} cannot be checked out at {self._commit[:12]}. {error.cause}"
            raise InputError(cause, _FETCH) from error

    def write(self, wanted: set[PurePosixPath]) -> list[Path]:
        """All that lies in these paths or on the way to them. Returns the new links and modules."""
        above = {parent for path in wanted for parent in path.parents}
        chosen = {
            path: self._unwritten.pop(path)
            for path in list(self._unwritten)
            if path in wanted or path in above or not wanted.isdisjoint(path.parents)
        }
        if not chosen:
            return []
        names = b"".join(os.fsencode(path) + b"\0" for path in chosen)
        self._git("checkout-index", "-z", "--stdin", stdin=names)
        new = [self._copy / path for path in chosen if chosen[path][0] in (LINK, GITLINK)]
        for path, (mode, pin, _) in chosen.items():
            if mode == GITLINK:
                new += self._write_submodule(path, pin)
        return new

    def _write_submodule(self, path: PurePosixPath, pin: str) -> list[Path]:
        if not (store := self._store_of(path)):  # never fetched, so git leaves it empty too
            return []
        try:
            inner = _Tree(self._top / path, store, pin, self._copy / path, self._needs)
            return inner.write({PurePosixPath()})
        except InputError as error:
            if not self._needs(self._top / path):
                return []
            raise InputError(
                f"The submodule {error.cause}",
                f"Run `git fetch origin {pin}` in it. On GitHub, set `fetch-depth: 0`.",
            ) from error

    def _store_of(self, path: PurePosixPath) -> str | None:
        """git keeps the repository of a submodule that was since moved or removed."""
        if (self._top / path / ".git").exists():
            return git_text(self._top / path, "rev-parse", "--absolute-git-dir")
        try:
            settings = self._git("config", "-z", "--list", f"--blob={self._commit}:.gitmodules")
        except InputError:
            return None
        for key, _, value in (one.partition("\n") for one in settings.split("\0")):
            name = key.removeprefix("submodule.").removesuffix(".path")
            store = Path(self._store, "modules", name)
            is_its_own = key.endswith(".path") and value == str(path)
            if is_its_own and ".." not in store.parts and name[:1] != "/" and store.is_dir():
                return str(store)
        return None
