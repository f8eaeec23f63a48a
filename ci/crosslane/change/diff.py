"""How two snapshots of a subject differ, in their text and in their code."""

import difflib
import functools
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from crosslane.change.source import Source, read_source
from crosslane.subjects import Subject
from crosslane.subjects.git import compare_paths
from crosslane.support.files import write_all

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range


@dataclass(frozen=True)
class Edit:
    """Lines of code that gave way to others. Comments and spacing make no edit."""

    old: list[int]
    new: list[int]
    position: int  # the new file's line that follows it


@dataclass(frozen=True, eq=False)
class FileDiff:
    """A file that one side lacks is empty there, and has the name that it has on the other."""

    old: Source
    new: Source
    hunks: list[Hunk]
    is_removed: bool = False

    @functools.cached_property
    def origins(self) -> dict[int, int]:
        """For each new line that the diff leaves alone, its old number."""
        ends = len(self.old.code), len(self.new.code)
        origins: dict[int, int] = {}
        old = new = 1
        for hunk in *self.hunks, Hunk(range(ends[0], ends[0]), range(ends[1], ends[1])):
            origins |= zip(range(new, hunk.new.start), range(old, hunk.old.start), strict=False)
            old, new = hunk.old.stop, hunk.new.stop
        return origins

    @functools.cached_property
    def edits(self) -> list[Edit]:
        # A comment that opens or closes elsewhere changes lines whose text stays.
        uncovered = [
            Hunk(range(old, old + 1), range(new, new + 1))
            for new, old in self.origins.items()
            if self.old.code[old] != self.new.code[new]
            or (
                (old in self.old.directive_at or new in self.new.directive_at)
                and self.old.tokens(old) != self.new.tokens(new)
            )
        ]
        return [edit for hunk in (*self.hunks, *uncovered) for edit in self._edits_in(hunk)]

    def _edits_in(self, hunk: Hunk) -> Iterator[Edit]:
        old = [line for line in hunk.old if self.old.code[line].strip()]
        new = [line for line in hunk.new if self.new.code[line].strip()]
        before, after = [*map(self.old.tokens, old)], [*map(self.new.tokens, new)]
        has_directive = any(line in self.old.directive_at for line in old)
        has_directive |= any(line in self.new.directive_at for line in new)
        is_free = self.new.is_code and not (has_directive or self.new.name.endswith((".S", ".asm")))
        if is_free and sum(before, ()) == sum(after, ()):
            return  # only the line breaks moved
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(old) > 2000)
        for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
            if tag != "equal":
                position = new[new_stop] if new_stop < len(new) else hunk.new.stop
                yield Edit(old[start:stop], new[new_start:new_stop], position)

    @property
    def is_renamed(self) -> bool:
        return self.old.name != self.new.name

    @property
    def changes_code(self) -> bool:
        """If not, no build need be asked."""
        return bool(self.edits or self.is_renamed or (self.hunks and not self.new.is_code))


def diff_subjects(base: Subject, head: Subject) -> list[FileDiff]:
    """Only of the files in scope. git pairs the files that were renamed."""

    def differing(side: Subject, other: Subject) -> dict[str, bytes]:
        return {
            name: content
            for name, content in side.files.items()
            if content != other.files.get(name) and side.is_in_scope(name)
            if name not in other.files or _unix(content) != _unix(other.files[name])
        }

    old, new = differing(base, head), differing(head, base)
    with tempfile.TemporaryDirectory(prefix="crosslane-") as name:
        folder = Path(name)
        for side, files in ("a", old), ("b", new):
            (folder / side).mkdir()
            write_all({folder / side / path: _unix(content) for path, content in files.items()})
        return [_diff(folder, old, new, *names) for names in _pairs(folder)] if old or new else []


def _unix(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def _pairs(folder: Path) -> Iterator[tuple[str, str]]:
    fields = iter(
        os.fsdecode(compare_paths(folder, "-M", "-z", "--name-status", "a", "b")).split("\0")
    )
    for status in filter(None, fields):
        first = next(fields)[2:]
        yield first, next(fields)[2:] if status[0] == "R" else first


def _diff(
    folder: Path, old: Mapping[str, bytes], new: Mapping[str, bytes], was: str, name: str
) -> FileDiff:
    paths = f"a/{was}" if was in old else os.devnull, f"b/{name}" if name in new else os.devnull
    patch = compare_paths(folder, "--text", "-U0", "--inter-hunk-context=0", *paths)

    def span(start: bytes, count: bytes) -> range:
        first = int(start) + (count == b"0")
        return range(first, first + int(count or 1))

    hunks = [Hunk(span(*found[:2]), span(*found[2:])) for found in _HUNK.findall(patch)]
    sources = read_source(was, old.get(was, b"")), read_source(name, new.get(name, b""))
    return FileDiff(*sources, hunks, is_removed=name not in new)
