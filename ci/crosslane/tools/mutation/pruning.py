"""Spare the optimizer the functions of a large C++ file that a mutant's cases never enter.

C++ makes no code for an inline function that nothing calls. The linker then finds that function
in the object of the unmutated build.
"""

from collections.abc import Collection, Mapping

from crosslane.tools.mutation.syntax import Compilation, function_name, text

LARGE_BYTES = 200_000  # smaller files compile in a few seconds


def prunable(compilation: Compilation, unit: str, source: bytes) -> dict[str, int]:
    """Where each function starts that is always given code."""
    return {
        function_name(function): function.start_byte
        for function in compilation.functions(unit, source)
        if function.parent
        and function.parent.type == "translation_unit"
        and not {"static", "inline"} & {*map(text, function.children)}
    }


def pruned(
    original: bytes, edited: bytes, starts: Mapping[str, int], kept: Collection[str]
) -> bytes:
    """`starts` are offsets in the original, from which `edited` differs in one place."""
    growth = len(edited) - len(original)
    for start in sorted((starts[name] for name in starts.keys() - kept), reverse=True):
        at = start if edited.startswith(original[:start]) else start + growth
        edited = b"%binline %b" % (edited[:at], edited[at:])
    return edited
