"""Whole audits of ik_llama.cpp give the faults of docs/findings.md, and nothing else."""

import pytest

from crosslane.support.vocabulary import PASSES
from support import copy_ggml, edit, failed_cases, run_test

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ik_llama")]

ON_BOTH = {"iq1_bn", "f16", "bf16", "q8_KV"}
SMALL_BLOCKS = {"q4_0", "q4_1", "q5_0", "q5_1", "q6_0", "q8_0", "iq4_nl", "mxfp4"}
FAULTY_PRODUCTS = {
    "x86-avx2": ON_BOTH | {"iq4_xs", "iq4_kss", "iq5_ks", "iq3_xxs", "q4_1", "q5_1", "iq2_bn"},
    "arm-i8mm": ON_BOTH | SMALL_BLOCKS | {"iq3_kt", "q4_K", "q5_K"},
}

OTHERS_ON_BOTH = {"dequantize", "get_rows", "round_trip", "flash_attn_ext", "set_rows", "rope"}
FAULTY_OTHERS = {
    "x86-avx2": OTHERS_ON_BOTH,
    "arm-i8mm": OTHERS_ON_BOTH | {"vec_dot", "conv_transpose_1d"},  # which sum in f16
}


@pytest.fixture(scope="module")
def audited(ik_llama_cpp, tmp_path_factory):
    return run_test(tmp_path_factory.mktemp("fork"), "--ggml", ik_llama_cpp, expect=1)


@pytest.mark.parametrize("target", FAULTY_PRODUCTS)
def test_it_has_the_listed_faults(audited, target):
    done, results = audited
    failed = failed_cases(results, target)
    products = [case for case in failed if case["op"].startswith("mul_mat")]
    assert {case["type"] for case in products} == FAULTY_PRODUCTS[target]
    others = {case["op"] for case in failed if case not in products}
    assert others == FAULTY_OTHERS[target]
    trips = {case["type"] for case in failed if case["op"] == "round_trip"}
    assert trips == {"iq1_bn", "iq2_bn", "q8_k_r16"}
    assert "f16-overflow" in {case["failure"]["symptom"] for case in failed}
    assert "Judged more loosely" in done.stdout


def test_with_avx512_it_has_the_listed_faults(ik_llama_cpp, tmp_path):
    _, results = run_test(tmp_path, "x86-avx512-soft", "--ggml", ik_llama_cpp, expect=1)
    failed = failed_cases(results, "x86-avx512-soft")
    wrong = (one for one in failed if one["op"] == "mul_mat")
    more = {"iq4_k", "iq5_k", "iq6_k", "iq4_ks", "q8_0"}
    assert {one["type"] for one in wrong} == FAULTY_PRODUCTS["x86-avx2"] - {"iq2_bn"} | more
    assert {one["op"] for one in failed if "mul_mat" not in one["op"]} == OTHERS_ON_BOTH


def test_halves_for_scales_raise_no_alarm_on_whole_groups_of_blocks(audited):
    failed = (case for case in failed_cases(audited[1], "arm-i8mm") if case["type"] in SMALL_BLOCKS)
    assert all(case["shape"]["blocks"] % 4 for case in failed if case["op"].startswith("mul_mat"))


def test_iq4_xs_saturates_on_uniform_data_and_not_on_a_models(audited):
    cases = audited[1]["targets"]["x86-avx2"]["cases"]

    def passes(family):
        start = f"mul_mat-iq4_xs-{family}["
        return {case["verdict"] in PASSES for case in cases if case["id"].startswith(start)}

    assert (passes("uniform"), passes("shapes")) == ({False}, {True})


def test_a_planted_fault_is_caught(ik_llama_cpp, tmp_path):
    fork = copy_ggml(ik_llama_cpp, tmp_path)
    kernels = fork / "src/iqk/iqk_gemm_1bit.cpp"
    edit(kernels, "i < nb/2;", "i < nb/2 - 1;", after="void mul_mat_iq2bn_q8_K64(")
    arguments = "x86-avx2", "--ggml", fork, "-k", "mul_mat-iq2_bn-long"
    run_test(tmp_path / "out", *arguments, expect=1)
    run_test(tmp_path / "out", *arguments[:2], ik_llama_cpp, *arguments[3:], expect=0)


def test_a_quantizer_of_its_own_that_skips_half_a_row_is_caught(ik_llama_cpp, tmp_path):
    source = copy_ggml(ik_llama_cpp, tmp_path) / "src/iqk/iqk_quantize.cpp"
    edit(source, "{", "{ k -= k / 512 * 256;", after="void quantize_row_iq4_k(")
    arguments = "x86-avx2", "--ggml", tmp_path / "ggml", "-k", "round_trip and (iq4_k or iq5_k)"
    failed = failed_cases(run_test(tmp_path / "out", *arguments, expect=1)[1], "x86-avx2")
    assert {case["type"] for case in failed} == {"iq4_k"}
