"""A subject's sources as one build reads them, and where each thing in them is used."""

import functools
import re
from collections.abc import Iterator, Mapping

from crosslane.change.source import Directive, Source
from crosslane.tools.coverage.outline import ItemKind, Outline, OutlineItem, outline_of
from crosslane.tools.coverage.views import Views

Place = tuple[str, int]  # a file and a line

_DECORATION = re.compile(r"(\w+)(\s+(extern|static|inline|__attribute__|_*restrict_*)\b.*)?")
_PASTED = re.compile(r"\w+(?:\s*##\s*\w+)+")
_LEAST_FRAGMENT = 3


class SourceViews:
    def __init__(self, sources: Mapping[str, Source], views: Views) -> None:
        self.sources, self.views = sources, views
        self._decorations_in: dict[str, frozenset[str]] = {}

    def keeps(self, file: str, line: int) -> bool:
        return bool(self._views_with(file, line))

    def kept_lines(self, file: str) -> set[int]:
        """There are none in a file that the build does not read."""
        views = self.views.get(file)
        return self.sources[file].lines_in(frozenset().union(*views)) if views else set()

    def _views_with(self, file: str, line: int) -> list[frozenset[int]]:
        branch = self.sources[file].branch_of(line) if file in self.views else 0
        return sorted((view for view in self.views.get(file, ()) if branch in view), key=sorted)

    def outlines(self, file: str, line: int) -> list[Outline]:
        """One for each way in which the line's file is read."""
        source = self.sources[file]
        if file not in self._decorations_in:
            used = frozenset(name for name in self._decorations if name in source.text)
            self._decorations_in[file] = used
        used = self._decorations_in[file]
        return [outline_of(source, view, used) for view in self._views_with(file, line)]

    def entities(self, file: str, line: int) -> set[OutlineItem]:
        return {outline.entity(line) for outline in self.outlines(file, line)}

    @functools.cached_property
    def _definitions(self) -> list[tuple[str, Directive]]:
        return [
            (file, one)
            for file in self.views
            for one in self.sources[file].directives
            if one.name == "define" and self.keeps(file, one.lines.start)
        ]

    @functools.cached_property
    def _decorations(self) -> list[str]:
        """Macros that stand for an attribute, or for nothing."""
        matches = (_DECORATION.fullmatch(one.text) for _, one in self._definitions)
        return [match[1] for match in matches if match]

    @functools.cached_property
    def _pastes(self) -> list[tuple[Place, re.Pattern[str]]]:
        """Each macro that makes up names, with the pattern of those names."""
        pastes = []
        for file, one in (one for one in self._definitions if "##" in one[1].text):
            parameters = re.findall(r"\w+", one.text.partition(")")[0])[1:]
            for pasted in _PASTED.findall(one.text):
                parts = re.findall(r"\w+", pasted)
                if sum(len(part) for part in parts if part not in parameters) >= _LEAST_FRAGMENT:
                    pattern = "".join(r"\w*" if part in parameters else part for part in parts)
                    pastes.append(((file, one.lines.start), re.compile(pattern)))
        return pastes

    def mentions(self, entity: OutlineItem) -> Iterator[Place]:
        """The kept lines outside it that name it, or that could make up its name."""
        for name in entity.names:
            yield from (place for place, pattern in self._pastes if pattern.fullmatch(name))
            for file in self.views:
                for line in self.sources[file].mentions(name):
                    is_own = file == entity.file and line in entity.lines
                    if not is_own and self.keeps(file, line):
                        yield file, line

    def uses(self, entity: OutlineItem) -> Iterator[tuple[Place, OutlineItem]]:
        for place in self.mentions(entity):
            for user in self.entities(*place):
                is_namesake = user.kind is ItemKind.MACRO and user.names == entity.names
                if user.kind not in (ItemKind.CONDITION, ItemKind.PROTOTYPE) and not is_namesake:
                    yield place, user
