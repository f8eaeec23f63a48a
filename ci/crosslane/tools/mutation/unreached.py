"""The kernel instructions that no case executed on a target, and the targets that execute them."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from crosslane.arch import GENERIC
from crosslane.audit.run import Ready
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.tools.mutation.survey import CaseTracer
from crosslane.tools.mutation.tester import MutantTester


class Unreached(TypedDict):
    file: str
    line: int
    instructions: int
    reached_by: list[str]


def unreached(
    tracer: CaseTracer, testers: Sequence[MutantTester], others: Sequence[Target]
) -> dict[str, list[Unreached]]:
    """Of the `others`, those that can use a runner of this run are traced too."""
    return {one.ready.target.name: _of_target(tracer, one, testers, others) for one in testers}


def _of_target(
    tracer: CaseTracer,
    tester: MutantTester,
    testers: Sequence[MutantTester],
    others: Sequence[Target],
) -> list[Unreached]:
    by_address, by_line = {}, {}
    for peer in (one for one in testers if one is not tester):
        if peer.ready.runner == tester.ready.runner:
            by_address[peer.ready.target.name] = set(peer.survey["executed"])
        else:  # another build has other addresses, so there the line has to do
            by_line[peer.ready.target.name] = _executed_lines(peer)
    if tester.survey["idle"]:
        for ready in _sharing_its_runner(tracer, tester.ready, others):
            by_address[ready.target.name] = set(tracer.executed(ready))

    counts: Counter[tuple[str, int, tuple[str, ...]]] = Counter()
    for address, file, line in tester.survey["idle"]:
        targets = [name for name, executed in by_address.items() if address in executed]
        targets += [name for name, executed in by_line.items() if (file, line) in executed]
        counts[file, line, tuple(targets)] += 1
    return [
        {"file": file, "line": line, "instructions": count, "reached_by": list(targets)}
        for (file, line, targets), count in sorted(counts.items())
    ]


def _sharing_its_runner(tracer: CaseTracer, own: Ready, others: Sequence[Target]) -> list[Ready]:
    options = tracer.subject.cmake_options
    sharing = []
    for target in others:
        if target.arch == own.target.arch and options(target) == options(own.target):
            launch = Emulator(tracer.engine).launch(own.runner.path, target)
            with Guest(launch) as guest:
                if guest.description.tier != GENERIC:
                    sharing.append(Ready(target, own.runner, launch, guest.introduction))
    return sharing


def _executed_lines(tester: MutantTester) -> set[tuple[str, int]]:
    files = (file for group in tester.survey["groups"] for file in group["lines"].items())
    return {(file, line) for file, lines in files for line in lines}
