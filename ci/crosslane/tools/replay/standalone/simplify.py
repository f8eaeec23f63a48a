"""Take out of an adapter's C what one call does not need.

repro.c has no reply to fill in, so it compiles only without the statements that do. The branches
for other paths go too, with all that only they use. Code that fits no rule stays as it is.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator

from more_itertools import map_reduce
from tree_sitter import Node

from crosslane.support.c_syntax import walk
from crosslane.tools.replay.standalone.c_text import declared_name, parse, text_of

Edit = tuple[int, int, str]  # the bytes from and to, and their replacement
_TRUTHS = {"true": True, "false": False}
_NOTHING = "{}"
# What only tells the host of a call, or quiets a warning.
_IDLE = re.compile(
    r"([\w.>-]+->response->\w+ = |(XL_SET_TEXT|memcpy)\([\w.>-]+->response->).*"
    r"|(\w+) = \3;|\(void\)\w+;|\(\(void\)\(\w+\)\);",
    re.S,
)


def without_runner(text: str, path: str) -> str:
    """The program makes its call once, without checks, and ends if that is declined."""
    text = re.sub(
        r'\bxl_path_is\([\w.>-]+, "([^"]*)"\)', lambda found: _literal(found[1] == path), text
    )
    text = re.sub(r" *xl_expect_signature\(.*\n", "", text)
    text = re.sub(r"\bXL_CHECKED\((\w+)\)", r"\1", text)
    text = re.sub(r"\bXL_MEASURED\([\w.>-]+\)", "if (true)", text)
    text = re.sub(r"[\w.>-]+->response->status == XL_DONE", "true", text)
    return re.sub(r"\bxl_checks_kernels\b", "false", text).replace("__attribute__((unused)) ", "")


def simplify_once(text: str) -> str:
    root = parse(text)
    for rule in _RULES:
        if edits := sorted(rule(root), key=lambda edit: (edit[0], -edit[1])):
            return _applied(text.encode(), edits).decode()
    return text


def _applied(code: bytes, edits: list[Edit]) -> bytes:
    """Of edits that overlap, the inner ones wait for the next round."""
    pieces, done = [], 0
    for start, end, replacement in edits:
        if start >= done:
            pieces += [code[done:start], replacement.encode()]
            done = end
    return b"".join([*pieces, code[done:]])


def _literal(truth: bool) -> str:
    return "true" if truth else "false"


def _truth(node: Node | None) -> bool | None:
    return _TRUTHS.get(text_of(node).strip("()"))


def _fields(node: Node, *names: str) -> list[Node | None]:
    return [node.child_by_field_name(name) for name in names]


def _of_type(node: Node | None, kind: str) -> list[Node]:
    return [part for part in walk(node) if part.type == kind] if node else []


def _is_pure(node: Node | None) -> bool:
    effects = "call_expression", "assignment_expression", "update_expression"
    return not any(_of_type(node, kind) for kind in effects)


def _replacing(node: Node, text: str) -> Edit:
    return node.start_byte, node.end_byte, text


def _expressions(root: Node) -> Iterator[Edit]:
    for node in walk(root):
        operator = text_of(node.child_by_field_name("operator"))
        if operator == "!" and (truth := _truth(node.named_children[-1])) is not None:
            yield _replacing(node, _literal(not truth))
        elif operator in ("&&", "||"):
            left, right = _fields(node, "left", "right")
            decisive = operator == "||"  # the truth of one side that settles the whole
            if _truth(left) is decisive or (_truth(right) is decisive and _is_pure(left)):
                yield _replacing(node, _literal(decisive))
            elif (not decisive) in (_truth(left), _truth(right)):
                yield _replacing(node, text_of(left if _truth(left) is None else right))
        elif node.type == "conditional_expression":
            condition, yes, no = _fields(node, "condition", "consequence", "alternative")
            if (truth := _truth(condition)) is not None:
                yield _replacing(node, text_of(yes if truth else no))


def _statements(root: Node) -> Iterator[Edit]:
    """A statement that goes becomes an empty block, which is legal wherever it stood."""
    for node in walk(root):
        if node.type == "expression_statement" and _IDLE.fullmatch(text_of(node)):
            yield _replacing(node, _NOTHING)
        elif node.type == "if_statement":
            condition, yes, other = _fields(node, "condition", "consequence", "alternative")
            no = other.named_children[-1] if other else None
            if (truth := _truth(condition)) is not None:
                yield _replacing(node, _moved(yes if truth else no, node))
            elif yes and no and _is_empty(no):
                yield yes.end_byte, node.end_byte, ""
            elif _is_empty(yes) and not no and _is_pure(condition):
                yield _replacing(node, _NOTHING)
        elif node.type == "compound_statement":
            for inner in (one for one in node.named_children if _is_empty(one)):
                before = inner.prev_sibling or inner
                while before.type == "comment" and before.prev_sibling:
                    before = before.prev_sibling
                yield before.end_byte, inner.end_byte, ""


def _is_empty(node: Node | None) -> bool:
    return bool(node) and re.fullmatch(r"\{\s*\}", text_of(node)) is not None


def _moved(statement: Node | None, place: Node) -> str:
    """A branch, laid out to stand in the place of its `if`."""
    if not statement:
        return _NOTHING
    text, is_in_block = text_of(statement), place.parent and place.parent.type == statement.type
    if statement.type == "compound_statement":
        if not is_in_block or _is_empty(statement) or _declares(statement):
            return text
        text = text[1:-1].strip("\n")
    else:
        text = " " * statement.start_point.column + text
    return textwrap.indent(textwrap.dedent(text), " " * place.start_point.column).strip()


def _declares(block: Node) -> bool:
    return any(part.type == "declaration" for part in block.named_children)


def _mentions(scope: Node | None, name: str) -> list[Node]:
    return [one for one in _of_type(scope, "identifier") if text_of(one) == name]


def _never_changes(scope: Node | None, name: str) -> bool:
    return not re.search(rf"(?<!bool )\b{name} *[|&^]?=(?!=)|(?<!&)&{name}\b", text_of(scope))


def _variables(root: Node) -> Iterator[Edit]:
    """Those that are a constant truth, and those that only dropped code used."""
    for block in _of_type(root, "compound_statement"):
        declarations = [one for one in block.named_children if one.type == "declaration"]
        mentions = map_reduce(_of_type(block, "identifier") if declarations else [], text_of)
        for node in declarations:
            declarator, *more = node.children_by_field_name("declarator")
            name, value = declared_name(declarator), declarator.child_by_field_name("value")
            uses = [one for one in mentions.get(name, []) if one.start_byte >= node.end_byte]
            is_constant = _truth(value) is not None and _never_changes(block, name)
            if not more and (is_constant or not uses):
                yield from (_replacing(use, text_of(value)) for use in uses)
                yield _replacing(node, _NOTHING)
                return


def _called_functions(root: Node) -> Iterator[tuple[Node, list[Node]]]:
    """Each with its calls, unless its address is taken."""
    calls = map_reduce(_of_type(root, "call_expression"), lambda one: text_of(one.children[0]))
    mentions = Counter(map(text_of, _of_type(root, "identifier")))
    for function in (one for one in root.named_children if one.type == "function_definition"):
        name = declared_name(function)
        if name in calls and mentions[name] == len(calls[name]) + 1:
            yield function, calls[name]


def _functions(root: Node) -> Iterator[Edit]:
    """Those that have nothing left to do, and parameters that always get the same truth."""
    for function, sites in _called_functions(root):
        body = function.child_by_field_name("body")
        if result := re.fullmatch(r"\{\s*(?:return (true|false);\s*)?\}", text_of(body)):
            for site in sites:
                if result[1]:
                    yield _replacing(site, result[1])
                elif site.parent and site.parent.type == "expression_statement":
                    yield _replacing(site.parent, _NOTHING)
            return
        parameters = _of_type(function, "parameter_list")[0].named_children
        lists = [site.named_children[-1].named_children for site in sites]
        for index, parameter in enumerate(parameters[1:], 1):
            given = [arguments[index] for arguments in lists if index < len(arguments)]
            values, name = set(map(text_of, given)), declared_name(parameter)
            if values in ({"true"}, {"false"}) and _never_changes(body, name):
                yield from (_replacing(use, *values) for use in _mentions(body, name))
                for node in parameter, *given:  # each goes with the comma before it
                    yield (node.prev_named_sibling or node).end_byte, node.end_byte, ""
                return


_RULES: tuple[Callable[[Node], Iterator[Edit]], ...] = (
    _expressions,
    _statements,
    _variables,
    _functions,
)
