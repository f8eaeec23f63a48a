"""Counts, lists and ranges as a sentence has them."""

from collections.abc import Iterable

from more_itertools import consecutive_groups


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"


def some(names: Iterable[str], most: int = 4) -> str:
    listed = list(dict.fromkeys(names))
    shown = ", ".join(listed[:most])
    return f"{shown} and {len(listed) - most} more" if len(listed) > most else shown


def spans(lines: Iterable[int]) -> str:
    """Like 3-7, 12."""
    groups = [list(group) for group in consecutive_groups(sorted(set(lines)))]
    shown = ", ".join(f"{one[0]}-{one[-1]}" if len(one) > 1 else str(one[0]) for one in groups[:8])
    hidden = sum(map(len, groups[8:]))
    return f"{shown} and {plural(hidden, 'more line')}" if hidden else shown


def first_error(message: str) -> str:
    """Of a compiler's or a linker's."""
    lines = message.splitlines() or [""]
    return next((line.partition("error: ")[2] for line in lines if "error: " in line), lines[-1])
