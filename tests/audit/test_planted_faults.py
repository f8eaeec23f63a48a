"""Each kind of fault, planted in a scratch copy of the kernels, fails under its own name."""

import json
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from crosslane.results.findings import describe_code, find_findings
from support import ROOT, copy_library, crosslane, edit, failed_cases, run_test

TARGET = "riscv-vl128"
KERNELS = "vec_dot or quantize or rms_norm or (q4_K and strided) or mul_mat-q5_K"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    library = copy_library(tmp_path_factory.mktemp("planted fäults"))
    shutil.copy(ROOT / "tests/data/planted_rvv.c", library / "kernels/riscv")
    edit(library / "kernels/riscv/install.c", "void cl_install_rvv(", "void cl_install_unplanted(")
    edit(
        library / "kernels/mul_mat.c",
        "divide_up(p->m, plan->patch_rows);",
        "divide_up(p->m, plan->patch_rows) - (p->threads > 2 && p->type == CL_Q5_K);",
    )
    return library


@pytest.fixture(scope="module")
def run(planted):
    out = planted.parent / "out"
    done, results = run_test(out, TARGET, "--kernels", planted, "-k", KERNELS, expect=1)
    return done, results, out


@pytest.mark.xdist_group("planted")
class TestPlanted:
    @pytest.mark.parametrize(
        ("kernel", "symptom", "words"),
        [
            ("vec_dot/q8_0", "wrong-value", "leaves 7 when divided by 8"),
            ("vec_dot/q4_0", "wrong-value", ""),
            ("vec_dot/q6_K", "wrong-value", "single blocks"),
            ("vec_dot/f16", "wrong-value", "only with agnostic lanes filled"),
            ("vec_dot/mxfp4", "out-of-bounds-read", "reads 2 bytes past the weights"),
            ("vec_dot/iq4_nl", "out-of-bounds-read", "reads up to 2 bytes before the activations"),
            ("vec_dot/iq4_xs", "out-of-bounds-write", "an input"),
            ("vec_dot/iq3_xxs", "wrong-value", "least legal alignment"),
            ("vec_dot/iq2_xxs", "abort", ""),
            ("vec_dot/iq2_xxs", "hang", ""),
            ("dequantize/q8_0", "wrong-value", ""),
            ("dequantize/q4_0", "out-of-bounds-write", "writes past the output"),
            ("dequantize/q5_K", "unwritten-output", ""),
            ("dequantize/iq2_xs", "wrong-value", ""),
            ("quantize/q8_0", "wrong-value", "ties"),
            ("rms_norm/f32", "bits-differ", ""),
            ("mul_mat_repack/q4_K", "out-of-bounds-write", "between the rows"),
            ("mul_mat/q5_K", "unwritten-output", "3 or more threads"),
        ],
    )
    def test_it_is_found_and_described(self, run, kernel, symptom, words):
        (finding,) = (
            f for f in find_findings(run[1]) if (f.kernel, f.symptom) == (kernel, symptom)
        )
        assert words in "; ".join([*finding.remarks, finding.failure["detail"]])
        assert f"{kernel}: {symptom}" in run[0].stdout

    @pytest.mark.parametrize(
        ("kernel", "symptom", "function", "line"),
        [
            ("vec_dot/iq4_xs", "out-of-bounds-write", "writes_an_input", 35),
            ("vec_dot/iq2_xxs", "abort", "hangs_or_aborts", 45),
            ("vec_dot/iq2_xxs", "hang", "hangs_or_aborts", 46),
            ("vec_dot/f16", "wrong-value", "trusts_the_tail", 66),
            ("dequantize/q8_0", "wrong-value", "assumes_256_bits", 77),
        ],
    )
    def test_it_names_its_function_and_line(self, run, kernel, symptom, function, line):
        codes = {(f.kernel, f.symptom): f.code for f in find_findings(run[1])}
        assert all(codes.values())
        file = "native/kernels/riscv/planted_rvv.c"
        place, code = {"function": function, "file": file, "line": line}, codes[kernel, symptom]
        # Those that give wrong values call the sound kernel, and spoil its result.
        assert code == place or code["caller"] == describe_code(place)
        for report in (
            run[0].stdout,
            *((run[2] / n).read_text() for n in ("summary.md", "index.html")),
        ):
            assert f"{function} at {file}:{line}" in report.replace("\\", "")

    def test_a_narrow_accumulator_fails_on_large_sums_only(self, run):
        failed = [case for case in failed_cases(run[1], TARGET) if case["type"] == "f16"]
        families = {case["shape"]["family"] for case in failed if "act" not in case["shape"]}
        assert "extreme" in families
        assert "random" not in families

    def test_a_crash_or_a_hang_costs_only_its_own_case(self, run):
        target = run[1]["targets"][TARGET]
        assert len(target["cases"]) >= target["selected"]
        failed = [case for case in failed_cases(run[1], TARGET) if case["type"] == "iq2_xxs"]
        outcomes = {(case["shape"]["k"], case["verdict"]) for case in failed}
        assert outcomes == {(3072, "crash"), (11008, "timeout")}

    def test_untouched_kernels_raise_no_alarm(self, run):
        failed = {(case["op"], case["type"]) for case in failed_cases(run[1], TARGET)}
        assert not failed & {("vec_dot", "q4_K"), ("quantize", "q8_K"), ("dequantize", "q6_K")}

    def test_the_rerun_command_runs_that_case_alone(self, run, tmp_path):
        done, results, out = run
        line = next(x for x in done.stdout.splitlines() if "rerun" in x and "vec_dot-q8_0" in x)
        crosslane(*shlex.split(line)[2:], "--out", tmp_path, expect=1)
        (case,) = json.loads((tmp_path / "results.json").read_text())["targets"][TARGET]["cases"]
        (before,) = (one for one in failed_cases(results, TARGET) if one["id"] == case["id"])
        assert (case["input_digest"], case["digest"]) == (before["input_digest"], before["digest"])
        wrong = case["failure"]["wrong"][0]
        shown = f"index {wrong['index']}: expected {wrong['expected']}, actual {wrong['actual']}"
        assert shown in done.stdout
        assert shown in (out / "summary.md").read_text()
        junit = ElementTree.parse(out / "junit.xml").getroot()
        assert int(junit.get("failures")) == len(failed_cases(results, TARGET))
        assert any(shown in failure.get("message") for failure in junit.iter("failure"))

    def test_an_assumed_vector_length_passes_at_that_length(self, planted, tmp_path):
        arguments = "riscv-vl128", "riscv-vl256", "--kernels", planted, "-k", "dequantize-q8_0"
        (finding,) = find_findings(run_test(tmp_path, *arguments, expect=1)[1])
        assert (finding.failing_targets, finding.passing_targets) == ([TARGET], ["riscv-vl256"])


def test_an_instruction_that_the_cpu_lacks_is_caught(tmp_path):
    library = copy_library(tmp_path)
    sdot = '__asm__ volatile(".inst 0x4e9f97ff" ::: "v31");'
    edit(library / "kernels/rows.c", "{", "{" + sdot, after="cl_status cl_silu(")
    arguments = "arm-neon", "arm-dotprod", "--kernels", library, "-k", "silu and wide"
    (finding,) = find_findings(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert finding.symptom == "illegal-instruction"
    assert (finding.failing_targets, finding.passing_targets) == (["arm-neon"], ["arm-dotprod"])


def test_a_portable_tier_that_differs_between_architectures_fails(tmp_path):
    library = copy_library(tmp_path)
    nudge = "\n#ifdef __riscv\nepsilon *= 1.0000002f;\n#endif\n"
    edit(library / "kernels/rows.c", "{", "{" + nudge, after="cl_status cl_rms_norm(")
    arguments = "x86-avx2", "riscv-vl256", "--kernels", library, "-k", "rms_norm and small"
    done, results = run_test(tmp_path / "out", *arguments, expect=1)
    assert failed_cases(results, "riscv-vl256") == []
    assert "other bits on other targets" in done.stdout


@pytest.mark.slow
def test_a_negative_zero_and_an_unfused_step_of_exp_are_caught(tmp_path):
    kernels = copy_library(tmp_path) / "kernels"
    edit(kernels / "x86/vectors.h", " + 0.0f", "", after="fold8(")
    edit(kernels / "riscv/tiled_K.c", "__riscv_vfadd(sums, 0.0f, rows)", "sums")
    fused = "vfmaq_n_f32(shifter, x, CL_EXP_LOG2_E)"
    edit(kernels / "arm/neon/rows.c", fused, "vaddq_f32(shifter, vmulq_n_f32(x, CL_EXP_LOG2_E))")
    targets = "x86-avx2", "arm-i8mm", "riscv-vl256"
    arguments = "--kernels", kernels.parent, "-k", "negative-zero or half-powers"
    _, results = run_test(tmp_path / "out", *targets, *arguments, expect=1)
    failed = [failed_cases(results, target) for target in targets]
    assert {case["failure"]["symptom"] for cases in failed for case in cases} == {"bits-differ"}
    assert [{(case["op"], case["type"]) for case in cases} for cases in failed] == [
        {("vec_dot", "f16"), ("mul_mat", "f16")},
        {("silu", "f32")},
        {("mul_mat_repack", name) for name in ("q4_K", "q5_K", "q6_K")},
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "warning"),
    [("i < 4", "i <= 4", 11, "array-bounds"), ("low[0] = low[1]", "low[1]", 95, "uninitialized")],
)
def test_an_overrun_or_an_unset_variable_does_not_build(tmp_path, old, new, line, warning):
    library = copy_library(tmp_path)
    edit(library / "kernels/x86/quantize.c", old, new)
    arguments = "x86-avx2", "--kernels", library, "-k", "quantize-q8_0"
    _, results = run_test(tmp_path / "out", *arguments, expect=3)
    error = results["targets"]["x86-avx2"]["error"]
    assert f"x86/quantize.c:{line}:" in error
    assert f"-Werror={warning}" in error


@pytest.mark.parametrize("remainder", [11, 15, 31])
def test_a_matrix_product_that_is_wrong_for_one_remainder_fails(tmp_path, remainder):
    library = copy_library(tmp_path)
    skipped = f"if (i < k && k % 32 != {remainder}) {{"
    edit(library / "kernels/riscv/matvec_f16.c", "if (i < k) {", skipped)
    arguments = TARGET, "--kernels", library, "-k", "mul_mat-f16"
    _, results = run_test(tmp_path / "out", *arguments, expect=1)
    assert {case["shape"]["k"] % 32 for case in failed_cases(results, TARGET)} == {remainder}


@pytest.mark.parametrize("maximum", ["1", "-128"])
def test_a_quantizer_that_is_wrong_for_one_round_maximum_fails(tmp_path, maximum):
    library = copy_library(tmp_path)
    edit(library / "kernels/arm/neon/quantize.c", "extreme != 0 ?", f"extreme != {maximum} ?")
    arguments = "arm-i8mm", "--kernels", library, "-k", "quantize-q8_K"
    _, results = run_test(tmp_path / "out", *arguments, expect=1)
    assert any("round-maxima" in case["id"] for case in failed_cases(results, "arm-i8mm"))


def test_a_search_for_the_first_maximum_that_runs_past_the_block_fails(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/x86/quantize.c", "for (;; x += 8)", "for (;; x += 7)")
    arguments = "x86-avx2", "--kernels", library, "-k", "quantize-q8_K"
    (finding,) = find_findings(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert (finding.kernel, finding.symptom) == ("quantize/q8_K", "out-of-bounds-read")


def test_what_only_qemu_reads_is_no_fault_and_hides_none(tmp_path):
    library = copy_library(tmp_path)
    shutil.copy(ROOT / "tests/data/planted_avx2.c", library / "kernels/x86")
    edit(library / "kernels/x86/install.c", "void cl_install_avx2(", "void cl_install_unplanted(")
    arguments = "x86-avx2", "--kernels", library, "-k", "f32-random and not in-place"
    findings = find_findings(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert [finding.kernel for finding in findings] == ["rms_norm/f32", "soft_max/f32"]
    assert all("reads up to 4 bytes past the source" in finding.remarks for finding in findings)
