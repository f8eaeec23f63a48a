"""The audit of a real ggml tree: what it finds, and how old faults are kept out of the way."""

import shutil

import pytest

from crosslane.config.matrix import load_matrix
from crosslane.results.findings import find_findings
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.support.errors import InputError
from ggml_faults import FAULTS, RISCV, X86
from support import commit_all, copy_ggml, crosslane, edit, run_test

pytestmark = pytest.mark.xdist_group("ggml")
SOME_DOTS = "vec_dot-iq4_nl-random or vec_dot-iq4_nl-exact or vec_dot-q8_0-random"


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def by_kernel(results):
    return {finding.kernel: finding for finding in find_findings(results)}


def test_it_finds_the_faults_that_the_tree_has(llama_cpp, tmp_path):
    before = listing(llama_cpp / "ggml")
    kernels = "(iq4_nl or mxfp4 or q3_K or q2_0) and (vec_dot or plain or repack) and not long"
    targets = "riscv-vl256", "riscv-vl512"
    done, results = run_test(tmp_path, *targets, "--ggml", llama_cpp, "-k", kernels, expect=1)
    findings = by_kernel(results)
    assert set(findings) == {
        "vec_dot/iq4_nl",
        "vec_dot/mxfp4",
        "vec_dot/q3_K",
        "mul_mat_repack/iq4_nl",
    }
    for kernel in "vec_dot/iq4_nl", "vec_dot/mxfp4":
        assert findings[kernel].remarks == ["odd block counts only"]
        assert findings[kernel].smallest[1]["shape"]["blocks"] == 1
        assert kernel.replace("vec_dot", "mul_mat") in findings[kernel].also_fails
    assert findings["vec_dot/iq4_nl"].code == {
        "function": "ggml_vec_dot_iq4_nl_q8_0_vl256",  # and not its dispatcher
        "file": "ggml/src/ggml-cpu/arch/riscv/quants.c",
        "line": 5534,
    }
    q3_k = findings["vec_dot/q3_K"]
    assert (q3_k.failing_targets, q3_k.passing_targets) == (["riscv-vl512"], ["riscv-vl256"])
    assert q3_k.remarks == ["only with agnostic lanes filled"]

    def repacked(target):
        cases = results["targets"][target]["cases"]
        return {(c["verdict"], c.get("layout")) for c in cases if c["op"] == "mul_mat_repack"}

    assert repacked("riscv-vl512") == {("unsupported", None)}
    assert ("within", "iq4_nl_16x1") in repacked("riscv-vl256")
    assert "Weaker oracle, the subject's own dequantizer: q2_0" in done.stdout
    assert "No target can run the code for SpacemiT" in done.stdout
    assert listing(llama_cpp / "ggml") == before


@pytest.mark.slow
def test_other_bits_on_another_cpu_only_inform(llama_cpp, tmp_path):
    chosen = "soft_max-f32 or rms_norm-f32 or gelu-f32"
    arguments = "x86-avx2", "riscv-vl128", "--ggml", llama_cpp / "ggml", "-k", chosen
    _, results = run_test(tmp_path, *arguments, expect=0)
    x86, riscv = (run["cases"] for run in results["targets"].values())
    digests = {case["id"]: case["digest"] for case in x86}
    assert any(digests.get(case["id"], case["digest"]) != case["digest"] for case in riscv)


def test_a_tree_that_insists_on_git_builds_without_it(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    edit(ggml / "CMakeLists.txt", "NAMES git git.exe", "NAMES git git.exe REQUIRED")
    chosen = "vec_dot-q8_0-exact"
    _, results = run_test(tmp_path / "out", "x86-avx2", "--ggml", ggml, "-k", chosen, expect=0)
    assert {case["verdict"] for case in results["targets"]["x86-avx2"]["cases"]} == {"exact"}


def test_each_planted_fault_is_caught_under_its_own_kernel(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    faults = [fault for fault in FAULTS if fault.target == "x86-avx2"]
    for fault in faults:
        fault.plant(ggml)
    chosen = "(q5_0 or q4_1 or q5_K or q5_1) and (vec_dot or plain) and not threads"
    findings = by_kernel(
        run_test(tmp_path / "out", "x86-avx2", "--ggml", ggml, "-k", chosen, expect=1)[1]
    )
    assert set(findings) == {fault.kernel for fault in faults}
    for fault in faults:
        assert findings[fault.kernel].symptom == fault.symptom
        assert fault.words in "; ".join(findings[fault.kernel].remarks)


@pytest.mark.slow
def test_faults_on_the_special_paths_are_caught_there(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    driver = ggml / "src/ggml-cpu/ggml-cpu.c"
    spoil = "((float *) dst->data)[0] += 1; return;"
    edit(driver, "return;", spoil, after="if (ggml_compute_forward_mul_mat_tiled(")
    edit(driver, "return;", spoil, after="goto UseGgmlGemm2;")
    arguments = "x86-avx2", "--ggml", ggml, "-k", "mul_mat-q8_0-shapes or mul_mat-q6_K-shapes"
    findings = by_kernel(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert findings["mul_mat/q8_0"].remarks == ["the llamafile path only"]
    assert findings["mul_mat/q6_K"].remarks == ["the tiled path only"]


@pytest.mark.slow
def test_old_faults_stay_out_of_the_way_and_new_ones_do_not(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path / "a cöpy")
    commit_all(ggml.parent)
    matrix = tmp_path / "matrix.yaml"

    def audit(name, *more, expect):
        arguments = "riscv-vl128", "riscv-vl256", "--ggml", ggml.parent, "--matrix", matrix
        chosen = f"{SOME_DOTS} or vec_dot-mxfp4-random or vec_dot-q2_K-random"
        return run_test(tmp_path / name, *arguments, "-k", chosen, *more, expect=expect)

    matrix.write_text("version: 1\n")
    audit("old", expect=1)
    assert "known" in audit("same", "--baseline", "HEAD", expect=0)[0].stdout

    # One change: mend mxfp4, break iq4_nl for even counts too, and break q2_K at one VLEN.
    portable = "ggml_vec_dot_mxfp4_q8_0_generic(n, s, bs, vx, bx, vy, by, nrc); return;"
    edit(ggml / RISCV, "{", "{" + portable, "void ggml_vec_dot_mxfp4_q8_0(")
    edit(ggml / RISCV, "{", "{ if (n == 256) n = 192;", "void ggml_vec_dot_iq4_nl_q8_0(")
    FAULTS[-1].plant(ggml)
    for baseline in "HEAD", tmp_path / "old":
        done, results = audit("new", "--baseline", baseline, expect=1)
        new = {f.kernel: f for f in find_findings(results) if not f.is_known}
        assert set(new) == {"vec_dot/iq4_nl", "vec_dot/q2_K"}
        assert {case["shape"]["k"] for _, case in new["vec_dot/iq4_nl"].own} == {256}
        assert new["vec_dot/q2_K"].passing_targets == ["riscv-vl256"]
        assert "Fixed since the baseline: vec_dot/mxfp4 on riscv-vl256" in done.stdout

    matrix.write_text(
        "known_failures:\n"
        + "".join(
            f"- {{target: [riscv-vl128, riscv-vl256], kernel: vec_dot/{kind},"
            " symptom: wrong-value, when: blocks % 2 == 1}\n"
            for kind in ("iq4_nl", "mxfp4")
        )
    )
    done, results = audit("listed", expect=1)
    assert {(f.kernel, f.is_known) for f in find_findings(results)} == {
        ("vec_dot/iq4_nl", True),
        ("vec_dot/iq4_nl", False),
        ("vec_dot/q2_K", False),
    }
    assert "vec_dot/mxfp4 wrong-value on riscv-vl256 no longer fails" in done.stdout


@pytest.mark.slow
def test_init_makes_todays_tree_green_on_any_seed_and_hides_no_new_fault(llama_cpp, tmp_path):
    common = "riscv-vl256", "--ggml", llama_cpp, "--engine", "rootfs"
    crosslane("init", *common, cwd=tmp_path, expect=0)
    listed = {known.kernel: known for known in load_matrix(tmp_path / "matrix.yaml").known_failures}
    assert list(map(str, listed["vec_dot/iq4_nl"].when)) == ["blocks % 2 == 1"]
    chosen = "iq4_nl or mxfp4 or q4_K or strided"
    done = crosslane("test", *common, "--seed", "7", "-k", chosen, cwd=tmp_path, expect=0)
    assert "no longer fails" not in done.stdout and "too wide" not in done.stderr

    ggml = copy_ggml(llama_cpp, tmp_path)
    halve = "ggml_vec_dot_q4_K_q8_K_generic(n, s, bs, vx, bx, vy, by, nrc); *s /= 2; return;"
    edit(ggml / RISCV, "{", "{" + halve, "void ggml_vec_dot_q4_K_q8_K(")

    def q4_k(tree, expect):
        arguments = "riscv-vl256", "--ggml", tree, "--matrix", tmp_path / "matrix.yaml"
        results = run_test(tmp_path / "out", *arguments, "-k", "q4_K", expect=expect)[1]
        cases = results["targets"]["riscv-vl256"]["cases"]
        new = {finding.kernel for finding in find_findings(results) if not finding.is_known}
        return {case["id"] for case in cases if case["verdict"] == "known"}, new

    (before, _), (after, new) = q4_k(llama_cpp, 0), q4_k(ggml, 1)
    assert after <= before and "vec_dot/q4_K" in new


@pytest.mark.slow
def test_a_target_that_does_not_compile_leaves_the_others_to_run(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    edit(ggml / X86, "#include", '#include "no such header"\n#include')
    arguments = "x86-avx2", "riscv-vl256", "--ggml", ggml, "-k", "vec_dot-q8_0-random"
    done, results = run_test(tmp_path / "out", *arguments, expect=3)
    assert f"{ggml / X86}:2:10: fatal error: no such header" in done.stdout
    assert {case["verdict"] for case in results["targets"]["riscv-vl256"]["cases"]} <= {
        "exact",
        "within",
    }
    assert results["targets"]["riscv-vl256"]["cases"]


def test_what_is_no_usable_tree_is_refused(llama_cpp, tmp_path):
    assert "not a ggml tree" in crosslane("test", "--ggml", tmp_path, expect=2).stderr
    done = crosslane("test", "--ggml", llama_cpp, "--baseline", "no-such-revision", expect=2)
    assert "no-such-revision" in done.stderr
    shutil.copytree(llama_cpp / "ggml/include", tmp_path / "include")
    (tmp_path / "CMakeLists.txt").touch()
    edit(
        tmp_path / "include/ggml-cpu.h", "ggml_get_type_traits_cpu", "ggml_internal_get_type_traits"
    )
    with pytest.raises(InputError, match=r"too old.*ggml_get_type_traits_cpu"):
        Ggml.load(tmp_path)
