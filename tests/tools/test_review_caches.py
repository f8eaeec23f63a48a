"""A cache never changes a verdict, and what earlier reviews have seen spares later ones work."""

import json
import os
import re
import shutil
from random import Random

import pytest

from changes import FAST, HARMLESS, PLAIN, START, TAIL, apply, draw, tiny_repository
from crosslane.github import machine
from crosslane.support.paths import cache_dir
from support import crosslane

REMEMBERED = "entering", "inputs", "outcomes", "counts", "passes"
MEAN = "return 2 * halves / n;"


@pytest.fixture
def other_cache(tmp_path):
    """With the usual toolchain, builds and locks, but with nothing remembered."""
    folder = tmp_path / "cache"
    folder.mkdir()
    for path in cache_dir().iterdir():
        if path.name not in REMEMBERED:
            (folder / path.name).symlink_to(path)
    return folder


def forget(cache):
    for name in REMEMBERED:
        shutil.rmtree(cache / name, ignore_errors=True)


def review(tiny, cache=None, *options, expect=None):
    """All that it says, and how many cases it probed."""
    result = tiny.review(
        "main",
        "x86-avx2",
        *options,
        expect=expect,
        **({"CROSSLANE_CACHE": str(cache)} if cache else {}),
    )
    counts = re.findall(r"Probing ([\d,]+) cases \.", tiny.done.stderr)
    return result, sum(int(count.replace(",", "")) for count in counts)


def commit(tiny):
    tiny.git("add", "-A")
    tiny.git("commit", "-qm", "Move on", "--allow-empty")


@pytest.mark.parametrize(
    "chain", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))]
)
def test_warm_and_cold_reviews_agree_along_a_chain_of_commits(tmp_path, other_cache, chain):
    tiny, random, used = tiny_repository(tmp_path), Random(chain), set()
    in_functions, verdicts, spared = {"start", "tail", "macro", "half", "template"}, set(), 0
    for step in range(6 if chain == 0 else 16):
        changes = (draw(random.randrange(1000)) for _ in range(1000))
        free = ([one for one in edits if one.place in in_functions - used] for edits in changes)
        edits = next(filter(None, free))
        apply(tiny, [step for edit in edits for step in edit.steps])
        warm, warm_probes = review(tiny)
        forget(other_cache)
        cold, cold_probes = review(tiny, other_cache)
        assert warm == cold, [edit.name for edit in edits]
        verdicts.add(warm["verdict"])
        spared += cold_probes - warm_probes
        tiny.git("checkout", ".")
        harmless = [edit for edit in edits if edit.worth == HARMLESS][: len(used) < 3]
        apply(tiny, [step for edit in harmless for step in edit.steps])
        used |= {edit.place for edit in harmless} - {"start"}
        (tiny.folder / "README.md").write_text(f"Step {step}\n")
        commit(tiny)
    assert len(verdicts) > 1 and spared > 0


def test_another_function_of_the_file_needs_few_probes_even_on_a_moved_base(tmp_path, other_cache):
    tiny = tiny_repository(tmp_path)
    tiny.edit(FAST, "return 2;", "return 1 + 1;")
    _, every = review(tiny, other_cache, expect=0)
    tiny.git("checkout", ".")
    tiny.edit(FAST, MEAN, "return halves * 2 / n;")
    _, some = review(tiny, other_cache, expect=0)
    commit(tiny)
    tiny.edit(FAST, TAIL, "y[i] = x[i] * 5;")
    _, moved = review(tiny, other_cache, expect=1)
    assert 0 < some < every and 0 < moved < every


def test_a_second_edit_is_spared_what_the_base_passed_for_the_first(tmp_path, other_cache):
    def cases_run():
        return [
            int(n.replace(",", ""))
            for n in re.findall(r"Running ([\d,]+) cases \.", tiny.done.stderr)
        ]

    tiny = tiny_repository(tmp_path)
    tiny.edit(FAST, TAIL, "y[i] = FACTOR * x[i];")
    review(tiny, other_cache, expect=0)
    head, base = cases_run()
    tiny.edit(PLAIN, TAIL, "y[i] = x[i] * FACTOR + 1;")
    warm, _ = review(tiny, other_cache, expect=1)
    assert head == base and cases_run()[1] < cases_run()[0] - base // 2
    forget(other_cache)
    assert review(tiny, other_cache, expect=1)[0] == warm


def test_what_a_job_saves_spares_the_next_one_its_probes(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for cache in first, second:
        cache.mkdir()
        for name in "toolchains", "tools", "locks":
            (cache / name).symlink_to(cache_dir() / name)
    tiny = tiny_repository(tmp_path)
    tiny.edit(FAST, "return 2;", "return 1 + 1;")
    _, every = review(tiny, first, expect=0)
    for folder in (one for one in machine.SAVED if (first / one).exists()):
        shutil.copytree(first / folder, second / folder)
    tiny.git("checkout", ".")
    tiny.edit(FAST, TAIL, "y[i] = x[i] * 5;")
    _, some = review(tiny, second, expect=1)
    assert 0 < some < every


CHOICES = {
    "by each call": ("", "spare(0)", "spare(1)"),
    "once": ("static int known = -1; if (known < 0) known = spare(0);", "known", "spare(1)"),
}


@pytest.mark.parametrize("how", CHOICES)
def test_a_commit_that_leads_cases_into_a_function_is_not_overlooked(tmp_path, other_cache, how):
    tiny, (first, condition, later) = tiny_repository(tmp_path), CHOICES[how]
    helpers = (
        "int spare(int wanted) {\n    return wanted * 0;\n}\n\n"
        "unsigned skipped(void) {\n    return 0;\n}\n\nunsigned lanes"
    )
    tiny.edit(FAST, "unsigned lanes", helpers)
    text = f"{START}    {first} if ({condition}) i = skipped();\n".replace("spare(0)", later)
    tiny.edit(FAST, START, text)
    commit(tiny)
    tiny.edit(FAST, MEAN, "return halves * 2 / n;")
    review(tiny, other_cache, expect=0)
    tiny.edit(FAST, "wanted * 0", "wanted")
    commit(tiny)
    tiny.edit(FAST, "return 0;", "return 1;")
    result, _ = review(tiny, other_cache, expect=1)
    assert [finding["kernel"] for finding in result["findings"]] == ["scale/scale_fast"]


@pytest.mark.parametrize("is_committed", [False, True], ids=["in the change", "in the base"])
def test_a_result_that_one_kernel_stores_counts_for_another(tmp_path, other_cache, is_committed):
    tiny = tiny_repository(tmp_path)
    helpers = (
        "const int *stored;\n\n"
        "const int *setting(void) {\n    static const int values[] = {0, 1};\n"
        "    return values + 0;\n}\n\n"
        f"float none(void) {{\n    return {int(not is_committed)};\n}}\n\nunsigned lanes"
    )
    tiny.edit(FAST, "unsigned lanes", helpers)
    tiny.edit(
        FAST, START, f"{START}    const int *now = setting();\n    if (!stored) stored = now;\n"
    )
    lazy = "if (!stored) stored = setting();\n    float halves = *stored ? none() : 0;"
    tiny.edit(FAST, "float halves = 0;", lazy)
    commit(tiny)
    chosen = "-k", "(scale or mean) and random and n=3"  # so few that one process runs them all
    if is_committed:
        tiny.edit(FAST, "return 2;", "return 1 + 1;")
        review(tiny, other_cache, *chosen, expect=0)
        tiny.git("checkout", ".")
    tiny.edit(FAST, "values + 0", "values + 1")
    if is_committed:
        commit(tiny)
        tiny.edit(FAST, "return 0;", "return 1;")
    result, _ = review(tiny, other_cache, *chosen, expect=1)
    assert [finding["kernel"] for finding in result["findings"]] == ["mean/mean_fast"]


def test_damaged_entries_heal(tmp_path, other_cache):
    def results():
        chosen = "x86-avx2", "-k", "vec_dot-q4_0", "--engine", "rootfs", "--out", tmp_path / "out"
        crosslane("test", *chosen, expect=0, CROSSLANE_CACHE=str(other_cache))
        return json.loads((tmp_path / "out/results.json").read_text())["targets"]

    first = results()
    entries = {
        path: path.read_bytes()
        for name in ("inputs", "outcomes")
        for path in (other_cache / name).iterdir()
    }
    assert {path.parent.name for path in entries} == {"inputs", "outcomes"}
    assert results() == first
    for number, (path, content) in enumerate(entries.items()):
        middle = len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        path.write_bytes([b"", content[:middle], flipped, os.urandom(99)][number % 4])
    assert results() == first
    assert all(len(path.read_bytes()) == len(content) for path, content in entries.items())
