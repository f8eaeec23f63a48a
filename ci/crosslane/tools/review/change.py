"""A work tree against a revision of its repository. Nothing here needs a toolchain."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from crosslane.subjects import Subject, at_revision
from crosslane.subjects.git import git, resolve
from crosslane.support.errors import InputError
from crosslane.tools.lines.diff import diff_subjects
from crosslane.tools.lines.effect import Sides

# In a fork, the project's own branch is the one that a pull request goes to.
_DEFAULT_BRANCHES = [
    *(f"refs/remotes/{r}/{b}" for r in ("upstream", "origin") for b in ("HEAD", "main", "master")),
    *(f"refs/heads/{branch}" for branch in ("main", "master", "trunk")),
]


@dataclass(frozen=True)
class Change:
    sides: Sides
    base_commit: str
    head_commit: str
    prefix: PurePosixPath  # of the subject's folder in its repository
    out_of_scope: list[str]  # only tracked files, since the name of another may be private

    @property
    def touches_kernels(self) -> bool:
        return any(diff.changes_code for diff in self.sides.diffs)

    def path(self, file: str) -> str:
        """In the repository, of a key of `Subject.files`."""
        return str(self.prefix / file.partition("/")[2])


def read_change(head: Subject, base: str | None) -> Change:
    """By default, against the merge base with the default branch."""
    folder = head.folder
    head_commit = resolve(folder, "HEAD")
    if not head_commit:
        raise InputError(
            f"{folder} is in no git repository, or in one without a commit",
            "review needs a revision to compare with. Commit the unchanged tree first.",
        )
    before = at_revision(head, base or _merge_base(folder))
    sides = Sides(before, head, diff_subjects(before, head))
    prefix = PurePosixPath(_text(folder, "rev-parse", "--show-prefix"))
    change = Change(sides, before.revision or "", head_commit, prefix, [])

    top = Path(_text(folder, "rev-parse", "--show-toplevel"))
    edited = _text(top, "diff", "--name-only", "--no-renames", "-z", change.base_commit, "--")
    own = {change.path(name) for name in (*before.files, *head.files) if head.is_in_scope(name)}
    change.out_of_scope.extend(sorted({*edited.split("\0")} - own - {""}))
    return change


def _text(folder: Path, *command: str) -> str:
    return os.fsdecode(git(folder, *command) or b"").removesuffix("\n")


def _merge_base(folder: Path) -> str:
    present = _text(folder, "for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES).split("\n")
    branch = next((name for name in _DEFAULT_BRANCHES if name in present), None)
    if not branch:
        raise InputError(
            f"The repository of {folder} has no default branch, such as origin/HEAD or main",
            "Name the revision to compare with: crosslane review BASE",
        )
    if not (commit := _text(folder, "merge-base", branch, "HEAD")):
        raise InputError(
            f"HEAD has no commit in common with {branch}",
            "In a shallow clone, run `git fetch --unshallow`. Or name one: crosslane review BASE",
        )
    return commit
