"""crosslane compare, on scratch copies that replay a change."""

import json
import subprocess

import pytest

from cost_support import f16_dot, library_with
from crosslane.ops.description import Description
from crosslane.tools.compare.checks import checks_of
from crosslane.tools.compare.program.build import load_tree
from crosslane.tools.compare.sides import load_side
from crosslane.tools.compare.verdict import decide
from crosslane.tools.cost.workloads import probe_workloads
from support import commit_all, copy_ggml, copy_library, crosslane, edit, run_test

F16 = ("x86-avx2", "-k", "vec_dot[f16] or lm_head[f16]")
SKIPS_THE_TAIL = "n = i;"
FAILS_AT_SEVEN = "if (n == 7) return 0;"


def compare(out, *arguments, expect, **more):
    done = crosslane(
        "compare", *arguments, "--engine", "rootfs", "--out", out, expect=expect, **more
    )
    comparison = json.loads((out / "compare.json").read_text())
    assert done.stdout.splitlines()[0] == comparison["verdict"]
    return done, next(iter(comparison["targets"].values()))


def workload(run, name):
    return next(one for one in run["workloads"] if one["workload"] == name)


def names(run, effect=None):
    return {one["workload"] for one in run["workloads"] if effect in (None, one["effect"])}


def changed_functions(run):
    return {one["name"]: one["change"] for one in run["functions"] if one["change"] != "unchanged"}


@pytest.mark.slow
def test_four_accumulator_groups_improve_the_f16_dot_product(tmp_path):
    base, head = f16_dot(tmp_path / "a", groups=1), f16_dot(tmp_path / "b", groups=4)
    done, run = compare(tmp_path, base, head, *F16, "--fail-over", "0", expect=0)

    change = workload(run, "vec_dot[f16]")
    assert change["effect"] == "improved" and run["checks"]["changed_bits"]["vec_dot/f16"]
    # One chain waits four cycles for each fma, which only the estimate can show.
    (loop, *_) = change["base"]["estimate"]["loops"]
    assert loop["function"] == "planted_dot" and loop["cycles"] == pytest.approx(4, abs=0.2)
    assert change["percent"]["estimate"] < change["percent"]["count"] < 0
    assert changed_functions(run) == {"planted_dot": "modified"}
    assert workload(run, "lm_head[f16]")["effect"] == "untouched"
    assert "no regression" in done.stdout and "output bits changed" in done.stdout
    for name in "summary.md", "index.html":
        assert "planted_dot" in (tmp_path / name).read_text()
    assert 'class="estimate cheaper"' in (tmp_path / "index.html").read_text()


def test_a_disabled_vector_path_is_the_worst_regression(tmp_path):
    base = f16_dot(tmp_path / "a", groups=4)
    head = f16_dot(tmp_path / "b", groups=4, vector_path=False)
    done, run = compare(tmp_path, base, head, *F16, "--fail-over", "50", expect=1)

    verdict = done.stdout.splitlines()[0]
    assert verdict.startswith("FAIL: worst regression vec_dot[f16] on x86-avx2, +")
    assert verdict.endswith("over the limit of 50 %; 1 regressed, 1 untouched; same output bits")
    assert workload(run, "vec_dot[f16]")["percent"]["count"] > 500
    assert run["checks"]["left_fast_path"] == ["vec_dot/f16"]
    assert not run["checks"]["new_faults"]


@pytest.mark.slow
def test_a_regression_in_a_remainder_or_on_a_dearer_path_trips_the_limit(tmp_path):
    def side(name, extra):
        code = f"""
static cl_dot_fn *tuned_dot;
static volatile int extra = {extra};
static float planted_dot(const void *w, const void *x, int64_t n) {{
    for (volatile int i = 0; i < (n % 64 ? extra : 0); i++) {{}}
    return tuned_dot(w, x, n);
}}"""
        slot = "kernels->dot[CL_Q8_0]"
        plant = f"tuned_dot = {slot}.run; CL_INSTALL({slot}, planted_dot);"
        return library_with(tmp_path / name, "avx2", plant, code)

    sides = side("a", 1), side("b", 50), "x86-avx2", "--fail-over", "2"
    done, run = compare(tmp_path, *sides, "-k", "q8_0 and (vec_dot or decode)", expect=1)
    slower = {"vec_dot[q8_0,remainder]", "decode[q8_0,remainder]/plain"}
    assert slower <= names(run, "regressed") and all(name in done.stdout for name in slower)
    assert {"vec_dot[q8_0]", "decode[q8_0]", "decode[q8_0]/repacked"} <= names(run, "untouched")
    assert workload(run, "decode[q8_0,remainder]/plain")["path"] == "plain"
    typo = crosslane("compare", *sides, "-k", "q8_0 or q6K", "--engine=rootfs", "--out", tmp_path)
    assert typo.returncode == 2 and "'q6K'" in typo.stderr


def test_every_path_that_a_subject_offers_is_a_workload():
    offers = "vec_dot two-rows mul_mat mul_mat_repack mul_mat_id llamafile tiled"
    types = {"q8_0": {"block": 32, "bytes": 34, "activation": "q8_0", "offers": offers}}
    said = {
        "subject": "ggml",
        "arch": "",
        "features": "",
        "vlen": 0,
        "tier": "",
        "same_bits": False,
    }
    probes = list(probe_workloads(Description.parse(json.dumps(said | {"types": types}))))
    for remainder in False, True:
        paths = {one.path for one in probes if one.remainder == remainder}
        assert paths >= {"two-rows", "plain", "repacked", "llamafile", "tiled"}
    assert all(one.k // 32 % 2 for one in probes if one.remainder)
    assert len({one.name for one in probes}) == len(probes)


@pytest.mark.parametrize("accepted", [False, True])
def test_a_kernel_that_is_gone_fails_unless_that_is_accepted(accepted):
    loss = {"kernel": "mul_mat_repack/q8_0", "cause": "gone", "cases": [], "accepted": accepted}
    checks = checks_of(None, "x86") | {"cases": 1, "lost": [loss]}
    passed, verdict = decide({"x86": {"workloads": [], "checks": checks}}, None)
    assert passed == accepted == ("lost coverage of mul_mat_repack/q8_0" not in verdict)
    assert "same output bits" not in verdict


@pytest.mark.slow
def test_a_ggml_gemm_that_works_three_times_is_named_by_its_path(tmp_path, llama_cpp):
    tree = copy_ggml(llama_cpp, tmp_path)
    source = tree / "src/ggml-cpu/arch/riscv/repack.cpp"
    gemm = "ggml_gemm_iq4_nl_16x1_q8_0"
    again = f"{gemm}(n, s, bs, vx, vy, nr, nc);"
    thrice = f"static thread_local bool in; if (!in) {{ in = true; {again} {again} in = false; }}"
    edit(source, "{", "{" + thrice, f"void {gemm}(")
    arguments = llama_cpp, tree, "riscv-vl256", "-k", "iq4_nl", "--fail-over", "2"
    done, run = compare(tmp_path, *arguments, expect=1)
    assert "over the limit" in done.stdout and "prefill[iq4_nl]/repacked" in done.stdout
    assert "prefill[iq4_nl]/repacked" in names(run, "regressed")
    assert {"decode[iq4_nl]/repacked", "prefill[iq4_nl]/plain"} <= names(run, "untouched")


def test_a_struct_that_grows_is_named_with_its_field(tmp_path):
    def side(name, fields):
        code = f"typedef struct {{ {fields} }} token_span;\ntoken_span planted_span;"
        return library_with(tmp_path / name, "avx2", "", code)

    base, head = side("a", "int32_t first, end;"), side("b", "int32_t first, sequence, end;")
    run_test(tmp_path, "x86-avx2", "--kernels", head, "-k", "quantize-q8_K-ties", expect=0)
    done, run = compare(tmp_path, base, head, "x86-avx2", "-k", "quantize[q8_K]", expect=0)
    page = (tmp_path / "index.html").read_text()
    assert "Struct token_span grew" in page and 'id="cases"' in page, "it joins the test's page"
    assert [struct["name"] for struct in run["structs"]] == ["token_span"]
    assert (
        "Struct token_span grew from 8 to 12 bytes: sequence is new (int32_t, 4 bytes at offset 4);"
        " end moved from offset 4 to 8."
    ) in done.stdout


@pytest.mark.slow
def test_a_fault_that_no_workload_meets_is_new_and_earns_no_speed_up(tmp_path):
    base = f16_dot(tmp_path / "a", groups=1)
    head = f16_dot(tmp_path / "b", groups=4, mistake=SKIPS_THE_TAIL)
    done, run = compare(tmp_path, base, head, *F16, expect=1)
    assert done.stdout.startswith("FAIL: new fault in vec_dot/f16 on x86-avx2")
    change = workload(run, "vec_dot[f16]")
    assert change["effect"] == "wrong" and change["head"]["problem"] is None
    assert change["percent"] == {"count": None, "estimate": None, "time": None}


@pytest.mark.slow
def test_a_fault_on_both_sides_passes_and_still_earns_no_speed_up(tmp_path):
    base = f16_dot(tmp_path / "a", groups=1, mistake=FAILS_AT_SEVEN)
    head = f16_dot(tmp_path / "b", groups=4, mistake=FAILS_AT_SEVEN)
    _, run = compare(tmp_path, base, head, *F16, expect=0)
    assert run["checks"]["old_faults"] and not run["checks"]["new_faults"]
    assert workload(run, "vec_dot[f16]")["effect"] == "wrong"
    assert workload(run, "vec_dot[f16]")["percent"]["count"] is None


@pytest.mark.slow
def test_a_kernel_that_crashes_is_a_new_fault(tmp_path):
    base = f16_dot(tmp_path / "a", groups=4)
    head = f16_dot(tmp_path / "b", groups=4, mistake="__builtin_trap();")
    done, _ = compare(tmp_path, base, head, *F16, expect=1)
    assert "Wrong: vec_dot[f16]: SIGILL" in done.stdout


@pytest.mark.slow
def test_a_comment_between_revisions_costs_nothing_and_the_work_tree_stays(tmp_path):
    library = copy_library(tmp_path / "repository")
    commit_all(library.parent)
    edit(library / "kernels/rows.c", "#include", "// A remark.\n\n#include")
    commit_all(library.parent)
    (library / "kernels/rows.c").write_text("unfinished")

    arguments = "HEAD~1", "HEAD", "riscv-vl256", "-k", "q6_K", "--fail-over", "0"
    done, run = compare(tmp_path, *arguments, cwd=library / "kernels", expect=0)
    untouched = f"{len(run['workloads'])} untouched (0 %)"
    assert done.stdout.startswith(f"PASS: no regression; {untouched}; same output bits")
    assert {"vec_dot[q6_K]", "prefill[q6_K]", "prefill[q6_K,remainder]/plain"} <= names(run)
    assert {one["percent"]["count"] for one in run["workloads"]} == {0}
    assert not run["functions"] and run["timed_on"] is None
    status = subprocess.check_output(["git", "-C", library, "status", "--porcelain"], text=True)
    assert status == " M native/kernels/rows.c\n"


def test_an_unknown_revision_names_its_side(tmp_path):
    commit_all(copy_library(tmp_path))
    home = "--kernels", tmp_path / "native"
    assert "BASE (v9)" in crosslane("compare", "v9", "HEAD", *home, expect=2).stderr
    assert "HEAD (HEAD~7)" in crosslane("compare", *home, "HEAD", "HEAD~7", expect=2).stderr
    assert "holds neither" in crosslane("compare", "HEAD", "/usr", *home, expect=2).stderr


def test_a_dot_is_the_work_tree_of_the_repository_that_an_option_names(tmp_path, monkeypatch):
    library = copy_library(tmp_path / "repository")
    commit_all(library)
    edit(library / "kernels/rows.c", "#include", "// Not committed.\n#include")
    monkeypatch.chdir(tmp_path)
    side = load_side(".", {"kernels": library, "ggml": None, "functions": None})
    assert any(b"Not committed" in text for text in side.files.values())
    assert load_tree(".", library).folder == library


def test_a_side_that_does_not_build_is_named(tmp_path):
    base, head = copy_library(tmp_path / "a"), library_with(tmp_path / "b", "avx2", "oops;")
    arguments = base, head, "x86-avx2", "--engine", "rootfs", "--out", tmp_path
    message = crosslane("compare", *arguments, expect=3).stderr
    assert f"HEAD ({head}): native does not compile" in message and "oops" in message


@pytest.mark.parametrize("percent", ["-1", "nan", "inf", "many"])
def test_a_limit_must_be_a_percentage(percent):
    assert (
        "no percentage" in crosslane("compare", "a", "b", f"--fail-over={percent}", expect=2).stderr
    )


def test_the_sides_must_be_one_subject(tmp_path, llama_cpp):
    assert (
        "not one subject"
        in crosslane("compare", copy_library(tmp_path), llama_cpp, expect=2).stderr
    )


@pytest.mark.slow
def test_a_ggml_change_has_demangled_names(tmp_path, llama_cpp):
    tree = copy_ggml(llama_cpp, tmp_path)
    commit_all(tree)
    with (tree / "src/ggml-cpu/traits.cpp").open("a") as file:
        file.write("namespace planted { int twice(int x) { return 2 * x; } }\n")
    arguments = "HEAD", tree, "x86-avx2", "--ggml", tree, "-k", "quantize[q8_1]"
    _, run = compare(tmp_path, *arguments, expect=0)
    assert changed_functions(run) == {"planted::twice(int)": "new"}
