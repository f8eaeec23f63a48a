"""Run crosslane as a user would, on real sources or on scratch copies with a planted fault."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "crosslane"]


def environment(**changes):
    return {**os.environ, "PYTHONPATH": str(ROOT / "ci"), **{k: str(v) for k, v in changes.items()}}


def crosslane(*arguments, cwd=ROOT, expect=None, **env):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=environment(**env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert "internal error" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), done.stdout[-4000:] + done.stderr[-4000:]
    return done


def run_test(out, *arguments, expect, engine="rootfs", **env):
    """`crosslane test`; returns the finished process and the results."""
    done = crosslane("test", *arguments, "--engine", engine, "--out", out, expect=expect, **env)
    return done, json.loads((out / "results.json").read_text())


def failed_cases(results, target):
    cases = results["targets"][target]["cases"]
    return [case for case in cases if case["verdict"] in ("mismatch", "crash", "timeout")]


def copy_library(folder):
    """For --kernels."""
    return Path(shutil.copytree(ROOT / "native", folder / "native"))


def copy_ggml(llama_cpp, folder):
    """For --ggml."""
    return Path(shutil.copytree(llama_cpp / "ggml", folder / "ggml"))


def copy_with_tests(llama_cpp, folder):
    """As llama.cpp has them, with the tests that build graphs."""
    (folder / "tree/tests").mkdir(parents=True)
    shutil.copy(llama_cpp / "tests/test-backend-ops.cpp", folder / "tree/tests")
    return copy_ggml(llama_cpp, folder / "tree").parent


def edit(path, old, new, after=""):
    """Replace the first `old` that follows `after`."""
    text = path.read_text()
    start = text.index(old, text.index(after))
    path.write_text(text[:start] + new + text[start + len(old) :])


def commit_all(folder, message="A change"):
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ["init", "-q"], ["add", "-A"], ["commit", "-qm", message]:
        subprocess.run([*git, *command], check=True)


def need(is_there, what):
    """Skip a test whose service this machine lacks, unless it must have them all, as CI must."""
    if not is_there:
        (pytest.fail if os.environ.get("CROSSLANE_TEST_EVERYTHING") else pytest.skip)(
            f"needs {what}"
        )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
