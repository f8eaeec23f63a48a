"""POWER, IBM Z, LoongArch and 32-bit Arm, from the library's bits to a debugger in ggml."""

import json
import re

import pytest

from crosslane.results.findings import find_findings
from fetched_targets import FETCHED, IN_EVERY_RUN, ONE_OF_EACH
from ggml_faults import IN_OTHER_ARCHITECTURES
from replay_support import shapes_of
from support import copy_ggml, crosslane, run_test


def digests(results, target):
    cases = results["targets"][target]["cases"]
    assert {case["verdict"] for case in cases} == {"exact", "within"}
    return {case["id"]: (case["input_digest"], case["digest"]) for case in cases}


def test_a_big_endian_and_a_32_bit_cpu_give_the_librarys_bits(tmp_path):
    chosen = "-k", "same-sign or strided or ties or layout or ngram or dequantize and random"
    _, results = run_test(tmp_path, "x86-avx2", *IN_EVERY_RUN, *chosen, expect=0)
    expected = digests(results, "x86-avx2")
    assert all(digests(results, target) == expected for target in IN_EVERY_RUN)
    kernels = {(case["op"], case["type"]) for case in results["targets"]["s390x-vxe"]["cases"]}
    assert {("repack", "q6_K"), ("quantize", "q8_K"), ("vec_dot", "iq2_xxs")} <= kernels


@pytest.fixture(scope="module")
def on_x86(tmp_path_factory):
    return digests(run_test(tmp_path_factory.mktemp("x86"), "x86-avx2", expect=0)[1], "x86-avx2")


@pytest.mark.slow
@pytest.mark.parametrize("target", FETCHED)
def test_the_whole_library_has_the_same_bits(tmp_path, on_x86, target):
    _, results = run_test(tmp_path, target, expect=0)
    assert results["targets"][target]["environment"]["tier"] == "generic"
    assert digests(results, target) == on_x86 and len(on_x86) > 2000


@pytest.mark.slow
@pytest.mark.parametrize("target", ONE_OF_EACH)
def test_a_planted_fault_is_caught_shrunk_and_replayed_into_gdb(llama_cpp, tmp_path, target):
    fault, ggml, out = (
        IN_OTHER_ARCHITECTURES[target],
        copy_ggml(llama_cpp, tmp_path),
        tmp_path / "out",
    )
    fault.plant(ggml)
    _, results = run_test(out, target, "--ggml", ggml, "-k", "vec_dot-q8_0-random", expect=1)
    (finding,) = find_findings(results)
    assert (finding.kernel, finding.symptom) == (fault.kernel, fault.symptom)
    (bundle,) = (out / "failures").glob("*.zip")
    assert shapes_of(bundle) in ([(1, 32)] * 2, [(1, 64)] * 2)
    shown = crosslane("repro", bundle, "--engine", "rootfs", "--gdb", expect=1).stdout
    assert "FAIL: wrong-value, as recorded" in shown
    stop = rf"Breakpoint [\d.]+, .*? at ggml/({fault.file}|src/ggml-cpu/\S+\.h):\d+"
    assert re.search(stop, shown, re.S), shown


@pytest.mark.slow
@pytest.mark.parametrize("target", ONE_OF_EACH)
def test_mutants_of_ggmls_own_kernels_are_killed(llama_cpp, tmp_path, target):
    chosen = "-k", "vec_dot-q8_0-random", "--file", IN_OTHER_ARCHITECTURES[target].file
    chosen += "--kind", "term", "--count", "2", "--no-other-targets"
    crosslane(
        "mutate",
        target,
        "--ggml",
        llama_cpp,
        *chosen,
        "--engine",
        "rootfs",
        "--out",
        tmp_path,
        expect=0,
    )
    mutants = json.loads((tmp_path / "mutation.json").read_text())["targets"][target]["mutants"]
    assert "killed" in [one["fate"] for one in mutants]
