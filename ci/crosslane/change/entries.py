"""Entries of a table that a change fills otherwise, and that no declared function judges."""

from collections import Counter

from crosslane.audit.run import Ready
from crosslane.ops.description import Description
from crosslane.support.words import some
from crosslane.trace.binary import read_runner


def _undeclared(ready: Ready) -> list[str]:
    addresses = Description.parse(ready.introduction).undeclared
    return [read_runner(ready.runner.path).function_at(one).name for one in addresses]


def unjudged_entries(base: Ready, head: Ready) -> str:
    was, now = _undeclared(base), _undeclared(head)
    moved = (
        [new for old, new in zip(was, now, strict=True) if old != new]
        if len(was) == len(now)
        else []
    )
    names = dict.fromkeys([*(Counter(now) - Counter(was)), *moved])
    return f"a table now has {some(names)} in an entry that no function declares" if names else ""
