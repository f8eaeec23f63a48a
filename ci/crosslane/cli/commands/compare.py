"""crosslane compare"""

import argparse
import math
from dataclasses import replace

from crosslane.audit.run import Job
from crosslane.cli.commands import options
from crosslane.cli.commands.cost_options import add_cost_options, engine_and_hardware
from crosslane.cli.commands.site_options import emulated_targets, targets_on
from crosslane.config.matrix import load_matrix
from crosslane.ops.selection import parse_expression
from crosslane.reports import show_beside_results
from crosslane.reports.folder import claim
from crosslane.reports.scope import ACCEPT_LOSSES
from crosslane.support.errors import InputError, Status
from crosslane.tools.compare.model import Comparison
from crosslane.tools.compare.report import REPORT_FILES, report
from crosslane.tools.compare.sides import BASE, HEAD, blaming, load_side
from crosslane.tools.compare.sources import reached_by_change
from crosslane.tools.compare.target import Request, compare_targets
from crosslane.tools.compare.verdict import decide
from crosslane.tools.lines.onlooker import Onlooker


def _percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is no percentage; write it like 2.5, from 0 on")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="a git revision or a folder")
    parser.add_argument("head", metavar="HEAD", help="another; '.' is the work tree")
    add_cost_options(parser, ggml_help="the ggml repository that the revisions belong to")
    parser.add_argument(
        "--fail-over", type=_percent, metavar="PERCENT", help="fail if a count grows by more"
    )
    parser.add_argument(ACCEPT_LOSSES, action="store_true", help="pass if HEAD offers less")


def run(arguments: argparse.Namespace) -> int:
    flags = [f"--{name}" for name in options.SUBJECT_OPTIONS if getattr(arguments, name)]
    if len(flags) > 1:
        raise InputError(f"{' and '.join(flags)} each name the repository", "Give one of them.")
    matrix = load_matrix(arguments.matrix)
    targets = emulated_targets(matrix, arguments.targets)
    compiler = matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    names = {BASE: arguments.base, HEAD: arguments.head}
    jobs = {}
    for side, name in names.items():
        with blaming(side, name):
            jobs[side] = Job(load_side(name, vars(arguments)), targets, compiler)
    base, head = jobs[BASE].subject, jobs[HEAD].subject
    if base.name != head.name:
        raise InputError(
            f"BASE is {base.name} and HEAD is {head.name}, which are not one subject",
            "`crosslane bench --ggml DIR` measures the bundled library against ggml.",
        )
    targets = options.with_work(head, targets)
    claim(arguments.out, REPORT_FILES)
    show_beside_results(arguments.out, None)

    is_reached = reached_by_change(base, head)
    with engine_and_hardware(arguments) as (engine, hardware):
        chosen = targets_on(hardware, arguments, targets) if arguments.ssh else targets
        onlooker = Onlooker(engine, base, replace(jobs[HEAD], targets=chosen))
        accepts_losses = arguments.accept_lost_coverage
        request = Request(names, jobs, is_reached, onlooker, arguments.expression, accepts_losses)
        compared = compare_targets(engine, hardware, request, chosen)
        unrun = onlooker.unrun()
    passed, verdict = decide(compared, arguments.fail_over, unrun)
    comparison: Comparison = {
        "schema": 1,
        "generator": "crosslane",
        "subject": head.name,
        "base": arguments.base,
        "head": arguments.head,
        "origins": {BASE: base.origin, HEAD: head.origin},
        "fail_over": arguments.fail_over,
        "verdict": verdict,
        "passed": passed,
        "unrun_changes": unrun,
        "targets": compared,
    }
    report(comparison, arguments.out)
    return Status.PASSED if passed else Status.FAILED
