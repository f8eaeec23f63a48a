"""review, compare, bench, mutate and the action, on a functions file."""

import json

import pytest

from functions_support import EXAMPLE, copy_example
from review_support import Repository
from support import crosslane, run_test
from workflow_support import run_workflow

AVX2 = "src/pixels_avx2.c"
ROOTFS = "--engine", "rootfs"


@pytest.fixture
def repository(tmp_path):
    return Repository(copy_example(tmp_path), tmp_path / "out").commit()


@pytest.mark.slow
def test_review_runs_the_changed_variant_alone(repository):
    repository.edit(AVX2, "i + 32 <= n", "i + 31 < n")
    review = repository.review("main", expect=0)
    assert repository.line(AVX2, "i + 31 < n")["targets"] == ["x86-avx2"]
    assert {cost["workload"] for cost in review["costs"]} == {"difference[difference_avx2]"}
    alone = "--functions", repository.folder, "-k", "difference_avx2"
    own = run_test(repository.out / "alone", "x86-avx2", *alone, expect=0)[1]["targets"]["x86-avx2"]
    assert all(0 < run["cases"] <= len(own["cases"]) for run in review["runs"])

    repository.edit(AVX2, "i + 31 < n", "i + 30 < n")
    review = repository.review("main", "x86-avx2", expect=1)
    assert {one["function"] for one in review["findings"]} == {"difference_avx2"}
    assert review["findings"][0]["file"] == AVX2


@pytest.mark.slow
def test_a_baseline_and_known_failures_excuse_only_what_is_old(repository):
    repository.edit(AVX2, "128)), 8", "127)), 8")
    repository.commit()
    common = "x86-avx2", "--functions", repository.folder / "functions.yaml"
    run_test(repository.out, *common, "--baseline", "HEAD", expect=0)
    crosslane("init", *common, *ROOTFS, cwd=repository.folder, expect=0)
    matrix = "--matrix", repository.folder / "matrix.yaml"
    assert "known" in run_test(repository.out, *common, *matrix, expect=0)[0].stdout
    assert 'functions: "functions.yaml"' in next(repository.folder.glob(".github/*/*")).read_text()
    repository.edit(AVX2, "sums[3] + ", "")
    run_test(repository.out, *common, "--baseline", "HEAD", expect=1)
    run_test(repository.out, *common, *matrix, expect=1)
    bundle = next(repository.out.glob("failures/difference*"))
    repository.git("checkout", AVX2)
    crosslane("repro", bundle, "--rebuild", *ROOTFS, cwd=repository.folder, expect=0)


def test_bench_and_compare_count_and_time_against_the_reference(repository):
    chosen = "x86-avx2", "--functions", "functions.yaml", "-k", "energy"
    common = *chosen, *ROOTFS, "--out", repository.out
    crosslane("bench", *common, cwd=repository.folder, expect=0)
    (row,) = json.loads((repository.out / "bench.json").read_text())["rows"]
    counts = {side: figures["counts"]["instructions"] for side, figures in row["sides"].items()}
    assert row["op"] == "energy" and counts["generic"] > 3 * counts["tuned"]
    assert row["sides"]["generic"]["time"] and row["sides"]["tuned"]["time"]

    repository.edit(AVX2, "i + 8 <= n", "i + 8 <= n / 2", after="energy_avx2")
    crosslane("compare", "HEAD", ".", *common, "--fail-over", 50, cwd=repository.folder, expect=1)
    compared = json.loads((repository.out / "compare.json").read_text())["targets"]["x86-avx2"]
    assert compared["workloads"][0]["percent"]["count"] > 100
    assert compared["checks"]["cases"] > 100 and not compared["checks"]["new_faults"]


def test_mutants_of_the_variants_are_killed(tmp_path):
    chosen = "--count", 4, "--kind", "term", "--no-other-targets"
    crosslane(
        "mutate", "x86-avx2", "--functions", EXAMPLE, *chosen, *ROOTFS, "--out", tmp_path, expect=0
    )
    mutants = json.loads((tmp_path / "mutation.json").read_text())["targets"]["x86-avx2"]["mutants"]
    assert {one["file"] for one in mutants} == {f"functions/{AVX2}"}
    assert [one["fate"] for one in mutants].count("killed") == 4


@pytest.mark.slow
def test_the_action_plans_only_targets_that_have_a_variant(repository, tmp_path):
    inputs = {"functions": "functions.yaml", "targets": "x86-avx2 x86-scalar", "select": "ties"}
    run = run_workflow(repository.folder, tmp_path, **inputs)
    (audit,), (report,) = run.jobs["audit"], run.jobs["report"]
    assert (audit.status, report.status) == (0, 0) and "grey_neon" in report.summary
