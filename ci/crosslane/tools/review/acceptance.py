"""What a change may leave untested or weaken, and who has said so."""

import fnmatch
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.config.matrix import FILE_NAME, NEW_FILE, Matrix, load_matrix
from crosslane.subjects.git import git_text
from crosslane.subjects.history import changed_paths, file_at, repository_top
from crosslane.support.errors import InputError, suggestion
from crosslane.support.vocabulary import Acceptance
from crosslane.support.words import some
from crosslane.tools.review.change import Change

TRAILER = "Crosslane-Accept"


@dataclass(frozen=True)
class Accepted:
    reasons: Mapping[Acceptance, str]  # a trailer's, or the flag
    paths: tuple[str, ...]  # whose code the repository accepts as untested
    weakenings: list[str]  # of the matrix file

    def waives(self, path: str) -> bool:
        return any(
            fnmatch.fnmatchcase(path, one) or fnmatch.fnmatchcase(path, f"{one.rstrip('/')}/*")
            for one in self.paths
        )


def read_accepted(change: Change, matrix: Matrix, flags: Mapping[Acceptance, str]) -> Accepted:
    """A change cannot add to `untested:` for itself, unless it says that it tests less."""
    reasons = {**dict(_trailers(change)), **flags}
    former = _matrix_at_base(change, matrix)
    is_trusted = Acceptance.LOST_COVERAGE in reasons
    paths = tuple(one for one in matrix.untested if is_trusted or one in former.untested)
    return Accepted(reasons, paths, list(_weakenings(former, matrix)))


def _trailers(change: Change) -> Iterator[tuple[Acceptance, str]]:
    form = f"--format=%(trailers:key={TRAILER},valueonly,unfold)"
    text = git_text(change.sides.head.folder, "log", form, f"{change.base_commit}..HEAD", "--")
    for value in filter(None, map(str.strip, text.splitlines())):
        kind, *words = value.split()
        if (kind := kind.rstrip(":,").lower()) not in tuple(Acceptance):
            raise InputError(f"{TRAILER}: '{kind[:100]}' is unknown", suggestion(kind, Acceptance))
        if not words:
            raise InputError(f"{TRAILER}: {kind} gives no reason", "Write it after the kind.")
        yield Acceptance(kind), " ".join(words)[:200]


def _matrix_at_base(change: Change, matrix: Matrix) -> Matrix:
    """One that git does not track is the user's own choice."""
    folder, path = change.sides.head.folder, matrix.path.resolve()
    top = repository_top(folder).resolve()
    tracked = changed_paths(folder, change.base_commit) if path.is_relative_to(top) else []
    if not tracked or path.relative_to(top).as_posix() not in tracked:
        return matrix
    with tempfile.TemporaryDirectory(prefix="crosslane-") as name:
        copy = Path(name, FILE_NAME)
        copy.write_bytes(file_at(path, change.base_commit) or NEW_FILE.encode())
        try:
            return load_matrix(copy)
        except InputError:  # the change may be what mends it
            copy.write_text(NEW_FILE)
            return load_matrix(copy)


def _weakenings(old: Matrix, new: Matrix) -> Iterator[str]:
    def testing(matrix: Matrix) -> dict[str, object]:
        pairs = matrix.targets.items()
        return {
            n: (t.arch, t.cpu, t.features, t.flags, dict(t.ggml), t.runs_on, t.is_soft, t.ladder)
            for n, t in pairs
        }

    known = [replace(one, note="") for one in old.known_failures]
    changes = {
        "adds to `untested`": [one for one in new.untested if one not in old.untested],
        "adds known failures of": [
            one.kernel for one in new.known_failures if replace(one, note="") not in known
        ],
        "takes from the default targets": [name for name in old.default if name not in new.default],
        "removes or alters the targets": [
            n for n, was in testing(old).items() if testing(new).get(n) != was
        ],
        "removes or alters the compilers": [
            n for n, was in old.compilers.items() if new.compilers.get(n) != was
        ],
    }
    yield from (f"the matrix file {deed} {some(names)}" for deed, names in changes.items() if names)
