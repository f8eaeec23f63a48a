"""The study that sets crosslane beside ggml's own suites links them with the runner's ggml."""

import json
import re
import subprocess
import sys

import pytest

from support import ROOT

LOST_BLOCK = {
    "name": "lost-block",
    "file": "src/ggml-cpu/arch/x86/quants.c",
    "after": "void ggml_vec_dot_q8_0_q8_0",
    "old": "ib < nb",
    "new": "ib++ < nb - 1",
}


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_both_suites_and_crosslane_catch_a_dot_product_that_skips_blocks(llama_cpp, tmp_path):
    (edits := tmp_path / "edits.json").write_text(json.dumps([LOST_BLOCK]))
    study = [sys.executable, ROOT / "benchmarks/run.py", "upstream-suites", llama_cpp]
    done = subprocess.run(
        [*study, "-k", "vec_dot-q8_0", "--edits", edits], capture_output=True, text=True
    )
    assert re.search(r"lost-block( +caught){4}", done.stdout), done.stdout + done.stderr
