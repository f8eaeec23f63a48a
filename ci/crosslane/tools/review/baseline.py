"""One whole run of the base: its verdicts, and the functions that each kernel's cases enter.

It is cached, so it is paid for once for each base and target.
"""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

from crosslane.audit.run import Audit, Job, Ready, audit
from crosslane.config.matrix import Target
from crosslane.guest.sites import Placement
from crosslane.results.schema import TargetResults
from crosslane.subjects.build import building
from crosslane.support.console import say
from crosslane.support.errors import BuildError
from crosslane.support.files import digest_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.shelf import Shelf
from crosslane.tools.mutation.inputs import Inputs
from crosslane.trace.binary import Function, read_runner
from crosslane.trace.reach import START, Watch

_SHELF = Shelf("baselines", keep=100)
_ENTRY_BYTES = 9  # a call on POWER enters a function at its third instruction


class _Stored(TypedDict):
    run: TargetResults
    entered: dict[str, list[str]] | None  # for each function, kernels as the start of their ids


@dataclass(frozen=True)
class Baseline:
    runner: Path | None
    run: TargetResults
    entered: dict[str, list[str]] | None  # None where the run could not be traced

    def kernels_entering(self, functions: Iterable[Function]) -> set[str]:
        """START is among them if one runs while the subject starts."""
        return {kernel for one in functions for kernel in (self.entered or {}).get(_name(one), ())}


def _name(function: Function) -> str:
    """The compiler gives the parts and copies of a function suffixes after a dot."""
    return f"{function.source}:{function.name.partition('.')[0]}"


def kernel_prefix(case_id: str) -> str:
    return case_id and "-".join([*case_id.split("-")[:2], ""])


def baselines(engine: Engine, site_for: Placement, job: Job) -> dict[str, Baseline]:
    """By target. `job` is of the base."""
    cases = Inputs(job.seed, job.selection.expression).key
    found, missing = {}, {}
    with building(engine, job.subject, job.targets, job.compiler) as builds:
        wait(builds.values())
    for target in job.targets:
        try:
            runner = builds[target.name].result().path
        except BuildError as error:
            found[target.name] = Baseline(None, _no_run(str(error)), None)
            continue
        site = site_for(target)
        key = digest_of([runner.name, site.cpu(target), site.emulator(target), target.tier, cases])
        if stored := _SHELF.get(key):
            found[target.name] = Baseline(runner, **stored)
        else:
            missing[target.name] = target, runner, key
    if missing:
        say(f"Testing the base on {', '.join(missing)}. Later reviews against it skip this.")
        targets = [target for target, _, _ in missing.values()]
        done = audit(engine, site_for, replace(job, targets=targets, watch=_entries))
        for target, runner, key in missing.values():
            stored = _stored(done, target)
            if "error" not in stored["run"]:
                _SHELF.put(key, stored)
            found[target.name] = Baseline(runner, **stored)
    return found


def _no_run(error: str) -> TargetResults:
    environment = {"engine": "", "compiler": "", "qemu": None, "cpu": "", "vlen": 0}
    return {"environment": environment, "cases": [], "error": error}  # type: ignore[typeddict-item]


def _entries(ready: Ready) -> Watch:
    own = (one for one in read_runner(ready.runner.path).functions if one.in_subject)
    return Watch([range(one.start, one.start + min(one.size, _ENTRY_BYTES)) for one in own])


def _stored(done: Audit, target: Target) -> _Stored:
    run = done.results["targets"][target.name]
    if "error" in run or target.name not in done.executed:
        return {"run": run, "entered": None}
    binary = read_runner(done.ready[target.name].runner.path)
    entered: dict[str, set[str]] = defaultdict(set)
    for case_id, addresses in done.executed[target.name].items():
        kernel = START if case_id == START else kernel_prefix(case_id)
        for function in set(map(binary.function_at, addresses)):
            entered[_name(function)].add(kernel)
    return {"run": run, "entered": {name: sorted(kernels) for name, kernels in entered.items()}}
