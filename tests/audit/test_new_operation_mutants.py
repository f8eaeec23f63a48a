"""Mutants in the SIMD code that only attention, the recurrences and the convolutions reach."""

import json

import pytest

from sequence_support import OPERATIONS
from support import crosslane

OTHERS = "conv_", "out_prod", "hadamard", "_quick", "l2_norm", "group_norm"
FILES = "ops.cpp", "simd-gemm.h", "vec.h"


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_most_of_200_are_killed(llama_cpp, tmp_path):
    chosen = f"({' or '.join((*OPERATIONS, *OTHERS))}) and (-f32- or -f16-)"
    arguments = "x86-avx2", "riscv-vl256", "--ggml", llama_cpp, "-k", chosen, "--count", 200
    files = (word for name in FILES for word in ("--file", f"ggml-cpu/{name}"))
    options = "--no-other-targets", "--engine", "rootfs", "--out", tmp_path
    crosslane("mutate", *arguments, *files, *options, expect=0)
    targets = json.loads((tmp_path / "mutation.json").read_text())["targets"].values()
    assert sum(one["killed"] + one["survived"] for one in targets) == 200
    assert sum(one["killed"] for one in targets) >= 160
