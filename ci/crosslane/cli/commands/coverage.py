"""crosslane coverage"""

import argparse
from dataclasses import replace

from crosslane.audit.run import Job
from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import with_qemu
from crosslane.config.matrix import load_matrix
from crosslane.ops.selection import Selection, parse_expression
from crosslane.reports.folder import claim, withdraw
from crosslane.support.errors import Status
from crosslane.tools.coverage.blocks import files_named, measure_blocks, report_blocks
from crosslane.tools.coverage.shares import REPORT_FILES, measure, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    options.add_subject(parser)
    options.add_tests_from(parser)
    options.add_toolchain(parser)
    add = parser.add_argument
    add("-k", dest="expression", default="", metavar="EXPR", help="use only these cases")
    extent = parser.add_mutually_exclusive_group().add_argument
    extent("--compiled-only", action="store_true", help="only preprocess, and run no case")
    purpose = "count all blocks of this source, such as ops.cpp, and not the ISA-specific lines"
    extent("--blocks", action="append", default=[], metavar="FILE", help=purpose)
    add("--also-on", action="append", default=[], metavar="TARGET", help="run there too")
    options.add_seed(parser)
    options.add_out(parser)


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    matrix = load_matrix(arguments.matrix)
    parse_expression(arguments.expression)
    names, runs = arguments.targets, not arguments.compiled_only
    job = Job(
        options.subject_of(arguments),
        with_qemu(matrix.select(names), names) if runs else matrix.select(names),
        matrix.compiler(arguments.compiler),
        arguments.seed,
        Selection(arguments.expression),
        must_match=True,
    )
    also = arguments.also_on
    others = with_qemu(matrix.select(also), also) if also and runs else []
    helpers = [target for target in others if target not in job.targets]
    files = files_named(job.subject, arguments.blocks)
    claim(arguments.out, REPORT_FILES)
    with options.engine_of(arguments, job.compiler) as engine:
        if files:
            tallies = measure_blocks(engine, replace(job, targets=[*job.targets, *helpers]), files)
            report_blocks(tallies, job.subject, arguments.out)
        else:
            report(measure(engine, job, helpers, run_cases=runs), job.subject, arguments.out)
    return Status.PASSED
