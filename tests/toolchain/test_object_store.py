"""Build folders share their objects, and content alone still decides what a program is."""

import shutil
import uuid

import pytest

from crosslane.support.errors import BuildError
from crosslane.support.paths import cache_dir
from crosslane.toolchain import object_store
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options

# The launcher notes each real compilation.
LISTS = """
cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_WORKS ON)
project(sum C)
set(CMAKE_C_COMPILER_LAUNCHER sh ${CMAKE_SOURCE_DIR}/note.sh)
add_executable(sum main.c tens.c)
target_include_directories(sum PRIVATE first second)
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS ONES=${ONES})
"""
SOURCES = {
    "CMakeLists.txt": LISTS,
    "note.sh": 'for last; do :; done; basename "$last" .c >>../compiled; exec "$@"',
    "main.c": "int tens(void);\nint main(void) { return tens() + ONES; }",
    "tens.c": '#include "tens.h"\nint tens(void) { return TENS; }',
    "second/tens.h": "#define TENS 10",
}


class Folders:
    def __init__(self, engine, matrix):
        self.engine, self.name = engine, f"test {uuid.uuid4().hex}"
        self.options = cross_options(matrix.compiler("gcc"), matrix.targets["riscv-scalar"].arch)
        self.path = cache_dir() / "work" / engine.name / self.name

    def build(self, slot, changes=None, ones=1, toolchain="one"):
        """The program's exit status, and the files that were compiled, in order."""
        files = {f"p/{name}": text.encode() for name, text in (SOURCES | (changes or {})).items()}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.engine, "work", self.engine.work / self.name)
            with open_build_folder(self.engine, slot, toolchain=toolchain) as folder:
                folder.configure(files, "p", self.options | {"ONES": str(ones)})
                (self.path / slot / "compiled").write_text("")
                folder.build("Building", ["-j1"])
        status = self.engine.run(["qemu-riscv64", f"{folder.path}/build/sum"]).status
        return status, (self.path / slot / "compiled").read_text().split()


@pytest.fixture(scope="module")
def folders(engine, matrix):
    made = Folders(engine, matrix)
    assert made.build("first") == (11, ["main", "tens"])
    yield made
    shutil.rmtree(made.path)


def test_only_what_the_options_change_is_compiled(folders):
    assert folders.build("other options", ones=2) == (12, ["main"])
    assert folders.build("other options", ones=2) == (12, [])
    # A shared object still depends on its headers, and on those that could hide them.
    assert folders.build("other options", {"second/tens.h": "#define TENS 20"}, 2) == (22, ["tens"])
    assert folders.build("other options", ones=2) == (12, [])
    assert folders.build("other options", {"first/tens.h": "#define TENS 30"}, 2) == (32, ["tens"])


def test_another_toolchain_shares_nothing_and_the_largest_source_is_first(folders):
    longer = {"tens.c": SOURCES["tens.c"] + "\n" * 100}
    assert folders.build("other toolchain", longer, toolchain="two") == (11, ["tens", "main"])


def test_a_failed_build_stores_no_object_under_a_command_that_did_not_make_it(folders):
    lists = {"CMakeLists.txt": LISTS.replace("${ONES}", "7")}
    with pytest.raises(BuildError):
        folders.build("first", lists | {"tens.c": "no C" + "\n" * 100})
    assert folders.build("first", lists) == (17, ["main"])


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["reads-*", "[0-9a-f]*-*"])
def test_a_damaged_store_heals(folders, pattern):
    for path in folders.path.glob(f"objects/*/{pattern}"):
        path.write_bytes(path.read_bytes()[:-9])
    assert folders.build(uuid.uuid4().hex) == (11, ["main", "tens"])
    assert folders.build(uuid.uuid4().hex) == (11, [])


def test_the_store_keeps_to_its_size(folders, monkeypatch):
    monkeypatch.setattr(object_store, "MAX_BYTES", 3000)
    assert folders.build("first", {"second/tens.h": "#define TENS 40"})[0] == 41
    assert 0 < sum(path.stat().st_size for path in folders.path.glob("objects/*/*")) <= 3000
