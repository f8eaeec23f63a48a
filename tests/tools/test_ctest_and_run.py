import subprocess

import pytest

from support import COMMAND, crosslane, environment

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(demo C)
enable_testing()
add_library(width SHARED width.c)
add_executable(narrow main.c)
target_link_libraries(narrow width)
add_test(NAME by-target COMMAND narrow 128 "a;b c")
add_test(NAME by-path COMMAND $<TARGET_FILE:narrow> 256 "a;b c")
add_test(old-style narrow 256 "a;b c")
if(BROKEN)
  add_executable(broken broken.c)
endif()
"""
WIDTH = """
#ifdef __riscv_vector
#include <riscv_vector.h>
int width(void) { return 8 * __riscv_vsetvlmax_e8m1(); }
#else
int width(void) { return __builtin_cpu_supports("avx2") ? 256 : 128; }
#endif
"""
MAIN = """
#include <stdlib.h>
#include <string.h>
int width(void);
int main(int count, char **words) {
    return width() > atoi(words[1]) || strcmp(words[2], "a;b c") ||
           (count > 3 && words[3][0] == '$');
}
"""
ECHO = """
#include <stdio.h>
int main(int count, char **words) {
    FILE *file = fopen(words[2], "r");
    printf("%d %s %c %c", width(), words[1], getchar(), fgetc(file));
    return count + 4;
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a projéct")
    files = {"CMakeLists.txt": PROJECT, "width.c": WIDTH, "main.c": MAIN, "broken.c": "int x = y;"}
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def ctest(*arguments, expect):
    done = crosslane("ctest", "--engine", "rootfs", *arguments, expect=expect)
    return done.stdout + done.stderr, [line.split() for line in done.stdout.splitlines()]


def test_every_kind_of_test_runs_on_the_targets_cpu(project):
    before = sorted(project.rglob("*"))
    _, lines = ctest(project, "riscv-vl128", "riscv-vl256", "riscv-vl512", "x86-scalar", expect=1)
    assert ["riscv-vl128", "PASS", "3", "0", "0"] in lines
    assert ["riscv-vl256", "FAIL", "2", "1", "0"] in lines
    assert ["riscv-vl512", "FAIL", "0", "3", "0"] in lines
    assert ["x86-scalar", "PASS", "3", "0", "0"] in lines  # not on this machine's own CPU
    assert sorted(project.rglob("*")) == before


def test_a_pattern_builds_only_what_its_tests_need(project):
    chosen = project, "riscv-vl128", "-D", "BROKEN=ON"
    assert ["riscv-vl128", "PASS", "1", "0", "0"] in ctest(*chosen, "-R", "by-path", expect=0)[1]
    assert f"{project}/broken.c:1:9: error" in ctest(*chosen, expect=3)[0]


def test_arguments_reach_the_tests_as_typed(project):
    ctest(project, "riscv-vl128", "--", '"${x}', expect=0)
    ctest(project, "riscv-vl128", "--", '${x}"', expect=1)


def test_no_test_is_no_pass(project, tmp_path):
    ctest(project, "riscv-vl128", "-R", "nothing", expect=2)
    assert "no CMakeLists.txt" in ctest(tmp_path, expect=2)[0]


def test_run_passes_arguments_files_input_and_status(tmp_path):
    (tmp_path / "é cho.c").write_text(WIDTH + ECHO)
    (tmp_path / "data").write_text("F")
    words = "run", "riscv-vl512", "--engine", "rootfs", "--", "é cho.c", "$(id) -x", "data"
    done = subprocess.run(
        [*COMMAND, *words], cwd=tmp_path, env=environment(), input=b"I", capture_output=True
    )
    assert (done.stdout, done.returncode) == (b"512 $(id) -x I F", 7), done.stderr


def test_run_takes_a_dynamic_executable_of_the_right_architecture(engine):
    program = engine.root / "usr/riscv64-linux-gnu/lib/libc.so.6"
    done = crosslane("run", "riscv-scalar", "--engine", "rootfs", "--", program, expect=0)
    assert "GNU C Library" in done.stdout
    assert "built for riscv64" in crosslane("run", "arm-neon", "--", program, expect=2).stderr


@pytest.mark.slow
def test_ggmls_own_backend_suite_runs_and_misses_the_lost_block(llama_cpp):
    shape = "type_a=iq4_nl,type_b=f32,m=16,n=1,k=32,"
    quick_build = "-D", "CMAKE_CXX_FLAGS_RELEASE=-O0", "-D", "CMAKE_C_FLAGS_RELEASE=-O1"
    chosen = "-R", "^test-backend-ops$", "--", "-o", "MUL_MAT", "-p", shape
    _, lines = ctest(llama_cpp, "riscv-vl256", *quick_build, *chosen, expect=0)
    assert ["riscv-vl256", "PASS", "1", "0", "0"] in lines
