"""What a change does to one build: the lines that it alters there, and what those can affect."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from crosslane.subjects import Subject
from crosslane.support.background import usable_cores
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.configuration import Configuration, Preprocessor, sources_of
from crosslane.tools.lines.diff import FileDiff
from crosslane.tools.lines.reading import Place, Reading
from crosslane.tools.lines.source import Source


@dataclass(frozen=True)
class Sides:
    base: Subject
    head: Subject
    diffs: Sequence[FileDiff]

    @functools.cached_property
    def code_diffs(self) -> list[FileDiff]:
        return [diff for diff in self.diffs if diff.changes_code and diff.new.is_code]

    @functools.cached_property
    def build_files(self) -> list[str]:
        """The changed files that are not C, and so may change any part of any build."""
        return [diff.new.name for diff in self.diffs if diff.changes_code and not diff.new.is_code]


@dataclass(frozen=True, eq=False)
class Effect:
    sides: Sides
    configuration: Configuration
    base: Reading
    head: Reading
    problem: str = ""  # why CMake could not tell what is built

    @functools.cached_property
    def _flips(self) -> tuple[set[Place], set[Place]]:
        """Lines that stay as they were, but that the preprocessor now drops, or now keeps."""
        dropped: set[Place] = set()
        gained: set[Place] = set()
        diffs = {diff.new.name: diff for diff in self.sides.diffs}
        if not any(map(_touches_directives, self.sides.code_diffs)):
            return dropped, gained
        for name in {*self.head.views, *self.base.views} & self.head.sources.keys():
            diff = diffs.get(name) or FileDiff(self.head.sources[name], self.head.sources[name], [])
            if name in diffs or self.base.views.get(name) != self.head.views.get(name):
                before, now = self.base.kept_lines(diff.old.name), self.head.kept_lines(name)
                for new, old in diff.origins.items():
                    if new in now and old not in before and _is_code(diff.new, new):
                        gained.add((name, new))
                    elif old in before and new not in now and _is_code(diff.old, old):
                        dropped.add((diff.old.name, old))
        return dropped, gained

    @property
    def gained(self) -> set[Place]:
        return self._flips[1]

    @property
    def has_flips(self) -> bool:
        return any(self._flips)

    @functools.cached_property
    def old_lines(self) -> set[Place]:
        edits = ((diff.old, edit.old) for diff in self.sides.code_diffs for edit in diff.edits)
        return self._flips[0].union(*(_kept(self.base, *edit) for edit in edits))

    @functools.cached_property
    def new_lines(self) -> set[Place]:
        edits = ((diff.new, edit.new) for diff in self.sides.code_diffs for edit in diff.edits)
        return self.gained.union(*(_kept(self.head, *edit) for edit in edits))

    @functools.cached_property
    def is_rebuilt(self) -> str:
        """Why any of its code may differ, whatever the lines say."""
        if self.problem or self.sides.build_files:
            return self.problem or f"{self.sides.build_files[0]} can change any build"
        for diff in self.sides.code_diffs:
            is_read = diff.old.name in self.base.views or diff.new.name in self.head.views
            if is_read and (diff.is_renamed or diff.is_removed):
                return f"{diff.old.name} was {'renamed' if diff.is_renamed else 'removed'}"
        return ""

    @property
    def is_felt(self) -> bool:
        return bool(self.is_rebuilt or self.old_lines or self.new_lines)

    def suspects(self) -> tuple[dict[str, set[int]], Place | None]:
        """The base's lines whose machine code may differ now, and a line that has no such bound."""
        before, now = self.base.impact(self.old_lines), self.head.impact(self.new_lines)
        diffs = {diff.new.name: diff for diff in self.sides.diffs}
        lines: dict[str, set[int]] = {}
        for function in before.functions:
            lines.setdefault(function.file, set()).update(function.lines)
        for function in now.functions:
            diff = diffs.get(function.file)
            old = [diff.origins.get(line, 0) for line in function.lines] if diff else function.lines
            lines.setdefault(diff.old.name if diff else function.file, set()).update(old)
        return lines, now.unbounded or before.unbounded


def _is_code(source: Source, line: int) -> bool:
    directive = source.directive_at.get(line)
    return bool(source.code[line].strip()) and not (directive and directive.is_conditional)


def _kept(reading: Reading, source: Source, lines: Sequence[int]) -> set[Place]:
    code = (line for line in lines if _is_code(source, line))
    return {(source.name, line) for line in code if reading.keeps(source.name, line)}


def _touches_directives(diff: FileDiff) -> bool:
    return any(
        not diff.old.directive_at.keys().isdisjoint(edit.old)
        or not diff.new.directive_at.keys().isdisjoint(edit.new)
        for edit in diff.edits
    )


def effects_on(engine: Engine, sides: Sides, builds: Sequence[Configuration]) -> list[Effect]:
    def effect(configuration: Configuration) -> Effect:
        readings, problem = [], ""
        for side, files in (
            (sides.base, {diff.old.name for diff in sides.code_diffs}),
            (sides.head, {diff.new.name for diff in sides.code_diffs}),
        ):
            try:
                views = Preprocessor(engine, side, configuration).views(files) if files else {}
            except BuildError:
                views, problem = {}, "CMake fails for it"
            readings.append(Reading(sources_of(side), views))
        return Effect(sides, configuration, readings[0], readings[1], problem)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(effect, builds))
