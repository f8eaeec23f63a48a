"""crosslane test --build-only"""

import pytest

from crosslane.cli.commands.build_only import BuildOutcome
from crosslane.subjects.kinds.ggml import Ggml
from support import copy_ggml, copy_library, crosslane, edit


def table(*arguments, expect):
    arguments = "test", *arguments, "--build-only", "--engine", "rootfs"
    shown = crosslane(*arguments, expect=expect, COLUMNS=300).stdout
    return {tuple(row[:2]): " ".join(row[2:]) for row in map(str.split, shown.splitlines())}


def test_a_broken_target_does_not_hide_a_sound_one(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/x86/q8_0.c", "", "int first = nothing, second = neither;\n")
    rows = table("x86-avx512", "riscv-nozvfh", "--kernels", library, "--compiler", "gcc", expect=3)
    assert rows["x86-avx512", "gcc"].startswith("FAIL kernels/x86/q8_0.c:1:13: error: 'nothing'")
    assert rows["riscv-nozvfh", "gcc"] == "builds"
    assert ("riscv-nozvfh", "clang") not in rows


@pytest.mark.slow
def test_both_compilers_are_tried(tmp_path):
    library = copy_library(tmp_path)
    nested = "int outer(void) { int inner(void) { return 1; } return inner(); }\n"
    edit(library / "kernels/x86/q8_0.c", "", nested)
    rows = table("x86-sse42", "--kernels", library, expect=3)
    assert rows["x86-sse42", "gcc"] == "builds"
    assert "error: function definition is not allowed here" in rows["x86-sse42", "clang"]


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_ggml_that_breaks_without_zvfh(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    halves = "{ volatile _Float16 h = __riscv_vfmv_f_s_f16m1_f16(__riscv_vfmv_v_f_f16m1(1, 1));"
    edit(ggml / "src/ggml-cpu/arch/riscv/quants.c", "{", halves, "void ggml_vec_dot_q8_0_q8_0(")
    rows = table("riscv-vl128", "riscv-nozvfh", "--ggml", ggml, "--compiler", "gcc", expect=3)
    assert rows["riscv-vl128", "gcc"] == "builds"
    assert rows["riscv-nozvfh", "gcc"].startswith("FAIL src/ggml-cpu/arch/riscv/quants.c:")


def test_a_flag_that_needs_cases_is_refused():
    assert "-k has no effect" in crosslane("test", "--build-only", "-k", "q4_0", expect=2).stderr


@pytest.mark.parametrize(
    ("message", "first"),
    [
        (
            "a.c:1:1: warning: no error\na.c:2:3: error: one\na.c:4:1: error: two",
            "a.c:2:3: error: one",
        ),
        ("a.c:9: Error: unknown opcode", "a.c:9: Error: unknown opcode"),
        (
            "a.c:7: undefined reference to `f'\ncollect2: error: ld",
            "a.c:7: undefined reference to `f'",
        ),
        ("CMake Error at a:1 (message):\n  No\n\nmore", "CMake Error at a:1 (message): No"),
    ],
)
def test_the_first_error_is_the_one_that_tells(message, first):
    assert BuildOutcome("", "", f"ggml does not compile:\n{message}").first_error == first


def test_ggml_has_each_part_that_is_said_to_be_out_of_reach(llama_cpp):
    sources = (llama_cpp / "ggml/src/ggml-cpu").rglob("*.[ch]*")
    files = {str(path.relative_to(llama_cpp)): path.read_bytes() for path in sources}
    assert all(part.is_in(files) for part in Ggml.out_of_reach)
    assert not any(
        part.is_in({"ggml/src/ggml.c": b"#ifdef __AVX2__"}) for part in Ggml.out_of_reach
    )
