"""The lines of the new side that a change must account for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from crosslane.tools.lines.diff import Edit, FileDiff
from crosslane.tools.lines.effect import Effect
from crosslane.tools.lines.reading import Place
from crosslane.tools.lines.source import Directive, Source


class State(StrEnum):
    RUN = "run"
    NOT_RUN = "not-run"
    NOT_COMPILED = "not-compiled"
    NO_CODE = "no-code"


class Role(Enum):
    CODE = auto()
    NEIGHBOUR = auto()  # of a deletion
    GAINED = auto()  # unchanged, but a changed condition lets it into some builds
    CONDITION = auto()  # an #if that asks about other macros now, and has no new code under it
    NO_CODE = auto()


@dataclass(frozen=True)
class ChangedLine:
    source: Source
    line: int
    role: Role
    deleted: tuple[Place, ...] = ()  # the base's lines, for which a neighbour stands

    @property
    def place(self) -> Place:
        return self.source.name, self.line

    def is_kept(self, effect: Effect) -> bool:
        if self.role is Role.GAINED:
            return self.place in effect.gained
        was_kept = not self.deleted or any(effect.base.keeps(*place) for place in self.deleted)
        return was_kept and effect.head.keeps(*self.place)


def changed_lines(diffs: Sequence[FileDiff], effects: Sequence[Effect]) -> list[ChangedLine]:
    found: dict[Place, ChangedLine] = {}
    for effect in effects:
        for file, line in effect.gained:
            if not (source := effect.head.sources[file]).is_punctuation(line):
                found[file, line] = ChangedLine(source, line, Role.GAINED)
    for diff in diffs:
        written = [line for hunk in diff.hunks for line in hunk.new]
        lines = [ChangedLine(diff.new, line, Role.NO_CODE) for line in written]
        lines += _with_code(diff) if diff.new.is_code and not diff.is_removed else ()
        found |= {one.place: one for one in lines}
    return [found[place] for place in sorted(found)]


def _with_code(diff: FileDiff) -> Iterator[ChangedLine]:
    """Where two name one line, the later stands."""
    written = {line for edit in diff.edits for line in _statements(diff.new, edit.new)}
    for edit in (edit for edit in diff.edits if written.isdisjoint(edit.new)):
        deleted = _statements(diff.old, edit.old)
        moves_a_brace = not written and not _conditions(diff.new, edit.new)
        if deleted or (moves_a_brace and not _conditions(diff.old, edit.old)):
            places = tuple((diff.old.name, line) for line in deleted)
            for line in _neighbours(diff.new, edit):
                yield ChangedLine(diff.new, line, Role.NEIGHBOUR, places)
    filled = {branch for line in written for branch in diff.new.nesting(line)}
    for edit in diff.edits:
        before = _macros_in(_conditions(diff.old, edit.old))
        for one in _conditions(diff.new, edit.new):
            if _macros_in([one]) - before and diff.new.branch_before(one.lines.stop) not in filled:
                yield ChangedLine(diff.new, min({*one.lines} & {*edit.new}), Role.CONDITION)
    yield from (ChangedLine(diff.new, line, Role.CODE) for line in written)


def _conditions(source: Source, lines: Sequence[int]) -> list[Directive]:
    directives = (source.directive_at.get(line) for line in lines)
    return [one for one in dict.fromkeys(directives) if one and one.is_conditional]


def _macros_in(conditions: Sequence[Directive]) -> set[str]:
    return {word for one in conditions for word in re.findall(r"\w+", one.text)} - {"defined"}


def _statements(source: Source, lines: Sequence[int]) -> list[int]:
    return [
        line
        for line in lines
        if not source.is_punctuation(line) and not _conditions(source, [line])
    ]


def _neighbours(source: Source, edit: Edit) -> Iterator[int]:
    """The nearest code on each side that is compiled whenever the deleted code was."""
    start = edit.new[0] if edit.new else edit.position
    around = {0, *source.nesting_of(source.branch_before(start))}
    for lines in range(start - 1, 0, -1), range(edit.position, len(source.code)):
        code = (line for line in lines if source.code[line].strip())
        near = (line for line in code if source.branch_of(line) in around)
        if line := next((line for line in near if not _conditions(source, [line])), 0):
            yield line
