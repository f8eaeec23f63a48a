"""Functions and structs, in binaries that differ in one known way."""

import shutil

import pytest

from crosslane.subjects import default_subject
from crosslane.subjects.build import build_runner
from crosslane.subjects.kinds.library import BundledLibrary
from crosslane.tools.compare.functions import compare_functions
from crosslane.tools.compare.sides import reached_by_change
from crosslane.tools.compare.structs import compare_structs
from crosslane.trace.binary import Binary
from fetched_targets import ONE_OF_EACH, slow_if_fetched
from support import copy_library, edit

# In a file that is linked early, so that the other functions and their data all move.
BALLAST = """
const char planted_table[5001] = {1};
char planted_state[3001];
int planted_function(int i) { return planted_table[i] + planted_state[i] * 77; }
"""


@pytest.mark.parametrize(
    "name", slow_if_fetched(["x86-avx2", "arm-i8mm", "riscv-vl256", *ONE_OF_EACH])
)
def test_moved_addresses_are_no_change(tmp_path, engine, matrix, name):
    library = copy_library(tmp_path)
    edit(library / "kernels/rows.c", "cl_status ", f"{BALLAST}\ncl_status ")
    target = matrix.targets[name]
    base, head = (
        Binary(
            build_runner(engine, BundledLibrary.load(folder), target, matrix.compiler("gcc")).path
        )
        for folder in (BundledLibrary.default_folder(), library)
    )
    assert base.addresses["cl_dot"] != head.addresses["cl_dot"]
    difference = compare_functions(engine, target.arch, base, head, lambda _: True)
    assert difference.names == {"planted_function"}
    assert difference.unchanged == sum(function.in_subject for function in base.functions) > 0


def test_a_change_reaches_the_units_that_include_it(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/pool.h", "#pragma", "// A remark.\n#pragma")
    is_reached = reached_by_change(default_subject(), BundledLibrary.load(library))
    assert is_reached("native/kernels/mul_mat.c") and not is_reached("native/kernels/rows.c")
    shutil.copy(library / "CMakeLists.txt", library / "flags.cmake")
    assert reached_by_change(default_subject(), BundledLibrary.load(library))(
        "native/kernels/rows.c"
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("int a, b;", "int a, c;", None),
        ("int a, b;", "int b, a;", "b moved from offset 4 to 0"),
        ("int a; short b[2];", "int a; short b[4];", "b went from short int[2] (4 bytes) to"),
        ("int a : 3, b : 4;", "int a : 5, b : 4;", "a went from int (3 bits) to int (5 bits)"),
        ("int a; union { int b; };", "int a; union { int b; long c; };", "c is new (long int"),
        ("char *a; int b;", "int b;", "a is gone (char *, 8 bytes at offset 0)"),
    ],
)
def test_a_layout_change_names_its_cause(tmp_path, engine, before, after, expected):
    for name, fields in ("base", before), ("head", after):
        source = f"namespace kv {{ struct cell {{ {fields} }}; }} kv::cell one;"
        script = 'mkdir ggml && cat >ggml/a.cpp && "$@" && cat a.so'
        command = ["x86_64-linux-gnu-g++", "-g", "-shared", "-nostdlib", "ggml/a.cpp", "-o", "a.so"]
        built = engine.check(["sh", "-c", script, "sh", *command], stdin=source.encode())
        (tmp_path / name).write_bytes(built.stdout)
    changes = compare_structs(tmp_path / "base", tmp_path / "head", lambda _: True)
    found = [(one["name"], one["fields"][0][: len(expected or "")]) for one in changes]
    assert found == ([("kv::cell", expected)] if expected else [])
