"""crosslane init"""

import argparse
from pathlib import Path

from crosslane.audit import Job, audit
from crosslane.commands import options
from crosslane.console import say, show
from crosslane.errors import BuildError
from crosslane.files import write_whole
from crosslane.known import entries_for, mark_listed
from crosslane.known_file import with_entries
from crosslane.matrix import FILE_NAME, KnownFailure, Matrix, load_matrix
from crosslane.paths import bundled_dir
from crosslane.reports.summary import plural
from crosslane.sites import Emulator
from crosslane.subjects import load_ggml
from crosslane.subjects.git import git
from crosslane.workflow import PLACEHOLDER, WORKFLOW_PATH, action_reference, write_workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    parser.add_argument("--ggml", type=options.path, metavar="DIR", help="the tree to audit")
    options.add_toolchain(parser)
    options.add_seed(parser)
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF",
        help="crosslane's address for the workflow (default: the one it was installed from)",
    )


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


def _workflow_inputs(arguments: argparse.Namespace) -> dict[str, str]:
    """Those under which the known failures were found, where they are not the action's defaults."""
    inputs, here = {}, Path.cwd().resolve()
    for name in "ggml", "matrix":
        path = getattr(arguments, name)
        if path and path.resolve().is_relative_to(here):
            inputs[name] = path.resolve().relative_to(here).as_posix()
        elif path:
            say(f"{path} is outside this folder: set `{name}:` in the workflow yourself", "yellow")
    if arguments.compiler != "gcc":
        inputs["compiler"] = arguments.compiler
    if arguments.seed:
        inputs["seed"] = str(arguments.seed)
    return inputs


def _write_workflow(arguments: argparse.Namespace, action: str) -> None:
    if WORKFLOW_PATH.exists() or WORKFLOW_PATH.is_symlink():
        show(f"Kept {WORKFLOW_PATH} as it is")
        return
    write_workflow(Path(), action, _workflow_inputs(arguments), arguments.targets)
    show(f"Wrote {WORKFLOW_PATH}")
    if action == PLACEHOLDER:
        say(f"Replace {PLACEHOLDER} in it with crosslane's repository and commit", "yellow")
    if (git(Path(), "rev-parse", "--show-prefix") or b"").strip():
        say("GitHub reads workflows only at the top of a repository, and this is not", "yellow")


def run(arguments: argparse.Namespace) -> int:
    action = action_reference(arguments.action)
    path = arguments.matrix or Path(FILE_NAME)
    existed = path.exists()
    matrix = load_matrix(path if existed else bundled_dir() / FILE_NAME)
    matrix.select(arguments.targets)
    matrix.compiler(arguments.compiler)
    entries = _unlisted_failures(arguments, matrix) if arguments.ggml else []
    if entries or not existed:
        write_whole(path, with_entries(matrix.path, entries))
    added = plural(len(entries), "known failure")
    show(f"Added {added} to {path}" if existed else f"Wrote {path}, with {added}")
    _write_workflow(arguments, action)
    return 0
