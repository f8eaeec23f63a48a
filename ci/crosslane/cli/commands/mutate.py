"""crosslane mutate"""

import argparse
from itertools import chain

from crosslane.audit.run import Job
from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import counted_targets
from crosslane.config.matrix import load_matrix
from crosslane.ops.description import Description
from crosslane.ops.registry import all_cases
from crosslane.ops.selection import Selection, parse_expression
from crosslane.reports.folder import check, claim, withdraw
from crosslane.support.console import say
from crosslane.support.errors import Status
from crosslane.tools.mutation.campaign import prepared, run_campaign
from crosslane.tools.mutation.candidates import Scope
from crosslane.tools.mutation.equivalents import label, load_labels
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.journal import JOURNAL, Journal
from crosslane.tools.mutation.mutant import MutationKind
from crosslane.tools.mutation.report import REPORT_FILES, Report, target_report, write_reports
from crosslane.tools.mutation.survey import CaseTracer
from crosslane.tools.mutation.unreached import unreached


def _count(text: str) -> int:
    if not (count := options.whole_number(text)):
        raise argparse.ArgumentTypeError("it takes at least one mutant")
    return count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    options.add_subject(parser)
    options.add_toolchain(parser)
    add = parser.add_argument
    add("--count", type=_count, default=40, metavar="N", help="over all targets (default: 40)")
    options.add_seed(parser)
    add("-k", dest="expression", default="", metavar="EXPR", help="use only these cases")
    add("--file", action="append", default=[], metavar="GLOB", help="mutate only these sources")
    add(
        "--kind",
        action="append",
        default=[],
        choices=[*map(str, MutationKind)],
        help="only these faults",
    )
    add("--equivalents", type=options.path, metavar="FILE", help="your reasons for survivors")
    add("--no-other-targets", action="store_true", help="do not ask what other targets execute")
    options.add_out(parser)


def run(arguments: argparse.Namespace) -> int:
    withdraw(arguments.out, REPORT_FILES)
    matrix = load_matrix(arguments.matrix)
    parse_expression(arguments.expression)
    chosen, subject = counted_targets(matrix, arguments.targets), options.subject_of(arguments)
    targets = options.with_work(subject, chosen)
    job = Job(subject, targets, matrix.compiler(arguments.compiler))
    emulated = [one for one in matrix.targets.values() if one.is_countable]
    others = [] if arguments.no_other_targets else [*filter(subject.is_meant_for, emulated)]
    labels = load_labels(arguments.equivalents) if arguments.equivalents else []
    inputs = MutantInputs(arguments.seed, arguments.expression)
    scope = Scope([MutationKind(name) for name in arguments.kind], arguments.file)
    check(arguments.out, [JOURNAL])
    claim(arguments.out, REPORT_FILES)

    with (
        options.engine_of(arguments, job.compiler) as engine,
        prepared(engine, job, inputs, scope) as testers,
    ):
        offers = (Description.parse(tester.ready.introduction) for tester in testers)
        Selection(arguments.expression).refuse_idle_words(chain(*map(all_cases, offers)))
        results = run_campaign(testers, arguments.count, arguments.seed, Journal(arguments.out))
        tracer = CaseTracer(engine, job.subject, inputs)
        idle = unreached(tracer, testers, [one for one in others if one not in targets])

    report: Report = {
        "generator": "crosslane",
        "schema": 1,
        "subject": job.subject.name,
        "origin": job.subject.origin,
        "source_digest": job.subject.source_digest,
        "seed": arguments.seed,
        "expression": arguments.expression,
        "other_targets": bool(others),
        "targets": {},
    }
    for tester in testers:
        name, instructions = tester.ready.target.name, tester.survey["kernel_instructions"]
        label(results[name], labels)
        population = len(tester.population)
        report["targets"][name] = target_report(results[name], population, instructions, idle[name])
        if not population:
            say(f"{name} has no such SIMD code to mutate")
    write_reports(report, arguments.out)
    return Status.PASSED
