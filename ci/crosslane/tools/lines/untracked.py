"""A file that git does not track is part of a change only if a build uses it. It may be private."""

import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename

from crosslane.subjects import Subject
from crosslane.subjects.build import configured_folder
from crosslane.subjects.git import untracked_files
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.reads import reads_of
from crosslane.tools.lines.configuration import Configuration, Preprocessor
from crosslane.tools.lines.diff import diff_subjects
from crosslane.tools.lines.effect import Sides


def without_unused_files(engine: Engine, sides: Sides, builds: Sequence[Configuration]) -> Sides:
    head = sides.head
    paths = untracked_files(head.folder) if head.uncommitted else set()
    unused = {diff.new.name for diff in sides.diffs if not diff.is_removed}
    unused &= {f"{head.name}/{path}" for path in paths} - head.declarations()
    for build in builds:
        if unused := unused - _named_by_change(sides, unused):
            unused -= _used(engine, head, build, unused)
    if not (unused := unused - _named_by_change(sides, unused)):
        return sides
    kept = {name: content for name, content in head.files.items() if name not in unused}
    base = {name: content for name, content in sides.base.files.items() if name not in unused}
    diffs = diff_subjects(replace(sides.base, files=base), replace(head, files=kept))
    return replace(sides, diffs=diffs)


def _used(engine: Engine, head: Subject, build: Configuration, files: set[str]) -> set[str]:
    try:
        with configured_folder(engine, head, build.targets[0], build.compiler) as folder:
            read = reads_of(engine, folder.path, head.build_files, "runner")["files"]
        return {*read, *Preprocessor(engine, head, build).views(files)}
    except BuildError as error:
        return {name for name in files if name in error.cause}


def _named_by_change(sides: Sides, files: set[str]) -> set[str]:
    """New code that a changed line brings in, perhaps for a target that is not among the builds."""
    written = "\n".join(
        diff.new.code[line]
        for diff in sides.diffs
        if diff.new.name not in files
        for hunk in diff.hunks
        for line in hunk.new
    )
    code = {diff.new.name for diff in sides.diffs if diff.new.is_code}
    words = set(re.findall(r"[\w.+-]+", written))
    named = {name for name in files & code if basename(name) in words}
    return named | _named_by_change(sides, files - named) if named else named
