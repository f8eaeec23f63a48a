"""AVX-512 and AMX on a machine without them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from crosslane.config.matrix import Place, load_matrix
from crosslane.results.findings import find_findings
from crosslane.support.errors import InputError
from functions_support import write_files
from review_support import Repository
from support import COMMAND, ROOT, copy_ggml, copy_library, crosslane, edit, environment, run_test

SOFT, AMX = "x86-avx512-soft", "x86-amx-soft"
PLANTED = (ROOT / "tests/data/planted_soft.c").read_text()
FUNCTIONS = {
    "copy": ("avx512bw", '["out u8 to[n]", "in u8 from[n]", "size n 0..300"]'),
    "dots": ("avx512vnni", '["out i32 sums[16]", "in u8 a[64]", "in i8 b[64]"]'),
    "halve": ("avx512bf16", '["out u16 to[32]", "in f32 from[32] 1..9"]'),
    "tiles": ("amx", '["out i32 sums[2]", "in i8 a[8]", "in i8 b[16]"]'),
}
FAULTS = {
    "copy_reads_a_byte_more": ("out-of-bounds-read", "reads past"),
    "copy_writes_a_byte_more": ("out-of-bounds-write", "writes past"),
    "copy_misaligned": ("crash", "not aligned to 64 bytes"),
    "copy_falls_back": ("scalar-fallback", "avx512bw"),
    "dots_mixes_signs": ("wrong-value", ""),
    "halve_swapped": ("wrong-value", ""),
    "tiles_stride": ("out-of-bounds-read", "reads past"),
    "tiles_wrong_shape": ("illegal-instruction", "tiles of 1x8 and 1x8 bytes have no product"),
    "tiles_too_wide": ("crash", "cannot have 1 rows of 68 bytes"),
    "tiles_reserved_byte": ("crash", "reserved byte"),
    "tiles_unconfigured": ("illegal-instruction", "has loaded no tile configuration"),
}
ASKING = "tiles_asks_by_libc", "tiles_asks_by_instruction", "tiles_asks_the_cpu"
RELYING = {
    "tiles_never_asks": "has not asked Linux",
    "tiles_never_configures": "has loaded no tile configuration",
}
UNTESTED = {
    "copy_in_assembly": "assembly for AVX-512 or AMX has no stand-in",
    "copy_without_stand_in": "there is no stand-in for _mm512_getexp_ps",
}


def library(folder, variants, source=PLANTED):
    lines = ["version: 1", "headers: [planted.h]", "sources: [planted.c]", "functions:"]
    header = ["#include <stddef.h>", "#include <stdint.h>"]
    for name, (need, arguments) in FUNCTIONS.items():
        if own := [one for one in variants if one.startswith(name)]:
            header.append(re.search(rf"void {name}_c\(.*\)", source)[0] + ";")
            header += (f"__typeof__({name}_c) {one};" for one in own)
            lines += [f"  {name}:", f"    reference: {name}_c", f"    arguments: {arguments}"]
            lines += [
                "    variants:",
                *(f"      - {{symbol: {one}, needs: [{need}]}}" for one in own),
            ]
    files = {
        "planted.c": source,
        "planted.h": "\n".join(header),
        "functions.yaml": "\n".join(lines),
    }
    return write_files(folder, files)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    right = [f"{name}_right" for name in FUNCTIONS]
    file = library(folder, [*right, *ASKING, *FAULTS, *UNTESTED, "copy_by_vector_types"])
    return folder / "out", *run_test(folder / "out", AMX, "--functions", file, expect=1)


def cases_of(results, variant):
    return [one for one in results["targets"][AMX]["cases"] if one["type"] == variant]


@pytest.mark.xdist_group("soft")
class TestDeclaredFunctions:
    @pytest.mark.parametrize("name", FUNCTIONS)
    def test_a_right_variant_passes_and_its_stand_ins_count(self, planted, name):
        cases = cases_of(planted[2], f"{name}_right")
        assert {one["verdict"] for one in cases} == {"exact"}
        assert [one["used"] for one in cases if "used" in one] == [FUNCTIONS[name][0]]

    @pytest.mark.parametrize("variant", ASKING)
    def test_each_way_to_ask_for_tiles_works(self, planted, variant):
        assert {one["verdict"] for one in cases_of(planted[2], variant)} == {"exact"}

    @pytest.mark.parametrize("variant", FAULTS)
    def test_a_planted_fault_is_found(self, planted, variant):
        symptom, words = FAULTS[variant]
        failures = (one["failure"] for one in cases_of(planted[2], variant) if "failure" in one)
        assert any(one["symptom"] == symptom and words in one["detail"] for one in failures)

    @pytest.mark.parametrize("variant", UNTESTED)
    def test_what_has_no_stand_in_is_neither_passed_nor_failed(self, planted, variant):
        cases = cases_of(planted[2], variant)
        assert {(one["verdict"], one["reason"]) for one in cases} == {
            ("unsupported", UNTESTED[variant])
        }
        assert f"Not shown to be right: copy/{variant}" in planted[1].stdout

    def test_vector_code_without_intrinsics_is_neither_passed_nor_failed(self, planted):
        assert not any("failure" in one for one in cases_of(planted[2], "copy_by_vector_types"))
        assert "Not shown to be right: copy/copy_by_vector_types" in planted[1].stdout

    def test_the_scope_says_that_the_source_was_tested(self, planted):
        assert f"On {AMX}, the source was tested and not the machine code" in planted[1].stdout

    def test_a_fault_has_its_line_and_replays_into_gdb(self, planted):
        out, _, results = planted
        [found] = [one for one in find_findings(results) if one.kernel.endswith("misaligned")]
        assert "half of the alignment" in PLANTED.splitlines()[found.code["line"] - 1]
        command = [*COMMAND, "repro", out / found.failure["bundle"], "--gdb", "--engine", "rootfs"]
        done = subprocess.run(
            command, input="quit\n", env=environment(), capture_output=True, text=True
        )
        assert done.returncode == 1, done.stderr
        assert re.search(r"Breakpoint 1, .*copy_misaligned", done.stdout)


@pytest.mark.slow
def test_clang_takes_the_stand_ins_too(tmp_path):
    wrong = {"copy_reads_a_byte_more", "dots_mixes_signs", "tiles_stride"}
    source = re.sub(r"(?s)void copy_without_stand_in.*?\n}\n", "", PLANTED)
    file = library(tmp_path, [*(f"{name}_right" for name in FUNCTIONS), *wrong], source)
    _, results = run_test(
        tmp_path / "out", AMX, "--functions", file, "--compiler", "clang", expect=1
    )
    assert {one.kernel.partition("/")[2] for one in find_findings(results)} == wrong


@pytest.mark.parametrize("variant", RELYING)
def test_no_variant_gets_by_on_the_tiles_of_another(tmp_path, variant):
    file = library(tmp_path, ["tiles_right", variant])
    _, results = run_test(tmp_path / "out", AMX, "--functions", file, expect=1)
    assert {one["verdict"] for one in cases_of(results, "tiles_right")} == {"exact"}
    for case in cases_of(results, variant):
        assert RELYING[variant] in case["failure"]["detail"]


@pytest.mark.slow
def test_a_review_picks_the_stand_ins_and_gives_each_verdict(tmp_path):
    library(tmp_path / "work", ["dots_right"], PLANTED.partition("DOTS(dots_mixes")[0])
    work = Repository(tmp_path / "work", tmp_path / "out").commit()
    zeros = "_mm512_setzero_si512()"

    def review(text, expect):
        work.git("checkout", ".")
        work.edit("planted.c", zeros, text)
        return work.review("main", expect=expect)

    result = review("_mm512_shuffle_epi32(_mm512_set1_epi32(0), _MM_PERM_BADC)", 0)
    assert [name.partition("+")[0] for name in result["targets"]] == [SOFT]
    assert result["costs"] == []
    review("_mm512_set1_epi32(1)", 1)
    # A stand-in takes a variable here, and the real intrinsic does not.
    assert "does not compile" in review("_mm512_alignr_epi32(first, first, *a)", 1)["headline"]
    work.git("checkout", ".")
    work.edit("planted.c", zeros, '({ __m512i z; __asm__("vpxord %0, %0, %0" : "=v"(z)); z; })')
    assert "stand-in" in json.dumps(work.review("main", SOFT, expect=4)["lines"])


def test_a_target_has_a_real_and_a_soft_form(matrix):
    [soft], [real] = matrix.select(["x86-avx512+soft"]), matrix.select([f"{SOFT}+real"])
    assert (soft.is_soft, soft.cpu, soft.runs_on[0]) == (True, "Haswell-v4", Place.QEMU)
    assert soft.ggml == matrix.targets["x86-avx512"].ggml
    assert (real.is_soft, real.runs_on, real.stand_ins) == (False, (Place.HARDWARE,), [])


@pytest.mark.slow
def test_coverage_counts_the_same_lines_for_both_forms(llama_cpp, tmp_path):
    options = "--compiled-only", "--ggml", llama_cpp, "--engine", "rootfs", "--out", tmp_path
    said = crosslane("coverage", AMX, f"{AMX}+real", *options, expect=0).stdout
    soft, real = re.findall(rf"(?m)^{AMX}\S* +([\d,]+)", said)
    assert soft == real != "0"


def test_only_what_qemu_lacks_can_be_soft(tmp_path):
    entry = "{arch: x86_64, cpu: max, tier: avx2, features: [avx2], soft: true}"
    (tmp_path / "matrix.yaml").write_text(f"targets:\n  mine: {entry}\n")
    with pytest.raises(InputError, match="none of its features has stand-ins"):
        load_matrix(tmp_path / "matrix.yaml")


@pytest.mark.parametrize("command", ["bench", "mutate"])
def test_stand_ins_are_never_measured(tmp_path, command):
    done = crosslane(command, SOFT, "--out", tmp_path, expect=2)
    assert "stand-ins for its machine code" in done.stderr


@pytest.mark.xdist_group("soft-library")
@pytest.mark.parametrize("target", [SOFT, pytest.param("x86-avx512+soft", marks=pytest.mark.slow)])
def test_the_librarys_products_have_the_bits_of_avx2(tmp_path, target):
    runs = run_test(tmp_path, "x86-avx2", target, "-k", "mul_mat", expect=0)[1]["targets"]
    narrow, wide = ({one["id"]: one["digest"] for one in run["cases"]} for run in runs.values())
    assert runs[target]["environment"]["tier"].startswith("avx512")
    assert len(wide) > 500 and wide == narrow


@pytest.mark.slow
@pytest.mark.xdist_group("soft-library")
def test_planted_faults_in_the_librarys_tiers_are_found(tmp_path):
    kernels = copy_library(tmp_path) / "kernels/x86"
    edit(kernels / "avx512/f16_panels.c", "x += WIDTH", "x += 0")
    edit(kernels / "vnni/panels.c", "if (b < blocks)", "if (0)")
    chosen = "-k", "mul_mat-f16 or mul_mat-q4_0", "--kernels", kernels.parents[1]
    _, results = run_test(tmp_path / "out", SOFT, *chosen, expect=1)
    assert {one.kernel for one in find_findings(results)} == {"mul_mat/f16", "mul_mat/q4_0"}


@pytest.mark.slow
def test_soft_and_real_give_the_library_the_same_bits(tmp_path):
    if "avx512_vnni" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this CPU has no AVX-512 with VNNI")
    runs = run_test(tmp_path, SOFT, "x86-avx512vnni", expect=0)[1]["targets"]
    soft, real = ({one["id"]: one["digest"] for one in run["cases"]} for run in runs.values())
    assert len(soft) > 3000 and soft == real


@pytest.mark.slow
def test_stringzillas_copy_is_wrong_from_a_mebibyte_on(source_distribution, tmp_path):
    shutil.copytree(source_distribution("stringzilla", "3.12.3") / "include", tmp_path / "include")
    text = """\
version: 1
include_dirs: [include]
headers: [stringzilla/stringzilla.h]
functions:
  copy:
    reference: sz_copy_serial
    variants: [{symbol: sz_copy_avx512, needs: [avx512bw, bmi, bmi2]}]
    arguments: ["out u8 target[n]", "in u8 source[n]", "size n"]
"""
    file = write_files(tmp_path, {"functions.yaml": text})
    cases = run_test(tmp_path / "out", SOFT, "--functions", file, expect=1)[1]["targets"][SOFT][
        "cases"
    ]
    assert min(one["shape"]["n"] for one in cases if "failure" in one) == 2**20


IN_GGML = {
    "vec_dot/f32": (
        "simd-mappings.h",
        "res = (ggml_float) _mm512_reduce_add_ps(x[0]);",
        "res = (ggml_float) _mm512_reduce_max_ps(x[0]);",
    ),
    "vec_dot/bf16": (
        "vec.cpp",
        "m512bh(_mm512_loadu_si512((y + i + 32)))",
        "m512bh(_mm512_loadu_si512((y + i)))",
    ),
    "vec_dot/q4_1": (
        "arch/x86/quants.c",
        "_mm256_dpbusd_epi32(zero, ax, sy)",
        "_mm256_dpbusd_epi32(zero, sy, ax)",
    ),
    "mul_mat_amx/q8_0": ("amx/mmq.cpp", "tc.rows[1] = 8; ", "tc.rows[1] = 16;"),
}


@pytest.mark.slow
def test_planted_faults_in_ggml_are_found(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    chosen = (
        "-k",
        " or ".join(
            kernel.replace("/", "-") + "-" + ("exact" if "amx" in kernel else "random")
            for kernel in IN_GGML
        ),
        "--ggml",
        ggml,
    )
    run_test(tmp_path / "out", AMX, *chosen, expect=0)
    for file, right, wrong in IN_GGML.values():
        edit(ggml / "src/ggml-cpu" / file, right, wrong)
    _, results = run_test(tmp_path / "out", AMX, *chosen, expect=1)
    assert {kernel for one in find_findings(results) for kernel in one.counts} == {*IN_GGML}
