"""crosslane bench"""

import argparse
import itertools

from crosslane.arch import GENERIC as PORTABLE_TIER
from crosslane.audit.run import Job, Ready, prepare
from crosslane.cli.commands import options
from crosslane.cli.commands.cost_options import add_cost_options, engine_and_hardware
from crosslane.cli.commands.model_options import add_model, model_plan
from crosslane.cli.commands.site_options import (
    runnable_targets,
    targets_on,
    with_machine_code,
    with_qemu,
)
from crosslane.config.matrix import Matrix, Place, Target, load_matrix
from crosslane.guest.hardware import Hardware
from crosslane.guest.sites import Emulator, Site, qemu_of
from crosslane.ops.description import Description
from crosslane.ops.selection import parse_expression
from crosslane.ops.workload import Workload
from crosslane.reports.delivery import deliver
from crosslane.reports.folder import claim, withdraw
from crosslane.subjects import default_subject, named
from crosslane.subjects.build import build_runner
from crosslane.support.errors import InputError, Status
from crosslane.tools.bench.layers import BenchRunner, all_products, time_layers
from crosslane.tools.bench.report import bench_document
from crosslane.tools.bench.schema import GENERIC, GGML, GGML_UNPACKED, TUNED, BenchResults
from crosslane.tools.bench.workloads import bench_target
from crosslane.tools.cost.counting import MeasuredRunner
from crosslane.tools.cost.timing import stopwatch_for
from crosslane.tools.cost.workloads import (
    check_selection,
    main_workloads,
    other_workloads,
    probe_workloads,
    select,
)
from crosslane.tools.model.prediction import predict

FILES = ("bench.json", "bench.md")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cost_options(parser, ggml_help="also measure this ggml tree's kernels")
    parser.add_argument("--paths", action="store_true", help="add single paths and remainders")
    parser.add_argument(
        "--peer",
        type=options.path,
        action="append",
        default=[],
        metavar="DIR",
        help="time real layers on this ggml tree or fork too; may be repeated",
    )
    parser.add_argument("--no-layers", action="store_true", help="leave out the real layers")
    add_model(parser)


def _offered(ready: Ready, with_probes: bool) -> list[Workload]:
    if Place.QEMU not in ready.target.runs_on:  # they are counted, which takes a trace
        return []
    description = Description.parse(ready.introduction)
    prefills = [one for one in other_workloads(description) if one.kind == "prefill"]
    probes = probe_workloads(description) if with_probes else []
    return [*main_workloads(description), *prefills, *probes]


def _widest(matrix: Matrix, site: Site, target: Target) -> Target:
    """The target that gives a peer the most of this CPU's instructions."""
    assert isinstance(site, Hardware)
    fitting = [
        one
        for one in matrix.select(["*"])
        if one.arch is target.arch
        and set(one.features) >= set(target.features)
        and Place.HARDWARE in one.runs_on
        and not one.is_soft
        and site.machine.flags  # without them, nothing shows what else it has
        and not site.machine.shortfall(one.name, one.arch, one.features)
    ]
    return max([target, *fitting], key=lambda one: len(one.features))


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, FILES)
    matrix = load_matrix(arguments.matrix)
    targets = with_machine_code(matrix.select(arguments.targets), arguments.targets)
    compiler = matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    if arguments.functions and (arguments.ggml or arguments.kernels):
        raise InputError("--functions measures variants against their references, and no other")
    subject = named(vars(arguments) | {"ggml": None}) or default_subject()
    targets = options.with_work(subject, targets)
    library = Job(subject, targets, compiler)
    given = named({"ggml": arguments.ggml})
    ggml = Job(given, targets, compiler) if given else None
    peers = {ggml.subject.name: ggml.subject} if ggml else {}
    for tree in filter(None, (named({"ggml": folder}) for folder in arguments.peer)):
        peers[f"{tree.name} {len(peers) + 1}" if tree.name in peers else tree.name] = tree
    plan = model_plan(arguments)
    is_only_model = plan and not arguments.expression
    has_layers = not (arguments.functions or arguments.no_layers or is_only_model)
    products = all_products() if has_layers else []
    claim(arguments.out, FILES)

    origins = {name: one.origin for name, one in {subject.name: subject, **peers}.items()}
    bench: BenchResults = {
        "schema": 1,
        "generator": "crosslane",
        "subject": subject.name,
        "origins": origins,
        "targets": {},
        "rows": [],
        "layers": [],
    }
    with engine_and_hardware(arguments) as (engine, hardware):
        chosen = targets_on(hardware, arguments, targets) if arguments.ssh else targets
        if not has_layers:
            chosen = with_qemu(chosen, arguments.targets)

        def site_for(target: Target) -> Site:
            return Emulator(engine) if Place.QEMU in target.runs_on else hardware

        chosen, _ = runnable_targets(site_for, chosen, arguments.targets)
        built = [prepare(engine, site_for(target), library, target) for target in chosen]
        offers = [_offered(ready, arguments.paths) for ready in built]
        check_selection([*itertools.chain(*offers), *products], arguments.expression)
        products = select(products, arguments.expression)
        for target, ready, offered in zip(chosen, built, offers, strict=True):
            workloads = [] if is_only_model else select(offered, arguments.expression)
            if not (workloads or products or plan):
                continue
            sides = {
                GENERIC: MeasuredRunner(ready.runner.path, portable=True),
                TUNED: MeasuredRunner(ready.runner.path),
            }
            is_predicted = plan and Place.QEMU in target.runs_on
            if ggml and (workloads or is_predicted):
                theirs = MeasuredRunner(prepare(engine, Emulator(engine), ggml, target).runner.path)
                sides |= {GGML: theirs, GGML_UNPACKED: theirs}
            stopwatch = stopwatch_for(hardware, target, sides)
            if workloads:
                bench["rows"] += bench_target(engine, target, sides, workloads, stopwatch)
            if stopwatch and products and target.tier_of(subject.name) != PORTABLE_TIER:
                bench_runners = {TUNED: BenchRunner(ready.runner.path, target)}
                widest = _widest(matrix, hardware, target)
                for name, tree in peers.items():
                    runner = build_runner(engine, tree, widest, compiler)
                    bench_runners[name] = BenchRunner(runner.path, widest)
                bench["layers"] += time_layers(hardware, bench_runners, products)
            bench["targets"][target.name] = {
                "compiler": ready.runner.compiler,
                "qemu": engine.version(qemu_of(engine, target)),
                "core_model": target.core_model,
                "timed_on": hardware.cpu(target) if stopwatch else None,
            }
            if plan and is_predicted:
                runners = {name: sides[name].runner for name in (GGML, TUNED) if name in sides}
                bench["targets"][target.name]["model"] = predict(engine, target, runners, plan)

    if not (bench["rows"] or bench["layers"] or plan):
        raise InputError(
            "Real layers need a CPU that runs one of the targets' kernels",
            "Name a target of this machine, or a board with --ssh.",
        )
    deliver(bench, bench_document(bench), arguments.out, FILES)
    is_wrong = any(None in (row["generic"], row["tuned"]) for row in bench["rows"])
    is_wrong |= any(row["problem"] for row in bench["layers"])
    return Status.FAILED if is_wrong else Status.PASSED
