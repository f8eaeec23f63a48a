"""crosslane init"""

import argparse
from pathlib import Path

from crosslane.audit import Job, audit
from crosslane.commands import options
from crosslane.console import show
from crosslane.errors import BuildError
from crosslane.files import write_whole
from crosslane.known import entries_for, mark_listed
from crosslane.known_file import with_entries
from crosslane.matrix import FILE_NAME, KnownFailure, Matrix, load_matrix
from crosslane.paths import bundled_dir
from crosslane.reports.summary import plural
from crosslane.sites import Emulator
from crosslane.subjects import load_ggml


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    parser.add_argument("--ggml", type=options.path, metavar="DIR", help="the tree to audit")
    options.add_toolchain(parser)
    options.add_seed(parser)


def _unlisted_failures(arguments: argparse.Namespace, matrix: Matrix) -> list[KnownFailure]:
    compiler = matrix.compiler(arguments.compiler)
    job = Job(load_ggml(arguments.ggml), matrix.select(arguments.targets), compiler, arguments.seed)
    with options.engine_of(arguments, compiler) as engine:
        results = audit(engine, Emulator(engine), job).results
    for target, run in results["targets"].items():
        if "error" in run:
            raise BuildError(f"{target}: {run['error']}", "Mend it, or name the other targets.")
    mark_listed(results, matrix.known_failures)
    return entries_for(results)


def run(arguments: argparse.Namespace) -> int:
    path = arguments.matrix or Path(FILE_NAME)
    existed = path.exists()
    matrix = load_matrix(path if existed else bundled_dir() / FILE_NAME)
    entries = _unlisted_failures(arguments, matrix) if arguments.ggml else []
    if entries or not existed:
        write_whole(path, with_entries(matrix.path, entries))
    added = plural(len(entries), "known failure")
    show(f"Added {added} to {path}" if existed else f"Wrote {path}, with {added}")
    return 0
