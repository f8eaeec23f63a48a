"""crosslane compare --program, on a small C++ project."""

import json

import pytest

from support import commit_all, crosslane, edit

FILES = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.21)
project(words CXX)
add_library(words STATIC words.cpp other.cpp)
add_executable(count main.cpp)
target_link_libraries(count words)
""",
    "words.h": "struct Tally { int words; };\nint count_twice(Tally *, const char *, int);\n",
    "words.cpp": """
#include "words.h"
__attribute__((noinline)) int count(Tally *tally, const char *text, int size) {
    unsigned hash = 0;
#pragma GCC unroll 1
    for (int i = 0; i < size; i++)
        hash = hash * 3 + text[i];
    return tally->words = hash;
}
int count_twice(Tally *tally, const char *text, int size) {
    return count(tally, text, size) + count(tally, text + 1, size);
}
int obsolete(int value) { return value * 7; }
""",
    "other.cpp": "int untouched(int value) { return value + 1; }\n",
    "main.cpp": """
#include "words.h"
int main(int size, char **texts) { Tally tally; return count_twice(&tally, *texts, size); }
""",
}


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "words").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    commit_all(folder)
    return folder


def compare(project, *arguments, expect=0):
    out = project.parent / "out"
    options = "--engine", "rootfs", "--out", out
    done = crosslane("compare", "HEAD", ".", *arguments, *options, cwd=project, expect=expect)
    return done, None if expect else json.loads((out / "compare.json").read_text())["programs"]


def test_functions_loops_callers_and_structs_are_listed(project):
    edit(project / "words.cpp", "hash * 3 + text[i]", "hash / (text[i] | 1) + text[i] * size")
    edit(project / "words.cpp", "obsolete(int value) { return value * 7;", "fresh() { return 7;")
    edit(project / "words.h", "int words;", "int words; long lines;")
    done, programs = compare(project, "x86-avx2", "arm-i8mm", "riscv-vl256", "--program", "words")
    for change in programs.values():
        functions = {one["name"].partition("(")[0]: one for one in change["functions"]}
        changes = {name: one["change"] for name, one in functions.items() if name != "count_twice"}
        assert changes == {"count": "modified", "obsolete": "removed", "fresh": "new"}
        count = functions["count"]
        assert count["base"]["loops"] == count["head"]["loops"] == 1
        assert count["head"]["loop_cycles"] > 2 * count["base"]["loop_cycles"] > 0
        assert count["head"]["instructions"] > count["base"]["instructions"]
        assert count["callers"] == ["count_twice(Tally*, char const*, int)"]
        assert change["unchanged_functions"] and count["source"] == "words.cpp"
    assert "Struct Tally grew from 4 to 16 bytes" in done.stdout and "static figures" in done.stdout
    assert done.stdout.startswith("NOT TESTED") and len(done.stdout.splitlines()) < 45


def test_a_moved_line_changes_no_function_of_a_program(project):
    edit(project / "words.cpp", "#include", "// A comment.\n#include")
    _, programs = compare(project, "x86-avx2", "--program", "count")
    assert not programs["x86-avx2"]["functions"] and not programs["x86-avx2"]["structs"]


@pytest.mark.parametrize(
    ("name", "message"), [("word", "words"), ('a" b)', "no name of a CMake target")]
)
def test_an_unknown_target_is_refused(project, name, message):
    done, _ = compare(project, "x86-avx2", "--program", name, expect=2)
    assert message in done.stderr.rpartition(str(project))[2]
