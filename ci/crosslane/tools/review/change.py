"""A work tree against a revision of its repository. Nothing here needs a toolchain."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from crosslane.change.diff import diff_subjects
from crosslane.change.effect import Sides
from crosslane.subjects import Subject, at_revision
from crosslane.subjects.git import git_text, resolve
from crosslane.subjects.history import base_commit, changed_paths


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

    def without(self, files: Collection[str]) -> "Change":
        """No report shows these. Those that git tracks are named as out of scope."""
        kept = [diff for diff in self.sides.diffs if diff.new.name not in files]
        tracked = {*map(self.path, files)} & {
            *changed_paths(self.sides.head.folder, self.base_commit)
        }
        out_of_scope = sorted({*self.out_of_scope, *tracked})
        return replace(self, sides=replace(self.sides, diffs=kept), out_of_scope=out_of_scope)

    def path(self, file: str) -> str:
        """In the repository, of a key of `Subject.files`."""
        return str(self.prefix / file.partition("/")[2])


def read_change(head: Subject, base: str | None) -> Change:
    """By default, against the merge base with the default branch."""
    before = at_revision(head, base_commit(head.folder, base))
    head = head.rooted_at(folder := before.folder)
    sides = Sides(before, head, diff_subjects(before, head))
    prefix = PurePosixPath(git_text(folder, "rev-parse", "--show-prefix"))
    change = Change(sides, before.revision or "", resolve(folder, "HEAD") or "", prefix, [])

    own = {change.path(name) for name in (*before.files, *head.files) if head.is_in_scope(name)}
    change.out_of_scope.extend(sorted({*changed_paths(folder, change.base_commit)} - own))
    return change
