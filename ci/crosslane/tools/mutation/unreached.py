"""The kernel instructions that no case executed on a target, and the targets that execute them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypedDict

from crosslane.arch import GENERIC
from crosslane.audit.run import Ready
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.tools.mutation.campaign import Ground
from crosslane.tools.mutation.survey import Surveyor


class Unreached(TypedDict):
    file: str
    line: int
    instructions: int
    reached_by: list[str]


def unreached(
    surveyor: Surveyor, grounds: Sequence[Ground], others: Sequence[Target]
) -> dict[str, list[Unreached]]:
    """Of the `others`, those that can use a runner of this run are traced too."""
    found = {}
    for ground in grounds:
        peers = [one for one in grounds if one is not ground]
        by_address = {
            one.ready.target.name: set(one.survey["executed"])
            for one in peers
            if one.ready.runner == ground.ready.runner
        }
        for ready in _sharing_its_runner(surveyor, ground, others):
            by_address[ready.target.name] = set(surveyor.executed(ready))
        # Another build has other addresses, so there the line has to do.
        by_line = {
            one.ready.target.name: _executed_lines(one)
            for one in peers
            if one.ready.runner != ground.ready.runner
        }
        found[ground.ready.target.name] = _by_line(ground, by_address, by_line)
    return found


def _sharing_its_runner(
    surveyor: Surveyor, ground: Ground, others: Sequence[Target]
) -> list[Ready]:
    own, options = ground.ready, surveyor.subject.cmake_options
    sharing = []
    for target in others if ground.survey["idle"] else ():
        if target.arch == own.target.arch and options(target) == options(own.target):
            launch = Emulator(surveyor.engine).launch(own.runner.path, target)
            with Guest(launch) as guest:
                if guest.description.tier != GENERIC:
                    sharing.append(Ready(target, own.runner, launch, guest.introduction))
    return sharing


def _executed_lines(ground: Ground) -> set[tuple[str, int]]:
    files = (file for group in ground.survey["groups"] for file in group["lines"].items())
    return {(file, line) for file, lines in files for line in lines}


def _by_line(
    ground: Ground, by_address: Mapping[str, set[int]], by_line: Mapping[str, set[tuple[str, int]]]
) -> list[Unreached]:
    counts: Counter[tuple[str, int, tuple[str, ...]]] = Counter()
    for address, file, line in ground.survey["idle"]:
        targets = [name for name, executed in by_address.items() if address in executed]
        targets += [name for name, executed in by_line.items() if (file, line) in executed]
        counts[file, line, tuple(targets)] += 1
    return [
        {"file": file, "line": line, "instructions": count, "reached_by": list(targets)}
        for (file, line, targets), count in sorted(counts.items())
    ]
