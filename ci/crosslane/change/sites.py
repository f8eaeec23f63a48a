"""The block that a token lies in, and how to put a probe there.

A site is the smallest part of a function that can be skipped while the rest runs: a statement, an
arm of ?:, the right side of && or ||, the step of a loop or its closing test, a label of a switch,
or a default argument.
"""

import re
from dataclasses import dataclass

from tree_sitter import Node

HIT = "\0"  # stands for an expression that notes the probe and is true

_SEQUENCES = "compound_statement", "case_statement", "labeled_statement"
_DECLARATIONS = "declaration", "type_definition", "alias_declaration", "static_assert_declaration"
_UNEVALUATED = (
    *("sizeof_expression", "alignof_expression", "decltype", "template_argument_list"),
    *("array_declarator", "static_assert_declaration", "enumerator", "gnu_asm_input_operand"),
    *("generic_expression", "noexcept", "bitfield_clause", "subscript_designator"),
)
_AND, _OR = ("&&", "and"), ("||", "or")
_BRANCHES = re.compile(rb"[?{]|&&|\|\||\b(if|for|while|case|and|or)\b")
_ABORTS = re.compile(
    rb"(\w+::)?(\w*abort|__assert\w*|_?exit|terminate|__builtin_(trap|unreachable))"
)
_LOGS = re.compile(rb"(std::)?(v?f?printf|f?puts|perror|fflush|(\w+_)?log_internal)")
_HAS_EFFECT = re.compile(rb"\+\+|--|[^=!<>]=[^=]|[(,]\s*&")
_NULL_GUARD = re.compile(rb"\(?(\w+)\)?\s*\?\s*\(?\1\)?->[\w\[\]]+\s*:\s*0")
_TEXT = re.compile(rb'"(?:\\.|[^\\"\n])*"')


@dataclass(frozen=True)
class ProbeSite:
    node: Node
    # Where, and what. There are none if the parser did not follow the code.
    insertions: tuple[tuple[int, str], ...] = ()
    is_in_expression: bool = False

    @property
    def is_inert(self) -> bool:
        """Whether it can only log or abort, or does nothing."""
        return _is_inert(self.node) or _follows_an_abort(self.node)

    @property
    def is_null_guard(self) -> bool:
        """Whether it is the 0 of `p ? p->field : 0`."""
        whole = self.node.parent
        is_last = whole and whole.child_by_field_name("alternative") == self.node
        return bool(whole and is_last and _NULL_GUARD.fullmatch(whole.text or b""))

    @property
    def is_doomed(self) -> bool:
        """Whether it can only abort. What was deleted beside any other site may have mattered."""
        aborts = _is_inert(self.node) and _ABORTS.search(_TEXT.sub(b"", self.node.text or b""))
        return bool(aborts) or _follows_an_abort(self.node)


def entry_of(function: Node) -> ProbeSite:
    body = function.child_by_field_name("body")
    if body is None or body.type != "compound_statement":
        return ProbeSite(function)
    return ProbeSite(function, ((body.start_byte + 1, f"(void){HIT};"),))


def site_of(node: Node, function: Node) -> ProbeSite:
    """`function` is the definition that holds the node."""
    inner: ProbeSite | None = None
    while node != function and (parent := node.parent):
        if node.is_error and _BRANCHES.search(node.text or b""):
            return ProbeSite(node)
        if node.type in _UNEVALUATED or _is_constant_part(node, parent):
            inner = None
        if parent.type == "lambda_expression" and node.type == "compound_statement":
            return inner or entry_of(parent)
        if found := _statement_site(node, parent):
            return inner or found
        inner = inner or _expression_site(node, parent)
        node = parent
    return inner or entry_of(function)


def arms_of(operator: Node) -> list[Node]:
    """What a new `if`, `else`, `?`, `&&` or `||` chooses among, though it may be old code."""
    fields = {"if": ("consequence",), "?": ("consequence", "alternative")}
    fields |= dict.fromkeys((*_AND, *_OR), ("right",))
    fields |= {"while": ("body",), "for": ("body",)}
    if not (parent := operator.parent):
        return []
    if operator.type == "else":
        return parent.named_children[:1]
    arms = map(parent.child_by_field_name, fields.get(operator.type, ()))
    return [arm for arm in arms if arm]


def is_straight(function: Node) -> bool:
    body = function.child_by_field_name("body")
    return bool(body and not _BRANCHES.search((body.text or b"")[1:]))


def is_evaluated(node: Node) -> bool:
    while parent := node.parent:
        if node.type in _UNEVALUATED or _is_constant_part(node, parent):
            return False
        if parent.type == "compound_statement":
            return True
        node = parent
    return False


def _is_constant_part(node: Node, parent: Node) -> bool:
    words = {child.text for child in parent.children if child.child_count < 2}
    if parent.type == "declaration":
        return bool(words & {b"static", b"constexpr"})
    if parent.type == "if_statement" and b"constexpr" in words:
        return node == parent.child_by_field_name("condition")
    return parent.type == "case_statement" and node == parent.child_by_field_name("value")


def _statement_site(node: Node, parent: Node) -> ProbeSite | None:
    is_statement = node.type.endswith("_statement") or node.type == "for_range_loop"
    is_listed = parent.type in _SEQUENCES
    if not (is_statement or (is_listed and (node.type in _DECLARATIONS or node.is_error))):
        return None
    if node.type == "case_statement":
        colon = next((child for child in node.children if child.type == ":"), None)
        # So that a fall from the label above does not count.
        ends = colon and ((node.start_byte, "if (0) {"), (colon.end_byte, f"(void){HIT};}}"))
        return ProbeSite(node, ends or ())
    if node.type == "labeled_statement" and is_listed:  # a goto skips what stands before it
        return ProbeSite(node, ((node.children[1].end_byte, f"(void){HIT};"),))
    if node.type == "compound_statement":
        is_switch = parent.type == "switch_statement"
        has_own = is_switch or parent.type == "function_definition"
        return None if has_own else ProbeSite(node, ((node.start_byte + 1, f"(void){HIT};"),))
    if parent.parent and parent.parent.type == "switch_statement" and is_listed:
        return None  # before the first label, where nothing runs
    if not (previous := node.prev_sibling) or parent.type in ("init_statement", "condition_clause"):
        return None
    # After what comes before it, so that a pragma stays next to its loop.
    if is_listed:
        return ProbeSite(node, ((previous.end_byte, f"(void){HIT};"),))
    return ProbeSite(node, ((previous.end_byte, f"{{(void){HIT};"), (node.end_byte, "}")))


def _expression_site(node: Node, parent: Node) -> ProbeSite | None:
    field = parent.child_by_field_name
    if parent.type == "conditional_expression" and node.is_named:
        condition = field("condition")
        if not condition or node == condition or _is_literal(condition):
            return None
        if not field("consequence"):
            return ProbeSite(node, ((node.start_byte, f"({HIT}, "), (node.end_byte, ")")), True)
        # The arms stay as they are, since their types and their being constant matter.
        test = f") && {HIT})" if node == field("consequence") else f") || !{HIT})"
        return ProbeSite(node, ((condition.start_byte, "(("), (condition.end_byte, test)), True)
    if parent.type == "binary_expression" and node == field("right"):
        operator, left = field("operator"), field("left")
        if operator and left and operator.type in (*_AND, *_OR) and not _is_literal(left):
            test = f" {HIT} && " if operator.type in _AND else f" !{HIT} || "
            return ProbeSite(node, ((operator.end_byte, test),), True)
    if parent.type == "for_statement" and node == field("update"):
        return ProbeSite(node, ((node.start_byte, f"(void){HIT}, "),), True)
    if parent.type == "do_statement" and node == field("condition") and not _is_literal(node):
        return ProbeSite(node, ((node.start_byte + 1, f"(void){HIT}, "),), True)
    if node == field("default_value") and node.type != "initializer_list" and _is_value(node):
        return ProbeSite(node, ((node.start_byte, f"((void){HIT}, "), (node.end_byte, ")")), True)
    return None


def _is_value(node: Node) -> bool:
    """After a comma, a null pointer constant would be a mere integer."""
    return node.text not in (b"0", b"__null")


def _is_literal(node: Node) -> bool:
    """The compiler decides such a condition, so its arms are no blocks."""
    if node.type in _UNEVALUATED:
        return True
    return not node.type.endswith("identifier") and all(map(_is_literal, node.named_children))


def _called(node: Node) -> bytes:
    while node.type in ("expression_statement", "parenthesized_expression") and node.named_children:
        node = node.named_children[0]
    callee = node.child_by_field_name("function") if node.type == "call_expression" else None
    return (callee.text or b"") if callee else b""


def _is_inert(node: Node) -> bool:
    if node.type == "case_statement":
        value = node.child_by_field_name("value")
        body = [one for one in node.named_children if one != value]
        if not body and (following := node.next_named_sibling):  # it shares the next label's
            return _is_inert(following)
        return bool(body) and _ends_in_an_abort(body) and _are_inert(body)
    if node.type == "compound_statement":
        return _are_inert(node.named_children)
    if node.type == "do_statement":
        body_node, condition = map(node.child_by_field_name, ("body", "condition"))
        return bool(body_node and condition and _is_inert(body_node) and _is_literal(condition))
    code = _TEXT.sub(b"", node.text or b"")
    if _ABORTS.fullmatch(called := _called(node)) or node.type == "throw_statement":
        return True
    if _LOGS.fullmatch(called):
        return not _HAS_EFFECT.search(code)
    return bool(re.fullmatch(rb"(\(\s*void\s*\)\s*(sizeof\b[^;]*|[(\s]*\w+[)\s]*))?;", code))


def _are_inert(statements: list[Node]) -> bool:
    for one in statements:
        if not _is_inert(one):
            return False
        if _ends_in_an_abort([one]):
            break
    return True


def _ends_in_an_abort(statements: list[Node]) -> bool:
    return any(
        _ABORTS.fullmatch(_called(one))
        or (one.type == "compound_statement" and _ends_in_an_abort(one.named_children))
        for one in statements
    )


def _follows_an_abort(node: Node) -> bool:
    is_listed = node.parent is not None and node.parent.type in _SEQUENCES
    previous = node.prev_named_sibling if is_listed and node.type != "case_statement" else None
    return previous is not None and _ends_in_an_abort([previous])
