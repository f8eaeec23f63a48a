"""crosslane bench"""

import argparse

from crosslane.audit.run import Job, Ready, prepare
from crosslane.cli.commands import options
from crosslane.cli.commands.cost_options import add_cost_options, engine_and_hardware
from crosslane.cli.commands.site_options import emulated_targets, targets_on
from crosslane.config.matrix import load_matrix
from crosslane.guest.sites import Emulator
from crosslane.ops.description import Description
from crosslane.ops.selection import parse_expression
from crosslane.ops.workload import Workload
from crosslane.reports.delivery import deliver
from crosslane.reports.folder import claim
from crosslane.subjects import default_subject, named
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.errors import InputError, Status
from crosslane.tools.cost.bench import GENERIC, GGML, GGML_UNPACKED, TUNED, Bench, bench_target
from crosslane.tools.cost.bench_report import bench_document
from crosslane.tools.cost.counting import Side
from crosslane.tools.cost.timing import stopwatch_for
from crosslane.tools.cost.workloads import check_selection, main_workloads, probe_workloads, select

FILES = ("bench.json", "bench.md")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cost_options(parser, ggml_help="also measure this ggml tree's kernels")
    parser.add_argument("--paths", action="store_true", help="add single paths and remainders")


def _offered(ready: Ready, with_probes: bool) -> list[Workload]:
    description = Description.parse(ready.introduction)
    return [*main_workloads(description), *(probe_workloads(description) if with_probes else ())]


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    targets = emulated_targets(matrix, arguments.targets)
    compiler = matrix.compiler(arguments.compiler)
    parse_expression(arguments.expression)
    if arguments.functions and (arguments.ggml or arguments.kernels):
        raise InputError("--functions measures variants against their references, and no other")
    subject = named(vars(arguments) | {"ggml": None}) or default_subject()
    targets = options.with_work(subject, targets)
    library = Job(subject, targets, compiler)
    ggml = Job(Ggml.load(arguments.ggml), targets, compiler) if arguments.ggml else None
    claim(arguments.out, FILES)

    origins = {job.subject.name: job.subject.origin for job in (library, ggml) if job}
    bench: Bench = {
        "schema": 1,
        "generator": "crosslane",
        "subject": subject.name,
        "origins": origins,
        "targets": {},
        "rows": [],
    }
    with engine_and_hardware(arguments) as (engine, hardware):
        chosen = targets_on(hardware, arguments, targets) if arguments.ssh else targets
        built = [prepare(engine, Emulator(engine), library, target) for target in chosen]
        offers = [_offered(ready, arguments.paths) for ready in built]
        check_selection((one for offered in offers for one in offered), arguments.expression)
        for target, ready, offered in zip(chosen, built, offers, strict=True):
            if not (workloads := select(offered, arguments.expression)):
                continue
            sides = {
                GENERIC: Side(ready.runner.path, portable=True),
                TUNED: Side(ready.runner.path),
            }
            if ggml:
                theirs = Side(prepare(engine, Emulator(engine), ggml, target).runner.path)
                sides |= {GGML: theirs, GGML_UNPACKED: theirs}
            stopwatch = stopwatch_for(hardware, target, sides)
            bench["rows"] += bench_target(engine, target, sides, workloads, stopwatch)
            bench["targets"][target.name] = {
                "compiler": ready.runner.compiler,
                "qemu": engine.version(target.arch.qemu),
                "core_model": target.core_model,
                "timed_on": hardware.cpu(target) if stopwatch else None,
            }

    deliver(bench, bench_document(bench), arguments.out, FILES)
    is_wrong = any(None in (row["generic"], row["tuned"]) for row in bench["rows"])
    return Status.FAILED if is_wrong else Status.PASSED
