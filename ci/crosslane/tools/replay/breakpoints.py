"""The functions at which a call enters its kernel."""

import re
from collections.abc import Iterator, Mapping

from crosslane.ops.call import Call, Reply
from crosslane.ops.registry import op_of
from crosslane.subjects import SUBJECTS


def parse_symbols(listing: str) -> dict[str, int]:
    """The functions in nm's output whose names are plain identifiers, and so no gdb commands."""
    rows = re.findall(r"(?m)^([0-9a-f]+) [tTW] ([A-Za-z_]\w*)$", listing, re.A)
    return {name: int(address, 16) for address, name in rows}


def kernel_functions(call: Call, reply: Reply, symbols: Mapping[str, int]) -> list[str]:
    """Several where the subject chooses at run time; gdb then stops at the one that it takes."""
    if call.threads > 1:  # QEMU's stub can fail when two threads reach a breakpoint together
        return [kind.before_threads for kind in SUBJECTS.values() if kind.before_threads in symbols]
    if at_entry := [name for name, address in symbols.items() if address == reply.entry != 0]:
        return at_entry[:1]
    for pattern in _patterns(call, reply):
        if names := sorted(filter(re.compile(pattern).fullmatch, symbols)):
            return names
    return []


def _patterns(call: Call, reply: Reply) -> Iterator[str]:
    """From the kernel itself out to the runner's own loop."""
    yield from op_of(call).stops(call, reply)
    yield re.escape(reply.kernel)
    yield from (name.format(op=call.op) for kind in SUBJECTS.values() for name in kind.entry_points)
    yield "xl_measure_begin"
