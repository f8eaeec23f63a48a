"""A verdict claims only what was tested: lost coverage, idle words and idle targets fail."""

import json

import pytest

from crosslane.results.baseline import mark_lost_coverage
from support import copy_ggml, copy_library, crosslane, edit, run_test

CHOSEN = "vec_dot-q8_0-fast-path or mul_mat_repack-q4_K-bounds or mul_mat_repack-q6_K-bounds"


def losses(results, target):
    return {loss["kernel"]: loss["cause"] for loss in results["targets"][target].get("lost", [])}


@pytest.mark.parametrize("expression", ["vec_dot-q8_0-random or q6K", "q8_0 and not q6K"])
def test_a_word_that_matches_no_case_is_refused(expression, tmp_path):
    arguments = "x86-avx2", "--engine", "rootfs", "--out", tmp_path, "-k", expression
    said = crosslane("test", *arguments, expect=2).stderr
    assert "'q6K'" in said and "Did you mean 'q6_K'?" in said


def test_a_path_that_disappears_fails_until_it_is_accepted(tmp_path):
    library = copy_library(tmp_path)
    common = "x86-avx2", "--kernels", library, "--baseline", tmp_path / "old"
    run_test(tmp_path / "old", "x86-avx2", "-k", f"{CHOSEN} or silu-f32-threads", expect=0)
    edit(library / "kernels/types.c", ".can_repack = true", ".can_repack = id != CL_Q6_K")
    done, results = run_test(tmp_path / "new", *common, "-k", "bounds and repack", expect=1)
    assert losses(results, "x86-avx2") == {"mul_mat_repack/q6_K": "is no longer offered"}
    assert "FAIL" in done.stdout and "--accept-lost-coverage" in done.stdout
    crosslane("report", tmp_path / "new", "--out", tmp_path / "merged", expect=1)

    accept = "-k", "bounds and repack", "--accept-lost-coverage"
    assert "accepted" in run_test(tmp_path / "new", *common, *accept, expect=0)[0].stdout
    # Neither a narrower -k nor a shard loses anything.
    narrower = "-k", "mul_mat_repack-q4_K-bounds", "--shard", "2/2"
    assert not losses(run_test(tmp_path / "new", *common, *narrower, expect=0)[1], "x86-avx2")


@pytest.mark.xdist_group("ggml")
def test_ggml_kernels_that_leave_their_fast_path_fail(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    arguments = "x86-avx2", "--ggml", ggml, "-k", "fast-path and (q5_ or q6_K or q8_0)"
    run_test(tmp_path / "old", *arguments, expect=0)
    kernels = ggml / "src/ggml-cpu/arch/x86/quants.c"
    for name in "q5_0_q8_0", "q5_K_q8_K":
        portable = f"ggml_vec_dot_{name}_generic(n, s, bs, vx, bx, vy, by, nrc); return;"
        edit(kernels, "{", "{" + portable, f"void ggml_vec_dot_{name}(")
    for branch in "#if defined(__AVX2__)", "#elif defined(__AVX__)":  # its own tail takes over
        edit(kernels, branch, f"{branch} && 0", "void ggml_vec_dot_q8_0_q8_0(")
    _, results = run_test(tmp_path / "new", *arguments, "--baseline", tmp_path / "old", expect=1)
    assert set(losses(results, "x86-avx2")) == {"vec_dot/q5_0", "vec_dot/q5_K", "vec_dot/q8_0"}


@pytest.mark.xdist_group("ggml")
def test_a_target_that_judges_nothing_is_an_error(llama_cpp, tmp_path):
    arguments = "x86-avx2", "riscv-vl128", "--ggml", llama_cpp, "-k", "mul_mat_repack-q4_0-bounds"
    done, _ = run_test(tmp_path, *arguments, expect=2)
    assert "ERROR: 2 passed, nothing judged on riscv-vl128" in done.stdout


GRAPH = {"shape": {"graph": "0123abcd"}}
ABORTS = {"verdict": "crash", "failure": {"symptom": "abort"}}
DECLINED = {"verdict": "unsupported", "digest": None, "reason": "no"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ({}, DECLINED, "now unsupported: no"),
        (GRAPH, GRAPH | DECLINED, "now unsupported: no"),
        (GRAPH | ABORTS, GRAPH | DECLINED, None),
        (ABORTS, DECLINED, "now unsupported: no"),
        ({}, {"oracle": "subject"}, "no longer knows"),
        ({"accumulator": "f32"}, {"accumulator": "f16"}, "now sums in f16"),
        ({}, {"accumulator": "f16", "failure": {"symptom": "f16-overflow"}}, "in f16"),
        ({}, {"accumulator": "f16"}, None),
        ({"accumulator": "f16"}, {"accumulator": "f32"}, None),
        ({}, {"verdict": "unsupported", "reason": "the bound admits zeros"}, None),
    ],
)
def test_a_case_that_is_judged_more_weakly_is_a_loss(old, new, cause):
    def results(**changes):
        case = {"id": "a", "op": "vec_dot", "type": "f16", "shape": {}, "verdict": "within"}
        run = {"environment": {"compiler": ""}, "cases": [case | {"digest": "0"} | changes]}
        return {"targets": {"t": run}}

    now = results(**new)
    mark_lost_coverage(now, results(**old), {"t": {"vec_dot/f16"}}, lambda _: True)
    assert cause in json.dumps(losses(now, "t")) if cause else not losses(now, "t")
