"""The action's review stage: what it measures against, and how it shows the outcome."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from more_itertools import split_when

from crosslane.github import github, machine
from crosslane.github.annotations import within_limit
from crosslane.github.history import merge_base
from crosslane.github.inputs import MERGE_BASE, ActionInputs, options
from crosslane.subjects import Subject
from crosslane.subjects.git import git, resolve
from crosslane.support.errors import Status
from crosslane.tools.review.change import read_change
from crosslane.tools.review.schema import Review, ReviewLine, ReviewVerdict

_UNTESTED = {"not-run": "No case runs", "not-compiled": "No target compiles"}


def _top_of(subject: Subject) -> Path:
    """Of the repository that holds it, from the checkout: a submodule is one of its own."""
    top = (git(subject.folder, "rev-parse", "--show-toplevel") or b"").rstrip(b"\n")
    return Path(os.path.relpath(os.fsdecode(top) or Path()))


def _base_of(inputs: ActionInputs, subject: Subject) -> str | None:
    base = inputs.baseline if inputs.baseline not in ("", MERGE_BASE) else merge_base(Path.cwd())
    if base and (top := _top_of(subject)) != Path() and (commit := resolve(Path(), base)):
        pinned = git(Path(), "rev-parse", f"{commit}:{top.as_posix()}")
        return pinned.decode().strip() if pinned else base
    return base


def needs_toolchain(inputs: ActionInputs) -> bool:
    subject = machine.subject_of(inputs)
    base = _base_of(inputs, subject)
    return base is not None and read_change(subject, base).touches_kernels


def review(inputs: ActionInputs, out: Path) -> int:
    subject = machine.subject_of(inputs)
    if not (base := _base_of(inputs, subject)):
        remark = "This event has no merge base, so there is no change to review."
        print(github.annotation("notice", remark, title="crosslane"), flush=True)
        github.add_summary(f"{remark}\n")
        return Status.PASSED
    has_work = read_change(subject, base).touches_kernels
    inputs = machine.with_engine(inputs) if has_work else inputs.with_any_engine()
    arguments = ["review", *inputs.shared_options, *inputs.loss_options]
    arguments += options(tests_from=inputs.tests_from)
    arguments += options(k=inputs.select, seed=inputs.seed, mutants=inputs.mutants, out=out)
    status, ending = github.run_crosslane([*arguments, "--", base, *inputs.target_list])
    if has_work:
        github.set_outputs(**machine.prepare_saving(inputs))
    if not (out / "review.json").exists():
        github.report_error(f"crosslane review gave no report (exit {status})", ending)
        return status or Status.BROKEN_ENVIRONMENT
    done: Review = json.loads((out / "review.json").read_bytes())
    github.add_summary((out / "review.md").read_text("utf-8"))
    github.set_outputs(verdict=done["verdict"])
    if status == Status.INCOMPLETE and inputs.fail_incomplete == "false":
        status = Status.PASSED
    for line in annotate(done, status, _top_of(subject)):
        print(line, flush=True)
    return status


def annotate(done: Review, status: int, top: Path) -> list[str]:
    """Untested lines are errors only if they are what fails the job."""
    level = "error" if status == Status.INCOMPLETE else "warning"
    errors, untested = list(_findings(done, top)), list(_untested(done, level, top))
    if status and status != Status.INCOMPLETE and not errors:
        errors = [github.annotation("error", done["headline"], title="crosslane review")]
    if done["verdict"] == ReviewVerdict.INCOMPLETE:
        untested.insert(0, github.annotation(level, done["headline"], title="crosslane review"))
    return [*within_limit(errors, "error"), *within_limit(untested, level)]


def _findings(done: Review, top: Path) -> Iterator[str]:
    for text in done["broken"]:
        yield github.annotation("error", text, title="crosslane review")
    for one in done["findings"]:
        name, targets = one["function"] or one["kernel"], ", ".join(one["targets"])
        message = f"{name} fails on {targets}: {one['problem']}"
        title, place = f"{one['kernel']}: {one['symptom']}", {}
        if one["file"]:
            place = {"file": (top / one["file"]).as_posix(), "line": str(one["line"])}
        yield github.annotation("error", message, title=title, **place)


def _untested(done: Review, level: str, top: Path) -> Iterator[str]:
    """One for each stretch of changed lines that have the same reason."""
    comments = {(one["file"], one["line"]) for one in done["lines"] if one["state"] == "no-code"}

    def are_apart(a: ReviewLine, b: ReviewLine) -> bool:
        between = ((a["file"], number) for number in range(a["line"] + 1, b["line"]))
        is_alike = (a["file"], a["state"], a["reason"]) == (b["file"], b["state"], b["reason"])
        return not is_alike or not all(line in comments for line in between)

    lines = sorted(
        (one for one in done["lines"] if one["state"] in _UNTESTED and "accepted" not in one),
        key=lambda one: (one["file"], one["line"]),
    )
    for first, *rest in split_when(lines, are_apart):
        title = f"{_UNTESTED[first['state']]} {'these lines' if rest else 'this line'}"
        place = {"line": str(first["line"]), "endLine": str([first, *rest][-1]["line"])}
        file = (top / first["file"]).as_posix()
        message = ". ".join(filter(None, (first["reason"], first.get("next_step")))) or title
        yield github.annotation(level, message, title=title, file=file, **place)
