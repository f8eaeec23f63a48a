"""The entries of an initializer, each as an expression that names it."""

from dataclasses import dataclass

from tree_sitter import Node

from crosslane.change.unit import declared_name


@dataclass(frozen=True)
class TableEntry:
    table: str
    expression: str  # like `weights[3]` or `traits[TYPE_Q8].dot`
    declaration: Node


def _text(node: Node) -> str:
    return (node.text or b"").decode("latin-1")


def entry_at(node: Node) -> TableEntry | None:
    """None unless the node lies within the braces that initialize a variable."""
    chain = [node]
    while chain[-1].type != "init_declarator":
        if not (parent := chain[-1].parent) or parent.type.endswith("_statement"):
            return None
        chain.append(parent)
    declarator, declaration = chain[-1].child_by_field_name("declarator"), chain[-1].parent
    if len(chain) < 3 or chain[-2].type != "initializer_list" or not (declarator and declaration):
        return None
    name, rank = declared_name(declarator), _text(declarator).count("[")
    path, steps = name, chain[-2::-1]
    while len(steps) > 1 and steps[0].type == "initializer_list":
        item = steps[1] if steps[1].is_named else _beside(steps[1])
        if not item or not (step := _step(steps[0], item, is_array=rank > 0)):
            break
        path, rank = path + step, rank - step.count("[")
        steps = steps[2 if item.type == "initializer_pair" else 1 :]
    return TableEntry(name, path, declaration)


def _beside(punctuation: Node) -> Node | None:
    return punctuation.prev_named_sibling or punctuation.next_named_sibling


def _step(items: Node, item: Node, *, is_array: bool) -> str:
    """A field that is given by its position alone has no name here."""
    if designators := item.children_by_field_name("designator"):
        text = "".join(map(_text, designators))
        return "" if "..." in text else text
    earlier = items.named_children[: items.named_children.index(item)]
    for distance, one in enumerate(reversed(earlier), 1):
        if designators := one.children_by_field_name("designator"):
            return f"[({_text(designators[0])[1:-1]}) + {distance}]" if is_array else ""
    return f"[{len(earlier)}]" if is_array else ""
