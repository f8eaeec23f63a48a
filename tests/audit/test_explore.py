"""--explore, on faults at shapes that no default run has."""

import itertools
import json

import pytest

from crosslane.audit import explore
from crosslane.cli import main
from crosslane.results.findings import find_findings
from support import commit_all, copy_library, crosslane, edit, failed_cases, run_test

pytestmark = pytest.mark.xdist_group("explore")
X86, CHOSEN = "x86-avx2", "mul_mat-q8_0 and plain"
# Each step runs new code, as a kernel does that has a branch for some shapes.
FAULT = """
    static volatile int __thread step;
    if (product->n == 14) {
        step = 1;
        if (product->m % 4 == 2 && product->m > 4) {
            step = 2;
            if (product->threads == 2 && product->k % 64 == 0) {
                step = 3;
                if (product->activation_stride > 4 * (size_t)product->k)
                    return CL_OK + step - 3;
            }
        }
    }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = copy_library(tmp_path_factory.mktemp("explored"))
    edit(library / "kernels/mul_mat.c", "{", "{" + FAULT, "cl_status cl_mul_mat(")
    commit_all(library.parent)
    return library


@pytest.fixture
def explored(library, tmp_path, monkeypatch):
    """A second passes with each call, so that the machine's speed does not matter."""

    def run(calls, *more):
        monkeypatch.setattr(explore, "monotonic", itertools.count().__next__)
        arguments = X86, "--kernels", library, "--engine", "rootfs", "--out", tmp_path, *more
        status = main(["test", *map(str, arguments), "-k", CHOSEN, "--explore", str(calls)])
        return status, json.loads((tmp_path / "results.json").read_text())

    return run


def first_find(explored, *more):
    """QEMU's log and the threads steer the search, so one seed may miss what the next finds."""
    for seed in range(25):
        status, results = explored(600, "--seed", seed, *more)
        if find_findings(results):
            break
    return status, results


def test_it_finds_and_shrinks_a_fault_that_then_reruns_from_its_id(explored, library, tmp_path):
    status, results = first_find(explored)
    assert status == 1
    assert {case["shape"]["family"] for case in failed_cases(results, X86)} == {"explored"}
    (finding,) = find_findings(results)
    case = finding.smallest[1]
    sizes = {key: case["shape"][key] for key in ("k", "m", "n", "threads", "strided")}
    assert sizes == {"k": 64, "m": 6, "n": 14, "threads": 2, "strided": 1}
    assert (tmp_path / case["failure"]["bundle"]).exists()

    arguments = X86, "--kernels", library, "-k", case["id"], "--seed", results["seed"]
    (again,) = run_test(tmp_path / "again", *arguments, expect=1)[1]["targets"][X86]["cases"]
    assert (again["id"], again["input_digest"]) == (case["id"], case["input_digest"])


@pytest.mark.slow
def test_new_code_leads_it_to_the_fault(explored, monkeypatch):
    guided = [explored(600, "--seed", seed)[0] for seed in range(24)]
    monkeypatch.setattr(explore, "_GUIDED_SHARE", 0)
    blind = [explored(600, "--seed", seed)[0] for seed in range(24)]
    print(guided, blind)
    assert sum(guided) > sum(blind)


@pytest.mark.slow
def test_what_it_finds_in_the_baseline_too_is_known(explored):
    status, results = first_find(explored, "--baseline", "HEAD")
    assert status == 0
    assert [finding.is_known for finding in find_findings(results)] == [True]


def test_words_that_choose_no_space_are_refused(library, tmp_path):
    arguments = X86, "--kernels", library, "--engine", "rootfs", "--out", tmp_path, "--explore", 1
    done = crosslane("test", *arguments, "-k", "vec_dot-q8_0-one-hot", expect=2)
    assert "nothing to explore" in done.stderr
    assert "not allowed" in crosslane("test", *arguments, "--shard", "1/2", expect=2).stderr
