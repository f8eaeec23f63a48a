"""Every command with its default options, on every kind of subject that it takes.

Other tests pass -k to save time, and so miss what only the whole of a subject does.
"""

import json
from dataclasses import dataclass

import pytest

from crosslane.cli import COMMANDS
from crosslane.config.matrix import load_matrix
from crosslane.subjects import SUBJECTS
from functions_support import copy_example
from model_support import write_tiny_gpt2
from review_support import Repository
from support import copy_ggml, copy_library, crosslane

TARGET = "x86-avx2"
# For each kind of subject: a file, its text, that text with a fault, and what it follows.
FAULTS = {
    "functions": ("src/pixels_avx2.c", "sums[0] +", "1 + sums[0] +", ""),
    "native": ("kernels/x86/q8_0.c", "return ", "return 1.0f + ", "float cl_dot_q8_0_"),
    "ggml": ("src/ggml-quants.c", "qs[j]*d", "qs[j]*d + 1", "void dequantize_row_q8_0("),
    "ik_llama": ("src/ggml-quants.c", "qs[j]*d", "qs[j]*d + 1", "void dequantize_row_q8_0("),
}
TREES = {"ggml": "llama_cpp", "ik_llama": "ik_llama_cpp"}
KINDS = [
    pytest.param(name, marks=() if name == "functions" else pytest.mark.slow) for name in SUBJECTS
]
WITHOUT_A_SUBJECT = {"list", "doctor", "run", "ctest"}


@dataclass
class Subject(Repository):
    kind: str

    def run(self, command, *arguments, expect):
        """Returns what it printed. `expect` has the statuses that are verdicts on this subject."""
        words = command, *arguments, f"--{SUBJECTS[self.kind].option}", self.folder
        done = crosslane(*words, "--engine", "rootfs", cwd=self.out.parent)
        assert done.returncode in expect, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout

    def read(self, name):
        return json.loads((self.out / name).read_text())


@pytest.fixture(params=KINDS)
def subject(request, tmp_path):
    if (kind := request.param) in TREES:
        folder = copy_ggml(request.getfixturevalue(TREES[kind]), tmp_path)
    else:
        folder = {"functions": copy_example, "native": copy_library}[kind](tmp_path)
    return Subject(folder, tmp_path / "reports", kind).commit()


def test_no_command_is_left_out():
    tested = {word for name in globals() if name.startswith("test_") for word in name.split("_")}
    assert set(COMMANDS) - tested == WITHOUT_A_SUBJECT


def test_test_report_and_repro(subject):
    subject.edit(*FAULTS[subject.kind])
    subject.run("test", TARGET, expect=[1])
    crosslane("report", "reports", "--out", "merged", cwd=subject.out.parent, expect=1)
    replayed = crosslane("repro", "merged", "--engine", "rootfs", cwd=subject.out.parent, expect=1)
    assert "FAIL: wrong-value, as recorded" in replayed.stdout


def test_review(subject):
    subject.edit(*FAULTS[subject.kind])
    subject.run("review", TARGET, expect=[1])
    assert subject.read("review.json")["findings"]


def test_compare(subject):
    subject.run("compare", "HEAD", "HEAD", TARGET, expect=[0])
    assert subject.read("compare.json")["targets"][TARGET]["workloads"]


def test_bench(subject):
    subject.run("bench", TARGET, expect=[0])
    assert subject.read("bench.json")["rows"]


def test_coverage(subject):
    assert TARGET in subject.run("coverage", TARGET, expect=[0])
    assert subject.read("coverage.json")


def test_mutate(subject):
    subject.run("mutate", TARGET, expect=[0])
    assert TARGET in subject.read("mutation.json")["targets"]


def test_init(subject):
    assert "Wrote matrix.yaml" in subject.run("init", TARGET, expect=[0])
    listed = load_matrix(subject.out.parent / "matrix.yaml").untested
    assert ("src/ggml-cpu/spacemit" in listed) == (subject.kind == "ggml")


def test_drift(subject, tmp_path):
    """On a small model. Declared functions have no products, and the fork has no portable code."""
    arguments = TARGET, "--model", write_tiny_gpt2(tmp_path / "model")
    if subject.kind in ("functions", "ik_llama"):
        subject.run("drift", *arguments, expect=[2])
    else:
        subject.run("drift", *arguments, expect=[0])
        assert subject.read("drift.json")["rows"]
