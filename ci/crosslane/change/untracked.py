"""A file that git does not track is part of a change only if a build uses it. It may be private."""

import re

from crosslane.change.effect import Sides
from crosslane.subjects.git import untracked_files


def loose_files(sides: Sides) -> set[str]:
    """The untracked ones that no changed line brings in, perhaps for another target."""
    head = sides.head
    paths = untracked_files(head.folder) if head.uncommitted else set()
    changed = {diff.new.name for diff in sides.diffs if not diff.is_removed}
    files = changed & {f"{head.name}/{path}" for path in paths} - head.declarations()
    return files - _named_by_change(sides, files)


def _named_by_change(sides: Sides, files: set[str]) -> set[str]:
    """New code that a changed line brings in, perhaps for a target that is not among the builds."""
    if not files:
        return files
    written = "\n".join(
        diff.new.code[line]
        for diff in sides.diffs
        if diff.new.name not in files
        for hunk in diff.hunks
        for line in hunk.new
    )
    paths = {"/" + word.lstrip("./") for word in re.findall(r"[\w./+-]+\.\w+", written)}
    others = sides.head.files.keys() - files
    wanted = tuple(path for path in paths if not any(name.endswith(path) for name in others))
    code = {diff.new.name for diff in sides.diffs if diff.new.is_code}
    named = {name for name in files & code if name.endswith(wanted)}
    return named | _named_by_change(sides, files - named) if named else named
