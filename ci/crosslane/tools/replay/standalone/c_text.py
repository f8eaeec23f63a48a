"""C as text: the branches of its conditionals that count, and its top-level definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from crosslane.support.c_syntax import parse_c, walk

_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*?)\s*(//.*)?")
_TEST = re.compile(r"(!?) *defined[ (]*([A-Za-z]\w*)\)?")  # a compiler's own names start with _
_MACROS = "preproc_def", "preproc_function_def"
_DEFINITIONS = *_MACROS, "function_definition", "type_definition", "declaration", "enum_specifier"


def parse(text: str) -> Node:
    return parse_c(text.encode()).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def declared_name(node: Node) -> str:
    while inner := node.child_by_field_name("declarator") or (
        node.type == "parenthesized_declarator" and node.named_children[0]
    ):
        node = inner
    return text_of(node)


def active_lines(text: str, defined: set[str]) -> Iterator[str]:
    """`defined` grows on the way. A conditional that only a compiler can decide stays whole."""
    levels: list[list[bool]] = []  # whether each branch so far is taken; empty if undecided
    for line in text.splitlines():
        match = _DIRECTIVE.fullmatch(line)
        word, rest = match.group(1, 2) if match else ("", "")
        if word in ("if", "ifdef", "ifndef"):
            test = {"if": "", "ifdef": "defined ", "ifndef": "!defined "}[word] + rest
            levels.append([] if (holds := _holds(test, defined)) is None else [holds])
        elif word in ("elif", "else") and levels[-1]:
            levels[-1].append(
                not any(levels[-1]) and (word == "else" or bool(_holds(rest, defined)))
            )
        is_decided = word.startswith(("if", "el", "endif")) and bool(levels[-1])
        if word == "endif":
            levels.pop()
        if not is_decided and all(level[-1] for level in levels if level):
            defined.update(re.findall(r"^\w+", rest) if word == "define" else ())
            yield line


def _holds(test: str, defined: set[str]) -> bool | None:
    if re.sub(r"&&|\|\|| ", "", _TEST.sub("", test)):
        return None
    return any(
        all((name in defined) != bool(negated) for negated, name in _TEST.findall(choice))
        for choice in test.split("||")
    )


@dataclass(frozen=True)
class Definition:
    text: str  # with the comment above it
    names: frozenset[str]
    uses: tuple[str, ...]


def definitions(text: str) -> Iterator[Definition]:
    """Prototypes are left out. What stands in a conditional is one definition."""
    lines = text.split("\n")
    for node in parse(text).named_children:
        parts = node.named_children if node.type.startswith("preproc_if") else [node]
        names = frozenset(name for part in parts for name in _defined_names(part))
        if not names:
            continue
        first = node.start_point.row
        while first and lines[first - 1].startswith("//"):
            first -= 1
        last = node.end_point.row
        if node.end_point.column == 0:  # a macro takes its line's end with it
            last -= 1
        yield Definition("\n".join(lines[first : last + 1]), names, tuple(_used_names(node)))


def _defined_names(node: Node) -> Iterator[str]:
    if node.type in _MACROS:
        yield text_of(node.child_by_field_name("name"))
    elif node.type in _DEFINITIONS and not text_of(node).startswith("extern"):
        for declarator in node.children_by_field_name("declarator"):
            is_function = any(part.type == "function_declarator" for part in walk(declarator))
            if node.type != "declaration" or not is_function or "=" in text_of(declarator):
                yield declared_name(declarator)
        if node.type != "function_definition":
            enumerators = (part for part in walk(node) if part.type == "enumerator")
            yield from (text_of(part.child_by_field_name("name")) for part in enumerators)


def _used_names(node: Node) -> Iterator[str]:
    parts = list(walk(node))
    own = {
        declared_name(declarator)
        for part in parts[1:]
        if part.type in ("declaration", "parameter_declaration")
        for declarator in part.children_by_field_name("declarator")
    }
    for part in parts:
        if part.type == "preproc_arg":
            yield from re.findall(r"\w+", text_of(part))
        elif part.type == "type_identifier" or (
            part.type == "identifier" and text_of(part) not in own
        ):
            yield text_of(part)
