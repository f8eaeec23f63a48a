"""The functions, macros and declarations of a file, as one compilation sees it."""

import functools
import re
from dataclasses import dataclass
from enum import Enum, auto

from tree_sitter import Node

from crosslane.change.source import Source
from crosslane.support.c_syntax import parse_c

_IS_CPP = re.compile(r"\btemplate\s*<|\bnamespace\b|\bconstexpr\b|\w::\w")
_LONE_MACRO = re.compile(r"\s*[A-Z][A-Z0-9_]+ *(\(.*\))?\s*")
_LEADING = re.compile(r"(\s|[{};]|else\b|do\b)*")
_SCOPES = ("translation_unit", "declaration_list")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_DECLARED = re.compile(r"\b([A-Za-z_]\w*)\s*(?=[\[=;,{]|\)\s*\()")
_KEYWORD = re.compile(r"struct|union|enum|class|void|char|short|int|long|float|double|bool|\w+_t")


class ItemKind(Enum):
    FUNCTION = auto()
    MACRO = auto()
    PROTOTYPE = auto()
    DECLARATION = auto()  # a table, a type or anything else outside the functions
    CONDITION = auto()


@dataclass(frozen=True)
class OutlineItem:
    kind: ItemKind
    file: str
    lines: range
    names: tuple[str, ...] = ()
    is_local: bool = False  # a function that its callers can absorb without a trace


class Outline:
    def __init__(self, source: Source, view: frozenset[int], decorations: frozenset[str]) -> None:
        self._source = source
        self._lines = _plain_lines(source, view, decorations)
        text = "\n".join(self._lines[1:])
        is_cpp = source.name.endswith(("pp", ".cc", ".cxx")) or _IS_CPP.search(text)
        self._tree = parse_c(text.encode("latin-1"), is_cpp=bool(is_cpp))
        self._entities: dict[int, OutlineItem] = {}

    def _path_of(self, line: int) -> list[Node]:
        """From the innermost node out, at its first word or else at its first character."""
        code = self._lines[line]
        column = _LEADING.match(code).end()  # type: ignore[union-attr]
        if column == len(code):
            column = len(code) - len(code.lstrip())
        root, path = self._tree.root_node, []
        node = root.descendant_for_point_range((line - 1, column), (line - 1, column + 1))
        while node:
            path.append(node)
            node = node.parent
        return path

    def entity(self, line: int) -> OutlineItem:
        file, directive = self._source.name, self._source.directive_at.get(line)
        if directive and directive.macro:
            return OutlineItem(ItemKind.MACRO, file, directive.lines, (directive.macro,))
        if directive and directive.is_conditional:
            return OutlineItem(ItemKind.CONDITION, file, directive.lines)
        path = self._path_of(line)
        if function := _outermost_function(path):
            whole = function.parent if _is(function.parent, "template_declaration") else function
            # In recovering from an error, the parser may take what came before for a part of it.
            has_sound_head = not any(one.has_error for one in function.children[:-1])
            if has_sound_head or line >= _lines_of(function.children[-1]).start:
                return self._entity_of(whole or function, function)
            return self._paragraph(line, has_names=True)
        top = next((node for node in path if _is(node.parent, *_SCOPES)), None)
        if directive or not top or top.has_error or top.type == "namespace_definition":
            return self._paragraph(line, has_names=not directive)
        function = next(
            (one for one in top.named_children if _is(one, "function_definition")), None
        )
        return self._entity_of(top, function if top.type == "template_declaration" else None)

    def _entity_of(self, whole: Node, function: Node | None) -> OutlineItem:
        if whole.id not in self._entities:
            describe = functools.partial(
                OutlineItem, file=self._source.name, lines=_lines_of(whole)
            )
            if function and (body := function.child_by_field_name("body")):
                head = _text(whole)[: body.start_byte - whole.start_byte]
                is_local = bool(re.search(r"\b(static|inline|template|constexpr)\b", head))
                is_local |= not _is(function.parent, "translation_unit")
                entity = describe(
                    ItemKind.FUNCTION, names=_function_name(function), is_local=is_local
                )
            elif _is_prototype(whole):
                entity = describe(ItemKind.PROTOTYPE, names=_function_name(whole))
            else:
                entity = describe(ItemKind.DECLARATION, names=_declared_names(_text(whole)))
            self._entities[whole.id] = entity
        return self._entities[whole.id]

    def _paragraph(self, line: int, *, has_names: bool) -> OutlineItem:
        """For what the parser cannot read, such as a table between two macros."""
        first = line
        while has_names and self._lines[first - 1].strip():
            first -= 1
        names = _declared_names(self._lines[first]) if has_names else ()
        return OutlineItem(ItemKind.DECLARATION, self._source.name, range(first, line + 1), names)


@functools.lru_cache(maxsize=256)
def outline_of(source: Source, view: frozenset[int], decorations: frozenset[str]) -> Outline:
    return Outline(source, view, decorations)


def _plain_lines(source: Source, view: frozenset[int], decorations: frozenset[str]) -> list[str]:
    """The kept code, without what would mislead a parser that knows no macros."""
    kept = source.lines_in(view) - source.directive_at.keys()
    text = "\n".join(code if line in kept else "" for line, code in enumerate(source.code))
    words = "|".join([*decorations, r"__attribute__ *\(\(.*\)\)", "__restrict__", "restrict"])
    lines = re.sub(rf"\b({words})(?!\w)", lambda word: " " * len(word[0]), text).split("\n")
    before = ""
    for line, code in enumerate(lines):
        is_apart = before.endswith((";", "{", "}")) or not code[:1].isspace()
        if is_apart and _LONE_MACRO.fullmatch(code):
            following = next((one.strip() for one in lines[line + 1 : line + 4] if one.strip()), "")
            if not following.startswith("{"):
                lines[line] += ";"
        before = lines[line].strip() or before
    return lines


def _is(node: Node | None, *types: str) -> bool:
    return node is not None and node.type in types


def _outermost_function(path: list[Node]) -> Node | None:
    return next((node for node in reversed(path) if node.type == "function_definition"), None)


def _text(node: Node) -> str:
    return (node.text or b"").decode("latin-1")


def _lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _function_declarator(node: Node | None) -> Node | None:
    while node and node.type != "function_declarator":
        is_reference = node.type == "reference_declarator"
        node = node.named_children[-1] if is_reference else node.child_by_field_name("declarator")
    return node


def _is_prototype(node: Node) -> bool:
    function = _function_declarator(node) if node.type == "declaration" else None
    return bool(function) and "=" not in _text(node) and "(*" not in _text(node).partition(")")[0]


def _function_name(node: Node) -> tuple[str, ...]:
    """The last word of it, if a macro or a class is a part of the name."""
    function = _function_declarator(node)
    name = function.child_by_field_name("declarator") if function else None
    return tuple(_NAME.findall(_text(name).partition("<")[0])[-1:]) if name else ()


def _declared_names(text: str) -> tuple[str, ...]:
    """Those by which other code refers to it, and perhaps a few more."""
    if not re.match(r"\s*(typedef\s+)?enum\b", text):
        text = re.sub(r"(?s)\{.*\}|=.*", "{", text)
    names = _DECLARED.findall(re.sub(r"\[[^\]]*", "[", text))
    return tuple(name for name in names if not _KEYWORD.fullmatch(name) or name == names[-1])
