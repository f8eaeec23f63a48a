"""A file that git does not track is part of a change only if a build uses it. It may be private."""

import re
from collections.abc import Sequence
from dataclasses import replace

from crosslane.subjects import Subject
from crosslane.subjects.build import configured_folder
from crosslane.subjects.git import untracked_files
from crosslane.support.console import say
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.reads import reads_of
from crosslane.tools.lines.configuration import Configuration, Preprocessor
from crosslane.tools.lines.diff import diff_subjects
from crosslane.tools.lines.effect import Sides


def without_unused_files(engine: Engine, sides: Sides, builds: Sequence[Configuration]) -> Sides:
    unused = _untracked(sides)
    for build in builds:
        unused -= _used(engine, sides.head, build, unused) if unused else set()
    return _without(sides, unused - _named_by_change(sides, unused))


def without_untracked_files(sides: Sides) -> Sides:
    """For a change without code, of which no build is asked."""
    return _without(sides, _untracked(sides))


def _untracked(sides: Sides) -> set[str]:
    head = sides.head
    paths = untracked_files(head.folder) if head.uncommitted else set()
    changed = {diff.new.name for diff in sides.diffs if not diff.is_removed}
    return changed & {f"{head.name}/{path}" for path in paths} - head.declarations()


def _without(sides: Sides, names: set[str]) -> Sides:
    if not names:
        return sides
    say(f"Untracked files that are no part of the change: {len(names):,}. `git add` any that is.")
    base, head = (
        replace(side, files={name: side.files[name] for name in side.files.keys() - names})
        for side in (sides.base, sides.head)
    )
    return replace(sides, diffs=diff_subjects(base, head))


def _used(engine: Engine, head: Subject, build: Configuration, files: set[str]) -> set[str]:
    try:
        with configured_folder(engine, head, build.targets[0], build.compiler) as folder:
            read = reads_of(engine, folder.path, head.build_files, "runner")["files"]
        return {*read, *Preprocessor(engine, head, build).views(files)}
    except BuildError as error:
        return {name for name in files if name in error.cause}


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
