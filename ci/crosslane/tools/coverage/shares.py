"""How much of a subject's ISA-specific code the targets compile, and how much the cases execute."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from more_itertools import map_reduce

from crosslane.arch import ARCHITECTURES
from crosslane.audit.run import Job, Ready, audit
from crosslane.change.builds import configurations, sources_of
from crosslane.change.source import Source, conditions_of
from crosslane.config.matrix import Target
from crosslane.guest.sites import Emulator
from crosslane.reports import document as doc
from crosslane.reports.delivery import deliver
from crosslane.subjects import Subject
from crosslane.support.errors import GuestError
from crosslane.support.words import plural, spans
from crosslane.toolchain.engines import Engine
from crosslane.tools.coverage.outline import ItemKind, OutlineItem
from crosslane.tools.coverage.reading import Place, SourceViews
from crosslane.tools.coverage.views import read_views
from crosslane.trace.binary import MachineFunction
from crosslane.trace.lines import LineTable, read_line_table

REPORT_FILES = ("coverage.json", "coverage.md")


class UnrunLines(TypedDict):
    file: str
    function: str
    lines: list[int]


@dataclass
class Coverage:
    specific: dict[Place, str]  # each ISA-specific line, and what it is for
    named: list[str]  # the targets whose lines count
    compiled: dict[str, set[Place]] = field(default_factory=dict)  # by target
    executed: dict[str, set[Place]] = field(default_factory=dict)
    callable: dict[Place, str] = field(default_factory=dict)  # has machine code; with its function
    uncalled: set[Place] = field(default_factory=set)


@dataclass(frozen=True)
class _Evidence:
    """What the executed addresses say of some lines. None if the lines have no such addresses."""

    table: LineTable
    executed: Collection[int]

    def began(self, file: str, lines: Iterable[int]) -> bool | None:
        return self._any([at for one in self.table.at(file, lines) for at in one.marks])

    def touched(self, file: str, lines: Iterable[int]) -> bool | None:
        found = self.table.at(file, lines)
        return self._any([at for one in found for at in (*one.marks, *one.instructions)])

    def _any(self, addresses: Sequence[int]) -> bool | None:
        return any(at in self.executed for at in addresses) if addresses else None


def specific_lines(subject: Subject) -> dict[Place, str]:
    """Lines of code in an architecture's folder, or under a condition that asks for its macros."""
    found: dict[Place, str] = {}
    for name, source in sources_of(subject).items():
        if source.is_code and subject.is_in_scope(name):
            by_branch = map_reduce(_code_lines(source), source.branch_of)
            for lines in by_branch.values():
                if purpose := _purpose(subject, name, conditions_of(source, lines[0])):
                    found |= dict.fromkeys(((name, line) for line in lines), purpose)
    return found


def _code_lines(source: Source) -> Iterator[int]:
    for line, code in enumerate(source.code):
        directive = source.directive_at.get(line)
        if code.strip(" \t{};\\") and (not directive or directive.name == "define"):
            yield line


def _purpose(subject: Subject, file: str, conditions: str) -> str:
    purposes = [one.title for one in subject.out_of_reach if one.marks(file, conditions)]
    text = f"{file} {conditions}"
    purposes += (arch.name for arch in ARCHITECTURES.values() if re.search(arch.source_marks, text))
    if any(macro in conditions for macro in subject.simd_macros):
        purposes.append("any SIMD")
    return next(iter(purposes), "")


def measure(
    engine: Engine, job: Job, helpers: Sequence[Target] = (), *, run_cases: bool
) -> Coverage:
    """The `helpers` execute lines that the job's targets compile, and add none of their own."""
    coverage = Coverage(specific_lines(job.subject), [target.name for target in job.targets])
    job = replace(job, targets=[*job.targets, *helpers])
    by_file = map_reduce(coverage.specific, lambda place: place[0], lambda place: place[1])
    readings = {}
    for build in configurations(job.subject, job.targets, job.compiler):
        reading = SourceViews(sources_of(job.subject), read_views(engine, job.subject, build))
        kept = {(file, n) for file in by_file for n in reading.kept_lines(file) & {*by_file[file]}}
        for target in build.targets:
            readings[target.name], coverage.compiled[target.name] = reading, kept
    if run_cases:
        _execute(engine, job, coverage, readings, by_file)
    return coverage


def _execute(
    engine: Engine,
    job: Job,
    coverage: Coverage,
    readings: Mapping[str, SourceViews],
    by_file: Mapping[str, list[int]],
) -> None:
    tables: dict[Path, LineTable] = {}

    def watch(ready: Ready) -> set[MachineFunction]:
        if (runner := ready.runner.path) not in tables:
            tables[runner] = read_line_table(engine, ready.target.arch, runner, by_file)
        return {
            one for file, lines in by_file.items() for one in tables[runner].functions(file, lines)
        }

    done = audit(engine, lambda _: Emulator(engine), replace(job, watch=watch))
    for name, run in done.results["targets"].items():
        if "error" in run:
            raise GuestError(f"No result on {name}: {run['error']}")
        addresses = {at for found in done.executed[name].values() for at in found}
        evidence = _Evidence(tables[done.ready[name].runner.path], addresses)
        executed = coverage.executed[name] = set()
        for file, line in coverage.compiled[name]:
            began = evidence.began(file, [line])
            has_run = evidence.touched(file, [line]) if began is None else began
            if has_run is None:
                continue
            entity = next(iter(readings[name].entities(file, line)))
            if has_run:
                executed.add((file, line))
            if name not in coverage.named:
                continue
            if evidence.touched(file, entity.lines) or _has_caller(readings[name], entity):
                coverage.callable[file, line] = "".join(entity.names[-1:])
            else:
                coverage.uncalled.add((file, line))
    coverage.uncalled -= coverage.callable.keys()


@functools.cache
def _has_caller(reading: SourceViews, entity: OutlineItem, depth: int = 0) -> bool:
    return entity.kind is not ItemKind.FUNCTION or any(
        user.kind is not ItemKind.FUNCTION
        or not entity.is_local
        or depth > 4
        or _has_caller(reading, user, depth + 1)
        for _, user in reading.uses(entity)
    )


def share(part: int, whole: int) -> str:
    return f"{1000 * part // whole / 10} %" if whole else "-"  # rounded down


def _gaps(coverage: Coverage, places: Iterable[Place]) -> list[UnrunLines]:
    groups = map_reduce(sorted(places), lambda at: (at[0], coverage.callable[at]), lambda at: at[1])
    gaps = [
        UnrunLines(file=file, function=name, lines=lines) for (file, name), lines in groups.items()
    ]
    return sorted(gaps, key=lambda gap: -len(gap["lines"]))


def report(coverage: Coverage, subject: Subject, out: Path) -> None:
    compiled = set().union(*(coverage.compiled[name] for name in coverage.named))
    executed = coverage.callable.keys() & set().union(*coverage.executed.values())
    alone = set().union(*(coverage.executed.get(name, ()) for name in coverage.named))
    total, gaps = len(coverage.specific), _gaps(coverage, coverage.callable.keys() - executed)
    headline = f"The targets compile {share(len(compiled), total)} of {total:,} ISA-specific lines"
    if coverage.executed:
        headline += f", and the cases execute {share(len(executed), len(coverage.callable))} of "
        headline += f"the {len(coverage.callable):,} that have machine code and a caller"
    if coverage.executed.keys() - coverage.named:
        headline += f"; {share(len(alone), len(coverage.callable))} without --also-on"
    written = Counter(coverage.specific.values())
    kept = Counter(coverage.specific[place] for place in compiled)
    purposes = [
        [purpose, f"{count:,}", f"{kept[purpose]:,}", share(kept[purpose], count)]
        for purpose, count in written.most_common()
    ]
    targets = [
        [name, f"{len(lines):,}", f"{len(coverage.executed[name]):,}" if coverage.executed else "-"]
        for name, lines in coverage.compiled.items()
    ]
    remaining = [f"{gap['file']}:{spans(gap['lines'])} in {gap['function']}" for gap in gaps]
    blocks: list[doc.Block] = [
        doc.Table(["code for", "lines", "compiled", "share"], purposes),
        doc.Table(["target", "compiles", "executes"], targets),
    ]
    if coverage.executed:
        blocks += [doc.Heading("Never executed"), doc.Bullets(remaining or ["None."])]
        blocks += [doc.Paragraph(f"Without a caller: {plural(len(coverage.uncalled), 'line')}.")]
    data = {
        "generator": "crosslane",
        "schema": 1,
        "specific": total,
        "compiled": len(compiled),
        "callable": len(coverage.callable),
        "executed": len(executed),
        "uncalled": len(coverage.uncalled),
        "remaining": gaps,
    }
    document = doc.Document(doc.VerdictLine(headline), f"Subject: {subject.origin}.", blocks)
    deliver(data, document, out, REPORT_FILES)
