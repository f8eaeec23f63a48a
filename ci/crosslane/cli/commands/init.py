"""crosslane init"""

import argparse
from dataclasses import replace
from pathlib import Path, PurePosixPath

import yaml

from crosslane.audit.diagnosis import diagnose
from crosslane.audit.run import Audit, Job, audit
from crosslane.cli.commands import init_draft, options
from crosslane.cli.commands.site_options import placement
from crosslane.config.functions.file import FILE_NAME as DRAFT
from crosslane.config.matrix import FILE_NAME, NEW_FILE, Matrix, load_matrix
from crosslane.ops.selection import Selection
from crosslane.reports.summary import Summary
from crosslane.results.known_file import with_entries
from crosslane.results.known_survey import OTHER_SEEDS, Revision, revise, suspects
from crosslane.results.schema import Results, cases_of, kernel_of
from crosslane.subjects import Subject, kind_in
from crosslane.subjects.git import git
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.console import say, show
from crosslane.support.errors import BuildError, InputError
from crosslane.support.files import write_whole
from crosslane.support.paths import bundled_dir
from crosslane.support.words import plural
from crosslane.toolchain.engines import Engine
from crosslane.tools.workflow import PLACEHOLDER, WORKFLOW_PATH, action_reference, render_workflow

_SHOWN_FIELDS = "function", "fails on", "also fails", "pattern", "problem"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser)
    purpose = "draft a functions file from these headers, or survey that file"
    options.add_subject(parser, functions={"nargs": "+", "metavar": "HEADER", "help": purpose})
    parser.add_argument(
        "--out", type=options.path, metavar="FILE", help=f"for the draft (default: {DRAFT})"
    )
    options.add_tests_from(parser)
    options.add_toolchain(parser)
    options.add_seed(parser)
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF",
        help="crosslane's address for the workflow (default: the one it was installed from)",
    )


def _whole_audit(engine: Engine, job: Job) -> Audit:
    done = audit(engine, placement(engine), job)
    for target, run in done.results["targets"].items():
        if "error" in run:
            raise BuildError(f"{target}: {run['error']}", "Mend it, or name the other targets.")
    return done


def _survey(arguments: argparse.Namespace, matrix: Matrix, subject: Subject) -> Revision:
    compiler, targets = matrix.compiler(arguments.compiler), matrix.select(arguments.targets)
    targets = options.with_work(subject, targets)
    job = Job(subject, targets, compiler, arguments.seed)
    with options.engine_of(arguments, compiler) as engine:
        done, others = _whole_audit(engine, job), []
        own = done.results
        names = {target for target, case in cases_of(own) if "failure" in case}
        if failing := [target for target in targets if target.name in names]:
            say(f"Trying the failing kernels on {OTHER_SEEDS} more seeds")
            again = replace(job, targets=failing, selection=Selection(suspects(own)))
            seeds = range(job.seed + 1, job.seed + 1 + OTHER_SEEDS)
            others = [_whole_audit(engine, replace(again, seed=seed)).results for seed in seeds]
        revision = revise(matrix.known_failures, own, others)
        if revision.added:
            diagnose(engine, done)
    _show_recorded(own, revision)
    return revision


def _show_recorded(results: Results, revision: Revision) -> None:
    """They will not fail CI, so this is the moment at which someone should read them."""
    added = dict.fromkeys((one.target, one.kernel, one.symptom) for one in revision.added)
    summary, shown = Summary(results), set()
    for finding in summary.findings:
        keys = {(on, kernel_of(case), case["failure"]["symptom"]) for on, case in finding.cases}
        if keys & added.keys():
            shown |= keys
            show(f"{finding.kernel}: {finding.symptom}", "bold")
            for label, text in summary.finding_fields(finding):
                if label in _SHOWN_FIELDS:
                    show(f"  {label:<11}{text}")
    for target, kernel, symptom in added:
        if (target, kernel, symptom) not in shown:
            show(f"{kernel}: {symptom} on {target}, only with another seed", "bold")


def _untested(subject: Subject) -> str:
    """The folders that no target can run, as a matrix file lists them."""
    names = {name for part in subject.out_of_reach for name in part.folders}
    prefix = (git(subject.folder, "rev-parse", "--show-prefix") or b"").decode().strip()
    paths = (PurePosixPath(prefix, file.partition("/")[2]) for file in subject.files)
    folders = sorted({str(one) for path in paths for one in path.parents if one.name in names})
    remark = "# No target can run this code, so a review accepts it as untested.\n"
    return remark + yaml.safe_dump({"untested": folders}) if folders else ""


def _write_matrix(path: Path, revision: Revision, untested: str = "") -> None:
    existed = path.exists()
    if not existed:
        write_whole(path, NEW_FILE + untested)
    if revision.added or revision.removed:
        write_whole(path, with_entries(path, revision.added, revision.removed))
    new = {(one.target, one.kernel, one.symptom) for one in revision.added}
    old = dict.fromkeys((one.target, one.kernel, one.symptom) for one in revision.removed)
    for target, kernel, symptom in old:
        change = "Narrowed" if (target, kernel, symptom) in new else "Removed"
        show(f"{change} the known failure {kernel} {symptom} on {target}")
    added = plural(len(new - old.keys()), "known failure")
    show(f"Added {added} to {path}" if existed else f"Wrote {path}, with {added}")


def _write_workflow(arguments: argparse.Namespace, action: str) -> None:
    """Only one that repeats this audit, since no other is known to pass."""
    if WORKFLOW_PATH.exists() or WORKFLOW_PATH.is_symlink():
        show(f"Kept {WORKFLOW_PATH} as it is")
        return
    inputs, here = {}, Path.cwd().resolve()
    for name in *options.SUBJECT_OPTIONS, "matrix":
        path = getattr(arguments, name)
        if path and not path.resolve().is_relative_to(here):
            say(f"Wrote no workflow: {path} is outside this folder, so CI would lack it", "yellow")
            return
        if path:
            inputs[name] = path.resolve().relative_to(here).as_posix()
    if arguments.compiler != "gcc":
        inputs["compiler"] = arguments.compiler
    if arguments.seed:
        inputs["seed"] = str(arguments.seed)
    write_whole(WORKFLOW_PATH, render_workflow(action, inputs, arguments.targets))
    show(f"Wrote {WORKFLOW_PATH}")
    if action == PLACEHOLDER:
        say(f"Replace {PLACEHOLDER} in it with crosslane's repository and commit", "yellow")
    if (git(Path(), "rev-parse", "--show-prefix") or b"").strip():
        say("GitHub reads workflows only at the top of a repository, and this is not", "yellow")


def _matrix_of(arguments: argparse.Namespace) -> Matrix:
    path = arguments.matrix or Path(FILE_NAME)
    return load_matrix(path if path.exists() else bundled_dir() / FILE_NAME)


def run(arguments: argparse.Namespace) -> int:
    given = arguments.functions or []
    if given and not (len(given) == 1 and Functions.find(given[0])):
        init_draft.run(arguments, _matrix_of(arguments), arguments.out or Path(DRAFT))
        return 0
    if arguments.out:
        raise InputError("--out names a draft, and there is none", "Add --functions HEADER.")
    arguments.functions = given[0] if given else None
    action = action_reference(arguments.action)
    path = arguments.matrix or Path(FILE_NAME)
    matrix = _matrix_of(arguments)
    matrix.select(arguments.targets)
    matrix.compiler(arguments.compiler)
    is_named = options.names_subject(arguments)
    if kind := None if is_named else kind_in(Path()):
        is_exact = kind.default_folder() or kind is Functions
        setattr(arguments, kind.option, kind.find(Path()) if is_exact else Path())
    if is_named or kind:
        subject = options.subject_of(arguments)
        _write_matrix(path, _survey(arguments, matrix, subject), _untested(subject))
        _write_workflow(arguments, action)
    else:
        _write_matrix(path, Revision([], []))
        say(
            "Audited nothing and wrote no workflow: this folder is no ggml tree and no kernel "
            "library. Run this at the top of one, or name it with --ggml, --kernels or "
            "--functions.",
            "yellow",
        )
    return 0
