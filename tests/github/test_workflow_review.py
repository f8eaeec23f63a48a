"""The action's review stage, in the workflow that `init` writes."""

import json
import subprocess

import pytest
import yaml

from crosslane.github import history, review
from crosslane.subjects.git import resolve
from crosslane.support.errors import InputError, Status
from crosslane.support.files import write_whole
from crosslane.tools.workflow import PLACEHOLDER, WORKFLOW_PATH, render_workflow
from support import commit_all, copy_library, edit
from workflow_support import Run

INPUTS = {"stage": "review", "kernels": "native", "targets": "x86-avx2"}
CASES = "vec_dot-q8_0-random"
FILE = "native/kernels/x86/q8_0.c"


def git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, arguments)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def pull_request(tmp_path, change, depth=2):
    """The shallow checkout of GitHub's merge of a change into a branch that has moved on."""
    origin = copy_library(tmp_path / "origin").parent
    write_whole(origin / WORKFLOW_PATH, render_workflow(PLACEHOLDER, {"kernels": "native"}))
    commit_all(origin)
    fork = resolve(origin, "HEAD")
    change(origin)
    commit_all(origin)
    head = resolve(origin, "HEAD")
    git(origin, "checkout", "-qb", "moved-on", fork)
    edit(origin / "native/kernels/repack.c", "#include", "int cl_of_someone_else;\n#include")
    commit_all(origin)
    git(origin, "merge", "--no-edit", head)
    git(tmp_path, "clone", f"--depth={depth}", origin.as_uri(), "checkout")
    event = {"pull_request": {"base": {"sha": fork}, "head": {"sha": head}}}
    return tmp_path / "checkout", event


def add_docs(origin):
    (origin / "README.md").write_text("Words")


def test_a_change_that_touches_no_kernel_is_green_without_a_toolchain(tmp_path):
    checkout, event = pull_request(tmp_path, add_docs)
    env = {"GITHUB_EVENT_NAME": "pull_request", "CROSSLANE_CACHE": tmp_path / "cache"}
    run = Run(checkout, tmp_path, event, **env).workflow(checkout / WORKFLOW_PATH)
    assert list(run.jobs) == ["review"], "the whole tree is not audited for a pull request"
    [job] = run.jobs["review"]
    assert (job.status, job.outputs["verdict"], job.caches, job.commands) == (0, "pass", [], [])
    assert "PASS" in job.summary and not (tmp_path / "cache/toolchains").exists()


@pytest.mark.slow
def test_a_checkout_without_the_merge_base_is_told_so(tmp_path):
    checkout, event = pull_request(tmp_path, add_docs, depth=1)
    job = Run(checkout, tmp_path, event).action(**INPUTS)
    assert job.status == 2 and "fetch-depth" in job.summary
    job = Run(checkout, tmp_path).action(**INPUTS)
    assert (job.status, job.outputs["verdict"]) == (0, "") and "no merge base" in job.summary


def test_a_submodule_is_reviewed_against_the_commit_that_the_base_pins(tmp_path):
    inner, outer = copy_library(tmp_path / "inner"), tmp_path / "outer"
    commit_all(inner)
    pinned = resolve(inner, "HEAD")
    git(tmp_path, "init", outer)
    git(outer, "submodule", "add", inner, "native")
    commit_all(outer)
    event = {"before": resolve(outer, "HEAD")}
    add_docs(outer / "native")
    commit_all(outer / "native")
    commit_all(outer)
    job = Run(outer, tmp_path, event).action(**INPUTS)
    assert job.status == 0 and f"-- {pinned} x86-avx2" in job.log, job.log


def test_an_untested_line_fails_unless_it_is_asked_to_warn(tmp_path):
    hidden = "#ifdef __OTHER_VENDOR__\nint cl_one;\n// and\nint cl_two;\n#endif\n#include"
    checkout, event = pull_request(tmp_path, lambda origin: edit(origin / FILE, "#include", hidden))
    first = (checkout / FILE).read_text().splitlines().index("int cl_one;") + 1
    run = Run(checkout, tmp_path, event)
    for asked, status, level in ({"fail_incomplete": "false"}, 0, "warning"), ({}, 4, "error"):
        job = run.action(select=CASES, **asked, **INPUTS)
        assert (job.status, job.outputs["verdict"]) == (status, "incomplete"), job.log
        _, line = job.commands
        assert line.startswith(f"::{level} ") and "__OTHER_VENDOR__" in line
        assert f"file={FILE},line={first},endLine={first + 2}::" in line
    assert (run.artifacts / "crosslane-review/review.html").exists()
    assert [step for step, _, _ in job.caches] == ["restore", "restore", "save", "save"]
    assert job.caches[2][1].startswith(job.caches[0][1]), "the next review must find it"


@pytest.mark.slow
def test_a_fault_fails_the_review_at_its_function(tmp_path):
    def plant(origin):
        edit(origin / FILE, "return ", "return 2 * ", after="float cl_dot_q8_0_avx2(")

    checkout, event = pull_request(tmp_path, plant)
    run = Run(checkout, tmp_path, event)
    job = run.action(select=CASES, **INPUTS)
    assert (job.status, job.outputs["verdict"]) == (1, "fail"), job.log
    assert f"::error title=vec_dot/q8_0%3A wrong-value,file={FILE},line=" in job.commands[0]
    assert list(run.artifacts.glob("crosslane-review/**/failures/*.zip"))


def test_untested_lines_keep_to_the_limit_and_stay_text(tmp_path):
    lines = [
        {"file": "a,b.c", "line": 2 * number, "state": "not-run", "reason": "x\n::error::y"}
        for number in range(20)
    ]
    done = {
        "verdict": "incomplete",
        "headline": "Gaps",
        "lines": lines,
        "findings": [],
        "broken": [],
    }
    found = review.annotate(done, Status.PASSED, tmp_path.relative_to(tmp_path.parent))
    assert len(found) == 9 and found[-1].endswith("13 more are in the summary.")
    assert found[1].endswith(f"{tmp_path.name}/a%2Cb.c,line=0,endLine=0::x%0A::error::y")


def test_a_checkout_of_the_base_branch_does_not_pass_for_the_pull_request(tmp_path, monkeypatch):
    checkout, event = pull_request(tmp_path, add_docs)
    write_whole(tmp_path / "event.json", json.dumps(event))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    assert history.merge_base(checkout) == resolve(checkout, "HEAD^1")
    origin = tmp_path / "origin"
    git(origin, "checkout", "-q", "HEAD^1")
    with pytest.raises(InputError, match="does not hold the pull request"):
        history.merge_base(origin)
    history.check_checkout(checkout)
    with pytest.raises(InputError, match="does not hold the pull request"):
        history.check_checkout(origin)


def test_the_workflow_fetches_every_commit_and_submodule_that_a_job_reads():
    jobs = yaml.safe_load(render_workflow(PLACEHOLDER, {}))["jobs"]
    review, plan, audit = (jobs[name]["steps"][0]["with"] for name in ("review", "plan", "audit"))
    assert review["fetch-depth"] == audit["fetch-depth"] == 0
    assert review["submodules"] == plan["submodules"] == audit["submodules"] == "recursive"
