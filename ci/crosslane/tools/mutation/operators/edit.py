"""What the operators share."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Kind
from crosslane.tools.mutation.syntax import text

Edit = tuple[Kind, Node, str]  # the node, and the text that takes its place

_INTEGER = re.compile(r"(-?(?:0[xX][\da-fA-F]+|0[bB][01]+|[1-9]\d*|0))([uUlL]*)")
_LOOSE = {"binary_expression", "conditional_expression", "assignment_expression"}


def integer(node: Node) -> int | None:
    match = _INTEGER.fullmatch(text(node)) if node.type == "number_literal" else None
    return int(match[1], 0) if match else None


def written_like(node: Node, value: int) -> str:
    match = _INTEGER.fullmatch(text(node))
    assert match
    return (hex(value) if "x" in match[1].lower() else str(value)) + match[2]


def operand(node: Node) -> str:
    """Its text, safe to put beside any operator."""
    return f"({text(node)})" if node.type in _LOOSE else text(node)


def call(name: str, arguments: Iterable[Node | str]) -> str:
    return f"{name}({', '.join(one if isinstance(one, str) else text(one) for one in arguments)})"
