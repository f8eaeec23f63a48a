"""The parts of `nox -s full`."""

import os
import re
import subprocess
import sys
import time

import pytest

from parts import deal, listed_seconds
from support import ROOT


def run_pytest(folder, text, *options):
    (folder / "test_some.py").write_text(text)
    command = [sys.executable, "-m", "pytest", "-v", "-p", "parts", *map(str, options)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/helpers")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, re.findall(r"::(\w+) ([A-Z]+)", done.stdout)


def test_each_test_is_in_one_part(tmp_path):
    text = "".join(f"def test_{name}(): pass\n" for name in "abcde")
    parts = [run_pytest(tmp_path, text, "--part", f"{one}/2")[1] for one in (1, 2)]
    assert sorted(name for part in parts for name, _ in part) == [f"test_{one}" for one in "abcde"]
    assert all(parts)


def test_a_long_test_weighs_as_much_as_many_short_ones():
    assert deal({"a": 1, "long": 3, "b": 1, "c": 1}, 2) == {"long": 0, "a": 1, "b": 1, "c": 1}


def test_each_listed_time_is_of_a_test_that_exists():
    for name in listed_seconds():
        file, *_, function = name.partition("[")[0].split("::")
        assert f"def {function}(" in (ROOT / file).read_text()


@pytest.mark.parametrize(("late", "status"), [(False, 1), (True, 0)])
def test_the_end_of_the_time_skips_what_is_left_and_hides_no_failure(tmp_path, late, status):
    text = (
        "import signal, time\n"
        "def test_wrong(): assert False\n"
        "def test_endless():  # which brings the hour forward\n"
        "    signal.setitimer(signal.ITIMER_REAL, signal.getitimer(signal.ITIMER_REAL)[0] / 1e5)\n"
        "    time.sleep(60)\n"
    )
    until = 1 if late else time.time() + 3600
    endings = [("test_wrong", "SKIPPED" if late else "FAILED"), ("test_endless", "SKIPPED")]
    assert run_pytest(tmp_path, text, "--until", until) == (status, endings)
