"""`crosslane mutate`, on a kernel whose every mutant has a known fate."""

import json
import shutil
import signal
import subprocess

import pytest

from crosslane.tools.mutation.equivalents import Label
from support import COMMAND, ROOT, copy_library, crosslane, environment, failed_cases, run_test

PLANTED = """#include "avx2.h"
#include <immintrin.h>

static inline __attribute__((always_inline)) void eight(const cl_half *x, float *y) {
    _mm256_storeu_ps(y, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)x)));
}

void planted(const void *blocks, float *values, int64_t n) {
    const cl_half *x = blocks;
    int64_t i = 0;
    for (; i + 8 <= n; i += 8)
        eight(x + i, values + i);
    while (i < n) {
        values[i] = _cvtsh_ss(x[i]);
        i++;
    }
    if (n == 1000000)
        values[7] = 0;
    (void)(n % 5); // its mutant changes no code
    (void)(values - 1); // and with these operands swapped, it does not compile
}

void never_dispatched(float *values) {
    values[3] = 0;
}
"""
EQUIVALENTS = ROOT / "tests/data/equivalent_mutants.yaml"
SELECTION = ["x86-avx2", "--engine", "rootfs", "-k", "dequantize-f16", "--file", "planted.c"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    copy = copy_library(tmp_path_factory.mktemp("library"))
    (copy / "kernels/x86/planted.c").write_text(PLANTED)
    install = copy / "kernels/x86/install.c"
    body = install.read_text().rstrip().removesuffix("}")
    declaration = "void planted(const void *, float *, int64_t);"
    install.write_text(f"{body}{declaration}CL_INSTALL(kernels->dequantize[CL_F16], planted);}}\n")
    return copy


def mutate(library, out, *more):
    done = crosslane("mutate", *SELECTION, "--kernels", library, "--out", out, *more, expect=0)
    return done, json.loads((out / "mutation.json").read_text())["targets"]["x86-avx2"]


def fates(target):
    return [(one["id"], one["fate"]) for one in target["mutants"]]


def with_line(target, code):
    (found,) = (one for one in target["mutants"] if f"\n+    {code}" in one["diff"])
    return found


@pytest.fixture(scope="module")
def whole(library, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return out, *mutate(library, out, "--count", 100)


def test_each_fate_is_counted_and_explained(whole):
    _, _, target = whole
    for fate in "killed", "survived", "excluded":
        assert target[fate] == sum(one["fate"] == fate for one in target["mutants"]) > 0
    overrun = with_line(target, "while (i <= n)")
    assert (overrun["fate"], overrun["cases_run"]) == ("killed", 1)
    assert overrun["case"].startswith("dequantize-f16-")
    assert with_line(target, "for (; i + 8 < n;")["fate"] == "survived"
    excluded = {one["detail"] for one in target["mutants"] if one["fate"] == "excluded"}
    assert excluded == {"does not compile", "its machine code is unchanged"}


def test_only_dispatched_functions_are_mutated_and_the_sources_stay(whole, library):
    assert {one["function"] for one in whole[2]["mutants"]} == {"planted"}
    assert (library / "kernels/x86/planted.c").read_text() == PLANTED


def test_a_survivor_is_shown_as_a_diff_with_file_and_line(whole):
    out, done, _ = whole
    for report in done.stdout, (out / "mutation.md").read_text():
        assert "-    for (; i + 8 <= n; i += 8)\n+    for (; i + 8 < n; i += 8)" in report
    assert "native/kernels/x86/planted.c:11 in planted" in done.stdout


@pytest.mark.slow
def test_instructions_that_never_ran_are_listed_by_line(whole):
    idle = {row["line"] for row in whole[2]["unreached"] if row["file"].endswith("planted.c")}
    assert {18, 24} <= idle
    assert 14 not in idle


def test_an_equivalent_survivor_has_its_reason_and_still_counts(whole, library, tmp_path):
    label = {"file": "native/kernels/x86/planted.c", "function": "planted", "by": "author"}
    label |= {"mutated": "i + 8 < n", "reason": "The tail does the same."}
    (tmp_path / "labels.yaml").write_text(json.dumps([label]))
    out = shutil.copytree(whole[0], tmp_path / "out")
    done, target = mutate(library, out, "--count", 100, "--equivalents", tmp_path / "labels.yaml")
    assert "Equivalent (author-labelled): The tail does the same." in done.stdout
    assert f"{whole[2]['survived']} survived, 1 of them labelled equivalent" in done.stdout
    assert target["survived"] == whole[2]["survived"]


@pytest.mark.parametrize(
    ("line", "fits"),
    [
        ("int8_t b=1;", True),
        ("  int8_t  b = 1 ;", True),
        ("uint8_t b=1;", False),
        ("int8_t b=16;", False),
    ],
)
def test_a_reason_fits_whole_words_and_numbers_however_spaced(line, fits):
    survivor = {"file": "a.c", "function": "f", "diff": f"--- a.c\n+++ a.c\n@@\n-old\n+{line}"}
    assert Label("a.c", "f", ["int8_t b = 1"], "why", "author").fits(survivor) == fits


@pytest.mark.slow
def test_the_seed_decides_the_sample(whole, library, tmp_path):
    _, again = mutate(library, tmp_path / "again", "--count", 3)
    _, other = mutate(library, tmp_path / "other", "--count", 3, "--seed", 1)
    assert again["killed"] + again["survived"] == 3
    assert fates(again) == fates(whole[2])[: len(fates(again))] != fates(other)


@pytest.mark.slow
def test_an_interrupted_run_resumes(whole, library, tmp_path):
    arguments = ["mutate", *SELECTION, "--kernels", library, "--out", tmp_path, "--count", "100"]
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=ROOT, env=environment(), stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "5 of 100" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    journal = tmp_path / "mutation-journal.jsonl"
    before = [json.loads(line)[1] for line in journal.read_text().splitlines()[1:]]
    journal.write_text(journal.read_text() + '["half a li')
    done, target = mutate(library, tmp_path, "--count", 100)
    assert "resuming" in done.stderr
    assert all(one in target["mutants"] for one in before)
    assert fates(target) == fates(whole[2])


def test_a_case_that_fails_anyway_kills_nothing(library, tmp_path):
    broken = shutil.copytree(library, tmp_path / "native")
    always_wrong = PLANTED.replace("n == 1000000", "n").replace("[7] = 0", "[n > 1] = 0.1f")
    (broken / "kernels/x86/planted.c").write_text(always_wrong)
    _, target = mutate(broken, tmp_path / "out", "--count", 100, "--kind", "bound")
    assert target["killed"] == 0
    assert "fail without the mutation too" in with_line(target, "while (i <= n)")["detail"]


@pytest.mark.slow
def test_another_target_is_named_for_what_this_one_never_runs(tmp_path):
    arguments = ["riscv-vl256", "-k", "vec_dot-q6_K-one-hot", "--count", 1, "--out", tmp_path]
    crosslane("mutate", *arguments, "--engine", "rootfs", expect=0)
    target = json.loads((tmp_path / "mutation.json").read_text())["targets"]["riscv-vl256"]
    reaching = {name for row in target["unreached"] for name in row["reached_by"]}
    assert reaching == {"riscv-vl128", "riscv-vl512", "riscv-vl1024"}


@pytest.mark.slow
def test_crosslane_test_agrees_with_a_kill_and_with_a_survival(whole, library, tmp_path):
    for name, old, new, status in (
        ("killed", "while (i < n)", "while (i <= n)", 1),
        ("survived", "for (; i + 8 <= n;", "for (; i + 8 < n;", 0),
    ):
        copy = shutil.copytree(library, tmp_path / name)
        (copy / "kernels/x86/planted.c").write_text(PLANTED.replace(old, new))
        selection = "x86-avx2", "-k", "dequantize-f16", "--kernels", copy
        _, results = run_test(tmp_path / "out", *selection, expect=status)
        failed = [case["id"] for case in failed_cases(results, "x86-avx2")]
        assert with_line(whole[2], new).get("case") in (failed or [None])


@pytest.mark.slow
def test_docker_gives_the_fates_of_rootfs(whole, library, docker_env, tmp_path):
    arguments = "--kernels", library, "--count", 100, "--out", tmp_path, "--engine", "docker"
    crosslane("mutate", *SELECTION, *arguments, expect=0, **docker_env)
    target = json.loads((tmp_path / "mutation.json").read_text())["targets"]["x86-avx2"]
    assert fates(target) == fates(whole[2])


@pytest.mark.slow
def test_the_cases_kill_every_mutant_of_the_library_that_is_not_equivalent(tmp_path):
    arguments = "--count", 600, "--seed", 5, "--no-other-targets", "--equivalents", EQUIVALENTS
    done = crosslane("mutate", *arguments, "--engine", "rootfs", "--out", tmp_path, expect=0)
    targets = json.loads((tmp_path / "mutation.json").read_text())["targets"].values()
    assert [one["killed"] + one["survived"] for one in targets] == [150] * 4
    survivors = (one for run in targets for one in run["mutants"] if one["fate"] == "survived")
    assert [one["diff"] for one in survivors if not one.get("equivalent")] == []
    assert "other targets of this run reach" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--count", "0"], "at least one"),
        (["--count", "-3"], "whole number"),
        (["--kind", "typo"], "invalid choice"),
        (["--equivalents", "missing.yaml"], "missing.yaml"),
        (["x86-scalar", "-k", "dequantize-f16", "--engine", "rootfs"], "nothing to mutate"),
        (["x86-avx2", "-k", "dequantize-f16 or q6K", "--engine", "rootfs"], "-k 'q6K'"),
    ],
)
def test_bad_input_names_its_cause(arguments, message, tmp_path):
    done = crosslane("mutate", *arguments, "--out", tmp_path, expect=2)
    assert message in done.stderr
