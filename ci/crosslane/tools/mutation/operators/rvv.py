"""The mistakes of code for any vector length: a fixed length, and an agnostic policy."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from crosslane.tools.mutation.mutant import Edit, MutationKind
from crosslane.tools.mutation.syntax import arguments_of, call, callee, integer, text

_SETS_LENGTH = re.compile(r"__riscv_vsetvl(?:max)?_e(\d+)m(f?)(\d)")
_SVE_COUNTS = {"svcntb": 8, "svcnth": 16, "svcntw": 32, "svcntd": 64}
# Where the length decides which memory or which lanes count. A macro may complete the name.
_TAKES_LENGTH = re.compile(r"(__riscv_|\w+\()v([ls]s?e\d|lseg|luxei|f?w?red|slide).*", re.DOTALL)
_UNDISTURBED = re.compile(r"(__riscv_\w+)_(tu|mu|tum|tumu)")
_KEEPS_DESTINATION = re.compile(r".*(macc|madd|msac|msub|slideup).*")
_HAS_TYPES = re.compile(r".*_[iuf]\d+mf?\d")


def wrong_lengths_and_policies(node: Node, vlen: int) -> Iterator[Edit]:
    name = callee(node)
    if not name:
        return
    arguments = arguments_of(node)
    assumed = 256 if vlen == 128 else 128  # the target's own length would be no fault
    if match := _SETS_LENGTH.fullmatch(name):
        registers = 1 / int(match[3]) if match[2] else int(match[3])
        yield MutationKind.VECTOR_LENGTH, node, str(int(assumed * registers) // int(match[1]))
    elif name in _SVE_COUNTS:
        yield MutationKind.VECTOR_LENGTH, node, str(assumed // _SVE_COUNTS[name])
    elif _TAKES_LENGTH.fullmatch(name) and arguments:
        length = integer(arguments[-1])
        yield MutationKind.VECTOR_LENGTH, arguments[-1], str(4 if length is None else length // 2)
    if match := _UNDISTURBED.fullmatch(name):
        is_masked = match[2] != "tu"
        if not _KEEPS_DESTINATION.fullmatch(name):
            destination = 1 if is_masked else 0  # it follows the mask
            del arguments[destination : destination + 1]
        suffix = "_m" if is_masked and _HAS_TYPES.fullmatch(match[1]) else ""
        yield MutationKind.POLICY, node, call(match[1] + suffix, map(text, arguments))
