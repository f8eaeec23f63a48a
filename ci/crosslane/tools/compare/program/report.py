"""A program's change in a report, on one screen."""

import re
from collections import Counter
from collections.abc import Iterator

from crosslane.reports import document as doc
from crosslane.support.words import plural, some
from crosslane.tools.compare.program.difference import ProgramChange, ProgramFunction
from crosslane.tools.compare.structs import describe_struct

_MOST_FUNCTIONS, _MOST_STRUCTS, _NAME_WIDTH = 12, 4, 44
_INNERMOST = re.compile(r"<[^<>]*>|\([^()]*\)|\[abi:\w+\]")


def _short(name: str) -> str:
    """Without its parameters, template arguments and return type."""
    name, _, clone = name.partition(" [clone ")
    while (shorter := _INNERMOST.sub("", name)) != name:
        name = shorter
    name = (name.removesuffix(" const").split() or [name])[-1] + clone.partition("]")[0]
    return name if len(name) <= _NAME_WIDTH else f"…{name[1 - _NAME_WIDTH :]}"


def _row(function: ProgramFunction) -> list[str]:
    def cell(figure: str) -> str:
        sides = (side for side in (function["base"], function["head"]) if side)
        values = (dict(side)[figure] for side in sides)
        return " → ".join(dict.fromkeys("-" if one is None else f"{one:,}" for one in values))

    has_loops = any(side and side["loops"] for side in (function["base"], function["head"]))
    return [
        _short(function["name"]),
        function["change"],
        some(map(_short, function["callers"]), most=1),
        cell("bytes"),
        cell("instructions"),
        cell("loop_cycles") if has_loops else "",
    ]


def program_blocks(target: str, change: ProgramChange) -> Iterator[doc.Block]:
    functions = change["functions"]
    yield doc.Heading(f"{change['name']} on {target}: static figures, of code that was not run")
    cycles = f"estimated cycles of its loops ({change['core_model']})"
    headings = ["function", "change", "callers", "bytes", "instructions", cycles]
    yield doc.Table(headings, list(map(_row, functions[:_MOST_FUNCTIONS])), left=3)
    counts = Counter(one["change"] for one in functions)
    tally = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("modified", "new", "removed"))
    growth = change["head_code_bytes"] - change["base_code_bytes"]
    notes = [
        f"Functions: {tally}, {change['unchanged_functions']:,} unchanged. "
        f"Code: {change['head_code_bytes']:,} bytes ({growth:+,})."
    ]
    structs = sorted(change["structs"], key=lambda one: one["base_size"] - one["head_size"])
    notes += map(describe_struct, structs[:_MOST_STRUCTS])
    if not structs:
        notes.append("No struct that was read changed.")
    more = [
        plural(count, f"more {noun}")
        for noun, count in (
            ("function", len(functions) - _MOST_FUNCTIONS),
            ("struct", len(structs) - _MOST_STRUCTS),
        )
        if count > 0
    ]
    if more:
        notes.append(f"compare.json lists {' and '.join(more)}.")
    if unread := change["unread_units"]:
        notes.append(f"The structs of {plural(unread, 'more changed file')} were not read.")
    yield doc.Bullets(notes)
