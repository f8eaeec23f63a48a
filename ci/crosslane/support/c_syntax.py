"""C and C++ as tree-sitter reads them."""

from collections.abc import Iterator

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree


def parse_c(source: bytes, *, is_cpp: bool = False) -> Tree:
    grammar = tree_sitter_cpp if is_cpp else tree_sitter_c
    return Parser(Language(grammar.language())).parse(source)


def walk(node: Node) -> Iterator[Node]:
    """The node and its named descendants, in the order of the text."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += reversed(current.named_children)
