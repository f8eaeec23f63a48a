"""What the action does in each kind of job: review, plan, audit and merge."""

import json
import os
import shutil
from pathlib import Path
from typing import TypedDict

import msgspec

from crosslane.github import github, machine, review
from crosslane.github.annotations import annotations
from crosslane.github.history import check_checkout, merge_base
from crosslane.github.inputs import MERGE_BASE, ActionInputs, options
from crosslane.reports.summary import Summary
from crosslane.results.known import wide_entry_warnings
from crosslane.results.schema import FILE_NAME, load_results
from crosslane.subjects import busy_targets
from crosslane.support.errors import InputError, Status

MAX_JOBS = 256  # in one matrix, on GitHub
_ROOM_FOR_LATER = 2**18  # in the step summary


class _Job(TypedDict):
    target: str


class _Need(TypedDict):
    result: str
    outputs: dict[str, str]


def _folder(inputs: ActionInputs, name: str) -> Path:
    return Path(os.environ["RUNNER_TEMP"], "crosslane", inputs.artifact, name)


def prepare(inputs: ActionInputs) -> int:
    out, parts = _folder(inputs, "out"), _folder(inputs, "parts")
    for folder in out, parts:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    github.set_outputs(artifact=inputs.artifact, out=out, parts=parts)
    builds = review.needs_toolchain(inputs) if inputs.stage == "review" else inputs.stage == "audit"
    if builds and inputs.engine in ("auto", "rootfs"):
        machine.allow_sandbox()
        if machine.restores_caches(machine.with_engine(inputs)):
            github.set_outputs(**machine.cache_outputs(inputs))
    return Status.PASSED


def run(inputs: ActionInputs) -> int:
    if inputs.stage == "review":
        return review.review(inputs, _folder(inputs, "out"))
    return {"plan": _plan, "audit": _audit, "merge": _merge}[inputs.stage](inputs)


def _plan(inputs: ActionInputs) -> int:
    chosen = _targets(inputs)
    most = MAX_JOBS // len(chosen)
    if inputs.shards not in map(str, range(1, most + 1)):
        raise InputError(f"shards: '{inputs.shards}' is no number from 1 to {most}")
    jobs = [
        {"target": target, "shard": f"{index + 1}/{inputs.shards}"}
        for target in inputs.load_matrix().targets
        if target in chosen
        for index in range(int(inputs.shards))
    ]
    github.set_outputs(jobs=json.dumps(jobs))
    return Status.PASSED


def _audit(inputs: ActionInputs) -> int:
    check_checkout(Path.cwd())
    inputs = machine.with_engine(inputs)
    out, baseline, base = _folder(inputs, "out"), inputs.baseline, None
    if baseline == MERGE_BASE or inputs.compares:
        base = merge_base(Path.cwd())
        baseline = (base or "") if baseline == MERGE_BASE else baseline
        if not base:
            remark = "This event has no merge base: nothing is compared with one."
            print(github.annotation("notice", remark, title="crosslane"), flush=True)
    arguments = ["test", *inputs.shared_options, *options(k=inputs.select)]
    arguments += options(tests_from=inputs.tests_from)
    arguments += options(seed=inputs.seed, shard=inputs.shard, baseline=baseline, out=out)
    arguments += inputs.loss_options if baseline else []
    status, ending = github.run_crosslane([*arguments, *_targets(inputs)])
    _present(out, status, ending, _sources(inputs))
    if base and inputs.compares and status in (Status.PASSED, Status.FAILED):
        status = max(status, _compare(inputs, base, out / "compare"))
    github.set_outputs(**machine.prepare_saving(inputs))
    return status


def _targets(inputs: ActionInputs) -> list[str]:
    """A job cannot choose its machine's CPU, so a target that QEMU lacks has to be named."""
    chosen = inputs.load_matrix().select(inputs.target_list)
    if inputs.functions:  # a job for a target that can run no variant would test nothing, and fail
        chosen, _ = busy_targets(machine.subject_of(inputs), chosen)
    unnamed = [one.name for one in chosen if one.beyond_qemu and one.name not in inputs.target_list]
    if not unnamed or len(unnamed) == len(chosen):
        return [target.name for target in chosen]
    remark = f"Left out: {', '.join(unnamed)}, which QEMU cannot run. Name it to use the job's CPU."
    print(github.annotation("notice", remark, title="crosslane"), flush=True)
    return [target.name for target in chosen if target.name not in unnamed]


def _sources(inputs: ActionInputs) -> Path | None:
    folder, checkout = machine.subject_of(inputs).folder, Path.cwd().resolve()
    return folder.relative_to(checkout) if folder.is_relative_to(checkout) else None


def _present(out: Path, status: int, ending: str, sources: Path | None) -> None:
    if not (out / FILE_NAME).exists():
        github.report_error(f"crosslane gave no report (exit {status})", ending)
        return
    github.add_summary((out / "summary.md").read_text("utf-8"), reserve=_ROOM_FOR_LATER)
    summary = Summary(load_results(out))
    lines = annotations(summary, sources)
    if status and not lines:
        lines = [github.annotation("error", summary.headline, title="crosslane")]
    for remark in wide_entry_warnings(summary.results):
        lines.append(github.annotation("warning", remark, title="Wide known failures"))
    for line in lines:
        print(line, flush=True)


def _compare(inputs: ActionInputs, base: str, out: Path) -> int:
    arguments = ["compare", base, "HEAD", *_targets(inputs), *inputs.shared_options]
    arguments += options(k=inputs.workloads, fail_over=inputs.fail_over, out=out)
    arguments += inputs.loss_options
    status, ending = github.run_crosslane(arguments)
    if not (out / "summary.md").exists():
        github.report_error(f"crosslane compare gave no report (exit {status})", ending)
        return status or Status.BROKEN_ENVIRONMENT
    github.add_summary((out / "summary.md").read_text("utf-8"))
    if status:
        message = "The comparison with the merge base failed. The summary says why."
        print(github.annotation("error", message, title="crosslane compare"), flush=True)
    return status


def _merge(inputs: ActionInputs) -> int:
    """Only the plan knows of a target whose jobs all left nothing behind."""
    try:
        needs = msgspec.json.decode(inputs.needs, type=dict[str, _Need])
        plans = (job["outputs"].get("jobs") or "[]" for job in needs.values())
        jobs = [job for plan in plans for job in msgspec.json.decode(plan, type=list[_Job])]
    except msgspec.DecodeError as error:
        raise InputError("The merge stage lacks `needs: ${{ toJSON(needs) }}`") from error
    if not (targets := dict.fromkeys(job["target"] for job in jobs)):
        raise InputError(
            "There is no plan to check the results against",
            "The plan job must succeed, have the output `jobs`, and be among this job's needs.",
        )
    out = _folder(inputs, "out")
    expected = [f"--expect={target}" for target in targets]
    arguments = ["report", str(_folder(inputs, "parts")), *expected, *options(out=out)]
    status, ending = github.run_crosslane(arguments)
    ends = {name: job["result"] for name, job in needs.items()}
    unsuccessful = [f"{name} ({end})" for name, end in ends.items() if end != "success"]
    if unsuccessful and not status:
        github.report_error("The cases pass, but a job did not", ", ".join(unsuccessful))
    _present(out, status, ending, None)
    return status or (Status.FAILED if unsuccessful else Status.PASSED)
