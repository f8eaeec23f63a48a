"""crosslane compare"""

import argparse
import math
from collections.abc import Mapping, Sequence

from crosslane.audit.run import Job
from crosslane.cli.commands import options
from crosslane.cli.commands.cost_options import add_cost_options, engine_and_hardware
from crosslane.cli.commands.model_options import add_model, model_plan
from crosslane.cli.commands.site_options import counted_targets, targets_on
from crosslane.config.matrix import Compiler, Target, load_matrix
from crosslane.guest.hardware import Hardware
from crosslane.ops.selection import parse_expression
from crosslane.reports.folder import claim, withdraw
from crosslane.reports.results_files import show_beside_results
from crosslane.subjects import kind_in
from crosslane.support.console import say
from crosslane.support.errors import InputError, Status
from crosslane.tools.compare.program.build import Tree, check_target_name, load_tree
from crosslane.tools.compare.program.difference import compare_trees
from crosslane.tools.compare.program.llama_bench import race_llama_bench, why_no_llama_bench
from crosslane.tools.compare.report import REPORT_FILES, report
from crosslane.tools.compare.schema import Comparison
from crosslane.tools.compare.sides import BASE, HEAD, blaming, load_side, reached_by_change
from crosslane.tools.compare.target import CompareRequest, compare_targets
from crosslane.tools.compare.verdict import decide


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
    options.add_acceptance(parser)
    add_model(parser)
    add = parser.add_argument
    add("--native", dest="this_cpu", action="store_true", help="with --gguf: run llama-bench here")
    add("--threads", type=options.whole_number, metavar="N", help="for llama-bench")
    add("--program", metavar="CMAKE_TARGET", help="compare a whole library or program, statically")


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    show_beside_results(arguments.out, None)
    flags = [f"--{name}" for name in options.SUBJECT_OPTIONS if getattr(arguments, name)]
    if len(flags) > 1:
        raise InputError(f"{' and '.join(flags)} each name the repository", "Give one of them.")
    matrix = load_matrix(arguments.matrix)
    targets = counted_targets(matrix, arguments.targets)
    compiler = matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    if arguments.this_cpu and arguments.ssh:
        raise InputError("--native and --ssh each name the machine", "Give one of them.")
    names = {BASE: arguments.base, HEAD: arguments.head}
    plan = model_plan(arguments)
    runs_llama_bench = bool(plan and (arguments.this_cpu or arguments.ssh))
    trees = _trees(arguments, names) if arguments.program is not None or runs_llama_bench else {}
    jobs = _jobs(arguments, names, trees, targets, compiler)
    if jobs:
        targets = options.with_work(jobs[HEAD].subject, targets)
    claim(arguments.out, REPORT_FILES)

    comparison: Comparison = {
        "schema": 1,
        "generator": "crosslane",
        "subject": jobs[HEAD].subject.name if jobs else arguments.program,
        "base": arguments.base,
        "head": arguments.head,
        "origins": {side: job.subject.origin for side, job in jobs.items()},
        "fail_over": arguments.fail_over,
        "verdict": "NOT TESTED: a static comparison, in which nothing was run",
        "passed": True,
        "unrun_changes": [],
        "targets": {},
    }
    with engine_and_hardware(arguments) as (engine, hardware):
        is_sent = arguments.ssh or arguments.this_cpu
        chosen = targets_on(hardware, arguments, targets) if is_sent else targets
        if arguments.program:
            comparison["programs"] = {
                target.name: compare_trees(engine, target, compiler, trees, arguments.program)
                for target in chosen
            }
        if jobs:
            is_reached = reached_by_change(jobs[BASE].subject, jobs[HEAD].subject)
            accepted = options.accepted_by_flags(arguments)
            request = CompareRequest(
                names, jobs, is_reached, matrix, arguments.expression, accepted, plan
            )
            compared, judgement = compare_targets(engine, hardware, request, chosen)
            comparison["targets"], comparison["unrun_changes"] = compared, judgement.unrun
            comparison["scope"] = judgement.scope
            comparison["passed"], comparison["verdict"] = decide(
                compared, arguments.fail_over, judgement.unrun
            )
        if plan and runs_llama_bench:
            assert isinstance(hardware, Hardware)
            for target in chosen:
                result = comparison["targets"][target.name]
                is_wrong = bool(result["checks"]["new_faults"])
                if reason := why_no_llama_bench(trees, result["timed_on"], is_wrong):
                    say(f"No llama-bench on {target.name}: {reason}", "yellow")
                    continue
                result["llama_bench"] = race_llama_bench(
                    engine, hardware, target, compiler, trees, plan, arguments.threads
                )
    report(comparison, arguments.out)
    return Status.PASSED if comparison["passed"] else Status.FAILED


def _trees(arguments: argparse.Namespace, names: Mapping[str, str]) -> dict[str, Tree]:
    if arguments.program is not None:
        check_target_name(arguments.program)
    trees = {}
    for side, name in names.items():
        with blaming(side, name):
            trees[side] = load_tree(name, arguments.ggml or arguments.kernels)
    return trees


def _jobs(
    arguments: argparse.Namespace,
    names: Mapping[str, str],
    trees: Mapping[str, Tree],
    targets: Sequence[Target],
    compiler: Compiler,
) -> dict[str, Job]:
    """None for a program that has no kernels, or whose kernels are as they were."""
    is_only_program = arguments.program and not (arguments.gguf or arguments.expression)
    if is_only_program and not all(kind_in(tree.folder) for tree in trees.values()):
        return {}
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
    return {} if is_only_program and base.files == head.files else jobs
