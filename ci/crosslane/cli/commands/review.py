"""crosslane review"""

import argparse
import fnmatch
import functools
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.cli.commands.model_options import add_model, model_plan
from crosslane.config.matrix import Compiler, Matrix, load_matrix
from crosslane.ops.selection import Selection, parse_expression
from crosslane.reports.folder import claim, withdraw
from crosslane.reports.scope import ACCEPT_LOSSES
from crosslane.subjects import Subject, kind_in
from crosslane.subjects.git import resolve
from crosslane.support.console import say
from crosslane.support.errors import Status
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine, choose_engine, is_fetched
from crosslane.tools.lines.configuration import configurations
from crosslane.tools.lines.untracked import without_untracked_files, without_unused_files
from crosslane.tools.replay.folder import claim_failures, remove_bundles
from crosslane.tools.replay.provenance import Uncommitted
from crosslane.tools.review.change import Change, read_change
from crosslane.tools.review.model import STATUS, Review, Verdict
from crosslane.tools.review.report import BUNDLES, REPORT_FILES, conclude, empty_review


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", nargs="?", metavar="BASE", help="default: the merge base with the default branch")
    add("targets", nargs="*", metavar="TARGET", help="choose among these (default: all)")
    options.add_subject(parser)
    add("--allow-untested", action="store_true", help="exit 0 if the review is incomplete")
    add("--mutants", type=options.whole_number, default=0, metavar="N", help="plant N faults too")
    add(ACCEPT_LOSSES, action="store_true", help="pass although the base tested more")
    add("-k", dest="expression", default="", metavar="EXPR", help="choose among these cases")
    add_model(parser)
    options.add_toolchain(parser)
    options.add_seed(parser)
    options.add_out(parser)


def _subject(arguments: argparse.Namespace) -> Subject:
    """Without a flag, the tree that the user is in."""
    if not options.names_subject(arguments):
        folders = Path.cwd(), *Path.cwd().parents
        if found := next(((kind, at) for at in folders if (kind := kind_in(at))), None):
            setattr(arguments, found[0].option, found[1])
    return options.subject_of(arguments)


def _aside(out: Path) -> Path:
    """A folder for a rerun, which must not replace this review. It names no foreign path."""
    out, here = out.resolve(), Path.cwd().resolve()
    return (out.relative_to(here) if out.is_relative_to(here) else options.DEFAULT_OUT) / "rerun"


def _command(arguments: argparse.Namespace, change: Change) -> str:
    words = ["crosslane", "review", change.base_commit[:12], *arguments.targets]
    words += options.rerun_arguments(arguments)
    words += ["-k", arguments.expression] * bool(arguments.expression)
    words += ["--mutants", str(arguments.mutants)] * bool(arguments.mutants)
    words += ["--context", str(arguments.context)] * bool(arguments.context)
    words += ["--out", str(_aside(arguments.out))]
    return shlex.join([*words, *[ACCEPT_LOSSES] * arguments.accept_lost_coverage])


def _test(arguments: argparse.Namespace, matrix: Matrix, change: Change) -> tuple[Change, Review]:
    # These imports take longer than all the rest of a review that has nothing to test.
    from crosslane.audit.run import Job
    from crosslane.cli.commands.site_options import placement, runnable_targets
    from crosslane.tools.review.run import Request, fill_in

    head, compiler = change.sides.head, matrix.compiler(arguments.compiler)
    uncommitted = Uncommitted.of(head)
    with ExitStack() as cleanup:
        has_llvm = is_fetched(arguments.engine, llvm=True)

        @functools.cache
        def started(llvm: bool) -> Engine:
            return cleanup.enter_context(choose_engine(arguments.engine, llvm=llvm))

        def engine_for(compiler: Compiler) -> Engine:
            return started(has_llvm or needs_llvm(compiler))

        wanted = matrix.select(arguments.targets or ["*"])
        wanted = [one for one in wanted if one.name in arguments.targets or head.is_meant_for(one)]
        engine = engine_for(compiler)
        at_hand = [one for one in wanted if arguments.targets or engine.is_fetched(one.arch)]
        builds = configurations(head, at_hand, compiler)
        change = replace(change, sides=without_unused_files(engine, change.sides, builds))
        review = empty_review(change, _command(arguments, change))
        if not change.touches_kernels:
            return change, review
        site_for = placement(engine)
        targets, left_out = runnable_targets(site_for, wanted, arguments.targets)
        remarks = [f"Left out: {name}. {reason}" for name, reason in left_out.items()]
        remarks += [f"Only cases that match -k '{arguments.expression}' could be chosen."] * bool(
            arguments.expression
        )
        selection, rerun = Selection(arguments.expression), [*options.rerun_arguments(arguments)]
        job = Job(head, targets, compiler, arguments.seed, selection, arguments=rerun)
        request = Request(
            change,
            job,
            matrix,
            arguments.out,
            uncommitted,
            is_named=bool(arguments.targets),
            mutants=arguments.mutants,
            accepts_losses=arguments.accept_lost_coverage,
            remarks=remarks,
            model=model_plan(arguments),
        )
        fill_in(review, request, engine_for, placement)
    return change, review


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    matrix = load_matrix(arguments.matrix)
    head = _subject(arguments)
    base = arguments.base
    if base and fnmatch.filter(matrix.targets, base) and not resolve(head.folder, base):
        arguments.targets, base = [base, *arguments.targets], None
    matrix.select(arguments.targets)
    matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    model_plan(arguments)  # a damaged file is refused even if there is nothing to test
    change = read_change(head, base)
    say(f"Base: {change.base_commit[:12]}")
    claim_failures(arguments.out / BUNDLES)
    claim(arguments.out, REPORT_FILES)

    if change.touches_kernels:
        change, review = _test(arguments, matrix, change)
    else:
        change = replace(change, sides=without_untracked_files(change.sides))
        review = empty_review(change, _command(arguments, change))
    verdict = conclude(review, change, arguments.out)
    named = ((one["bundle"] or "").removeprefix(f"{BUNDLES}/") for one in review["findings"])
    remove_bundles(arguments.out / BUNDLES, set(named))
    is_excused = verdict is Verdict.INCOMPLETE and arguments.allow_untested
    return Status.PASSED if is_excused else STATUS[verdict]
