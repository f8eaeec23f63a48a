"""Whatever becomes of its output, a command finishes its work and gives its own exit status."""

import os
import subprocess

import pytest

from results_support import case, results, save, target
from support import COMMAND, environment

REDIRECTIONS = ["", ">&-", "2>&-", ">/dev/full", "<&- >&- 2>&-", ">/dev/full 2>&1", "2>&1"]


def run_unread(redirection, *arguments):
    """Unless it is redirected, the output goes to a pipe whose reader has left, as `head` does."""
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments]
    with os.fdopen(writer) as pipe:
        done = subprocess.run(command, env=environment(), stdout=pipe, stderr=subprocess.PIPE)
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr
    return done.returncode


@pytest.mark.parametrize("redirection", REDIRECTIONS)
def test_a_pass_stays_a_pass(tmp_path, redirection):
    part = save(tmp_path / "part", results({"x86": target([case(1)])}))
    assert run_unread(redirection, "report", part, "--out", tmp_path) == 0
    assert "PASS" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "status"), [(["--help"], 0), (["list", "--json"], 0), (["test", "nothing"], 2)]
)
def test_so_do_the_other_ways_to_print(arguments, status):
    assert run_unread("2>&1", *arguments) == status


def test_a_run_needs_no_stream_at_all(tmp_path):
    few = "x86-avx2", "-k", "vec_dot-q8_0-random", "--engine", "rootfs"
    assert run_unread("<&- >&- 2>&-", "test", *few, "--out", tmp_path) == 0
    assert "PASS" in (tmp_path / "summary.md").read_text()
