"""crosslane test"""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crosslane.audit.diagnosis import diagnose
from crosslane.audit.explore import explore, subject_code
from crosslane.audit.run import Audit, Job, audit
from crosslane.audit.suites.session import OnFailure
from crosslane.change.against import hold_against
from crosslane.change.diff import diff_subjects
from crosslane.change.effect import Sides
from crosslane.change.judge import ChangeRequest, Extent, judge_change
from crosslane.cli.commands import build_only, options
from crosslane.cli.commands.site_options import (
    add_site,
    placement,
    runnable_targets,
    site_of,
    targets_on,
)
from crosslane.config.matrix import Matrix, load_matrix
from crosslane.formats.model_sample import sample_model
from crosslane.guest.sites import Placement
from crosslane.ops.selection import Selection, parse_expression
from crosslane.reports.folder import claim, place_for_rerun, replaced, withdraw
from crosslane.reports.results_files import REPORT_FILES, report
from crosslane.results.baseline import check_comparable
from crosslane.results.findings import Finding
from crosslane.results.known import mark_listed
from crosslane.results.schema import FILE_NAME, CaseRecord, Results, kernel_of, load_results
from crosslane.subjects import Subject, at_revision, busy_targets, fitting_targets, unfit_targets
from crosslane.support.console import say
from crosslane.support.errors import BuildError, InputError
from crosslane.support.vocabulary import SANITIZE
from crosslane.toolchain.engines import Engine
from crosslane.tools.replay.collect import write_bundles
from crosslane.tools.replay.folder import claim_failures, remove_stale_bundles
from crosslane.tools.replay.provenance import Uncommitted

_MOST_ANNOUNCED = 10


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is no shard; write it like 2/4, from 1/4 on")
    return int(match[1]), int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    options.add_subject(parser)
    options.add_tests_from(parser)
    parser.add_argument("--gguf", type=options.path, metavar="FILE", help="add a model's weights")
    options.add_toolchain(parser)
    parser.add_argument(
        "-k", dest="expression", default="", metavar="EXPR", help="like 'q6_K and not mul_mat'"
    )
    options.add_seed(parser)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument(
        "--explore", type=options.whole_number, metavar="SECONDS", help="then try more shapes"
    )
    extent.add_argument("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run one part")
    add_site(parser)
    parser.add_argument(
        "--build-only", action="store_true", help="compile with each compiler, and run nothing"
    )
    parser.add_argument(SANITIZE, action="store_true", help="add AddressSanitizer and UBSan")
    parser.add_argument("--baseline", metavar="REV|RESULTS", help="fail only on what is new")
    options.add_acceptance(parser)
    options.add_out(parser)
    options.add_verbose(parser)


def _rerun_arguments(arguments: argparse.Namespace) -> Iterator[str]:
    yield from options.rerun_arguments(arguments)
    if arguments.sanitize:
        yield SANITIZE
    if arguments.ssh:
        yield from ("--ssh", arguments.ssh)
    elif arguments.this_cpu:
        yield "--native"


def _results_file(baseline: str) -> Path:
    # A folder counts as results only if it has them: a branch may share its name with a folder.
    return Path(baseline, FILE_NAME) if Path(baseline, FILE_NAME).is_file() else Path(baseline)


def _refuse_to_replace(baseline: Path, out: Path) -> None:
    """The next run would take this one's faults for old ones."""
    own = (path for path in replaced(out, REPORT_FILES) if path.exists())
    if baseline.is_file() and any(path.samefile(baseline) for path in own):
        raise InputError(
            f"This run would replace its own baseline, {baseline}",
            "Choose another folder with --out, or copy the baseline elsewhere.",
        )


def _clear_the_way(arguments: argparse.Namespace) -> None:
    is_rerun = Selection(arguments.expression, *arguments.shard).is_one_case
    if is_rerun and arguments.out is options.DEFAULT_OUT:  # and not an equal path of the user's
        arguments.out = place_for_rerun(arguments.out)
    if arguments.baseline:
        _refuse_to_replace(_results_file(arguments.baseline), arguments.out.resolve())
    withdraw(arguments.out, REPORT_FILES)


def _load_baseline(name: str, job: Job) -> Results | Subject:
    if (path := _results_file(name)).is_file() or name.endswith(".json"):
        results = load_results(path)
        check_comparable(results, job.subject.name, job.seed, (one.name for one in job.targets))
        return results
    return replace(at_revision(job.subject, name), is_sanitized=job.subject.is_sanitized)


def _announcer(matrix: Matrix) -> OnFailure:
    """It names each kernel's first failure at once, unless that may be a known one."""
    listed = {known.target for known in matrix.known_failures}
    named: set[str] = set()

    def announce(target: str, case: CaseRecord) -> None:
        if target not in listed and kernel_of(case) not in named and len(named) < _MOST_ANNOUNCED:
            named.add(kernel_of(case))
            say(f"Failed on {target}: {case['id']}: {case['failure']['detail']}", "red")

    return announce


def _against_revision(
    arguments: argparse.Namespace,
    engine: Engine,
    site_for: Placement,
    job: Job,
    matrix: Matrix,
    base: Subject,
    adjust: Callable[[Audit], None],
) -> Audit:
    job = replace(job, subject=job.subject.rooted_at(base.folder))
    sides = Sides(base, job.subject, diff_subjects(base, job.subject))
    accepted = options.accepted_by_flags(arguments)
    judgement = judge_change(
        ChangeRequest(
            sides,
            job,
            matrix,
            lambda _: engine,
            lambda _: site_for,
            Extent.EVERY_CASE,
            accepted,
            adjust,
        )
    )
    (trial,) = judgement.trials
    assert trial.audit
    runs = trial.before.results["targets"] if trial.before else {}
    if runs and all("error" in run for run in runs.values()):
        raise BuildError(f"The baseline: {next(iter(runs.values()))['error']}")
    for target, run in runs.items():
        if "error" in run:
            say(f"The baseline has no result on {target}, so every failure there is new")
    if unrun := judgement.unrun:
        trial.audit.results["unrun_changes"] = unrun
    return trial.audit


def run(arguments: argparse.Namespace) -> int:
    if arguments.build_only:
        return build_only.run(arguments, load_matrix(arguments.matrix))
    _clear_the_way(arguments)
    matrix = load_matrix(arguments.matrix)
    parse_expression(arguments.expression)
    job = Job(
        targets=matrix.select(arguments.targets),
        compiler=matrix.compiler(arguments.compiler),
        subject=replace(options.subject_of(arguments), is_sanitized=arguments.sanitize),
        seed=arguments.seed,
        selection=Selection(arguments.expression, *arguments.shard),
        samples=sample_model(arguments.gguf, arguments.seed) if arguments.gguf else [],
        arguments=list(_rerun_arguments(arguments)),
        must_match=True,
        watch=subject_code if arguments.explore else None,
    )
    if not arguments.targets:
        job = replace(job, targets=fitting_targets(job.subject, job.targets))
    baseline = arguments.baseline and _load_baseline(arguments.baseline, job)
    if not baseline:
        job = replace(job, on_failure=_announcer(matrix))
    claim_failures(arguments.out)
    claim(arguments.out, REPORT_FILES)
    uncommitted = Uncommitted.of(job.subject)
    with options.engine_of(arguments, job.compiler) as engine, site_of(arguments, engine) as site:
        site_for = placement(engine, site)
        chosen = targets_on(site, arguments, job.targets)
        targets, left_out = runnable_targets(site_for, chosen, arguments.targets)
        left_out |= unfit_targets(job.subject, matrix.select(arguments.targets), chosen)
        targets, idle = busy_targets(job.subject, targets)
        job = replace(job, targets=targets, left_out=left_out | idle)

        def adjust(done: Audit) -> None:
            if arguments.explore:
                explore(engine, done, arguments.explore)
            mark_listed(done.results, matrix.known_failures)

        if isinstance(baseline, Subject):
            done = _against_revision(arguments, engine, site_for, job, matrix, baseline, adjust)
        else:
            done = audit(engine, site_for, job)
            adjust(done)
            if baseline and done.ready:
                hold_against(engine, done, baseline, options.accepted_by_flags(arguments))
        diagnose(engine, done)

        def add_bundles(findings: Sequence[Finding]) -> None:
            remove_stale_bundles(arguments.out, done.results)
            write_bundles(done, uncommitted, arguments.out, findings)

        return report(done.results, arguments.out, add_bundles, verbose=arguments.verbose)
