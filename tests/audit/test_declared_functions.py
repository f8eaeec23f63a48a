"""crosslane test --functions, from a declaration to a debugger."""

import json
import re
import shutil

import pytest

from crosslane.results.findings import find_findings
from crosslane.results.schema import kernel_of
from functions_support import EXAMPLE, PLANTED, copy_example, write_files
from replay_support import manifest_of, members_of, with_fields, write_zip
from standalone_support import follow_commands, put, scratch
from support import ROOT, crosslane, edit, run_test

# The symptom, and the length that it shrinks to.
FAULTS = {
    "add/add_overruns": ("out-of-bounds-write", 1),
    "add/add_overreads": ("out-of-bounds-read", 13),
    "add/add_underreads": ("out-of-bounds-read", 5),
    "add/add_needs_one": ("out-of-bounds-read", 0),
    "add/add_skips_tail": ("unwritten-output", 65),
    "add/add_counts_16_bits": ("unwritten-output", 65536),
    "add/add_misaligned": ("wrong-value", 1),
    "add/add_rounds_down": ("float-mode-changed", 0),
    "frail/frail_c": ("out-of-bounds-read", 9),
    "total/total_overflows": ("wrong-value", None),
    "peak/peak_takes_last": ("wrong-value", 2),
    "scale/scale_drops_nan": ("wrong-value", 1),
    "scale_near/scale_roughly": ("wrong-value", 1),
    "order/order_skips_last": ("wrong-value", 17),
}
planted_group = pytest.mark.xdist_group("planted functions")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    out = tmp_path_factory.mktemp("planted")
    results = run_test(out, "x86-avx2", "--functions", PLANTED, expect=1)[1]
    return out, results, {one.kernel: one for one in reversed(find_findings(results))}


@planted_group
def test_each_planted_fault_is_found_and_shrunk_and_nothing_else(planted):
    _, results, findings = planted
    assert {kernel: one.symptom for kernel, one in findings.items()} == {
        kernel: symptom for kernel, (symptom, _) in FAULTS.items()
    }
    for kernel, (_, length) in FAULTS.items():
        assert length is None or f"n = {length}," in findings[kernel].failure["shrunk"], kernel
        assert findings[kernel].code["function"] == kernel.partition("/")[2]
    passing = {kernel_of(case) for case in results["targets"]["x86-avx2"]["cases"]} - {*FAULTS}
    assert passing >= {"add/add_fast", "evens/evens_fast", "order/order_fast", "scale/scale_fast"}


@planted_group
def test_findings_say_what_their_cases_share(planted):
    remarks = {kernel: "; ".join(one.remarks) for kernel, one in planted[2].items()}
    assert "n % 16 == 13" in remarks["add/add_overreads"]
    assert "reads 3 bytes past the a" in remarks["add/add_overreads"]
    assert "the special family only" in remarks["scale/scale_drops_nan"]
    assert "tolerance: {ulps: 2} would hold" in remarks["scale_near/scale_roughly"]
    assert "would hold" not in remarks["scale/scale_drops_nan"]
    assert "the reference frail_c itself fails" in planted[2]["frail/frail_c"].failure["detail"]


@planted_group
def test_a_bundle_replays_into_gdb_and_a_forged_one_is_refused(planted, tmp_path):
    out, _, findings = planted
    bundle = out / findings["frail/frail_c"].failure["bundle"]
    shown = crosslane("repro", bundle, "--gdb", "--engine", "rootfs", expect=1).stdout
    assert "as recorded" in shown and re.search(r"Breakpoint 1, frail_c \(", shown)
    assert manifest_of(bundle)["call"]["op"] == "frail"
    arguments = ["out u8 sum[9999999 * n]", "in u8 a[n]", "in u8 b[n]", "size n"]
    forged = with_fields(members_of(bundle), {"call.declared.arguments": arguments})
    write_zip(tmp_path / "forged.zip", forged)
    assert "not among the declared" in crosslane("repro", tmp_path / "forged.zip", expect=2).stderr


@planted_group
@pytest.mark.parametrize(
    "kernel", ["add/add_needs_one", "peak/peak_takes_last", "scale/scale_drops_nan"]
)
def test_repro_c_fails_until_the_variant_is_mended(planted, engine, kernel):
    program = members_of(planted[0] / planted[2][kernel].failure["bundle"])["repro.c"]
    header, (function, variant) = PLANTED.with_suffix(".h"), kernel.split("/")
    mended = header.read_bytes() + f"#define {variant} {function}_c\n".encode()
    with scratch(engine) as folder:
        for content, status in (header.read_bytes(), 1), (mended, 0):
            put(engine, folder, {f"library/{header.name}": content})
            assert follow_commands(engine, folder, program, "library").status == status


@planted_group
def test_big_endian_and_32_bit_cpus_give_the_same_outputs(planted, tmp_path):
    chosen = "-k", "(total_fast or scale_fast or peak or evens) and (extremes or special)"
    results = run_test(
        tmp_path, "s390x-vxe", "armv7-neon", "--functions", PLANTED, *chosen, expect=1
    )[1]
    expected = {case["id"]: case["digest"] for case in planted[1]["targets"]["x86-avx2"]["cases"]}
    for run in results["targets"].values():
        assert len(run["cases"]) > 20
        assert all(case["digest"] == expected[case["id"]] for case in run["cases"])


def test_the_example_passes_and_its_variants_are_compared_across_targets(tmp_path):
    done, results = run_test(tmp_path, "--functions", EXAMPLE / "functions.yaml", expect=0)
    kinds = {
        name: {case["type"] for case in run["cases"]} for name, run in results["targets"].items()
    }
    assert kinds["arm-i8mm"] == {"grey_neon", "difference_neon", "energy_neon"}
    shown = re.search(r"Bit-exactness: (\d+)/(\d+)", done.stdout.replace(",", ""))
    identical, compared = map(int, shown.groups())
    assert 400 < identical < compared and "not run" not in done.stdout


def test_a_variant_that_no_target_can_run_is_named_and_never_passed(tmp_path):
    common = "--functions", EXAMPLE, "-k", "grey and ties"
    done, results = run_test(tmp_path, "x86-avx2", "x86-scalar", *common, expect=0)
    assert "6 variants not run" in done.stdout and "has rvv: grey_rvv" in done.stdout
    assert [*results["targets"], *results["left_out"]] == ["x86-avx2", "x86-scalar"]
    done, _ = run_test(tmp_path, "x86-scalar", *common, expect=2)
    assert "NOTHING TESTED" in done.stdout and "grey_avx2" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("out u8 grey[n]", "out i16 grey[n]", "Did you mean u8?"),
        (
            '"in u8 rgb[3 * n]", "size n"',
            '"size n", "in u8 rgb[3 * n]"',
            'Did you mean "in u8 n[...]"',
        ),
        ('"in u8 rgb[3 * n]", ', "", "2 arguments are declared, and grey_c takes 3"),
        ("in u8 a[n]", "inout u8 a[n]", "It cannot be written"),
        ("returns: u64", "returns: u32", "Write `returns: u64`"),
        ("{symbol: grey_neon, needs: [neon]}", "grey_neon", "no source defines it for x86-avx2"),
    ],
)
def test_what_only_the_compiler_can_refute_is_exit_2_too(tmp_path, old, new, said):
    path = copy_example(tmp_path) / "functions.yaml"
    line = path.read_text().partition(old)[0].count("\n") + 1
    edit(path, old, new)
    arguments = "x86-avx2", "--functions", path, "--engine", "rootfs", "--out", tmp_path / "out"
    message = " ".join(crosslane("test", *arguments, expect=2).stderr.split())
    assert f"line {line}: " in message and said in message


PROJECT = {
    "functions.yaml": """
cmake: {path: lib, target: flip}
headers: [flip.hpp]
functions:
  flip:
    reference: bits::flip_c
    variants: [bits::flip_fast, bits::flip_short, {symbol: flip_neon, needs: [aarch64]}]
    arguments: ["inout u32 words[n]", "size n 0..200", "i32 mode 0..1"]
""",
    "lib/CMakeLists.txt": """
cmake_minimum_required(VERSION 3.20)
project(flip CXX ASM)
add_library(flip ${CMAKE_SOURCE_DIR}/flip.cpp flip_neon.S)
target_include_directories(flip PUBLIC api)
target_compile_definitions(flip PUBLIC FLIP_API)
""",
    "lib/api/flip.hpp": """
#include <cstdint>
namespace bits {
enum class Mode { low, high };
#ifdef FLIP_API
void flip_c(std::uint32_t *words, int n, Mode), flip_fast(std::uint32_t *words, int n, Mode);
inline void flip_short(std::uint32_t *words, int n, Mode mode) { flip_c(words, n & 127, mode); }
#endif
}
""",
    "lib/flip.cpp": """
#include "flip.hpp"
void bits::flip_c(std::uint32_t *words, int n, Mode) { while (n--) words[n] = ~words[n]; }
void bits::flip_fast(std::uint32_t *words, int n, Mode) { while (n--) words[n] ^= -1u; }
""",
    "lib/flip_neon.S": """
.globl flip_neon
.type flip_neon, %function
flip_neon:
    cbz w1, 1f
    ldr s8, [x0]
    mvn v8.8b, v8.8b
    str s8, [x0], 4
    sub w1, w1, 1
    b flip_neon
1:  ret
.size flip_neon, . - flip_neon
""",
}


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_cpp_and_assembly_in_a_cmake_project(tmp_path, engine, compiler):
    path, out = write_files(tmp_path / "in", PROJECT), tmp_path / "out"
    arguments = "arm-neon", "--functions", path, "--compiler", compiler, "-k", "random"
    findings = find_findings(run_test(out, *arguments, expect=1)[1])
    assert {(one.kernel, one.symptom) for one in findings} == {
        ("flip/bits_flip_short", "wrong-value"),
        ("flip/flip_neon", "clobbered-register"),
    }
    (short,) = (one for one in findings if "short" in one.kernel)
    program = members_of(out / short.failure["bundle"])["repro.c"]
    with scratch(engine) as folder:
        put(engine, folder, {f"in/{name}": text.encode() for name, text in PROJECT.items()})
        done = follow_commands(engine, folder, program, "in")
    assert done.status == 1 and "words[" in done.text


@pytest.mark.slow
def test_shards_exploring_and_the_sanitizers(tmp_path):
    library = copy_example(tmp_path)
    common = "x86-avx2", "--functions", library, "-k", "grey"
    for index in 1, 2:
        run_test(tmp_path / f"part{index}", *common, "--shard", f"{index}/2", expect=0)
    crosslane("report", tmp_path / "part1", tmp_path / "part2", "--out", tmp_path / "all", expect=0)
    merged = json.loads((tmp_path / "all/results.json").read_text())["targets"]["x86-avx2"]
    assert len(merged["cases"]) == merged["selected"] > 200

    # From 314 to 338: no usual case has such a length, and no constant in the code gives it away.
    edit(library / "src/pixels_avx2.c", "n - i);", "n - i - (n * n / 16384 == 6 && n % 8));")
    run_test(tmp_path / "out", *common, expect=0)
    (finding,) = find_findings(run_test(tmp_path / "out", *common, "--explore", 10, expect=1)[1])
    run_test(tmp_path / "out", *common[:3], "-k", finding.smallest[1]["id"], expect=1)
    run_test(tmp_path / "out", *common[:3], "-k", "energy", "--sanitize", expect=0)


def test_the_sve_fault_of_simsimd_is_found_and_shrunk_to_two_elements(
    source_distribution, tmp_path
):
    header = source_distribution("simsimd", "6.5.13") / "include/simsimd/spatial.h"
    crosslane("init", "--engine", "rootfs", "--functions", header, cwd=tmp_path, expect=0)
    arguments = (
        "arm-sve256",
        "--functions",
        tmp_path / "functions.yaml",
        "-k",
        "l2sq_bf16 and random",
    )
    (finding,) = find_findings(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert finding.kernel == "simsimd_l2sq_bf16/simsimd_l2sq_bf16_sve"
    assert finding.failure["shrunk"].startswith("n = 2,")


INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
NUMKONG_FAULTS = {
    *(f"nk_reduce_minmax_{kind}_{isa}" for kind in INTEGERS for isa in ("haswell", "neon", "rvv")),
    *(f"nk_each_{op}_f16_rvv" for op in ("atan", "blend", "cos", "fma", "scale", "sin", "sum")),
    *(f"nk_each_{op}_{isa}" for op in ("sum_i64", "sum_u64", "cos_f32") for isa in ("neon", "rvv")),
    *(
        f"nk_reduce_moments_{end}"
        for end in ("i4_haswell", "i8_rvv", "u8_rvv", "i64_rvv", "i64_neon")
    ),
    *(
        f"nk_{op}_neonbfdot"
        for op in ("dot_bf16c", "vdot_bf16c", "euclidean_bf16", "sqeuclidean_bf16")
    ),
    *("nk_reduce_minmax_f64_neon", "nk_each_sin_f32_rvv"),
}
RELEASED = {
    "zlib-ng": ("1.1.0", set()),
    "stringzilla": ("5.3.2", {f"sz_order_{isa}" for isa in ("haswell", "westmere", "neon")}),
    "numkong": ("7.8.7", NUMKONG_FAULTS),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED)
def test_released_libraries_have_the_documented_faults(source_distribution, tmp_path, name):
    version, faults = RELEASED[name]
    sources = source_distribution(name, version)
    shutil.copytree(sources, tmp_path / sources.name)
    path = shutil.copy(ROOT / f"examples/released/{name}.yaml", tmp_path)
    results = run_test(tmp_path / "out", "--functions", path, expect=int(bool(faults)))[1]
    assert {one.kernel.partition("/")[2] for one in find_findings(results)} == faults
