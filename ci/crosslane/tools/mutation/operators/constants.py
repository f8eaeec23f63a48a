"""A wrong integer: a bound, a remainder, a shift, a mask, a lane or an offset."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Edit, MutationKind
from crosslane.tools.mutation.syntax import ancestors, arguments_of, callee, field, integer, text

_WRAPPERS = {"parenthesized_expression", "cast_expression", "unary_expression"}
# The bound of an inequality is moved with the whole comparison.
_BY_OPERATOR = {
    **dict.fromkeys(("==", "!=", "%"), MutationKind.BOUND),
    **dict.fromkeys(("<<", ">>", "<<=", ">>="), MutationKind.SHIFT),
    **dict.fromkeys(("&", "|", "^", "&=", "|=", "^="), MutationKind.MASK),
    **dict.fromkeys(("+", "-", "*", "/", "+=", "-="), MutationKind.OFFSET),
}
_BY_CALLEE = {
    MutationKind.SHIFT: re.compile(
        r"_mm\d*_s[lr][la]i_.*|vs(h[lr]|[lr]i).*|__riscv_vn?s[lr][la].*"
    ),
    MutationKind.MASK: re.compile(r".*mask.*|__riscv_v(and|x?or).*"),
    MutationKind.LANE: re.compile(
        r".*(blend|shuffle|permute|extract|insert|lane|vget|slide|setr?_).*", re.I
    ),
}
_SPLAT = re.compile(r"_mm\d*_set1_.*|vdupq?_n_.*")
_BITWISE = re.compile(r"_mm\d*_(and|andnot|x?or)_.*|v(and|orr|eor|bic|bsl|tst)q?_.*")
# Their last argument is a rounding mode or a vector length, which have operators of their own.
_OTHER_LAST = re.compile(r"_mm\d*_cvtps_ph|__riscv_(?!vget|vset_).*")


def wrong_constants(node: Node) -> Iterator[Edit]:
    value = integer(node)
    if value is not None and (kind := _role(node)):
        for wrong in _neighbours(value, kind):
            yield kind, node, _written_like(text(node), wrong)


def _written_like(literal: str, value: int) -> str:
    suffix = literal.removeprefix(literal.rstrip("uUlL"))
    return (hex(value) if "x" in literal.lower() else str(value)) + suffix


def _neighbours(value: int, kind: MutationKind) -> list[int]:
    if kind is MutationKind.MASK and value > 0:
        top = 1 << (value.bit_length() - 1)
        return [value ^ top, value & (value - 1)] if value != top else [value << 1]
    return [value + 1] if value == 0 else [value - 1, value + 1]


def _role(node: Node) -> MutationKind | None:
    user = node.parent
    while user and user.type in _WRAPPERS:
        node, user = user, user.parent
    if not user:
        return None
    match user.type:
        case "binary_expression" | "assignment_expression":
            return _BY_OPERATOR.get(field(user, "operator"))
        case "subscript_expression" | "subscript_argument_list":
            return MutationKind.LANE
        case "initializer_list" if user.named_child_count > 1:
            return MutationKind.LANE
        case "conditional_expression":
            return MutationKind.OFFSET
        case "init_declarator" if user.parent and user.parent.parent:
            return MutationKind.BOUND if user.parent.parent.type == "for_statement" else None
        case "argument_list" if user.parent:
            return _role_of_argument(node, user.parent)
    return None


def _role_of_argument(node: Node, call: Node) -> MutationKind | None:
    name = callee(call)
    if not name or (node == arguments_of(call)[-1] and _OTHER_LAST.fullmatch(name)):
        return None
    if _SPLAT.fullmatch(name):
        outer = next((callee(one) for one in ancestors(call) if callee(one)), "")
        is_mask = _BITWISE.fullmatch(outer) or text(node).lower().startswith("0x")
        return MutationKind.MASK if is_mask else MutationKind.OFFSET
    return next(
        (kind for kind, names in _BY_CALLEE.items() if names.fullmatch(name)), MutationKind.OFFSET
    )
