"""`run`, `ctest` and `repro` with --native, and with --ssh to a real sshd on loopback."""

import json
import platform
import shutil
import subprocess

import psutil
import pytest

from replay_support import plant
from support import COMMAND, copy_library, crosslane, environment, need, run_test, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86 targets")
NATIVE, SSH = ["--native"], ["--ssh", "board"]
SITES = pytest.mark.parametrize("site", [NATIVE, SSH], ids=["native", "ssh"])

# QEMU's qemu64 has no AVX, so only a real CPU passes.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int is_real(void);
int main(int count, char **words) {
    if (!strcmp(words[1], "abort")) abort();
    if (!strcmp(words[1], "hang-on-the-board")) pause();
    FILE *file = fopen(words[2], "r");
    printf("%s, %c, %s, ssh %d\n", words[1], fgetc(file), getenv("WORD"), !!getenv("SSH_CLIENT"));
    return is_real() ? atoi(words[1]) : 99;
}
"""
IS_REAL = 'int is_real(void) { return __builtin_cpu_supports("avx"); }'
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(demo C)
enable_testing()
add_library(real SHARED real.c)
add_executable(main main.c)
target_link_libraries(main real)
add_test(NAME by-target COMMAND main 0 ${CMAKE_SOURCE_DIR}/data)
add_test(NAME by-path COMMAND $<TARGET_FILE:main> "0 $(id)" data WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
set_tests_properties(by-path PROPERTIES ENVIRONMENT "WORD=a b" PASS_REGULAR_EXPRESSION "id., F, a b")
add_test(NAME hangs COMMAND main hang-on-the-board)
set_tests_properties(hangs PROPERTIES TIMEOUT 2)
add_test(NAME fails COMMAND main 5 ${CMAKE_SOURCE_DIR}/data)
add_test(NAME skips COMMAND main 77 ${CMAKE_SOURCE_DIR}/data)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME crashes COMMAND main abort)
set_tests_properties(crashes PROPERTIES WILL_FAIL ON)
"""  # noqa: E501


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a projéct")
    files = {"CMakeLists.txt": PROJECT, "main.c": PROGRAM, "real.c": IS_REAL, "data": "F"}
    for name, text in (files | {"a whole.c": PROGRAM + IS_REAL}).items():
        (folder / name).write_text(text)
    return folder


def run(project, board, *words, expect):
    arguments = "run", "--engine", "rootfs", *words
    return crosslane(*arguments, cwd=project, expect=expect, **board.environment)


@SITES
def test_run_passes_arguments_files_and_status(project, board, site):
    done = run(project, board, "x86-scalar", *site, "--", "a whole.c", "7 $(id)", "data", expect=7)
    assert done.stdout == f"7 $(id), F, (null), ssh {int(site is SSH)}\n"
    assert not board.leftovers


@pytest.mark.slow
@SITES
def test_run_reports_a_signal_and_refuses_another_cpu(project, board, tmp_path, site):
    run(project, board, "x86-scalar", *site, "--", "a whole.c", "abort", expect=134)
    assert (
        "needs riscv64"
        in run(project, board, "riscv-vl128", *site, "--", "main.c", expect=3).stderr
    )
    # /proc/cpuinfo is not asked for this one, so a program has to find out.
    richer = {"arch": "x86_64", "cpu": "max", "tier": "generic", "features": ["zvfh"]}
    (tmp_path / "m.yaml").write_text(json.dumps({"targets": {"richer": richer}}))
    words = "richer", "--matrix", tmp_path / "m.yaml", *site, "--", "main.c"
    assert "the CPU lacks zvfh" in run(project, board, *words, expect=3).stderr


@pytest.mark.parametrize(
    "site", [pytest.param(NATIVE, marks=pytest.mark.slow), SSH], ids=["native", "ssh"]
)
def test_ctest_keeps_its_rules(project, board, site):
    arguments = "ctest", project, "x86-scalar", "--engine", "rootfs", *site
    shown = crosslane(*arguments, expect=1, **board.environment).stdout
    assert ["x86-scalar", "FAIL", "2", "3", "1"] in map(str.split, shown.splitlines())
    assert f"5, F, (null), ssh {int(site is SSH)}" in shown
    assert "hangs (Timeout)" in shown and "crashes (Subprocess aborted)" in shown
    wait_until(lambda: not any(map(hangs, psutil.process_iter(["cmdline"]))))
    assert not board.leftovers


def hangs(process):
    return "hang-on-the-board" in (process.info["cmdline"] or ())


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    top = tmp_path_factory.mktemp("replay")
    plant(library := copy_library(top), "x86", "avx2", ["silu"])
    arguments = "x86-avx2", "--kernels", library, "-k", "silu-f32-random[k=4096"
    run_test(top / "out", *arguments, expect=1)
    (path,) = top.glob("out/failures/*.zip")
    return path


@pytest.mark.slow
@SITES
def test_a_bundle_replays_into_gdb(bundle, board, site):
    need(site is NATIVE or shutil.which("gdb"), "gdb, for the board")
    command = [*COMMAND, "repro", bundle, "--gdb", "--engine", "rootfs", "--trust-bundle", *site]
    script, variables = "continue\nbacktrace 1\n", environment(**board.environment)
    done = subprocess.run(command, input=script, env=variables, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "here none" in done.stdout and "out-of-bounds-read, as recorded" in done.stdout
    assert "Breakpoint 1, reads_too_far (" in done.stdout
    assert "SIGSEGV" in done.stdout and "(const volatile float *)x" in done.stdout
    assert not board.leftovers


def test_a_strangers_bundle_is_not_sent_to_a_board(tmp_path):
    assert "no sandbox" in crosslane("repro", tmp_path / "b.zip", *SSH, expect=2).stderr
