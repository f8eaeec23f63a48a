"""crosslane ctest"""

import argparse
from collections import Counter

from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import (
    add_site,
    site_of,
    targets_and_sites,
    with_machine_code,
)
from crosslane.config.matrix import load_matrix
from crosslane.reports.terminal import print_table
from crosslane.subjects.git import has_changes, head_revision
from crosslane.subjects.record import describe_origin
from crosslane.support.console import say, show
from crosslane.support.errors import BuildError, GuestError, InputError, Status
from crosslane.tools.ctest import CtestProject, run_project_tests

_RESULTS = {Status.PASSED: "PASS", Status.FAILED: "FAIL", Status.BAD_INPUT: "no test ran"}


def _definition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Arguments after -- go to every test."
    parser.set_defaults(rest=[])
    parser.add_argument("folder", type=options.path, metavar="DIR", help="a CMake project")
    options.add_targets(parser)
    options.add_toolchain(parser)
    add_site(parser)
    parser.add_argument(
        "-R", dest="pattern", default=".", metavar="REGEX", help="build and run only these tests"
    )
    parser.add_argument(
        "-D",
        dest="definitions",
        type=_definition,
        action="append",
        metavar="NAME=VALUE",
        help="a CMake option",
    )


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    chosen = with_machine_code(matrix.select(arguments.targets), arguments.targets)
    compiler = matrix.compiler(arguments.compiler)
    if not (arguments.folder / "CMakeLists.txt").is_file():
        raise InputError(f"{arguments.folder} is no CMake project: it has no CMakeLists.txt")
    definitions = dict(arguments.definitions or [])
    project = CtestProject(arguments.folder, definitions, arguments.pattern, arguments.rest)
    folder = arguments.folder.resolve()
    say(f"Sources: {describe_origin(str(folder), head_revision(folder), has_changes(folder))}")
    rows = []
    status = Status.PASSED
    with options.engine_of(arguments, compiler) as engine, site_of(arguments, engine) as sent_to:
        for target, site in targets_and_sites(engine, sent_to, arguments, chosen):
            show(f"\n{target.name}", "bold")
            try:
                tests = run_project_tests(engine, project, target, compiler, _show_line, site)
            except (BuildError, GuestError) as error:
                show(str(error))
                problem = "does not build" if isinstance(error, BuildError) else "does not run"
                rows.append([target.name, problem, "-", "-", "-"])
                status = max(status, error.status)
                continue
            counts = Counter(tests.values())
            passed, failed = counts["run"], counts["fail"]
            skipped = len(tests) - passed - failed
            result = Status.PASSED if passed else Status.BAD_INPUT
            if failed:
                result = Status.FAILED
            rows.append([target.name, _RESULTS[result], *map(str, (passed, failed, skipped))])
            status = max(status, result)
    show()
    print_table(["target", "result", "passed", "failed", "skipped"], rows, left=2)
    return status


def _show_line(line: str) -> None:
    if not line.startswith(("Internal ctest", "Test project")):
        show(line.rstrip("\n"))
