"""init, review, compare, bench, mutate and the action, on a functions file."""

import json

import pytest
import yaml

from crosslane.subjects.kinds.functions import Functions
from functions_support import EXAMPLE, copy_example, write_files
from review_support import Repository
from support import crosslane, run_test
from workflow_support import run_workflow

AVX2 = "src/pixels_avx2.c"
ROOTFS = "--engine", "rootfs"


@pytest.fixture
def repository(tmp_path):
    return Repository(copy_example(tmp_path), tmp_path / "out").commit()


def test_a_draft_of_the_example_passes_as_it_is_and_replaces_nothing(tmp_path):
    library = copy_example(tmp_path)
    draft = "init", "--functions", "include/pixels.h"
    assert "functions.yaml exists" in crosslane(*draft, cwd=library, expect=2).stderr
    (library / "functions.yaml").unlink()
    crosslane(*draft, cwd=library, expect=0)
    assert '"in u8 rgb[3 * n]" # guess' in (library / "functions.yaml").read_text()
    drafted, written = (Functions.load(one).generator.file for one in (library, EXAMPLE))
    for ours, theirs in zip(drafted.functions, written.functions, strict=True):
        assert {(v.name, v.needs) for v in ours.variants} == {
            (v.name, v.needs) for v in theirs.variants
        }
    run_test(tmp_path / "out", "x86-avx2", "--functions", library, "-k", "ties", expect=0)


def test_a_draft_reads_through_macros_and_typedefs_and_names_what_it_leaves_out(tmp_path):
    header = """
typedef unsigned short lib_bf16_t; typedef unsigned long lib_size_t; typedef const char *text_t;
typedef struct { float re, im; } complex_t;
API text_t find_serial(text_t text, lib_size_t length, char byte /* (any) */);
API void dot_generic(lib_bf16_t const *a, const complex_t *b, int n, double *result);
void walk_c(struct tree *root);
#if HAS_SVE
API text_t find_sve(text_t, lib_size_t, char); API void dot_rvv(void); void walk_neon(void);
#endif
"""
    write_files(tmp_path, {"lib.h": header})
    done = crosslane("init", "--functions", "lib.h", cwd=tmp_path, expect=0)
    functions = yaml.safe_load((tmp_path / "functions.yaml").read_text())["functions"]
    assert functions["find"]["arguments"] == ["in u8 text[length]", "size length", "u8 byte"]
    assert functions["find"]["returns"] == "offset text"
    lengths = "in bf16 a[n] -1..1", "in f32 b[2 * n] -1..1", "size n 1..4096", "out f64 result[1]"
    assert functions["dot"]["arguments"] == [*lengths]
    assert "walk_c" in done.stderr and list(functions) == ["find", "dot"]


@pytest.mark.slow
def test_review_runs_the_changed_variant_alone(repository):
    repository.edit(AVX2, "i + 32 <= n", "i + 31 < n")
    review = repository.review("main", expect=0)
    assert repository.line(AVX2, "i + 31 < n")["targets"] == ["x86-avx2"]
    assert {cost["workload"] for cost in review["costs"]} == {"difference[difference_avx2]"}
    assert all(0 < run["cases"] < 300 for run in review["runs"])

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
    common = (
        "x86-avx2",
        "--functions",
        "functions.yaml",
        "-k",
        "energy",
        *ROOTFS,
        "--out",
        repository.out,
    )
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
