"""Mistakes in plain C: comparisons, terms, and the types of variables."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Edit, MutationKind
from crosslane.tools.mutation.syntax import declared_name, field, operand, text

# A comparison moves by one with another operator, and the other way with another bound.
_OFF_BY_ONE = {"<": ("<=", "-"), "<=": ("<", "+"), ">": (">=", "+"), ">=": (">", "-")}
_BLOCK_LENGTH = re.compile(r"BLOCK|\bQK")
_OTHER_SIGN = {"int8_t": "uint8_t", "int16_t": "uint16_t", "uint8_t": "int8_t"}
_NARROWER = {"int": "int16_t", "int32_t": "int16_t", "float": "_Float16", "double": "float"}


def wrong_expressions(node: Node, function: Node) -> Iterator[Edit]:
    match node.type:
        case "binary_expression":
            yield from _binary(node, text(function))
        case "assignment_expression":
            yield from _assignment(node)
        case "declaration":
            yield from _declaration(node, text(function))


def _binary(node: Node, function: str) -> Iterator[Edit]:
    left, sign, right = (node.child_by_field_name(name) for name in ("left", "operator", "right"))
    if not (left and sign and right):
        return
    symbol = text(sign)
    if symbol in _OFF_BY_ONE:
        other, away = _OFF_BY_ONE[symbol]
        yield MutationKind.BOUND, node, f"{text(left)} {other} {text(right)}"
        if not _counts_whole_blocks(text(left), function):
            yield MutationKind.BOUND, node, f"{text(left)} {symbol} {operand(right)} {away} 1"
    if symbol in ("<<", ">>"):
        yield MutationKind.SHIFT, sign, "<<" if symbol == ">>" else ">>"
    if symbol in ("+", "-", "|"):
        yield MutationKind.TERM, node, text(left)
    if symbol == "*":
        yield MutationKind.TERM, node, text(right if left.type == "number_literal" else left)
    if symbol == "&":
        yield MutationKind.MASK, node, text(left)
    if symbol in ("-", "/"):
        yield MutationKind.OPERANDS, node, f"{operand(right)} {symbol} {operand(left)}"


def _counts_whole_blocks(counter: str, function: str) -> bool:
    """Rows are whole blocks, so a counter that steps by blocks never lands one element off."""
    steps = re.findall(rf"\b{re.escape(counter)}(?: [-+]= ([^,;)]*)|\+\+|--)", function)
    return bool(steps) and all(map(_BLOCK_LENGTH.search, steps))


def _assignment(node: Node) -> Iterator[Edit]:
    is_statement = node.parent and node.parent.type == "expression_statement"
    if is_statement and field(node, "operator") in ("+=", "-=", "|="):
        yield MutationKind.TERM, node, "(void)0"


def _declaration(node: Node, function: str) -> Iterator[Edit]:
    kind, declarator = node.child_by_field_name("type"), node.child_by_field_name("declarator")
    if not (kind and declarator) or (node.parent and node.parent.type == "for_statement"):
        return
    name = re.escape(declared_name(declarator))
    is_pointer = text(declarator).startswith("*")
    # The sign of what a pointer points to matters only where it is read.
    if text(kind) in _OTHER_SIGN and (not is_pointer or re.search(rf"[^&\w]{name}\[", function)):
        yield MutationKind.SIGNEDNESS, kind, _OTHER_SIGN[text(kind)]
    variable = rf"(?<!\.)(?<!->)\b{name}\b"  # and not a member of the same name
    accumulates = re.search(rf"{variable}\s*(\+=|=[^;]*{variable})", function)
    if text(kind) in _NARROWER and accumulates and not is_pointer:
        yield MutationKind.ACCUMULATOR, kind, _NARROWER[text(kind)]
