"""Meson, NASM, compile_commands.json and Debian's packages, in a test and in a review."""

import json

import pytest

from crosslane.results.findings import find_findings
from functions_support import write_files
from review_support import Repository
from support import crosslane, edit, run_test

ASM = "lib/add.asm"
LIBRARY = {
    "lib/add.h": """#include "config.h"
#include <stddef.h>
#include <stdint.h>
void add_c(uint8_t *x, size_t n);
void add_sse2(uint8_t *x, size_t n);
""",
    "lib/add.c": """#include "add.h"
void add_c(uint8_t *x, size_t n) {
    for (size_t i = 0; i < n; i++)
        x[i] += TIMES * x[i];
}
""",
    "lib/steps.inc": """%macro DOUBLE 1
    paddb %1, %1
%endmacro
%macro UNUSED 1
    psubb %1, %1
%endmacro
""",
    ASM: """%include "steps.inc"
section .rodata
spare: db 1, 2
section .text
global add_sse2:function
add_sse2:
.next:
    movdqu xmm0, [rdi] ; sixteen at a time
    DOUBLE xmm0
%if 0
    pxor xmm0, xmm0
%endif
    movdqu [rdi], xmm0
    add rdi, 16
    sub rsi, 16
    jnz .next
    ret
section .note.GNU-stack noalloc noexec nowrite progbits
""",
    "lib/meson.build": """project('add', 'c')
config = configure_file(output: 'config.h', configuration: {'TIMES': 1})
nasm = generator(find_program('nasm'), output: '@BASENAME@.obj',
  arguments: ['-f', 'elf64', '-I', meson.current_source_dir() + '/', '@INPUT@', '-o', '@OUTPUT@'])
if host_machine.cpu_family() == 'ppc64'
  add_project_arguments('-DPOWER=1', language: 'c')
endif
library('add', 'add.c', nasm.process('add.asm'), install: true)
""",
    "lib/CMakeLists.txt": """project(add C ASM_NASM)
file(WRITE ${PROJECT_BINARY_DIR}/config.h "#define TIMES 1")
add_library(add add.c add.asm)
target_include_directories(add PRIVATE . ${PROJECT_BINARY_DIR})
""",
}
FUNCTIONS = """headers: [lib/add.h]
functions:
  add:
    reference: add_c
    variants: [{symbol: add_sse2, needs: [sse2]}]
    arguments: ["inout u8 x[n]", "size n 16..64 step 16"]
"""


def library(folder, build):
    commands = [
        {"directory": str(folder / "build"), "file": f"../lib/{name}", "command": command}
        for name, command in (
            ("add.c", "cc -I. -I ../lib -march=native -Werror -o add.o -c ../lib/add.c"),
            ("add.asm", "nasm -f elf64 -I../lib/ -o asm.o ../lib/add.asm"),
            ("main.c", "cc -c ../lib/main.c"),
        )
    ]
    configured = {
        "build/compile_commands.json": json.dumps(commands),
        "build/config.h": "#define TIMES 1\n",
        "lib/main.c": "int main(void) { no C at all }\n",
        ".gitignore": "build\n",
    }
    return write_files(folder, {**LIBRARY, **configured, "functions.yaml": f"{build}\n{FUNCTIONS}"})


@pytest.mark.parametrize(
    "build", ["meson: lib", "cmake: lib", "commands: build/compile_commands.json"]
)
def test_a_project_gives_its_generated_header_and_its_nasm(tmp_path, build):
    path = library(tmp_path / "add", build)
    run_test(tmp_path / "out", "x86-avx2", "--functions", path, expect=0)
    edit(path.parent / "lib/steps.inc", "paddb", "paddusb")
    results = run_test(tmp_path / "out", "x86-avx2", "--functions", path, expect=1)[1]
    (finding,) = find_findings(results)
    assert (finding.code["function"], finding.code["file"]) == ("add_sse2", f"functions/{ASM}")


@pytest.mark.parametrize(
    ("build", "said"),
    [
        ("meson: {path: lib, target: ad}", "Its libraries are add."),
        ("commands: lib/add.c", "is no list of compile commands"),
        ("packages: [no-such-package-dev]\ncmake: lib", "Debian 13 has no package"),
        ("sources: [lib/*.cc]", "no file matches"),
    ],
)
def test_a_mistake_in_the_build_is_refused_with_its_line(tmp_path, build, said):
    options = "--engine", "rootfs", "--out", tmp_path / "out"
    path = library(tmp_path / "add", build)
    refusal = crosslane("test", "x86-avx2", "--functions", path, *options, expect=2).stderr
    assert "functions.yaml, line 1: " in refusal and said in refusal


def test_a_weak_variant_that_nothing_defines_is_not_passed_over(tmp_path):
    header = """static int next_c(int x) { return x + 1; }
static int next_fast(int x) { return -~x; }
int next_weak(int) __attribute__((weak));
"""
    functions = """headers: [next.h]
functions:
  next:
    reference: next_c
    variants: [next_fast, next_weak]
    arguments: ["i32 x 0..9"]
    returns: i32
"""
    path = write_files(tmp_path / "next", {"next.h": header, "functions.yaml": functions})
    results = run_test(tmp_path / "out", "x86-avx2", "--functions", path, expect=1)[1]
    assert {one.kernel for one in find_findings(results)} == {"next/next_weak"}


def with_zlib(folder):
    header = """static unsigned long sum_c(const unsigned char *x, size_t n) {
    unsigned long low = 1, high = 0;
    for (size_t i = 0; i < n; i++)
        high += low = (low + x[i]) % MODULUS;
    return high % MODULUS << 16 | low;
}
static unsigned long sum_zlib(const unsigned char *x, size_t n) { return adler32_z(1, x, n); }
"""
    functions = """packages: [zlib1g-dev]
flags: [-include, modulus.h]
headers: [zlib.h, sum.h]
functions:
  sum:
    reference: sum_c
    variants: [sum_zlib]
    arguments: ["in u8 x[n]", "size n 1..99"]
    returns: size
"""
    files = {"sum.h": header, "modulus.h": "#define MODULUS 65521\n", "functions.yaml": functions}
    return write_files(folder, files)


def test_a_package_is_fetched_for_each_architecture(tmp_path):
    path = with_zlib(tmp_path / "sum")
    run_test(tmp_path / "out", "x86-avx2", "riscv-vl128", "--functions", path, expect=0)


@pytest.mark.slow
def test_docker_adds_the_tools_and_the_packages(tmp_path, docker_env):
    for target, path in (
        ("x86-avx2", library(tmp_path / "add", "meson: lib")),
        ("arm-neon", with_zlib(tmp_path / "sum")),
    ):
        run_test(
            tmp_path / "out", target, "--functions", path, expect=0, engine="docker", **docker_env
        )


@pytest.fixture
def repository(tmp_path):
    return Repository(library(tmp_path / "add", "meson: lib").parent, tmp_path / "out").commit()


@pytest.mark.parametrize(
    ("file", "old", "new", "status"),
    [
        (ASM, "add rdi, 16", "lea rdi, [rdi + 16]", 0),
        ("lib/steps.inc", "paddb", "paddw", 1),
        pytest.param(ASM, ".next", ".again", 0, marks=pytest.mark.slow),
        pytest.param(ASM, "pxor", "por", 4, marks=pytest.mark.slow),
        pytest.param(ASM, "db 1, 2", "db 1, 3", 4, marks=pytest.mark.slow),
        pytest.param(ASM, "    ret", "    ret\n    inc rax", 4, marks=pytest.mark.slow),
        pytest.param("lib/steps.inc", "psubb", "psubw", 4, marks=pytest.mark.slow),
        pytest.param("lib/meson.build", "POWER=1", "POWER=2", 4, marks=pytest.mark.slow),
        pytest.param("lib/meson.build", "'TIMES': 1", "'TIMES': 2", 1, marks=pytest.mark.slow),
    ],
)
def test_review_of_nasm_and_meson(repository, file, old, new, status):
    path = repository.folder / file
    path.write_text(path.read_text().replace(old, new))
    repository.review("main", "x86-avx2", expect=status)


@pytest.mark.slow
def test_the_base_of_a_review_borrows_what_was_configured(tmp_path):
    folder = library(tmp_path / "add", "commands: build/compile_commands.json").parent
    repository = Repository(folder, tmp_path / "out").commit()
    repository.edit("lib/add.c", "i < n", "i != n")
    repository.review("main", "x86-avx2", expect=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new", "status", "said"),
    [
        ("", 1, "no longer in its table"),
        ("    entries[1] = next_fast;\n    entries[2] = abs;\n", 4, "that no function declares"),
    ],
)
def test_review_of_a_change_to_a_table(tmp_path, new, status, said):
    files = {
        "table.h": "extern int (*entries[3])(int);\nvoid plain(void), fast(void);\n",
        "table.c": """#include "table.h"
#include <stdlib.h>
int (*entries[3])(int);
static int next_c(int x) { return x + 1; }
static int next_fast(int x) { return -~x; }
void plain(void) { entries[0] = entries[1] = next_c; }
void fast(void) {
    entries[0] = next_fast;
    entries[1] = next_fast;
}
""",
        "functions.yaml": """headers: [table.h]
sources: [table.c]
flags: [-fno-ipa-icf]
groups:
  table: {reference: {init: [plain()]}, variants: {fast: {init: [fast()]}}}
functions:
  next$at:
    each: {at: 0..1}
    group: table
    entry: entries[$at]
    arguments: ["i32 x 0..9"]
    returns: i32
""",
    }
    repository = Repository(
        write_files(tmp_path / "table", files).parent, tmp_path / "out"
    ).commit()
    repository.edit("table.c", "    entries[1] = next_fast;\n", new)
    repository.review("main", "x86-avx2", expect=status)
    assert said in repository.text
