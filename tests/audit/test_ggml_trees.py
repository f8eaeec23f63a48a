"""Whole audits of two real trees give the faults of docs/findings.md, and nothing else."""

import pytest

from crosslane.results.findings import find_findings
from support import run_test

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ggml")]

DRIVERS = "mul_mat", "mul_mat_repack"  # any of their types may lead a finding
WITH_STRIDES = (
    *("im2col", "conv_transpose_2d", "conv_2d_dw", "ssm_conv", "pool_1d", "pool_2d", "argsort"),
    *("top_k", "opt_step_adamw", "opt_step_sgd"),
)
IN_BOTH_TREES = {
    ("mul_mat_repack", "x86-avx2"),
    ("rope/f32", "x86-avx2"),
    ("rwkv_wkv7/f32", "x86-avx2"),
    ("rwkv_wkv7/f32", "arm-i8mm"),
    ("vec_dot/q4_K", "riscv-vl256"),
}
ON_THE_FIRST_THREE = {
    *IN_BOTH_TREES,
    *((op, "x86-avx2") for op in ("mul_mat", *WITH_STRIDES)),
    *((f"vec_dot/{kind}", "riscv-vl128") for kind in ("iq4_nl", "mxfp4")),
    *((f"vec_dot/{kind}", "riscv-vl512") for kind in ("q3_K", "q6_K", "iq1_m", "iq2_xxs")),
    *((f"vec_dot/{kind}", "riscv-vl1024") for kind in ("iq3_xxs", "iq2_s")),
    *((f"vec_dot/{kind}", "arm-sve512") for kind in ("q4_K", "q6_K")),
    *((kernel, "arm-sve256") for kernel in ("vec_dot/q6_K", "ssm_scan/f32")),
}
F16_SUMS = {("vec_dot/f16", "arm-i8mm"), ("flash_attn_ext/f16", "x86-avx2")}
GRID_TYPES = "iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"
ON_THE_OTHERS = {
    *((f"{op}/{kind}", "s390x-vxe") for op in ("dequantize", "vec_dot") for kind in GRID_TYPES),
    *((kernel, "s390x-vxe") for kernel in ("rwkv_wkv7/f32", "rope/f32", "mul_mat_repack")),
    ("mul_mat", "ppc-power10"),
    *((op, "s390x-vxe") for op in WITH_STRIDES),
    ("rwkv_wkv7/f32", "armv7-neon"),
    ("dequantize/q2_K", "loong-lasx"),
}


def findings_of(results):
    """Each kernel, with the first target that it fails on."""

    def name(finding):
        op = finding.kernel.partition("/")[0]
        return op if op in DRIVERS or "strides" in finding.smallest[1]["shape"] else finding.kernel

    return {(name(one), one.failing_targets[0]) for one in find_findings(results)}


@pytest.mark.parametrize(
    ("targets", "seed", "expected"),
    [
        ("x86-avx2 arm-i8mm riscv-vl* arm-sve256 arm-sve* arm-dotprod", 1, ON_THE_FIRST_THREE),
        ("s390x-vxe armv7-neon ppc-power10 loong-lasx", 0, ON_THE_OTHERS),
    ],
    ids=["first", "others"],
)
def test_the_ggml_of_llama_cpp_has_the_listed_faults(llama_cpp, tmp_path, targets, seed, expected):
    arguments = *targets.split(), "--ggml", llama_cpp, "--seed", seed
    assert findings_of(run_test(tmp_path, *arguments, expect=1)[1]) == expected


def test_the_older_ggml_of_whisper_cpp_on_each_isa(whisper_cpp, tmp_path):
    targets = "x86-avx2", "arm-i8mm", "riscv-vl256"
    _, results = run_test(tmp_path, *targets, "--ggml", whisper_cpp, expect=1)
    lost_blocks = {(f"vec_dot/{kind}", "riscv-vl256") for kind in ("iq4_nl", "mxfp4")}
    lost_images = {(f"conv_transpose_2d/{kind}", "x86-avx2") for kind in ("f32", "f16")}
    assert findings_of(results) == IN_BOTH_TREES | lost_blocks | lost_images | F16_SUMS
