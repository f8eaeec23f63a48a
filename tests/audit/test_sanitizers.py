"""The stack protector and --sanitize, on faults that leave the output right."""

import re
import shutil

import pytest

from crosslane.results.findings import find_findings
from support import ROOT, copy_library, crosslane, edit, run_test

pytestmark = pytest.mark.xdist_group("sanitizers")
PLANTED = ROOT / "tests/data/planted_unseen.c"
CASES = "dequantize and bounds"
FIRST = ["x86-avx2", "arm-i8mm", "riscv-vl256"]
OTHERS = ["ppc-power9", "s390x-vxe", "loong-lsx", "armv7-neon"]
# The rest of the library would take most of the time to compile.
ONLY_THE_PLANTED = """
if(SANITIZE)
  get_target_property(rest crosslane_kernels SOURCES)
  list(FILTER rest EXCLUDE REGEX planted)
  set_property(SOURCE ${rest} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined -g1)
endif()
"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = copy_library(tmp_path_factory.mktemp("unseen"))
    shutil.copy(PLANTED, library / "kernels")
    last = "cl_installed_kernels = &tables[usable_tiers - 1];"
    plant = "void cl_plant(cl_kernels *); cl_plant(&tables[usable_tiers - 1]);"
    edit(library / "kernels/dispatch.c", last, plant + last)
    with (library / "CMakeLists.txt").open("a") as build:
        build.write(ONLY_THE_PLANTED)
    return library


def planted(*symptoms):
    """From the comments in the source."""
    return {
        (f"dequantize/{found[2]}", found[1], "native/kernels/planted_unseen.c", number)
        for number, line in enumerate(PLANTED.read_text().splitlines(), 1)
        if (found := re.search(r"// (\S+) (\S+)$", line)) and found[1] in symptoms
    }


def places(findings):
    return {(one.kernel, one.symptom, one.code["file"], one.code["line"]) for one in findings}


@pytest.mark.parametrize("target", [*FIRST, *map(slow, OTHERS)])
def test_a_smashed_stack_names_the_function_whose_frame_it_was(library, tmp_path, target):
    findings = find_findings(
        run_test(tmp_path, target, "--kernels", library, "-k", CASES, expect=1)[1]
    )
    assert places(findings) == planted("stack-overrun")
    assert findings[0].code["function"] == "overruns_its_frame"


@pytest.mark.parametrize(
    "where",
    [
        "x86-avx2",
        *map(slow, [*FIRST[1:], "arm-sve256", *OTHERS]),
        slow("x86-avx2 --native"),
        slow("riscv-vl256 --compiler clang"),
    ],
)
def test_each_report_of_a_sanitizer_is_a_finding_at_its_line(library, tmp_path, where):
    arguments = *where.split(), "--kernels", library, "--sanitize", "-k", CASES
    done, results = run_test(tmp_path, *arguments, expect=1)
    findings = find_findings(results)
    assert places(findings) == planted("bad-address", "undefined-behavior")
    details = {one.kernel.partition("/")[2]: one.failure["detail"] for one in findings}
    assert details["q8_0"] == "reads 1 byte outside a local variable"
    assert details["q4_K"] == "reads 4 bytes outside a static variable"
    assert details["q5_K"] == "reads 1 byte outside a heap block"
    assert "no multiple of 4" in details["q6_K"]
    assert re.search("rerun .* --sanitize .*-k ", done.stdout)
    if where == "x86-avx2":
        replay = "repro", tmp_path, "-k", "mxfp4", "--engine", "rootfs"
        for more in (), ("--rebuild", "--kernels", library):
            assert "a signed addition overflows" in crosslane(*replay, *more, expect=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize("target", FIRST)
def test_the_library_is_clean(tmp_path, target):
    run_test(tmp_path, target, "--sanitize", "-k", "pairs or bounds or extreme or fast", expect=0)


@pytest.mark.slow
def test_ggmls_blocks_are_aligned_as_their_structs_ask(llama_cpp, tmp_path):
    chosen = "misaligned and (q4_1 or q5_1 or q8_1 or q2_K or q4_K or q5_K) and not mul_mat"
    run_test(tmp_path, "x86-avx2", "--ggml", llama_cpp, "--sanitize", "-k", chosen, expect=0)
