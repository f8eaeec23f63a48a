"""The one judge of a change, for `review`, `test --baseline` and `compare`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from operator import itemgetter

from more_itertools import map_reduce, unique_everseen

from crosslane.audit.run import Audit, Job
from crosslane.change.choice import Chooser, Chosen, EngineFor
from crosslane.change.effect import Effect, Sides
from crosslane.change.graphs import ChangeGraphs
from crosslane.change.ledger import Ledger
from crosslane.change.lines import ChangedLine, Gap, changed_lines
from crosslane.change.trial import ChangeTester, ChangeTrial
from crosslane.change.untracked import loose_files
from crosslane.change.untried import unchecked_flags, unjudged_entries
from crosslane.config.matrix import Compiler, Matrix
from crosslane.guest.sites import Placement
from crosslane.results.schema import Unrun
from crosslane.results.scope import Lack, Scope, limits, scope_of
from crosslane.support.vocabulary import FAILURES, Acceptance
from crosslane.toolchain.engines import Engine


class Extent(Enum):
    """Of the targets of a job, and of its cases."""

    NEEDED = auto()  # the targets and the cases that the change needs
    NAMED = auto()  # each target that it touches, with another compiler where that is needed
    GIVEN = auto()  # the same, with the job's compiler alone, and each case on both sides
    EVERY_CASE = auto()  # on each target, touched or not


@dataclass(frozen=True)
class ChangeRequest:
    sides: Sides
    job: Job  # of the head
    matrix: Matrix
    engine_for: EngineFor
    placement: Callable[[Engine], Placement]
    extent: Extent
    accepted: Collection[Acceptance] = ()
    adjust: Callable[[Audit], None] = lambda _: None  # before it is held against the base
    is_waived: Callable[[str], bool] = lambda _: False  # no target is added for such a file


@dataclass
class Judgement:
    chooser: Chooser
    ledger: Ledger
    trials: list[ChangeTrial] = field(default_factory=list)
    lines: list[ChangedLine] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # files that are no part of the change after all
    graphs: dict[str, ChangeGraphs] = field(default_factory=dict)  # by compiler

    @property
    def untried(self) -> dict[str, str]:
        """The targets that could not show all that they were chosen for, and why."""
        return {name: why for trial in self.trials for name, why in trial.untried.items()}

    @property
    def unrun(self) -> list[Unrun]:
        places = (line.place for line in self.lines if line.is_untested)
        by_file = map_reduce(places, lambda place: place[0], lambda place: place[1])
        return [Unrun(file=file, lines=lines) for file, lines in by_file.items()]

    @property
    def scope(self) -> Scope:
        runs = (trial.audit.results for trial in self.trials if trial.audit)
        scope = [limit for results in runs for limit in scope_of(results, is_whole=False)]
        scope += limits(
            Lack.NOT_SHOWN, (f"Not tried on {n}: {why}" for n, why in self.untried.items())
        )
        for graphs in self.graphs.values():  # also if no case has run
            scope += limits(Lack.NO_CASES, graphs.head.remarks)
            scope += limits(Lack.NOT_SHOWN, graphs.head.errors)
        return list(unique_everseen(scope, itemgetter("lack", "text")))

    @property
    def has_failed(self) -> bool:
        records = (
            case for one in self.trials for name in one.effects for case in one.records(name)
        )
        return any(one.broken for one in self.trials) or any(
            c["verdict"] in FAILURES for c in records
        )


def judge_change(request: ChangeRequest) -> Judgement:
    sides, job, extent = request.sides, request.job, request.extent
    loose = loose_files(sides)

    def is_ignored(line: ChangedLine) -> bool:
        file = line.place[0]
        return request.is_waived(file) or (line.gap is Gap.UNREAD and file in loose)

    chooser = Chooser(
        request.engine_for, request.matrix, sides, job.targets, job.compiler, is_ignored
    )
    judgement = Judgement(chooser, Ledger(sides))
    chosen = chooser.first() if extent is Extent.NEEDED else chooser.exactly_these()
    if extent in (Extent.NEEDED, Extent.NAMED):
        chosen += chooser.for_options()
        chosen += chooser.for_gaps(other_targets=extent is Extent.NEEDED)
    if extent is Extent.NEEDED:
        chosen += chooser.for_other_macros()
        chosen += chooser.for_variants()
    chosen = [one for one in chosen if one[0].is_felt or extent is Extent.EVERY_CASE]
    for compiler, some in map_reduce(chosen, lambda one: one[0].configuration.compiler).items():
        _try(request, judgement, compiler, some)

    tried = [target.name for _, targets in chosen for target in targets]
    if extent is Extent.NEEDED and not judgement.has_failed:
        for effect, targets in chooser.for_unreached(judgement.ledger, tried, request.is_waived):
            _try(request, judgement, job.compiler, [(effect, targets)], is_extra=True)

    lines = changed_lines(sides, chooser.asked, judgement.ledger)
    unread = {line.place[0] for line in lines if line.gap is Gap.UNREAD}
    unread |= {one for one in loose if not _is_read(one, chooser.asked)}
    judgement.unread = {one for one in unread if one in loose or not _must_be_read(sides, one)}
    judgement.lines = [line for line in lines if line.place[0] not in judgement.unread]
    return judgement


def _is_read(file: str, effects: Sequence[Effect]) -> bool:
    return any(
        file in one.head.branches or file in one.head.plan["opened"] or file in one.head.error
        for one in effects
    )


def _must_be_read(sides: Sides, file: str) -> bool:
    return any(file in side.files and side.must_read(file) for side in (sides.base, sides.head))


def _try(
    request: ChangeRequest,
    judgement: Judgement,
    compiler: Compiler,
    chosen: Chosen,
    *,
    is_extra: bool = False,
) -> None:
    engine = request.engine_for(compiler)
    site_for, job = request.placement(engine), request.job
    effects = {target.name: effect for effect, some in chosen for target in some}
    targets = [target for _, some in chosen for target in some]
    arguments = [
        *job.arguments,
        *(["--compiler", compiler.name] if compiler != job.compiler else []),
    ]
    order = [target.name for target in job.targets]
    targets.sort(key=lambda target: [*order, target.name].index(target.name))
    job = replace(job, targets=targets, compiler=compiler, arguments=arguments)
    every_case = request.extent is Extent.EVERY_CASE
    if compiler.name not in judgement.graphs:
        judgement.graphs[compiler.name] = ChangeGraphs(engine, request.sides, job)
    bench = ChangeTester(
        engine,
        site_for,
        judgement.ledger,
        request.accepted,
        every_case,
        request.extent is Extent.GIVEN,
        request.adjust,
        judgement.graphs[compiler.name],
    )
    trial = bench.try_change(job, effects, is_extra=is_extra)
    for name, effect in effects.items():
        if unchecked := unchecked_flags(engine, effect):
            trial.untried[name] = unchecked
        sides = [
            one.ready[name] for one in (trial.before, trial.audit) if one and name in one.ready
        ]
        if sides[1:] and (unjudged := unjudged_entries(*sides)):
            trial.untried[name] = unjudged
    if not is_extra or trial.audit or trial.untried:
        judgement.trials.append(trial)
