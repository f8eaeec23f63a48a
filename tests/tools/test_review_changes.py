"""Generated changes. A full `test` says what each is worth, and the review must agree."""

import json
import multiprocessing
import os
import sys

import pytest

from changes import HARMLESS, UNREACHED, WRONG, apply, draw, tiny_repository
from crosslane.cli import main

IN_CI = range(0, 37, 4)  # the first 37 seeds hold one of each kind of edit
STATUS = {HARMLESS: 0, UNREACHED: 4, WRONG: 1}

# A process for each command, forked from one that has done the imports, which are a third of it.
FORKS = multiprocessing.get_context("forkserver")
PRELOADED = "cli.commands.test", "cli.commands.review", "tools.review.run"
FORKS.set_forkserver_preload([f"crosslane.{name}" for name in PRELOADED])


def run_in(folder, arguments):
    os.chdir(folder)
    sys.exit(main(arguments))


def status_of(folder, *arguments):
    words = [*map(str, arguments), "--engine", "rootfs"]
    process = FORKS.Process(target=run_in, args=(folder, words))
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=() if n in IN_CI else pytest.mark.slow) for n in range(501)]
)
def test_the_review_of_a_change_agrees_with_a_full_test(tmp_path, seed):
    edits, tiny = draw(seed), tiny_repository(tmp_path)
    steps, worth = [step for edit in edits for step in edit.steps], edits[0].worth
    print([edit.name for edit in edits])
    apply(tiny, steps, with_traps=True)
    full = status_of(tiny.folder, "test", "x86-avx2", "--functions", ".", "--out", tmp_path / "all")
    assert (full != 0) == (worth == WRONG)

    tiny.git("checkout", ".")
    tiny.git("clean", "-fdq")
    apply(tiny, steps)
    assert status_of(tiny.folder, "review", "main", "x86-avx2", "--out", tiny.out) == STATUS[worth]
    review = json.loads((tiny.out / "review.json").read_text())
    untested = [one for one in review["lines"] if one["state"].startswith("not-")]
    assert all(one["reason"] and one["next_step"] for one in untested)
