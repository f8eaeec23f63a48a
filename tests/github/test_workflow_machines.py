"""The action in a container, on a self-hosted runner, in a merge queue, on a stranger's files."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from crosslane.github import machine
from crosslane.github.inputs import ActionInputs
from crosslane.subjects.git import resolve
from support import commit_all, copy_library, need
from workflow_support import ACTION, Run, relocated_python

SMALL = {"kernels": "native", "targets": "x86-avx2", "select": "vec_dot-q8_0-random"}
DEFAULTS = {name.replace("-", "_"): spec["default"] for name, spec in ACTION["inputs"].items()}


def plant_modules(checkout):
    """Each leaves the returned file behind if it is imported."""
    checkout.mkdir(exist_ok=True)
    trace = checkout / "ran"
    for name in "pip", "venv", "ensurepip", "queue", "json", "sitecustomize", "crosslane":
        (checkout / f"{name}.py").write_text(f"open({str(trace)!r}, 'w')\n")
    (checkout / "pip.conf").write_text(f"[global]\nlog = {trace}\n")
    return trace


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return f"{path.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def package(tmp_path):
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return wheel.filename


def test_a_relocated_python_installs_and_sees_nothing_of_the_checkout(tmp_path, package):
    trace = plant_modules(tmp_path / "checkout")
    env = {"PYTHONPATH": trace.parent, "PIP_CONFIG_FILE": "pip.conf", "LD_LIBRARY_PATH": ""}
    env |= {"PIP_NO_INDEX": 1, "GITHUB_ENV": tmp_path / "later", "GITHUB_PATH": tmp_path / "later"}
    python = relocated_python(tmp_path / "tool")
    job, venv = Run(trace.parent, tmp_path, **env).install(python, package)
    assert job.status == 0 and list(venv.glob("lib/*/site-packages/tiny.py")), job.log
    assert job.outputs == {"library-path": str(tmp_path / "tool/lib")}
    assert not trace.exists() and not (tmp_path / "later").exists()


@pytest.mark.slow
def test_the_machines_python_stands_in_for_one_that_cannot_start(tmp_path, package):
    path = script(tmp_path / "bin/python3", f'exec "{sys.executable}" "$@"')
    run = Run(tmp_path, tmp_path, PATH=path, PIP_NO_INDEX=1, LD_LIBRARY_PATH="/own")
    job, venv = run.install(shutil.which("false"), package)
    assert job.status == 0 and list(venv.glob("lib/*/site-packages/tiny.py")), job.log
    assert job.outputs == {"library-path": "/own"}


def test_a_machine_without_any_python_is_told_what_to_install(tmp_path, package):
    run = Run(tmp_path, tmp_path, PATH=script(tmp_path / "bin/python3", "exit 1"))
    job, _ = run.install("", package)
    assert job.status == 3 and "python3-venv" in job.commands[0]


def test_a_queued_stranger_s_checkout_that_another_user_owns(tmp_path):
    library = copy_library(tmp_path / "checkout")
    trace = plant_modules(library.parent)
    # A bare repository in the subject's folder, with a program for git to run.
    subprocess.run(["git", "init", "-q", "--bare", library], check=True)
    (library / "config").write_text(
        f"[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = touch {trace}\n"
    )
    commit_all(library.parent)
    event = {"merge_group": {"base_sha": resolve(library.parent, "HEAD")}}
    env = {"GITHUB_EVENT_NAME": "merge_group", "PYTHONPATH": "."}
    job = Run(library.parent, tmp_path, event, **env).action(**SMALL)
    assert job.status == 0 and not trace.exists(), job.log
    assert [step for step, _, _ in job.caches] == ["restore", "restore"]

    for name in "HEAD", "config":
        (library / name).unlink()
    env |= {"GIT_TEST_ASSUME_DIFFERENT_OWNER": 1, "RUNNER_ENVIRONMENT": "self-hosted"}
    run = Run(library.parent, tmp_path, event, **env)
    job = run.action(baseline="merge-base", accept_lost_coverage="true", **SMALL)
    assert job.status == 0 and "--accept-lost-coverage" in job.log, job.log
    assert job.caches == [], "this machine has the toolchain, and keeps it"


def test_where_namespaces_are_forbidden_the_engine_is_docker(tmp_path, monkeypatch, docker_env):
    need(shutil.which("unshare"), "unshare")
    for name, value in docker_env.items():
        monkeypatch.setenv(name, value)
    assert machine.with_engine(ActionInputs(**DEFAULTS)).engine == "rootfs"
    monkeypatch.setenv("PATH", script(tmp_path / "bin/unshare", "exit 1"))
    assert machine.with_engine(ActionInputs(**DEFAULTS)).engine == "docker"
    assert machine.with_engine(ActionInputs(**DEFAULTS | {"engine": "rootfs"})).engine == "rootfs"


def test_a_container_need_not_have_sudo(tmp_path, monkeypatch):
    switch = Path(tmp_path, "switch")
    switch.write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
    machine.allow_sandbox(switch)
    assert switch.read_text() == "1\n"


@pytest.mark.parametrize(("kind", "kept"), [("github-hosted", 3), ("self-hosted", 5)])
def test_a_job_saves_only_what_was_used_last(tmp_path, monkeypatch, kind, kept):
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path))
    monkeypatch.setenv("RUNNER_ENVIRONMENT", kind)
    folder, megabytes = next(iter(machine.SAVED.items()))
    objects = [tmp_path / folder / f"command-{age}/object" for age in range(5)]
    for age, path in enumerate(objects):
        path.parent.mkdir(parents=True)
        path.touch()
        os.truncate(path, (megabytes << 20) // 3)
        os.utime(path, (100 - age, 100 - age))
    machine.prepare_saving(ActionInputs(**DEFAULTS))
    assert [path for path in objects if path.exists()] == objects[:kept]
