"""The YAML: this repository's workflow, the action, and the workflow that init writes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from crosslane.github.inputs import ActionInputs
from crosslane.support.errors import InputError
from crosslane.support.files import write_whole
from crosslane.tools.workflow import (
    PLACEHOLDER,
    WORKFLOW_PATH,
    action_reference,
    render_workflow,
)
from support import ROOT, commit_all, need
from workflow_support import ACTION, Run

COMMIT = "1234567890" * 4


def lint(tool, *arguments, cwd):
    program = shutil.which(tool) or shutil.which(tool, path=Path(sys.executable).parent)
    need(program, tool)
    return subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True)


def objections(folder, *paths):
    """Of both tools. actionlint checks a workflow's inputs against an action beside it."""
    zizmor = lint("zizmor", "--offline", "--strict-collection", *paths, cwd=folder)
    return [
        done.stdout + done.stderr
        for done in (lint("actionlint", cwd=folder), zizmor)
        if done.returncode
    ]


def test_the_linters_pass_this_repository(tmp_path):
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    commit_all(tmp_path)
    assert objections(tmp_path, "--persona=pedantic", ".github", "action.yml") == []


def as_workflow(folder, action):
    """actionlint reads no composite action's steps, so they are given to it as a workflow's."""
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "permissions": {}, "jobs": {"a": job}}
    (folder / WORKFLOW_PATH).parent.mkdir(parents=True)
    (folder / WORKFLOW_PATH).write_text(yaml.safe_dump(workflow))
    commit_all(folder)


def test_the_linters_pass_the_steps_of_the_action(tmp_path):
    as_workflow(tmp_path, ACTION)
    assert objections(tmp_path, ".") == []


def test_both_linters_object_to_event_text_in_a_shell(tmp_path):
    step = {"run": 'echo "${{ github.event.pull_request.title }}"'}
    as_workflow(tmp_path, ACTION | {"runs": {"steps": [step]}})
    assert len(objections(tmp_path, ".")) == 2


def test_the_action_expands_nothing_in_a_shell_and_python_knows_its_inputs():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]
    assert {name.replace("-", "_") for name in ACTION["inputs"]} == set(
        ActionInputs.__annotations__
    )


def test_every_workflow_serves_merge_queues_and_fills_the_cache_on_the_base_branch():
    example = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/github-actions.md").read_text())[1]
    for text in example, (ROOT / WORKFLOW_PATH).read_text(), render_workflow(PLACEHOLDER, {}):
        triggers = yaml.load(text, yaml.BaseLoader)["on"]
        assert {"pull_request", "merge_group"} <= set(triggers)
        assert "main" in triggers["push"]["branches"] and "fetch-depth: 0" in text


def test_the_manual_adopts_the_action_in_ten_lines(tmp_path):
    manual = (ROOT / "docs/github-actions.md").read_text()
    example = re.search(r"(?s)```yaml\n(.*?)```", manual)[1]
    assert len(example.splitlines()) <= 10
    assert set(yaml.safe_load(example)["jobs"]["review"]["steps"][-1]["with"]) <= set(
        ACTION["inputs"]
    )
    assert all(f"`{name}`" in manual for name in ACTION["inputs"])
    (tmp_path / "example.yml").write_text(example)
    assert lint("actionlint", "example.yml", cwd=tmp_path).returncode == 0


def test_the_written_workflow_passes_the_linters_and_plans_its_targets(tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    shutil.copy(ROOT / "matrix.yaml", repository / "ci: #1.yaml")
    workflow = render_workflow(PLACEHOLDER, {"matrix": "ci: #1.yaml"}, ["riscv-vl*"])
    write_whole(repository / WORKFLOW_PATH, workflow)
    commit_all(repository)
    assert objections(repository, "--persona=pedantic", ".") == []
    run = Run(repository, tmp_path).workflow(repository / WORKFLOW_PATH, only=["plan"])
    planned = [job["target"] for job in json.loads(run.needs["plan"]["outputs"]["jobs"])]
    assert planned == [f"riscv-vl{vlen}" for vlen in (128, 256, 512, 1024)]


@pytest.mark.parametrize(
    ("url", "reference"),
    [
        ("https://github.com/a/b.c.git", f"a/b.c@{COMMIT}"),
        ("ssh://git@github.com/a/b", f"a/b@{COMMIT}"),
        ("https://example.org/github.com/a/b", PLACEHOLDER),
        ("file:///a/b", PLACEHOLDER),
    ],
)
def test_the_address_is_the_one_that_pip_installed_from(tmp_path, monkeypatch, url, reference):
    record = tmp_path / "crosslane-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: crosslane\nVersion: 1\n")
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert action_reference() == reference


def test_a_folder_name_cannot_become_an_expression():
    with pytest.raises(InputError, match="plain text"):
        render_workflow(PLACEHOLDER, {"ggml": "${{ github.token }}"})
