"""Generated changes. A full `test` says what each is worth, and the review must agree."""

import pytest

from changes import HARMLESS, UNREACHED, WRONG, apply, draw, tiny_repository
from support import crosslane

IN_CI = 37  # one for each kind of edit
STATUS = {HARMLESS: 0, UNREACHED: 4, WRONG: 1}


@pytest.mark.parametrize(
    "seed", [*range(IN_CI), *(pytest.param(n, marks=pytest.mark.slow) for n in range(IN_CI, 520))]
)
def test_the_review_of_a_change_agrees_with_a_full_test(tmp_path, seed):
    edits, tiny = draw(seed), tiny_repository(tmp_path)
    steps, worth = [step for edit in edits for step in edit.steps], edits[0].worth
    print([edit.name for edit in edits])
    apply(tiny, steps, with_traps=True)
    options = "--functions", ".", "--engine", "rootfs", "--out", tmp_path / "full"
    full = crosslane("test", "x86-avx2", *options, cwd=tiny.folder, expect=None)
    assert (full.returncode != 0) == (worth == WRONG), full.stdout + full.stderr

    tiny.git("checkout", ".")
    tiny.git("clean", "-fdq")
    apply(tiny, steps)
    review = tiny.review("main", "x86-avx2", expect=STATUS[worth])
    untested = [one for one in review["lines"] if one["state"].startswith("not-")]
    assert all(one["reason"] and one["next_step"] for one in untested)
