"""Cases from the graphs of the tree's own tests: what each of their checks finds."""

import zipfile

import pytest

from crosslane.results.findings import find_findings
from crosslane.subjects.kinds.ggml import Ggml
from ggml_faults import GRAPH_FAULTS, LOST_BARRIER
from standalone_support import follow_commands, put, scratch
from support import copy_ggml, copy_with_tests, crosslane, run_test

pytestmark = pytest.mark.xdist_group("ggml")


def audit(out, tree, chosen, *more, expect, target="x86-avx2"):
    done, results = run_test(out, target, "--ggml", tree, "-k", chosen, *more, expect=expect)
    return done, results["targets"][target]["cases"], find_findings(results)


def test_operations_without_an_oracle_are_judged_and_the_report_says_how(llama_cpp, tmp_path):
    chosen = "concat- or tanh- or cumsum- or solve_tri- or (rms_norm- and graph)"
    done, cases, _ = audit(tmp_path, llama_cpp, chosen, expect=0)
    judges = {(case["op"], case.get("oracle")) for case in cases if case["digest"]}
    assert judges >= {("concat", "portable"), ("tanh", "portable"), ("rms_norm", None)}
    assert "Nothing checked the mathematics" in done.stdout
    ways = {
        (c["shape"]["threads"] > 1, c["shape"]["path"], c["shape"].get("strides")) for c in cases
    }
    assert ways >= {(True, "", None), (False, "in-place", None), (False, "plain", None)}
    assert ways >= {(False, "", "gapped"), (False, "", "huge")}


def test_an_id_names_its_graph_and_the_seed_chooses_its_inputs(llama_cpp, tmp_path):
    _, (*_, first), _ = audit(tmp_path, llama_cpp, "roll-f32-graph", expect=0)
    _, (again,), _ = audit(tmp_path / "again", llama_cpp, first["id"], expect=0)
    _, (other,), _ = audit(tmp_path / "other", llama_cpp, first["id"], "--seed", 1, expect=0)
    assert again == first and other["input_digest"] != first["input_digest"]


def test_a_stride_in_an_int_is_found_and_told_from_an_ignored_one(llama_cpp, tmp_path):
    _, _, findings = audit(tmp_path, llama_cpp, "im2col-", expect=1)
    by_pattern = {finding.pattern: finding for finding in findings}
    assert len(findings) == 2 and any("gap between rows" in text for text in by_pattern)
    huge = by_pattern["only if an input has a stride of over 4 GiB"]
    assert "ggml_compute_forward_im2col" in huge.code["function"]


@pytest.fixture(scope="module")
def planted(llama_cpp, tmp_path_factory):
    """One tree with all the faults, and its findings by operation."""
    folder = tmp_path_factory.mktemp("graphs")
    tree = copy_with_tests(llama_cpp, folder)
    for fault in GRAPH_FAULTS:
        fault.plant(tree / "ggml")
    chosen = " or ".join(fault.kernel.replace("/", "-") + "-graph" for fault in GRAPH_FAULTS)
    _, _, findings = audit(
        folder / "out", tree, f"({chosen}) and not (top_k and strides)", expect=1
    )
    return folder, {finding.kernel: finding for finding in findings}


@pytest.mark.parametrize("fault", GRAPH_FAULTS, ids=lambda fault: fault.name)
def test_each_check_finds_its_fault(planted, fault):
    finding = planted[1][fault.kernel]
    assert finding.symptom == fault.symptom
    assert fault.words in f"{finding.smallest[1]['id']} {finding.failure['detail']}"


def test_a_graphs_bundle_replays_without_the_portable_build(planted, llama_cpp):
    folder, findings = planted
    bundle = folder / "out" / findings["tanh/f32"].failure["bundle"]
    replay = "repro", bundle, "--engine", "rootfs"
    assert "FAIL: wrong-value, as recorded" in crosslane(*replay, expect=1).stdout
    assert "PASS" in crosslane(*replay, "--rebuild", "--ggml", llama_cpp, expect=0).stdout


@pytest.mark.slow
def test_a_graphs_program_fails_until_the_tree_is_mended(planted, llama_cpp, engine):
    folder, findings = planted
    for tree, status in (folder / "tree", 1), (llama_cpp, 0):
        with scratch(engine) as place:
            put(engine, place, Ggml.load(tree).files)
            for kernel in "tanh/f32", "sum_rows/f32", "rms_norm_back/f32":
                with zipfile.ZipFile(folder / "out" / findings[kernel].failure["bundle"]) as bundle:
                    done = follow_commands(engine, place, bundle.read("repro.c"), "ggml")
                assert done.status == status, done.log


def test_a_lost_barrier_is_one_finding_that_names_the_shared_data(llama_cpp, tmp_path):
    tree = copy_ggml(llama_cpp, tmp_path)
    LOST_BARRIER.plant(tree)
    for seed in 0, 1:
        chosen = "(mul_mat-q4_0 or mul_mat-q6_K or mul_mat-bf16) and threads and plain"
        _, _, (finding,) = audit(tmp_path / "out", tree, chosen, "--seed", seed, expect=1)
        assert (finding.symptom, finding.code["function"]) == (
            "race",
            "ggml_compute_forward_mul_mat",
        )
        assert "a barrier is missing" in finding.failure["detail"]
        assert "the work buffer" in finding.failure["detail"]
    bundle = tmp_path / "out" / finding.failure["bundle"]
    assert "FAIL: race" in crosslane("repro", bundle, "--engine", "rootfs", expect=1).stdout


def test_a_tree_without_tests_says_so_and_can_borrow_them(llama_cpp, tmp_path):
    tree = copy_ggml(llama_cpp, tmp_path)
    done, cases, _ = audit(tmp_path / "out", tree, "dup-f32", expect=0)
    assert "has no tests/test-backend-ops.cpp" in done.stdout
    assert not any(case["shape"]["family"] == "graph" for case in cases)
    done, cases, _ = audit(tmp_path / "out", tree, "tanh-", "--tests-from", llama_cpp, expect=0)
    assert cases and "borrowed" in done.stdout
    done = crosslane("test", "--ggml", llama_cpp, "--tests-from", tree, expect=2)
    assert "There is no" in done.stderr


def test_tests_that_do_not_compile_are_named_and_the_other_cases_run(llama_cpp, tmp_path):
    tree = copy_with_tests(llama_cpp, tmp_path)
    (tree / "tests/test-backend-ops.cpp").write_text("#error not today\n")
    done, cases, _ = audit(tmp_path / "out", tree, "dup-f32", expect=0)
    assert cases and "which do not build: #error not today" in done.stdout


def test_forms_that_the_tests_lack_are_derived(llama_cpp, tmp_path):
    _, cases, _ = audit(tmp_path, llama_cpp, "count_equal-i32 or swiglu_clamp-f32", expect=0)
    judged = {
        (case["op"], case["shape"]["k"], case["shape"]["m"]) for case in cases if case["digest"]
    }
    assert judged >= {("count_equal", 600, 3), ("swiglu_clamp", 1200, 6)}


def test_a_float_type_that_the_tests_lack_gets_other_strides_too(llama_cpp, tmp_path):
    _, _, findings = audit(tmp_path, llama_cpp, "pool_1d-f16", expect=1)
    assert findings and all("strides" in one.smallest[1]["shape"] for one in findings)
