"""The score functions of ggml's variants, on ladders of CPUs."""

import json

import pytest

from crosslane.config.matrix import load_matrix
from crosslane.results.findings import find_findings
from crosslane.support.errors import InputError
from review_support import Repository
from support import copy_ggml, crosslane, failed_cases, run_test

pytestmark = pytest.mark.xdist_group("variants")

CPU = "ggml/src/ggml-cpu/"
ARM, RISCV, X86 = (f"{CPU}arch/{name}/cpu-feats.cpp" for name in ("arm", "riscv", "x86"))


@pytest.fixture
def ggml(llama_cpp, tmp_path):
    copy_ggml(llama_cpp, tmp_path / "work")
    return Repository(tmp_path / "work", tmp_path / "out").commit()


def failing_cpus(results, target):
    return {case["shape"]["path"] for case in failed_cases(results, target)}


def problems(review):
    return " ".join(one["problem"] for one in review["findings"])


def test_each_cpu_gets_its_variant_but_where_the_system_turned_a_feature_off(llama_cpp, tmp_path):
    _, results = run_test(tmp_path, "x86-variants", "riscv-variants", "--ggml", llama_cpp, expect=1)
    cases = results["targets"]["x86-variants"]["cases"]
    chosen = {one["shape"]["path"]: one["layout"] for one in cases if one["op"] == "choice"}
    right = {"first": "x64", "haswell": "haswell", "no-avx2": "piledriver", "zen-4": "zen4"}
    right |= {"knights-landing": "haswell", "sapphire-rapids": "sapphirerapids"}
    assert right.items() <= chosen.items()
    assert failing_cpus(results, "x86-variants") == {"no-xsave", "no-avx512-state"}
    assert failing_cpus(results, "riscv-variants") == {"vectors-turned-off"}
    for finding in find_findings(results):
        assert finding.code["file"].endswith("cpu-feats.cpp")
        done = crosslane(
            "repro", tmp_path / finding.failure["bundle"], "--engine", "rootfs", expect=1
        )
        assert "which cannot run" in done.stdout


@pytest.mark.slow
def test_a_review_finds_the_ladder_and_passes_a_harmless_edit(ggml):
    ggml.edit(RISCV, "score += 1 << 1;", "score += 2;")
    assert ggml.review("main", expect=0)["targets"] == ["riscv-variants"]
    assert ggml.line(RISCV, "score += 2;")["state"] == "run"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("if (!rf.has_rvv)", "if (rf.has_rvv && !rf.has_rvv)", "riscv64_v accepts the CPU"),
        ("int score = 1;", "int score = 0;", "no variant accepts the CPU"),
        ("int score = 1;", 'int score = 1; asm(".insn 0xc22022f3");', "SIGILL"),
        (
            "score += 1 << 1;",
            "score -= 1;",
            "chose riscv64_v in the base, and now chooses riscv64_0",
        ),
    ],
    ids=["accepts too much", "accepts nothing", "traps", "chooses another"],
)
def test_a_planted_fault_in_a_score_function_fails(ggml, right, wrong, words):
    ggml.edit(RISCV, right, wrong)
    assert words in problems(ggml.review("main", "riscv-variants", expect=1))


@pytest.mark.slow
def test_a_flag_that_the_score_does_not_ask_for_fails(ggml):
    ggml.edit(f"{CPU}CMakeLists.txt", "-march=rv64gc_v ", "-march=rv64gc_v_zvfh ")
    review = ggml.review("main", expect=1)
    assert review["targets"] == ["riscv-variants"]
    assert "cannot run zvfh" in problems(review)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "status", "words"),
    [("zvl256b", 1, "cannot run zvl256b"), ("zvbc", 4, "checked for: __riscv_zvbc")],
)
def test_no_new_flag_passes_unchecked(ggml, flag, status, words):
    ggml.edit(f"{CPU}CMakeLists.txt", "-march=rv64gc_v ", f"-march=rv64gc_v_{flag} ")
    assert words in json.dumps(ggml.review("main", "riscv-variants", expect=status))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "check", "words"),
    [
        (X86, "    if (!is.AVX512_VNNI()) { return 0; }\n", "cannot run avx512vnni"),
        (ARM, "    if (!af.has_i8mm) { return 0; }\n", "cannot run i8mm"),
    ],
    ids=["x86", "arm"],
)
def test_a_deleted_check_fails(ggml, file, check, words):
    ggml.edit(file, check, "")
    assert words in problems(ggml.review("main", expect=1))


SAVED = """\
    if (!is.OSXSAVE()) { is.f_1_ecx[28] = 0; }
    if (is.AVX512F()) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        if ((low & 0xe6) != 0xe6) { is.f_7_ebx[16] = 0; }
    }
"""


@pytest.mark.slow
def test_a_cpu_may_lose_a_variant_that_it_could_not_run(ggml):
    ggml.edit(X86, "    cpuid_x86 is;\n", f"    cpuid_x86 is;\n{SAVED}", "_x86_score() {")
    assert "fixes" in ggml.review("main", "x86-variants", expect=0)["headline"]


@pytest.mark.slow
def test_a_cpu_with_tiles_grants_them(ggml):
    ggml.edit(X86, "#include <cstring>", "#include <cstring>\n#include <unistd.h>")
    ggml.edit(X86, "if (!is.AMX_INT8())", "if (!is.AMX_INT8() | (syscall(158, 0x1023, 18) != 0))")
    ggml.review("main", "x86-variants", expect=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("if (!is.AMX_INT8())", "if (!is.AVX_VNNI())", "the CPU zen-5, which cannot run amx"),
        ("return f_7_1_eax[5];", "return is_intel & f_7_1_eax[5];", "chose zen4 in the base"),
    ],
    ids=["features", "vendor"],
)
def test_a_fault_that_only_amds_cpus_meet_fails(ggml, right, wrong, words):
    ggml.edit(X86, right, wrong)
    assert words in problems(ggml.review("main", "x86-variants", expect=1))


@pytest.mark.slow
def test_a_flag_for_one_file_of_a_variant_does_not_pass(ggml):
    features = "ggml_add_cpu_backend_features(${GGML_CPU_NAME} riscv"
    flag = "set_source_files_properties(ggml-cpu/vec.cpp PROPERTIES COMPILE_OPTIONS -march=rv64gcv)"
    ggml.edit(f"{CPU}CMakeLists.txt", features, f"{flag}\n{features}")
    assert "vec.cpp" in json.dumps(ggml.review("main", "riscv-variants", expect=4)["scope"])


@pytest.mark.slow
def test_the_other_ladders_have_the_documented_findings(llama_cpp, tmp_path):
    right = {"arm-variants": set(), "ppc-variants": set(), "s390x-variants": {"z14"}}
    _, results = run_test(tmp_path, *right, "--ggml", llama_cpp, expect=1)
    assert {target: failing_cpus(results, target) for target in right} == right


def test_a_glob_takes_ladders_only_if_it_matches_nothing_else(matrix):
    assert not any(one.ladder for one in matrix.select(["*", "x86-*"]))
    assert len(matrix.select(["*-variants"])) == 5


def test_a_subject_without_variants_is_refused(tmp_path):
    assert (
        "has no variants to choose among" in run_test(tmp_path, "x86-variants", expect=3)[0].stdout
    )


@pytest.mark.parametrize("rung", ["Old: qemu64", "start: qemu64", "old: 'qemu64 \"; x'", "old: ''"])
def test_a_bad_rung_is_refused_with_its_line(tmp_path, rung):
    keys = "arch: x86_64", "cpu: qemu64", "tier: generic", f"ladder: {{{rung}}}"
    text = "\n    ".join(["targets:\n  mine:", *keys])
    (tmp_path / "matrix.yaml").write_text(text)
    with pytest.raises(InputError, match="line 6"):
        load_matrix(tmp_path / "matrix.yaml")
