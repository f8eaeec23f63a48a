"""`crosslane review` and `coverage` on the ggml of llama-cpp-python."""

import json
import shutil

import pytest

from review_support import Repository
from support import copy_ggml, crosslane

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("review-ggml")]

QUANTS = "ggml/src/ggml-cpu/arch/riscv/quants.c"
IQ4_NL = "-k", "iq4_nl or vec_dot-q8_0-random"
TWO_LENGTHS = "main", "riscv-vl128", "riscv-vl256", *IQ4_NL
REMAINDER = """\
    if (ib < nb) {
        float rest_VLEN;
        ggml_vec_dot_iq4_nl_q8_0_generic(QK4_NL, &rest_VLEN, 0, x + ib, 0, y + ib, 0, 1);
        sumf += rest_VLEN;
    }
"""


@pytest.fixture
def ggml(llama_cpp, tmp_path):
    copy_ggml(llama_cpp, tmp_path / "work")
    return Repository(tmp_path / "work", tmp_path / "out").commit()


def end_with(ggml, vlen, code):
    function = f"void ggml_vec_dot_iq4_nl_q8_0_vl{vlen}("
    ggml.edit(
        QUANTS, "    *s = sumf;", code.replace("VLEN", str(vlen)) + "    *s = sumf;", function
    )


def test_a_fix_in_both_functions_is_run_at_every_vector_length(ggml):
    for vlen in 128, 256:
        end_with(ggml, vlen, REMAINDER)
    review = ggml.review(*IQ4_NL, expect=0)
    lengths = {f"riscv-vl{vlen}" for vlen in (128, 256, 512, 1024)}
    assert lengths <= {*review["targets"]} <= {*lengths, "riscv-nozvfh"}
    assert {*ggml.line(QUANTS, "sumf += rest_128")["targets"]} & lengths == {"riscv-vl128"}
    assert {*ggml.line(QUANTS, "sumf += rest_256")["targets"]} & lengths == lengths - {
        "riscv-vl128"
    }
    assert "vec_dot/iq4_nl" in [one["kernel"] for one in review["fixed"]]
    assert ggml.text.index("Fixed") < ggml.text.index("Lines:") < ggml.text.index("Cost")
    assert "q8_0" not in review["runs"][0]["why"]


def test_a_fault_at_one_vlen_fails_beside_an_old_one(ggml):
    end_with(ggml, 256, "    sumf *= __riscv_vlenb() == 32 ? 1.5f : 1.0f;\n")
    review = ggml.review(*TWO_LENGTHS, expect=1)
    finding = review["findings"][0]
    assert (finding["targets"], finding["file"]) == (["riscv-vl256"], QUANTS)
    assert finding["function"] == "ggml_vec_dot_iq4_nl_q8_0_vl256"
    assert review["still_failing"]


def test_a_branch_that_no_case_takes_and_another_vendors_lines_are_incomplete(ggml):
    end_with(ggml, 128, "    if (nb == 654321) {\n        sumf = sqrtf(sumf); // rare\n    }\n")
    vendor, amx = "ggml/src/ggml-cpu/spacemit/ime.cpp", "ggml/src/ggml-cpu/amx/mmq.cpp"
    ggml.edit(vendor, "namespace ggml::cpu", "int added_here;\nnamespace ggml::cpu")
    ggml.edit(amx, "namespace {", "namespace {\nint added_here;")
    ggml.review(*TWO_LENGTHS, expect=4)
    assert ggml.line(QUANTS, "// rare")["state"] == "not-run"
    for file, hardware in (vendor, "SpacemiT"), (amx, "x86-amx-soft would"):
        line = ggml.line(file, "added_here")
        assert line["state"] == "not-compiled"
        assert hardware in line["reason"]


def test_a_comment_and_other_backends_need_no_toolchain(ggml, tmp_path):
    end_with(ggml, 128, "    // An odd block is left over here.\n")
    others = ["ggml/src/ggml-cuda/ggml-cuda.cu", "ggml/src/gguf.cpp"]
    for file in others:
        ggml.edit(file, "#include", "int added_here;\n#include")
    review = ggml.review(expect=0, CROSSLANE_CACHE=tmp_path / "cache")
    assert (review["targets"], review["out_of_scope"]) == ([], others)
    assert [line["state"] for line in review["lines"]] == ["no-code"]


def test_a_line_under_zvfhmin_is_tested_with_clang(ggml):
    file = "ggml/src/ggml-cpu/ggml-cpu.c"
    after = "#elif defined(__riscv_v) && defined(__riscv_zvfhmin)"
    ggml.edit(file, "\n", "\n    if (n > 0) { y[0] = 1.0f; i = 1; return; } // wrong\n", after)
    review = ggml.review("main", "riscv-vl256", "-k", "f16 and not mul_mat and not flash", expect=1)
    assert [(run["target"], run["compiler"]) for run in review["runs"]] == [
        ("riscv-vl256", "clang")
    ]
    assert ggml.line(file, "// wrong")["targets"] == ["riscv-vl256"]


def test_a_macro_in_a_header_reaches_only_the_targets_and_kernels_that_use_it(ggml):
    source = "ggml/src/ggml-cpu/arch/riscv/quants.c"
    header = "ggml/src/ggml-cpu/arch/riscv/scale.h"
    (ggml.folder / header).write_text("#define SCALED(x) (x)\n")
    ggml.edit(source, "#include <math.h>", '#include <math.h>\n#include "scale.h"')
    ggml.edit(source, "*s = sumf;", "*s = SCALED(sumf);", "void ggml_vec_dot_iq4_nl_q8_0_vl128(")
    ggml.commit()
    ggml.edit(header, "(x) (x)", "(x) (2 * (x))")
    review = ggml.review("main", "riscv-vl128", "x86-avx2", *IQ4_NL, expect=1)
    assert review["targets"] == ggml.line(header, "SCALED")["targets"] == ["riscv-vl128"]
    assert "q8_0" not in review["runs"][0]["why"]


def test_a_renamed_file_is_tested_and_has_no_changed_lines_of_its_own(ggml):
    ggml.git("mv", QUANTS, QUANTS.replace("quants.c", "dots.c"))
    build = "ggml/src/ggml-cpu/CMakeLists.txt"
    ggml.edit(build, "arch/riscv/quants.c", "arch/riscv/dots.c")
    review = ggml.review(*TWO_LENGTHS, expect=0)
    assert [(line["file"], line["state"]) for line in review["lines"]] == [(build, "no-code")]
    assert all("all cases" in run["why"] and run["cases"] for run in review["runs"])


def test_no_repository_and_an_unknown_revision_are_bad_input(ggml):
    options = "--ggml", ggml.folder, "--out", ggml.out
    assert "no revision" in crosslane("review", "nonesuch", *options, expect=2).stderr
    shutil.rmtree(ggml.folder / ".git")
    assert "no git repository" in crosslane("review", *options, expect=2).stderr


def coverage(tree, out, *arguments):
    crosslane("coverage", *arguments, "--ggml", tree, "--engine", "rootfs", "--out", out, expect=0)
    return json.loads((out / "coverage.json").read_text())


def test_the_cases_execute_nearly_all_isa_specific_lines(llama_cpp, tmp_path):
    targets = "x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256", "arm-sve256"
    # ggml chooses a quarter of what those compile only on these CPUs.
    others = (f"--also-on={name}" for name in ("riscv-vl*", "arm-sve*", "arm-dotprod"))
    found = coverage(llama_cpp, tmp_path, *targets, *others)
    assert found["executed"] >= 0.95 * found["callable"], (tmp_path / "coverage.md").read_text()


def test_code_for_any_simd_unit_runs_at_every_vector_length(ggml):
    """The macro is 8 on SVE, whatever the vectors hold."""
    file = "ggml/src/ggml-cpu/ops.cpp"
    ggml.edit(file, "c_i += pkg_size", "c_i += GGML_F32_EPR", "conv_2d_dw_cwhn(")
    review = ggml.review("-k", "conv_2d_dw", expect=1)
    assert {"arm-sve128"} <= {*review["findings"][0]["targets"]} <= {"arm-sve128", "arm-sve512"}
