"""From the judgement of a change to its review."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from more_itertools import map_reduce

from crosslane.audit.diagnosis import diagnose
from crosslane.change.judge import ChangeRequest, Judgement, judge_change
from crosslane.change.lines import ChangedLine, State
from crosslane.change.trial import ChangeTrial
from crosslane.reports.summary import Summary, describe_problem
from crosslane.results import findings
from crosslane.results.known import mark_listed
from crosslane.results.scope import Lack, limits
from crosslane.support.errors import BuildError, GuestError
from crosslane.support.vocabulary import Verdict
from crosslane.support.words import plural, some, spans
from crosslane.tools.model.plan import TokenPlan
from crosslane.tools.mutation.mutant import Fate
from crosslane.tools.replay.collect import write_bundles
from crosslane.tools.replay.provenance import Uncommitted
from crosslane.tools.review.change import Change
from crosslane.tools.review.cost import costs, predictions
from crosslane.tools.review.mutants import plant
from crosslane.tools.review.reasons import Reasons
from crosslane.tools.review.report import BUNDLES
from crosslane.tools.review.schema import (
    SUSPECTS,
    KernelTally,
    Mutants,
    Review,
    ReviewFinding,
    ReviewLine,
    ReviewRun,
    Survivor,
)
from crosslane.tools.review.suspects import Suspect, suspects_of


@dataclass(frozen=True)
class Extras:
    """What a review adds to the judgement."""

    out: Path
    uncommitted: Uncommitted
    on_verdict: Callable[[], None]  # once only costs and mutants are left, which do not change it
    mutants: int = 0
    model: TokenPlan | None = None


def fill_in(review: Review, change: Change, request: ChangeRequest, extras: Extras) -> set[str]:
    """`review` starts as that of a change without code. Returns the files that no build reads."""
    judgement = judge_change(request)
    for trial in judgement.trials:
        _require_results(trial)
    reasons = Reasons(judgement)
    review["lines"] = [_line(change, line, reasons) for line in judgement.lines]
    ran_it = {target for line in review["lines"] for target in line["targets"]}
    every = (target for trial in judgement.trials for target in trial.job.targets)
    ran_it &= {target.name for target in every if target.is_countable}
    for trial in judgement.trials:
        _add_runs(review, request, trial)
        _add_results(review, change, request, extras, judgement, trial)
    review["scope"] += judgement.scope
    review["scope"] += limits(Lack.NOT_TRIED, _untried(review, request, judgement))
    if ran_it:
        extras.on_verdict()
    for trial in judgement.trials:
        engine = request.engine_for(trial.job.compiler)
        review["costs"] += costs(engine, trial, ran_it)
        if extras.model:
            review.setdefault("models", {}).update(predictions(engine, trial, ran_it, extras.model))
    if extras.model:
        review.setdefault("models", {})
    if extras.mutants:
        _add_mutants(review, change, request, extras.mutants, judgement, ran_it)
    return judgement.unread


def _untried(review: Review, request: ChangeRequest, judgement: Judgement) -> Iterator[str]:
    asked = {t.name for effect in judgement.chooser.asked for t in effect.configuration.targets}
    felt = {
        t.name for one in judgement.chooser.asked if one.is_felt for t in one.configuration.targets
    }
    tried = {run["target"] for run in review["runs"]}
    own = (one.name.partition("+")[0] for one in request.job.targets)
    covered = {name.partition("+")[0] for name in (asked - felt) | tried}
    untried = [name for name in dict.fromkeys(own) if name not in covered]
    compilers = request.matrix.compilers.keys() - {run["compiler"] for run in review["runs"]}
    if tried and (names := [*untried, *sorted(compilers)]):
        yield f"Not tried, since no changed block needs them: {', '.join(names)}."


def _require_results(trial: ChangeTrial) -> None:
    for name, cause in trial.broken.items():
        if name not in trial.base_runners:
            raise BuildError(f"Neither side builds for {name}. {cause}", "Name other targets.")
    for name, run in trial.audit.results["targets"].items() if trial.audit else ():
        if "error" in run and name not in trial.broken:
            raise GuestError(f"No result on {name}: {run['error']}")


def _line(change: Change, line: ChangedLine, reasons: Reasons) -> ReviewLine:
    file, number = line.place
    targets = (name for account in line.accounts for name in account.shown_on)
    reason, step = reasons.of(line)
    found = ReviewLine(
        file=change.path(file),
        line=number,
        state=line.state,
        targets=list(dict.fromkeys(targets)) if line.state is State.RUN else [],
        reason=reason,
    )
    if step:
        found["next_step"] = step
    return found


def _add_runs(review: Review, request: ChangeRequest, trial: ChangeTrial) -> None:
    compiler = trial.job.compiler
    for target in trial.job.targets:
        name, records = target.name, trial.records(target.name)
        why = "it could not be built" if name in trial.untried else "it does not build"
        if name in trial.reaches:
            kernels = some(sorted({f"{case['op']}/{case['type']}" for case in records}))
            why = (
                f"changed code is reached by {kernels}"
                if records
                else "no case gets near the changed code"
            )
            why = f"all cases, since {cause}" if (cause := trial.why_all(name)) else why
        judged = sum(case["verdict"] != Verdict.UNSUPPORTED for case in records)
        review["runs"].append(ReviewRun(target=name, compiler=compiler.name, why=why, cases=judged))
        if records and name not in review["targets"]:
            review["targets"].append(name)
        version = request.engine_for(compiler).version(compiler.for_arch(target.arch).c)
        if version not in review["compilers"]:
            review["compilers"].append(version)
    for message, targets in map_reduce(trial.broken, trial.broken.get).items():
        review["broken"].append(f"With {compiler.name} for {', '.join(targets)}, {message}")


def _add_results(
    review: Review,
    change: Change,
    request: ChangeRequest,
    extras: Extras,
    judgement: Judgement,
    trial: ChangeTrial,
) -> None:
    if not trial.audit:
        return
    results, runs = trial.audit.results, trial.audit.results["targets"]
    before = trial.before.results["targets"] if trial.before else {}
    # Only where the base cannot tell does the matrix file say which failures are old.
    lacking = [name for name in runs if "error" in before.get(name, {"error": ""})]
    mark_listed(results, [one for one in request.matrix.known_failures if one.target in lacking])
    baseless = (f"The base has no result on {name}, so failures there are new." for name in lacking)
    review["scope"] += limits(Lack.NOT_TRIED, baseless)
    diagnose(request.engine_for(trial.job.compiler), trial.audit)

    summary = Summary(results)
    new = [finding for finding in summary.findings if not finding.is_known]
    suspects = {id(one): tuple(suspects_of(judgement, trial, one)) for one in new}
    causes = map_reduce(
        new, lambda one: frozenset(p for p, _ in suspects[id(one)]) or id(one)
    ).values()
    leads = [min(cause, key=_lead_order) for cause in causes]
    write_bundles(trial.audit, extras.uncommitted, extras.out / BUNDLES, leads)
    for lead, cause in zip(leads, causes, strict=True):
        if "bundle" in lead.failure:
            lead.failure["bundle"] = f"{BUNDLES}/{lead.failure['bundle']}"
        review["findings"].append(_finding(change, summary, lead, cause, suspects[id(lead)]))

    review["broken"] += (
        f"{one} has other bits on other targets." for one in summary.broken_promises[:5]
    )
    review["fixed"] += _tallies((t, one) for t, run in runs.items() for one in run.get("fixed", []))
    review["still_failing"] += _tallies(
        (target, case["id"])
        for target, run in runs.items()
        for case in run["cases"]
        if case["verdict"] == Verdict.KNOWN
    )
    review["changed_outputs"] += _tallies(
        (t, one) for t, run in runs.items() for one in run.get("accepted_outputs", [])
    )
    review["lost"] += (loss["kernel"] for run in runs.values() for loss in run.get("lost", []))


def _lead_order(finding: findings.Finding) -> tuple[object, ...]:
    """What can be accepted must not hide what cannot."""
    return "has_moved" in finding.failure, findings.size_order(finding.smallest[1])


def _finding(
    change: Change,
    summary: Summary,
    lead: findings.Finding,
    cause: Sequence[findings.Finding],
    suspects: Sequence[Suspect],
) -> ReviewFinding:
    """`cause` has all the findings that the same changed lines explain."""
    kernels = list(dict.fromkeys(kernel for one in (lead, *cause) for kernel in one.counts))
    fields = [
        pair
        for pair in summary.finding_fields(lead)
        if pair[0] not in ("function", "also fails", "cases")
    ]
    fields.insert(0, ("cases", plural(sum(len(one.cases) for one in cause), "case")))
    if kernels[1:]:
        fields.insert(2, ("also fails", some(kernels[1:], 12)))
    function = file = line = None
    if code := lead.code:
        function, file, line = code["function"], change.path(code["file"]), code["line"]
    if suspects:
        (name, line), function = suspects[0]
        file = change.path(name)
        by_file = map_reduce(
            (place for place, _ in suspects), lambda p: change.path(p[0]), lambda p: p[1]
        )
        places = some(f"{path}:{spans(lines)}" for path, lines in by_file.items())
        fields.insert(0, (SUSPECTS, f"{places}, in {some(name for _, name in suspects)}"))
    elif code:
        place = f"{function} at {file}:{line}"
        if (code["file"], code["line"]) not in change.sides.edited:
            place += ", which is not a changed line"
        fields.insert(0, ("function", place))
    return ReviewFinding(
        kernel=lead.kernel,
        kernels=kernels,
        symptom=lead.symptom,
        targets=list(dict.fromkeys(t for one in (lead, *cause) for t in one.failing_targets)),
        function=function,
        file=file,
        line=line,
        suspects=[(change.path(name), number) for (name, number), _ in suspects],
        problem=describe_problem(lead.smallest[1]),
        bundle=lead.failure.get("bundle"),
        fields=fields,
    )


def _tallies(cases: Iterable[tuple[str, str]]) -> Iterator[KernelTally]:
    """From targets and ids."""
    targets: dict[str, list[str]] = defaultdict(list)
    for target, case_id in cases:
        targets["/".join(case_id.split("-")[:2])].append(target)
    for kernel, names in targets.items():
        yield KernelTally(kernel=kernel, targets=list(dict.fromkeys(names)), cases=len(names))


def _add_mutants(
    review: Review,
    change: Change,
    request: ChangeRequest,
    count: int,
    judgement: Judgement,
    targets: set[str],
) -> None:
    review["mutants"] = tally = Mutants(planted=0, caught=0, survivors=[])
    places = [line.place for line in judgement.lines if line.state is State.RUN]
    trials = judgement.trials
    for index, trial in enumerate(trials):
        share = math.ceil((count - tally["planted"]) / (len(trials) - index))
        engine = request.engine_for(trial.job.compiler)
        for target, results in (
            plant(engine, trial, places, targets, share).items() if share else ()
        ):
            tally["planted"] += len(results)
            tally["caught"] += sum(one["fate"] == Fate.KILLED for one in results)
            tally["survivors"] += (
                Survivor(
                    target=target, file=change.path(one["file"]), line=one["line"], diff=one["diff"]
                )
                for one in results
                if one["fate"] == Fate.SURVIVED
            )
