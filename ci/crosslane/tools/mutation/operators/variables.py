"""The slips of a copied line: the wrong one of two like variables, or a forgotten index or step."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from crosslane.support.c_syntax import walk
from crosslane.tools.mutation.mutant import Edit, MutationKind
from crosslane.tools.mutation.syntax import ancestors, field, text

_HALVES = ("low", "high"), ("lo", "hi"), ("lower", "upper"), ("even", "odd"), ("first", "second")
_NUMBERED = re.compile(r"(.*?)(\d+)")


def declarations(function: Node) -> dict[str, int]:
    """Each variable and parameter, with the byte at which it is first declared."""
    declared = [node for node in walk(function) if node.type == "identifier" and _declares(node)]
    return {text(node): node.start_byte for node in reversed(declared)}


def wrong_variables(node: Node, declared: Mapping[str, int]) -> Iterator[Edit]:
    if node.type == "identifier" and text(node) in declared and not _declares(node):
        for kind, other in _lookalikes(text(node)):
            if declared.get(other, node.start_byte) < _statement_start(node):
                yield kind, node, other
    if _is_index(node) and node.type != "number_literal":
        yield MutationKind.LANE, node, "0"
    if _is_side_step(node):
        yield MutationKind.OFFSET, node, "(void)0"


def _declares(node: Node) -> bool:
    return bool(node.parent and node in node.parent.children_by_field_name("declarator"))


def _statement_start(node: Node) -> int:
    """A variable cannot stand in its own initializer."""
    around = (one for one in ancestors(node) if one.type == "init_declarator")
    return next(around, node).start_byte


def _lookalikes(name: str) -> Iterator[tuple[MutationKind, str]]:
    words = name.split("_")
    for one, other in (pair[::order] for pair in _HALVES for order in (1, -1)):
        if one in words:
            yield MutationKind.HALF, "_".join(other if word == one else word for word in words)
    if numbered := _NUMBERED.fullmatch(name):
        stem, digits = numbered.groups()
        for step in -1, 1:
            yield MutationKind.LANE, f"{stem}{int(digits) + step:0{len(digits)}}"


def _is_index(node: Node) -> bool:
    parent = node.parent
    return parent is not None and (
        parent.type == "subscript_argument_list" or node == parent.child_by_field_name("index")
    )


def _is_side_step(node: Node) -> bool:
    """A loop's step of a variable that its condition does not read, such as a second pointer."""
    if node.type not in ("update_expression", "assignment_expression"):
        return False
    loop = next(one for one in ancestors(node) if one.type != "comma_expression")
    steps = loop.child_by_field_name("update")
    is_step = steps is not None and steps.start_byte <= node.start_byte < steps.end_byte
    stepped = re.escape(field(node, "argument") or field(node, "left"))
    return is_step and not re.search(rf"\b{stepped}\b", field(loop, "condition"))
