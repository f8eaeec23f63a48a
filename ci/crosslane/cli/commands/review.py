"""crosslane review"""

import argparse
import functools
import shlex
from contextlib import ExitStack
from pathlib import Path

from crosslane.change.untracked import loose_files
from crosslane.cli.commands import options
from crosslane.cli.commands.model_options import add_model, model_plan
from crosslane.config.matrix import Compiler, Matrix, load_matrix
from crosslane.ops.selection import Selection, parse_expression
from crosslane.reports.folder import claim, withdraw
from crosslane.results.scope import Lack, limits
from crosslane.subjects import Subject, kind_in
from crosslane.subjects.git import resolve
from crosslane.support.console import say
from crosslane.support.errors import Status
from crosslane.support.vocabulary import Acceptance
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine, choose_engine, is_fetched
from crosslane.tools.replay.folder import claim_failures, remove_bundles
from crosslane.tools.replay.provenance import Uncommitted
from crosslane.tools.review.acceptance import Accepted, read_accepted
from crosslane.tools.review.change import Change, read_change
from crosslane.tools.review.report import (
    BUNDLES,
    REPORT_FILES,
    conclude,
    empty_review,
    headline_so_far,
)
from crosslane.tools.review.schema import STATUS, Review, ReviewVerdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", nargs="?", metavar="BASE", help="default: the merge base with the default branch")
    add("targets", nargs="*", metavar="TARGET", help="test on these (default: those that it needs)")
    options.add_subject(parser)
    options.add_tests_from(parser)
    add("--allow-untested", action="store_true", help="exit 0 if the review is incomplete")
    add("--mutants", type=options.whole_number, default=0, metavar="N", help="plant N faults too")
    options.add_acceptance(parser)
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
    if arguments.expression:
        words += ["-k", arguments.expression]
    if arguments.mutants:
        words += ["--mutants", str(arguments.mutants)]
    if arguments.context:
        words += ["--context", str(arguments.context)]
    words += ["--out", str(_aside(arguments.out))]
    return shlex.join([*words, *options.accepted_by_flags(arguments).values()])


def _test(
    arguments: argparse.Namespace,
    matrix: Matrix,
    change: Change,
    accepted: Accepted,
    review: Review,
) -> set[str]:
    # These imports take longer than all the rest of a review that has nothing to test.
    from crosslane.audit.run import Job
    from crosslane.change.judge import ChangeRequest, Extent
    from crosslane.cli.commands.site_options import in_best_forms, placement, runnable_targets
    from crosslane.tools.review.run import Extras, fill_in

    base, head, compiler = change.sides.base, change.sides.head, matrix.compiler(arguments.compiler)

    def announce() -> None:
        say(f"{headline_so_far(review, accepted)}. The costs and the reports follow.", "bold")

    extras = Extras(
        arguments.out, Uncommitted.of(head), announce, arguments.mutants, model_plan(arguments)
    )
    with ExitStack() as cleanup:
        has_llvm = is_fetched(arguments.engine, llvm=True)

        @functools.cache
        def started(llvm: bool) -> Engine:
            return cleanup.enter_context(choose_engine(arguments.engine, llvm=llvm))

        def engine_for(compiler: Compiler) -> Engine:
            return started(has_llvm or needs_llvm(compiler))

        among = matrix.select(arguments.targets) if arguments.targets else matrix.targets.values()
        targets = [
            one
            for one in among
            if one.name in arguments.targets or head.is_meant_for(one) or base.is_meant_for(one)
        ]
        untried: list[str] = []
        if arguments.targets:
            site_for = placement(engine_for(compiler))
            targets, left_out = runnable_targets(site_for, targets, arguments.targets)
            untried += (f"Left out: {name}. {why}" for name, why in left_out.items())
        else:
            targets += head.with_backends(targets)
            targets = in_best_forms(engine_for(compiler), targets)
        if arguments.expression:
            untried.append(f"Only cases that match -k '{arguments.expression}' could be chosen.")
        review["scope"] += limits(Lack.NOT_TRIED, untried)
        selection, rerun = Selection(arguments.expression), [*options.rerun_arguments(arguments)]
        request = ChangeRequest(
            change.sides,
            Job(head, targets, compiler, arguments.seed, selection, arguments=rerun),
            matrix,
            engine_for,
            placement,
            Extent.NAMED if arguments.targets else Extent.NEEDED,
            accepted.reasons.keys(),
            is_waived=lambda file: accepted.waives(change.path(file)),
        )
        return fill_in(review, change, request, extras)


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    matrix = load_matrix(arguments.matrix)
    head = _subject(arguments)
    base = arguments.base
    if base and matrix.matching(base) and not resolve(head.folder, base):
        arguments.targets, base = [base, *arguments.targets], None
    matrix.select(arguments.targets)
    matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    model_plan(arguments)  # a damaged file is refused even if there is nothing to test
    change = read_change(head, base)
    say(f"Base: {change.base_commit[:12]}")
    claim_failures(arguments.out / BUNDLES)
    claim(arguments.out, REPORT_FILES)

    accepted = read_accepted(change, matrix, options.accepted_by_flags(arguments))
    review = empty_review(change, _command(arguments, change))
    if change.touches_kernels:
        unread = _test(arguments, matrix, change, accepted, review)
    else:
        unread = loose_files(change.sides)
    if unread:
        change = change.without(unread)
        hidden = set(map(change.path, unread))
        review["lines"] = [line for line in review["lines"] if line["file"] not in hidden]
        review["out_of_scope"] = change.out_of_scope
    verdict = conclude(review, change, accepted, arguments.out)
    named = ((one["bundle"] or "").removeprefix(f"{BUNDLES}/") for one in review["findings"])
    remove_bundles(arguments.out / BUNDLES, set(named))
    is_excused = verdict is ReviewVerdict.INCOMPLETE and Acceptance.UNTESTED in accepted.reasons
    return Status.PASSED if is_excused else STATUS[verdict]
