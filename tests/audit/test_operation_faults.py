"""Each operation beside the products catches a fault in its own code, and no other's."""
# ruff: noqa: E501

import pytest

from operation_support import OPERATIONS
from support import copy_ggml, edit, failed_cases, run_test

OPS, VEC = "src/ggml-cpu/ops.cpp", "src/ggml-cpu/vec.cpp"
FORWARD = "void ggml_compute_forward_"
# By operation: a file, the start of a function there, and what is replaced in it by what.
FAULTS = {
    "acc": (OPS, f"{FORWARD}acc_f32(", "i3*nb13 + i2*nb12 + i1*nb11));", "i3*nb13 + i2*nb12 + i1*nc*4));"),
    "add": (OPS, f"{FORWARD}add_q_f32(", "const int i13 = i03;", "const int i13 = 0;"),
    "add_id": (OPS, f"{FORWARD}add_id_f32(", "i1*nb20 + i2*nb21", "i1*nb20"),
    "cont": (OPS, f"{FORWARD}cont(", "{", "{ if (params->ith == 1) return;"),
    "conv_2d": (OPS, f"{FORWARD}conv_2d_impl(", "ky * dilation_y", "ky * dilation_x"),
    "conv_2d_dw": (OPS, f"{FORWARD}conv_2d_dw_cwhn(", "c_i = c_pkg_end; c_i < c", "c_i = c_pkg_end + 1; c_i < c"),
    "conv_3d": (OPS, f"{FORWARD}conv_3d_impl(", "kz * d2 - p2", "kz * d2 - p1"),
    "conv_transpose_1d": (OPS, f"{FORWARD}conv_transpose_1d_f32(", "i00] += v;", "i00] = v;"),
    "conv_transpose_2d": (OPS, f"{FORWARD}conv_transpose_2d_impl(", "wdata_src + i3*ne10*ne11*ne12", "wdata_src"),
    "cross_entropy_loss_back": (OPS, f"{FORWARD}cross_entropy_loss_back_f32(", "/ (float) nr", "/ (float) dr"),
    "dup": (OPS, f"{FORWARD}dup(", "{", "{ if (dst->op == GGML_OP_DUP && params->ith == 1) return;"),
    "geglu": (OPS, f"{FORWARD}geglu_f32(", "swapped ? 0 : nc", "nc"),
    "geglu_quick": (VEC, "void ggml_vec_geglu_quick_f32(", "(x[i]) * g[i]", "(x[i]) * g[0]"),
    # A table of halves would be this far off.
    "gelu_quick": (VEC, "void ggml_vec_gelu_quick_f32(", "_mm256_loadu_ps(x + i)", "_mm256_loadu_ps(x + i) * 1.0001f"),
    "get_rows_back": (OPS, f"{FORWARD}get_rows_back_f32(", "i*src0->nb[1]", "i*dst->nb[1]"),
    "group_norm": (OPS, f"{FORWARD}group_norm_f32(", "step = end - start", "step = n_channels_per_group"),
    "l2_norm": (OPS, f"{FORWARD}l2_norm_f32(", "fmaxf(sqrtf(sum), eps)", "sqrtf(sum + eps*eps)"),
    "lightning_indexer": (OPS, f"{FORWARD}lightning_indexer(", "MAX(qk, 0.0f)", "MAX(qk, -0.01f)"),
    "mul_mat_hadamard": (OPS, f"{FORWARD}fwht_impl(", "len = step; len < n;", "len = step; len < n && len < 128;"),
    "out_prod": (OPS, f"{FORWARD}out_prod_f32(", "i02 = i2 / dps2", "i02 = i2 % ne02"),
    "rms_norm": (OPS, f"{FORWARD}rms_norm_f32(", "i11 = i01 % ne11", "i11 = 0"),
    "rope": (OPS, "void rope_yarn(", "1.0f + 0.1f * logf", "1.0f + 0.1001f * logf"),
    "rope_back": (OPS, f"{FORWARD}rope_back(", "<ggml_bf16_t>(params, dst, false)", "<ggml_bf16_t>(params, dst, true)"),
    "set_rows": (OPS, f"{FORWARD}set_rows_impl(", "i12 = i03%ne12", "i12 = 0"),
    "soft_max": (OPS, f"{FORWARD}soft_max_f32(", "2*(h - n_head_log2) + 1", "2*(h - n_head_log2)"),
    "soft_max_back": (OPS, f"{FORWARD}soft_max_ext_back_f32(", "ggml_vec_dot_f32(nc,", "ggml_vec_dot_f32(nc & ~1,"),
}  # fmt: skip


def plant(ggml):
    for file, function, old, new in FAULTS.values():
        edit(ggml / file, old, new, after=function)


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_each_is_caught(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    plant(ggml)
    chosen = f"({' or '.join(f'{op}-' for op in OPERATIONS)}) and not fitted"
    _, results = run_test(tmp_path / "out", "x86-avx2", "--ggml", ggml, "-k", chosen, expect=1)
    # Those that a seed draws are left out, so that no catch is luck.
    failed = [case for case in failed_cases(results, "x86-avx2") if "-drawn[" not in case["id"]]
    assert {case["op"] for case in failed} == set(FAULTS)
    assert "bf16" in {case["type"] for case in failed if case["op"] == "rope_back"}
