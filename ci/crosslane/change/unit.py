"""A preprocessed unit: the subject's own tokens in it, where each came from, and their syntax."""

import bisect
import functools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from more_itertools import chunked, map_reduce
from tree_sitter import Node

from crosslane.change.source import KEPT
from crosslane.support.c_syntax import parse_c
from crosslane.support.files import digest

Place = tuple[str, int]  # a file and a line

_MARKER = re.compile(rb'\n# (\d+) "(.*)"(.*)')
_DEFINITION = re.compile(rb"\n#(?:define|undef) .*")
_TOKEN = re.compile(
    rb"""R"([^\s(]*)\(.*?\)\1"|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'|\#pragma[^\n]*"""
    rb"|\.?\d(?:[eEpP][-+]|[\w.])*|\w+|::|->|\+\+|--|&&|\|\||<<=?|>>=|[-+*/%&|^<>=!]=|\S",
    re.S,
)
# The parser does not know all the places where these may stand, nor case ranges and computed gotos.
_DECORATION = re.compile(
    rb"""(?m)"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'|(^\#.*"""
    rb"|\b__(?:extension|restrict|inline|volatile|signed|complex)(?:__)?\b|\b__vector\b"
    rb"|(?<=\s)\.\.\.[^:;\])]+(?=:)|(?<=[{,(=])\s*&&(?=\w)|\bgoto\s*\*"
    rb"|\b__attribute__\s*\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\))"
)
_CONTAINERS = "linkage_specification", "namespace_definition", "declaration_list"
_CLASSES = "class_specifier", "struct_specifier"
_NAMES = "identifier", "field_identifier", "type_identifier", "operator_name", "destructor_name"


@dataclass(frozen=True)
class Token:
    text: bytes
    start: int  # in the unit's text


@dataclass(frozen=True, eq=False)
class Entity:
    """A function or a declaration that stands in no function."""

    node: Node
    scope: str
    text: bytes

    @functools.cached_property
    def function(self) -> Node | None:
        node = self.node
        while node.type == "template_declaration" and node.named_child_count:
            node = node.named_children[-1]
        has_body = node.type == "function_definition" and node.child_by_field_name("body")
        return node if has_body else None

    @property
    def is_constexpr(self) -> bool:
        words = (one.text for one in self.function.children) if self.function else ()
        return any(word in (b"constexpr", b"consteval") for word in words)

    @functools.cached_property
    def name(self) -> str:
        node = self.function or self.node
        while node.type == "template_declaration" and node.named_child_count:
            node = node.named_children[-1]
        return declared_name(node) or declared_name(node.child_by_field_name("type") or node)

    @functools.cached_property
    def tokens(self) -> list[Token]:
        start = self.node.start_byte
        return [Token(found[0], start + found.start()) for found in _TOKEN.finditer(self.text)]

    @functools.cached_property
    def spelling(self) -> tuple[str, bytes]:
        """Equal for entities that differ only in their spacing and their place."""
        return self.scope, b"\0".join(token.text for token in self.tokens)


def declared_name(node: Node) -> str:
    while node.type not in _NAMES:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        is_wrapper = node.type in ("parenthesized_declarator", "reference_declarator")
        if not (inner or (is_wrapper and node.named_child_count)):
            return ""
        node = inner or node.named_children[-1]
    return (node.text or b"").decode(errors="replace")


class Unit:
    """`is_own` says which files' code is the subject's to answer for."""

    def __init__(self, source: str, output: bytes, is_own: Callable[[str], bool]) -> None:
        self.source = source
        self.is_nasm = source.endswith(".asm")  # only `surroundings` tells whether it differs
        self.is_assembly = self.is_nasm or source.endswith((".S", ".s"))
        self.is_cpp = not self.is_assembly and not source.endswith(".c")
        self.branches: dict[str, set[int]] = defaultdict(set)  # of each file, those that are kept
        self.macros: dict[str, set[str]] = defaultdict(set)  # the words in each one's definitions
        self.rows: list[bytes] = []  # all that is needed to compile it again
        self._own_rows: list[int] = []
        self.places: list[Place] = []  # of each line of `text`
        self._read(output, is_own)
        self.text = b"\n".join(self.rows[row] for row in self._own_rows)

    def _read(self, output: bytes, is_own: Callable[[str], bool]) -> None:
        """Other files' text, which is most of it, stays in whole stretches."""
        parts: list[Any] = [b"1", None, b"", *_MARKER.split(b"\n" + output)]
        others = []
        for number, path, marks, stretch in chunked(parts, 4):
            file, line = self.source if path is None else _file_name(path), int(number)
            self.branches[file].add(0)
            if path is not None:
                flags = b"".join(b" " + one for one in marks.split() if one in b"12")
                # As a system header, it gives no warning that could be made an error.
                self.rows.append(b'# %d "%s"%s 3' % (line, os.fsencode(file), flags))
            if is_own(file):
                self._read_own(file, line, stretch.split(b"\n")[1:])
            elif stretch:
                others.append(code := _DEFINITION.sub(b"\n", stretch)[1:])
                self.rows.append(code)
        self.surroundings = digest(b"".join(others).translate(None, b" \t\r\n\f\v"))

    def _read_own(self, file: str, first: int, rows: list[bytes]) -> None:
        for line, row in enumerate(rows, first):
            if row.startswith((b"#define ", b"#undef ")):
                self._note_macro(file, row)
                row = b""
            elif row := row.strip():
                self._own_rows.append(len(self.rows))
                self.places.append((file, line))
            self.rows.append(row)

    def _note_macro(self, file: str, row: bytes) -> None:
        _, name, *words = re.findall(r"\w+", row.decode("latin-1"))
        if name.startswith(KEPT):
            self.branches[file].add(int(name.removeprefix(KEPT)))
        else:
            self.macros[name].update(words)

    @functools.cached_property
    def root(self) -> Node:
        return _parsed(self.text, self.is_cpp)

    @functools.cached_property
    def entities(self) -> list[Entity]:
        return [] if self.is_assembly else list(self._entities(self.root, ""))

    def named(self, name: str) -> list[Entity]:
        return self._by_name.get(name, []) if name.encode() in self.text else []

    def mentions(self, text: str) -> bool:
        """Also in the headers that are not the subject's."""
        return text.encode() in self._whole

    def count(self, name: str) -> int:
        """Of its uses, and of longer names that end in it."""
        return len(re.findall(re.escape(name.encode()) + rb"\b", self._whole))

    @functools.cached_property
    def _whole(self) -> bytes:
        return b"\n".join(self.rows)

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Entity]]:
        return map_reduce(self.entities, lambda entity: entity.name)

    def _entities(self, parent: Node, scope: str) -> Iterator[Entity]:
        for node in parent.named_children:
            inner = node
            while inner.type == "template_declaration" and inner.named_child_count:
                inner = inner.named_children[-1]
            body = inner.child_by_field_name("body")
            if inner.type in _CONTAINERS or (inner.type in _CLASSES and body and self.is_cpp):
                name = inner.child_by_field_name("name")
                own = scope + f"{(name.text or b'').decode(errors='replace')}::" if name else scope
                is_list = body is None or body.type.endswith("_list")
                yield from self._entities((body or inner) if is_list else inner, own)
            elif node.type != "string_literal":  # of an extern "C"
                yield Entity(node, scope, self.text[node.start_byte : node.end_byte])

    @functools.cached_property
    def frame(self) -> list[bytes]:
        """What stands between its entities, such as pragmas and the heads of classes."""
        edges = [0, *(at for one in self.entities for at in one.node.byte_range), len(self.text)]
        between = b" ".join(self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return between.replace(b";", b"").split()

    def node_at(self, start: int, end: int | None = None) -> Node:
        return self.root.descendant_for_byte_range(start, end or start + 1) or self.root

    @functools.cached_property
    def _row_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(b"\n", self.text))]

    def _row_at(self, offset: int) -> int:
        return bisect.bisect_right(self._row_starts, offset) - 1

    def place_at(self, offset: int) -> Place:
        return self.places[self._row_at(offset)]

    def with_insertions(self, insertions: list[tuple[int, str]], before: str, after: str) -> bytes:
        """Its whole text, to be compiled. Those at one offset of `text` keep their order."""
        rows = self.rows.copy()
        for offset, text in sorted(insertions, key=lambda one: one[0])[::-1]:
            own = self._row_at(offset)
            row, column = self._own_rows[own], offset - self._row_starts[own]
            rows[row] = rows[row][:column] + text.encode("latin-1") + rows[row][column:]
        return b"\n".join([before.encode(), *rows, after.encode("latin-1"), b""])


@functools.lru_cache(maxsize=4096)
def _file_name(path: bytes) -> str:
    return posixpath.normpath(os.fsdecode(re.sub(rb"\\(.)", rb"\1", path))).removeprefix("src/")


@functools.lru_cache(maxsize=128)  # most units are the same for every target
def _parsed(text: bytes, is_cpp: bool) -> Node:
    plain = _DECORATION.sub(
        lambda found: re.sub(rb".", b" ", found[0]) if found[1] else found[0], text
    )
    return parse_c(plain, is_cpp=is_cpp).root_node
