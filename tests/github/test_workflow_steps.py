"""The action's steps, run from its YAML."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from crosslane.github import github, machine
from crosslane.github.annotations import annotations
from crosslane.github.history import merge_base
from crosslane.reports import markdown
from crosslane.reports.results_document import results_document
from crosslane.reports.summary import Summary
from crosslane.subjects.git import resolve
from crosslane.support.errors import InputError
from results_support import HOSTILE, case, hostile_results, results, save, target
from support import ROOT, commit_all, copy_library, edit
from workflow_support import Run, run_workflow

SMALL = {"kernels": "native", "targets": "x86-avx2", "select": "vec_dot-q8_0-random"}


def needs(*targets, audit="success"):
    jobs = json.dumps([{"target": name, "shard": "1/1"} for name in targets])
    plan = {"result": "success", "outputs": {"jobs": jobs}}
    return json.dumps({"plan": plan, "audit": {"result": audit, "outputs": {}}})


def test_this_repository_plans_a_job_for_every_target_of_qemu(tmp_path, matrix):
    run = Run(ROOT, tmp_path).workflow(only=["plan"])
    jobs = json.loads(run.needs["plan"]["outputs"]["jobs"])
    names = [n for n in matrix.targets if not n.endswith(("avx512", "vnni", "-variants"))]
    assert jobs == [{"target": name, "shard": "1/1"} for name in names]


def test_a_green_run_in_shards_turns_red_when_an_artifact_is_lost(tmp_path):
    run = run_workflow(ROOT, tmp_path, shards=2, **SMALL)
    first, second, last = *run.jobs["audit"], *run.jobs["report"]
    assert [job.status for job in (first, second, last)] == [0, 0, 0]
    assert all("## PASS" in job.summary for job in (first, second, last))
    assert (run.artifacts / "crosslane-report/index.html").exists()
    assert [step for step, _, _ in first.caches] == ["restore", "restore", "save", "save"]
    assert first.caches[:2] == second.caches
    assert all(Path(paths[0]).is_dir() for _, _, paths in first.caches)
    for saved in first.caches[-1][2]:
        assert not any(Path(saved).rglob("CMakeLists.txt")), "a copy of the tree may be private"

    shutil.rmtree(run.artifacts / "crosslane-part-x86-avx2-2-of-2")
    [last] = run.workflow(only=["report"]).jobs["report"]
    assert last.status == 2 and "missing: 2/2" in last.summary and "PASS" not in last.summary


@pytest.mark.slow
def test_a_failed_job_still_reports_and_the_compiler_cannot_command_the_runner(tmp_path):
    library = copy_library(tmp_path / "checkout")
    run = Run(library.parent, tmp_path)
    edit(
        library / "kernels/types.c",
        "#include",
        '_Pragma("GCC error \\"\\\\n::notice::x\\"")\n#include',
    )
    job = run.action(**SMALL)
    assert job.status == 3 and "\n::notice::x" in job.log and "## ERROR" in job.summary
    assert [line.split("::")[1] for line in job.commands] == ["error title=x86-avx2%3A no result"]
    assert (run.artifacts / "crosslane-part-x86-avx2-1-of-1/results.json").exists()
    assert [step for step, _, _ in job.caches].count("save") == 2


@pytest.mark.slow
def test_a_slower_kernel_fails_the_comparison_with_the_merge_base(tmp_path):
    library = copy_library(tmp_path / "checkout")
    commit_all(library.parent)
    base = resolve(library, "HEAD")
    edit(library / "kernels/x86/q8_0.c", "#include", '#pragma GCC optimize("O0")\n#include')
    commit_all(library.parent)
    gate = {"compare": "true", "workloads": "vec_dot and q8_0", "fail_over": "5"}
    run = Run(library.parent, tmp_path, event={"before": base})
    job = run.action(baseline="merge-base", **gate, **SMALL)
    assert job.status == 1, job.log
    assert f"--baseline={base}" in job.log
    assert [line.split("::")[1] for line in job.commands] == ["error title=crosslane compare"]
    comparison = (run.artifacts / "crosslane-part-x86-avx2-1-of-1/compare/summary.md").read_text()
    assert "## PASS" in job.summary and comparison in job.summary


@pytest.mark.parametrize(
    ("given", "status", "message"),
    [
        (needs("x86"), 0, "## PASS"),
        (needs("x86", "arm"), 2, "no results for arm"),
        (needs("x86", audit="cancelled"), 1, "audit (cancelled)"),
        (needs(), 2, "no plan"),
        ("", 2, "lacks"),
    ],
)
def test_the_merge_is_green_only_if_every_planned_job_was(tmp_path, given, status, message):
    run = Run(tmp_path, tmp_path)
    save(run.artifacts / "crosslane-part-x86", results({"x86": target([case(1)])}))
    job = run.action(stage="merge", needs=given)
    assert job.status == status and message in job.summary


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"stage": "audits"}, "Did you mean 'audit'"),
        ({"accept_lost_coverage": "yes"}, "'yes' is unknown"),
        ({"fail_over": "5"}, "Set compare: true"),
        ({"mutants": "2"}, "Set stage: review"),
        ({"stage": "review", "shard": "1/2"}, "neither compare nor shard"),
        ({"name": "../up"}, "letters, digits"),
        ({"stage": "plan", "shards": "65"}, "from 1 to 64"),
        ({"stage": "plan", "targets": "$(touch${IFS}ran)"}, "has no target"),
        ({}, "not a ggml tree"),
    ],
)
def test_bad_inputs_are_named(tmp_path, inputs, message):
    job = Run(tmp_path, tmp_path).action(**inputs)
    assert job.status == 2 and message in job.summary and message in job.commands[0]
    assert not (tmp_path / "ran").exists()


def test_annotations_are_one_escaped_line_each():
    lines = annotations(Summary(hostile_results()), None)
    assert len(lines) == 2
    for line in lines:
        assert re.fullmatch(r"::error title=[^:,]*::.*", line) and line.isprintable()
        assert "%250A%0A::error::x" in line


def test_annotations_name_the_line_of_a_fault_and_keep_to_the_limit():
    cases = [case(1, "mismatch", kind=f"t{number}") for number in range(12)] + [case(1, "known")]
    cases[0]["failure"]["code"] = {"function": "f", "file": "native/kernels/types.c", "line": 7}
    lines = annotations(Summary(results({"x86": target(cases)})), ROOT / "native")
    assert "/native/kernels/types.c,line=7::" in lines[0] and "file=" not in lines[1]
    assert len(lines) == 9 and lines[-1].endswith("4 more are in the summary.")


def test_a_long_summary_is_cut_outside_quoted_text(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runs = {f"t{n}": target([], error=f"é```\n\n{HOSTILE}\n\n" * 1000) for n in range(20)}
    github.add_summary(markdown.render(results_document(Summary(results(runs)))))
    github.add_summary("more " * 2**20)
    written = (tmp_path / "summary").read_text()
    assert 0.8 * 2**20 < len(written.encode()) <= 2**20
    assert "cut short" in written and "## ERROR" in written
    assert "<img" not in re.sub(r"(?ms)^````text$.*?^````$", "", written)


@pytest.mark.parametrize(("kind", "lifted"), [("github-hosted", True), ("self-hosted", False)])
def test_apparmor_is_changed_only_on_a_disposable_machine(tmp_path, monkeypatch, kind, lifted):
    (tmp_path / "sudo").write_text('#!/bin/sh\necho sudo "$@" > "$0.called"\n')
    (tmp_path / "sudo").chmod(0o755)
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("RUNNER_ENVIRONMENT", kind)
    machine.allow_sandbox(tmp_path / "switch")
    called = [path.read_text() for path in tmp_path.glob("*.called")]
    assert called == (["sudo -n sysctl kernel.switch=0\n"] if lifted else [])


def test_the_merge_base_of_each_kind_of_event(tmp_path, monkeypatch):
    repository = tmp_path / "repository"
    repository.mkdir()
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    def git(*arguments):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
        subprocess.run(["git", *identity, *arguments], cwd=repository, check=True)

    def commit(name):
        (repository / name).touch()
        commit_all(repository)
        return resolve(repository, "HEAD")

    def base_of(**event):
        (tmp_path / "event.json").write_text(json.dumps(event))
        return merge_base(repository)

    fork, main = commit("fork"), commit("main")
    git("checkout", "-q", fork)
    head = commit("change")
    assert base_of(pull_request={"base": {"sha": main}, "head": {"sha": head}}) == fork
    assert base_of(before=fork) == base_of(merge_group={"base_sha": fork}) == fork
    assert base_of(before="0" * 40) is base_of() is base_of(before="1" * 40, forced=True) is None
    with pytest.raises(InputError, match="fetch-depth: 0"):
        base_of(before="1" * 40)
    git("checkout", "-q", main)
    git("merge", "-q", "--no-edit", head)
    assert base_of(pull_request={"base": {"sha": fork}, "head": {"sha": head}}) == main

    # In a merge queue, `head` is the entry ahead, which has not reached the branch yet.
    git("update-ref", "refs/remotes/origin/main", fork)
    assert base_of(merge_group={"base_sha": head, "base_ref": "refs/heads/main"}) == fork
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert base_of(merge_group={"base_sha": head, "base_ref": "refs/heads/main"}) == head
