"""From a change to its review."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from more_itertools import map_reduce

from crosslane.audit.run import Job
from crosslane.config.matrix import Matrix
from crosslane.guest.sites import Placement
from crosslane.reports import scope
from crosslane.reports.scope import plural, some
from crosslane.reports.summary import Summary, describe_problem
from crosslane.results import findings
from crosslane.support.vocabulary import Verdict as CaseVerdict
from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.accounts import Accounts
from crosslane.tools.lines.changed import ChangedLine, Role, State, changed_lines
from crosslane.tools.model.plan import Plan
from crosslane.tools.mutation.mutant import Fate
from crosslane.tools.replay.collect import write_bundles
from crosslane.tools.replay.provenance import Uncommitted
from crosslane.tools.review import model
from crosslane.tools.review.change import Change
from crosslane.tools.review.choice import Choice, EngineFor, choose, compile_elsewhere
from crosslane.tools.review.cost import costs, predictions
from crosslane.tools.review.model import Review
from crosslane.tools.review.mutants import plant
from crosslane.tools.review.reasons import why_chosen, why_in_state
from crosslane.tools.review.report import BUNDLES
from crosslane.tools.review.trial import Court, Trial


@dataclass(frozen=True)
class Request:
    change: Change
    job: Job  # with the targets to choose from, and the usual compiler
    matrix: Matrix
    out: Path
    uncommitted: Uncommitted
    is_named: bool = False  # the user chose those targets
    mutants: int = 0
    accepts_losses: bool = False
    remarks: Sequence[str] = field(default_factory=list)
    model: Plan | None = None


def fill_in(
    review: Review,
    request: Request,
    engine_for: EngineFor,
    placement: Callable[[Engine], Placement],
) -> None:
    """`review` starts as that of a change without code."""
    change, job, usual = request.change, request.job, request.job.compiler
    choice = choose(engine_for, request.matrix, change.sides, job, is_named=request.is_named)
    lines = changed_lines(change.sides.diffs, choice.chosen)
    accounts = Accounts(lines, choice.chosen)
    trials: list[tuple[Engine, Trial]] = []
    for compiler, effects in map_reduce(choice.chosen, lambda e: e.configuration.compiler).items():
        engine = engine_for(compiler)
        known = request.matrix.known_failures
        court = Court(engine, placement(engine), accounts, known, request.accepts_losses)
        arguments = [*job.arguments, *["--compiler", compiler.name] * (compiler != usual)]
        trial = court.try_change(replace(job, compiler=compiler, arguments=arguments), effects)
        trials.append((engine, trial))
        _add_trial(review, request, engine, trial)

    review["lines"] = [_line(change, choice, accounts, line) for line in lines]
    ran_it = {target for account in accounts.accounts.values() for target in account.run_on}
    review["costs"] = [cost for engine, trial in trials for cost in costs(engine, trial, ran_it)]
    if plan := request.model:
        found = (predictions(engine, trial, ran_it, plan) for engine, trial in trials)
        review["models"] = {target: one for each in found for target, one in each}
    if request.mutants:
        _add_mutants(review, request, trials, lines, ran_it)
    _add_other_compilers(review, engine_for, request, choice)
    if choice.unfetched:
        names = ", ".join(target.name for target in choice.unfetched)
        review["remarks"].append(
            f"Not tried, since no changed line needs their compilers to be fetched: {names}."
        )
    review["remarks"] = list(dict.fromkeys([*review["remarks"], *request.remarks]))


def _line(change: Change, choice: Choice, accounts: Accounts, line: ChangedLine) -> model.Line:
    state, account = accounts.state(line), accounts.accounts[line.place]
    return model.Line(
        file=change.path(line.source.name),
        line=line.line,
        state=state,
        targets=list(dict.fromkeys(account.run_on)) if state is State.RUN else [],
        reason=why_in_state(choice, line, state, account),
    )


def _add_trial(review: Review, request: Request, engine: Engine, trial: Trial) -> None:
    change, compiler = request.change, trial.job.compiler
    runs = trial.audit.results["targets"] if trial.audit else {}
    for reach in trial.reaches:
        name = reach.target.name
        count = len(runs[name]["cases"]) if name in runs else 0
        why = why_chosen(change, reach)
        review["runs"].append(model.Run(target=name, compiler=compiler.name, why=why, cases=count))
        if "error" in trial.baselines[name].run:
            review["remarks"].append(
                f"The base has no result on {name}, so failures there are new."
            )
    versions = (engine.version(compiler.for_arch(one.target.arch).c) for one in trial.reaches)
    review["compilers"] = list(dict.fromkeys([*review["compilers"], *versions]))
    review["targets"] = list(dict.fromkeys([*review["targets"], *runs]))
    for message, targets in map_reduce(trial.broken, trial.broken.get).items():
        review["broken"].append(f"With {compiler.name} for {', '.join(targets)}, {message}")
    if not trial.audit:
        return

    results = trial.audit.results
    summary = Summary(results)
    new = [finding for finding in summary.findings if not finding.is_known]
    write_bundles(trial.audit, request.uncommitted, request.out / BUNDLES, new)
    for finding in (finding for finding in new if "bundle" in finding.failure):
        finding.failure["bundle"] = f"{BUNDLES}/{finding.failure['bundle']}"
    review["findings"] += (_finding(change, summary, finding) for finding in new)
    losses = list(scope.loss_remarks(results))
    review["broken" if scope.unaccepted_losses(results) else "remarks"].extend(losses)
    review["broken"] += (
        f"{one} has other bits on other targets." for one in summary.broken_promises[:5]
    )
    review["fixed"] += _tallies((t, one) for t, run in runs.items() for one in run.get("fixed", []))
    review["still_failing"] += _tallies(
        (target, case["id"])
        for target, run in runs.items()
        for case in run["cases"]
        if case["verdict"] == CaseVerdict.KNOWN
    )
    review["remarks"] += (one for one in scope.gap_remarks(results) if scope.BLIND_SPOTS in one)


def _finding(change: Change, summary: Summary, finding: findings.Finding) -> model.Finding:
    code = finding.code
    return model.Finding(
        kernel=finding.kernel,
        symptom=finding.symptom,
        targets=finding.failing_targets,
        function=code["function"] if code else None,
        file=change.path(code["file"]) if code else None,
        line=code["line"] if code else None,
        problem=describe_problem(finding.smallest[1]),
        bundle=finding.failure.get("bundle"),
        fields=summary.finding_fields(finding),
    )


def _tallies(cases: Iterable[tuple[str, str]]) -> Iterator[model.Tally]:
    """From targets and ids."""
    targets: dict[str, list[str]] = defaultdict(list)
    for target, case_id in cases:
        targets["/".join(case_id.split("-")[:2])].append(target)
    for kernel, names in targets.items():
        yield model.Tally(kernel=kernel, targets=list(dict.fromkeys(names)), cases=len(names))


def _add_mutants(
    review: Review,
    request: Request,
    trials: Sequence[tuple[Engine, Trial]],
    lines: Sequence[ChangedLine],
    targets: set[str],
) -> None:
    review["mutants"] = tally = model.Mutants(planted=0, caught=0, survivors=[])
    places = [line.place for line in lines if line.role is Role.CODE]
    for index, (engine, trial) in enumerate(trials):
        share = -(-(request.mutants - tally["planted"]) // (len(trials) - index))
        for target, results in (
            plant(engine, trial, places, targets, share).items() if share else ()
        ):
            tally["planted"] += len(results)
            tally["caught"] += sum(one["fate"] == Fate.KILLED for one in results)
            tally["survivors"] += (
                model.Survivor(
                    target=target,
                    file=request.change.path(one["file"]),
                    line=one["line"],
                    diff=one["diff"],
                )
                for one in results
                if one["fate"] == Fate.SURVIVED
            )


def _add_other_compilers(
    review: Review, engine_for: EngineFor, request: Request, choice: Choice
) -> None:
    errors = compile_elsewhere(engine_for, request.matrix, choice, request.job.compiler)
    alike = map_reduce(errors, lambda build: (build.compiler.name, errors[build]))
    for (compiler, error), builds in alike.items():
        names = [target.name for build in builds for target in build.targets]
        if error:
            review["broken"].append(
                f"With {compiler} for {some(names)}, it does not compile:\n{error}"
            )
        else:
            review["remarks"].append(
                f"{compiler} accepts it too, for {plural(len(names), 'target')}."
            )
