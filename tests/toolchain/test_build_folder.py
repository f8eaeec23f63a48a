"""The program is always that of the sources, and no more is compiled than has to be."""

import os
import re
import shutil
import struct
import subprocess
import time
import uuid

import pytest

from crosslane.support import progress
from crosslane.support.errors import BuildError
from crosslane.support.paths import cache_dir
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options
from crosslane.toolchain.mirror import mirror

HOUR = 3600 * 10**9
LISTS = """
cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_WORKS ON)
project(sum C)
set(THOUSANDS 1000 CACHE STRING "")
file(GLOB parts parts/*.c)
add_library(parts STATIC ${parts})
target_include_directories(parts PRIVATE first second)
add_executable(sum main.c)
target_compile_definitions(sum PRIVATE THOUSANDS=${THOUSANDS})
target_link_libraries(sum parts)
"""
SOURCES = {
    "CMakeLists.txt": LISTS,
    "main.c": "int printf(const char *, ...), ones(void), tens(void);\n"
    'int main(void) { printf("%d", THOUSANDS + tens() + ones()); }',
    "parts/ones.c": "int ones(void) { return 1; }",
    "parts/tens.c": '#include "tens.h"\n#if __has_include("more.h")\n#define MORE 100\n#else\n'
    "#define MORE 0\n#endif\nint tens(void) { return TENS + MORE; }",
    "second/tens.h": "#define TENS 10",
}
TWO = {"parts/ones.c": "int ones(void) { return 2; }"}


class Project:
    def __init__(self, engine, matrix):
        self.engine, self.slot = engine, f"test {uuid.uuid4().hex}"
        self.options = cross_options(matrix.compiler("gcc"), matrix.targets["riscv-scalar"].arch)
        self.inside = engine.work / self.slot
        self.path = cache_dir() / "work" / engine.name / self.slot

    def files(self, changes):
        return {f"p/{name}": text.encode() for name, text in (SOURCES | changes).items()}

    def build(self, changes=None):
        """What the program prints, and the files that were compiled."""
        with open_build_folder(self.engine, self.slot) as folder:
            folder.configure(self.files(changes or {}), "p", self.options)
            before = self.objects()
            folder.build("Building")
        compiled = {path.name[:-4] for path, _ in self.objects() - before}
        return int(self.engine.check(["qemu-riscv64", f"{self.inside}/build/sum"]).text), compiled

    def objects(self):
        return {(path, path.stat().st_mtime_ns) for path in self.path.rglob("*.c.o")}

    def shift_times(self, shift):
        log, deps = self.path / "build/.ninja_log", self.path / "build/.ninja_deps"
        shifted = re.sub(r"\t(\d{15,})\t", lambda m: f"\t{int(m[1]) + shift}\t", log.read_text())
        log.write_text(shifted)
        records, at = bytearray(deps.read_bytes()), 16
        while at < len(records):
            (size,) = struct.unpack_from("<I", records, at)
            if size >> 31:
                (recorded,) = struct.unpack_from("<q", records, at + 8)
                struct.pack_into("<q", records, at + 8, recorded + shift)
            at += 4 + (size & 0x7FFFFFFF)
        deps.write_bytes(records)
        for path in self.path.rglob("*"):
            os.utime(path, ns=(path.stat().st_mtime_ns + shift,) * 2)


@pytest.fixture(scope="module")
def shared_project(engine, matrix):
    project = Project(engine, matrix)
    yield project
    shutil.rmtree(project.path)


@pytest.fixture
def project(shared_project):
    assert shared_project.build()[0] == 1011
    return shared_project


@pytest.mark.parametrize("shift", [HOUR, -HOUR])
def test_times_decide_nothing(project, shift):
    project.shift_times(shift)
    assert project.build(TWO) == (1012, {"ones"})
    project.shift_times(shift)
    assert project.build(TWO) == (1012, set())
    project.shift_times(shift)
    assert project.build(TWO | {"second/tens.h": "#define TENS 20"}) == (1022, {"tens"})


def test_a_toolchain_from_the_future(project):
    module = project.path.with_suffix(".cmake")
    module.write_text("")
    os.utime(module, ns=(time.time_ns() + HOUR,) * 2)
    lists = f'{LISTS}include("{project.inside}.cmake")'
    try:
        assert project.build(TWO | {"CMakeLists.txt": lists}) == (1012, {"ones"})
    finally:
        module.unlink()


def test_a_restored_cache_compiles_only_what_changed(project, tmp_path):
    shutil.move(project.path, tmp_path / "saved")
    shutil.copytree(tmp_path / "saved", project.path, copy_function=shutil.copy)
    assert project.build(TWO) == (1012, {"ones"})


@pytest.mark.parametrize(
    ("changes", "answer", "compiled"),
    [
        ({"CMakeLists.txt": LISTS.replace("1000", "2000")}, 2011, {"main"}),
        ({"first/tens.h": "#define TENS 30"}, 1031, {"tens"}),
        ({"first/more.h": ""}, 1111, {"tens"}),
        (
            {"parts/ones.c": "", "parts/new.c": "int ones(void) { return 5; }"},
            1015,
            {"ones", "new"},
        ),
    ],
    ids=["a cached default", "a hiding header", "a header that is asked for", "a globbed file"],
)
def test_changes_that_ninja_cannot_see(project, changes, answer, compiled):
    assert project.build(changes) == (answer, compiled)
    assert project.build() == (1011, compiled - {"new"})


@pytest.mark.parametrize(
    "pattern", ["ones.c", "tens.c.o", "libparts.a", "sum", "build.ninja", ".ninja_*", "*.json"]
)
def test_damage_heals(project, pattern):
    damaged = list(project.path.rglob(pattern))
    assert damaged
    for path in damaged:
        status = path.stat()
        half = status.st_size // 2
        path.write_bytes(path.read_bytes()[:half].ljust(status.st_size, b"?"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.build()[0] == 1011
    assert project.build({"second/tens.h": "#define TENS 20"}) == (1021, {"tens"})


def test_a_failed_build_forgets_no_change(project):
    header = {"second/tens.h": "#define TENS 20"}
    with pytest.raises(BuildError, match="no_such_name"):
        project.build(header | {"parts/ones.c": "int ones = no_such_name;"})
    project.shift_times(HOUR)
    answer, compiled = project.build(header)
    assert answer == 1021
    assert "main" not in compiled


def test_no_object_is_kept_that_the_ledger_does_not_vouch_for(project):
    changes = TWO | {"second/tens.h": "#define TENS 20"}
    with open_build_folder(project.engine, project.slot) as folder:
        folder.configure(project.files(changes), "p", project.options)
    objects = "CMakeFiles/parts.dir/parts"
    project.engine.check(["ninja", "-C", f"{project.inside}/build", f"{objects}/ones.c.o"])
    (project.path / "build" / objects / "tens.c.o").write_bytes(b"\x7fELF")
    assert project.build(changes) == (1022, {"ones", "tens"})


def test_an_interrupted_build_keeps_its_finished_objects(project, monkeypatch):
    def interrupt_after_the_archive(bar, done, total):
        if done == 3:
            raise KeyboardInterrupt

    changes = TWO | {"second/tens.h": "#define TENS 20"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress.Bar, "move_to", interrupt_after_the_archive)
        project.build(changes)
    assert project.build(changes) == (1022, set())


def test_a_run_that_was_killed_after_it_sent_the_sources(project):
    mirror(project.engine, project.files(TWO), project.inside, {})
    project.shift_times(HOUR)
    assert project.build(TWO) == (1012, {"ones"})


def test_a_log_names_the_file_that_is_being_compiled(project, monkeypatch):
    pipe, lines = project.path / "pipe", []
    os.mkfifo(pipe)
    deadline = time.monotonic() + 60

    def log(line):
        lines.append(line)
        if pipe.exists() and ("ones.c" in line or time.monotonic() > deadline):
            subprocess.run(["sh", "-c", 'exec 3>"$0"; rm "$0"', pipe], check=True, timeout=60)

    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(progress, "say", log)
    slow = {"parts/ones.c": f'#include "{project.inside}/pipe"\n' + SOURCES["parts/ones.c"]}
    project.build(slow | {"second/tens.h": "#define TENS 20"})
    assert any(
        re.fullmatch(r"Building: .*compiling parts/ones.c.*, \d:\d\d elapsed", x) for x in lines
    )
