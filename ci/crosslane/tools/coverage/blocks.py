"""Which blocks of some source files the cases run. A build with a probe in each block tells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from crosslane.audit.graphs import Recording, tree_graphs
from crosslane.audit.run import Job, Ready, prepare
from crosslane.audit.suites.plan import SuitePlan
from crosslane.audit.suites.session import run_suites
from crosslane.change.blocks import Block, Need, Probes
from crosslane.change.builds import Configuration, configurations, plan_of, preprocessed
from crosslane.change.differences import differences
from crosslane.change.unit import Unit
from crosslane.guest.sites import Emulator
from crosslane.reports import document as doc
from crosslane.reports.delivery import deliver
from crosslane.subjects import Subject
from crosslane.support.errors import GuestError, InputError
from crosslane.support.words import spans
from crosslane.toolchain.engines import Engine
from crosslane.tools.coverage.shares import REPORT_FILES, share
from crosslane.trace.lines import read_line_table
from crosslane.trace.probes import Probing

_ALL = "all"


@dataclass
class BlockTally:
    """Of one file on one architecture, by the blocks' keys. Only those with machine code count."""

    blocks: dict[object, Block] = field(default_factory=dict)
    entered: set[object] = field(default_factory=set)  # a case runs their function
    run: set[object] = field(default_factory=set)

    def function_of(self, key: object) -> tuple[str, bool]:
        return self.blocks[key].name, key in self.entered


Tallies = dict[tuple[str, str], BlockTally]  # by file and architecture


def files_named(subject: Subject, names: Sequence[str]) -> list[str]:
    """A name is the end of a path."""
    for name in names:
        if not any(file.endswith(f"/{name}") for file in subject.files):
            raise InputError(f"{subject.folder} has no source '{name}'", "Write it like ops.cpp.")
    return [file for file in subject.files if file.endswith(tuple(f"/{one}" for one in names))]


def measure_blocks(engine: Engine, job: Job, files: Collection[str]) -> Tallies:
    builds: dict[str, tuple[Probes, Ready]] = {}
    for build in configurations(job.subject, job.targets, job.compiler):
        probes, overlay = _with_probes(engine, job.subject, build, files)
        if not overlay:
            continue
        probed = replace(job, subject=replace(job.subject, overlay=overlay))
        for target in build.targets:
            builds[target.name] = probes, prepare(engine, Emulator(engine), probed, target)
    if not builds:
        raise InputError(
            "No chosen target compiles those files", "Name C or C++ files, not headers."
        )
    recording = Recording.of(engine, job.subject, job.compiler)
    plan = SuitePlan(
        job.seed,
        job.selection,
        {name: ready.launch for name, (_, ready) in builds.items()},
        {name: ready.introduction for name, (_, ready) in builds.items()},
        [],
        probing={name: Probing(probes.count) for name, (probes, _) in builds.items()},
        graphs=tree_graphs(job.subject, recording, job.selection),
    )
    tallies: Tallies = defaultdict(BlockTally)
    for name, gathered in run_suites(plan).items():
        if gathered.error:
            raise GuestError(f"No result on {name}: {gathered.error}")
        finished = (hits for case, hits in gathered.hits.items() if case not in gathered.stopped)
        _count(engine, tallies, *builds[name], files, gathered.all_hits.union(*finished))
    return tallies


def _with_probes(
    engine: Engine, subject: Subject, build: Configuration, files: Collection[str]
) -> tuple[Probes, dict[str, bytes]]:
    engine.provide(build.targets[0].arch)
    plan, probes = plan_of(engine, subject, build), Probes(lambda *_: True)
    texts = preprocessed(engine, subject, plan, plan["units"].keys() & files)
    units = [Unit(name, text, name.__eq__) for name, text in texts.items()]
    for unit in units:
        for difference in differences(None, unit, [])[0]:
            if difference.entity.function:
                probes.add(unit, difference)
    return probes, probes.overlay(units, fragile=True)


def _count(
    engine: Engine,
    tallies: Tallies,
    probes: Probes,
    ready: Ready,
    files: Collection[str],
    hits: set[int],
) -> None:
    table = read_line_table(engine, ready.target.arch, ready.runner.path, files)
    for key, block in probes.blocks.items():
        if block.need is not Need.RUNS or not block.places:
            continue
        file, lines = min(block.places)[0], [line for _, line in block.places]
        has_run = bool(block.probes & hits)
        if not has_run and not any(one.instructions for one in table.at(file, lines)):
            continue
        for tally in tallies[file, ready.target.arch.name], tallies[file, _ALL]:
            tally.blocks[key] = block
            if block.entered & hits:
                tally.entered.add(key)
            if has_run:
                tally.run.add(key)


def _remaining(tallies: Tallies) -> Iterator[dict[str, Any]]:
    for (file, arch), tally in tallies.items():
        left = (key for key in tally.blocks if key not in tally.run and arch != _ALL)
        groups = map_reduce(left, tally.function_of)
        for (name, is_entered), keys in groups.items():
            lines = sorted({min(tally.blocks[key].places)[1] for key in keys})
            facts = {"file": file, "arch": arch, "function": name, "entered": is_entered}
            yield {**facts, "blocks": len(keys), "lines": lines}


def report_blocks(tallies: Tallies, subject: Subject, out: Path) -> None:
    counts, table = [], []
    for (file, arch), one in sorted(tallies.items()):
        total, entered, run = len(one.blocks), len(one.entered | one.run), len(one.run)
        counts.append({"file": file, "arch": arch, "blocks": total, "entered": entered, "run": run})
        table.append([file, arch, f"{total:,}", share(run, total), share(run, entered)])
    whole = [one for (_, arch), one in tallies.items() if arch == _ALL]
    total, run = sum(len(one.blocks) for one in whole), sum(len(one.run) for one in whole)
    remaining = list(_remaining(tallies))
    places = map_reduce(remaining, _describe, lambda one: str(one["arch"]))
    blocks: list[doc.Block] = [
        doc.Table(["file", "architecture", "blocks", "run", "in functions that run"], table),
        doc.Heading("Never run"),
        doc.Bullets(
            [f"{place}, on {', '.join(archs)}" for place, archs in places.items()] or ["None."]
        ),
    ]
    data = {"generator": "crosslane", "schema": 1, "blocks": counts, "remaining": remaining}
    headline = f"The cases run {share(run, total)} of {total:,} blocks"
    document = doc.Document(doc.VerdictLine(headline), f"Subject: {subject.origin}.", blocks)
    deliver(data, document, out, REPORT_FILES)


def _describe(gap: dict[str, Any]) -> str:
    where = f"{gap['file']}:{spans(gap['lines'])} in {gap['function']}"
    return where if gap["entered"] else f"{where}, which no case calls"
