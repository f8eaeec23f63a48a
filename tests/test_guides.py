"""The guides' own code, put into a copy of crosslane where they say, does what they say."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT, crosslane, edit, environment, failed_cases, run_test

TINY = """
#include <math.h>
void tiny_silu(const float *x, float *y, int n) {
    for (int i = 0; i < n; i++) y[i] = (float)(x[i] / (1 + exp(-x[i])));
}
"""


@pytest.fixture
def top(tmp_path):
    for name in "ci", "native", "containers":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "matrix.yaml", tmp_path)
    return tmp_path


def section(heading):
    return (ROOT / "docs/extending.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]


def blocks(guide):
    return re.findall(r"```(?!sh|text)\w+\n(.*?)```", section(guide), re.DOTALL)


def put(top, guide, *files):
    for name, code in zip(files, blocks(guide), strict=False):
        assert f"`{name}`" in section(guide)
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text(code)
    return {"cwd": top, "PYTHONPATH": top / "ci"}


@pytest.mark.xdist_group("ggml")
def test_an_operation_takes_one_file_and_one_row(top, llama_cpp):
    inside = put(top, "An operation", "ci/crosslane/ops/operations/sqr.py")
    _, function, row = blocks("An operation")
    table = "const xl_operation xl_operations[] = {"
    edit(top / "native/runner/ggml/operations.c", table, function + table + row)
    arguments = "x86-avx2", "--ggml", llama_cpp, "-k", "sqr"
    _, results = run_test(top / "out", *arguments, expect=0, **inside)
    cases = results["targets"]["x86-avx2"]["cases"]
    assert len(cases) > 100 and {case["verdict"] for case in cases} <= {"exact", "within"}


def test_a_subject_takes_one_file_and_its_adapter(top):
    adapter = "native/runner/tiny/adapter.c", "native/runner/tiny/subject.cmake"
    inside = put(top, "A subject", "ci/crosslane/subjects/kinds/tiny.py", *adapter)
    (top / "tiny").mkdir()
    (top / "tiny/tiny.c").write_text(TINY.replace("i < n", "i < n - (n == 17)"))
    arguments = "x86-scalar", "--tiny", "tiny", "-k", "random"
    _, results = run_test(top / "out", *arguments, expect=1, **inside)
    assert [case["shape"]["k"] for case in failed_cases(results, "x86-scalar")] == [17]
    crosslane("repro", "out", "--engine", "rootfs", expect=1, **inside)
    (top / "tiny/tiny.c").write_text(TINY)
    mended = "--rebuild", "--tiny", "tiny"
    crosslane("repro", "out", "--engine", "rootfs", *mended, expect=0, **inside)


def test_an_architecture_takes_one_file_to_reach_the_matrix_and_the_toolchain(top):
    inside = put(top, "An architecture", "ci/crosslane/arch/sparc64.py")
    edit(top / "matrix.yaml", "targets:\n", blocks("An architecture")[1])
    listed = json.loads(crosslane("list", "--json", expect=0, **inside).stdout)[0]
    assert (listed["arch"], listed["features"]) == ("sparc64", ["vis"])
    script = """
from crosslane.config.matrix import load_matrix
from crosslane.toolchain.cmake import cross_options
matrix = load_matrix()
print(*cross_options(matrix.compiler("gcc"), matrix.targets["sparc-vis"].arch).values())
print(*matrix.targets["sparc-vis"].arch.packages)
"""
    said = subprocess.check_output(
        [sys.executable, "-c", script], cwd=top, env=environment(PYTHONPATH=top / "ci"), text=True
    )
    assert {"sparc64", "sparc64-linux-gnu-gcc", "g++-sparc64-linux-gnu"} <= {*said.split()}
