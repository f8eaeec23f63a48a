"""Whole audits of two real trees give the faults of docs/ggml-findings.md, and nothing else."""

import pytest

from crosslane.results.findings import find_findings
from support import run_test

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ggml")]

WRONG, OVER_READ = "wrong-value", "out-of-bounds-read"
# A kernel, its symptom, and the first target that it fails on.
IN_BOTH_TREES = [
    ("mul_mat_repack/iq4_nl", WRONG, "x86-avx2"),
    ("vec_dot/q4_K", WRONG, "riscv-vl256"),
    ("rope/f32", OVER_READ, "x86-avx2"),
]


def findings_of(results):
    found = find_findings(results)
    return sorted((one.kernel, one.symptom, one.failing_targets[0]) for one in found)


def test_the_ggml_of_llama_cpp_has_its_13_faults(llama_cpp, tmp_path):
    _, results = run_test(tmp_path, "x86-*", "arm-*", "riscv-*", "--ggml", llama_cpp, expect=1)
    assert findings_of(results) == sorted(
        [
            *IN_BOTH_TREES,
            *((f"vec_dot/{kind}", WRONG, "riscv-vl128") for kind in ("iq4_nl", "mxfp4")),
            *((f"vec_dot/{k}", WRONG, "riscv-vl512") for k in ("q3_K", "q6_K", "iq1_m", "iq2_xxs")),
            *((f"vec_dot/{kind}", WRONG, "riscv-vl1024") for kind in ("iq3_xxs", "iq2_s")),
            *((f"vec_dot/{kind}", WRONG, "arm-sve512") for kind in ("q4_K", "q6_K")),
            ("vec_dot/q4_K", OVER_READ, "arm-sve512"),
            ("vec_dot/q6_K", OVER_READ, "arm-sve128"),
        ]
    )


def test_the_older_ggml_of_whisper_cpp_on_each_isa(whisper_cpp, tmp_path):
    targets = "x86-avx2", "arm-i8mm", "riscv-vl256"
    done, results = run_test(tmp_path, *targets, "--ggml", whisper_cpp, expect=1)
    lost_blocks = [(f"vec_dot/{kind}", WRONG, "riscv-vl256") for kind in ("iq4_nl", "mxfp4")]
    lost_images = [(f"conv_transpose_2d/{kind}", WRONG, "x86-avx2") for kind in ("f32", "f16")]
    assert findings_of(results) == sorted(IN_BOTH_TREES + lost_blocks + lost_images)
    assert "Hazard on arm-i8mm: sums are kept in f16" in done.stdout
