"""The mistakes that kernel authors make, as edits to a syntax tree.

Three edits are not made, because they would not be faults:

- A vector length is never fixed to the target's own.
- A counter that steps by whole blocks never gets the limit `n - 1`, since rows are whole blocks.
- A multiply-add is unfused only in a subject that promises the same bits everywhere.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Mutant
from crosslane.tools.mutation.operators.constants import wrong_constants
from crosslane.tools.mutation.operators.expressions import wrong_expressions
from crosslane.tools.mutation.operators.intrinsics import wrong_intrinsics
from crosslane.tools.mutation.operators.rvv import wrong_lengths_and_policies
from crosslane.tools.mutation.operators.variables import declarations, wrong_variables
from crosslane.tools.mutation.syntax import Compilation, arguments_of, as_source, callee

# What these hold has no say in a result.
_HINTS = re.compile(r"(?i).*(assert|prefetch|unused|unroll|abort|assume_aligned).*")
_NOT_RUN = {"gnu_asm_expression", "static_assert_declaration", "sizeof_expression"}


def mutants_of(
    file: str, function: Node, compilation: Compilation, *, vlen: int, same_bits: bool
) -> Iterator[Mutant]:
    declared = declarations(function)
    for node in _code(function.child_by_field_name("body"), compilation):
        edits = [
            *wrong_constants(node),
            *wrong_expressions(node, function),
            *wrong_variables(node, declared),
            *wrong_intrinsics(node, may_unfuse=same_bits),
            *wrong_lengths_and_policies(node, vlen),
        ]
        for kind, replaced, replacement in edits:
            yield Mutant(file, replaced.start_byte, replaced.end_byte, as_source(replacement), kind)


def _code(node: Node | None, compilation: Compilation) -> Iterator[Node]:
    waiting = [node] if node else []
    while waiting:
        node = waiting.pop()
        name = callee(node)
        if node.type in _NOT_RUN or _HINTS.fullmatch(name) or compilation.is_assembly(name):
            continue
        yield node
        if name:
            arguments = enumerate(arguments_of(node))
            waiting += (one for index, one in arguments if not compilation.pastes(name, index))
        elif node.type != "array_declarator":  # its length only makes room
            waiting += node.named_children
