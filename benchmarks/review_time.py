"""Time `crosslane review` from an edit to its verdict, beside `test --baseline`.

python benchmarks/review_time.py LLAMA_CPP [TARGET ...]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from crosslane.config.matrix import load_matrix
from crosslane.subjects import recognise
from crosslane.subjects.build import build_runner
from crosslane.toolchain.engines import choose_engine
from machine import machine_name

ROOT = Path(__file__).resolve().parents[1]
KERNELS = "ggml/src/ggml-cpu/arch/riscv/quants.c"
FUNCTION = "void ggml_vec_dot_q4_0_q8_0("


def timed(tree: Path, *arguments: str) -> float:
    command = [sys.executable, "-P", "-m", "crosslane", *arguments, "--engine", "rootfs"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "ci")}
    start = time.monotonic()
    done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, check=False)
    if done.returncode:
        sys.exit((done.stdout + done.stderr).decode())
    return time.monotonic() - start


def edit(tree: Path, original: str) -> None:
    """A right change to one dot product, which no cache has seen."""
    at = original.index("*s = sumf;", original.index(FUNCTION))
    limit = 2**24 + uuid.uuid4().int % 2**24
    (tree / KERNELS).write_text(f"{original[:at]}n %= {limit}; {original[at:]}")


def compiling(tree: Path, names: list[str]) -> float:
    matrix = load_matrix(ROOT / "matrix.yaml")
    subject = recognise(tree)
    with choose_engine("rootfs") as engine:
        start = time.monotonic()
        for target in matrix.select(names):
            build_runner(engine, subject, target, matrix.compiler("gcc"))
        return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("targets", nargs="*", help="default: those that review chooses")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tree, out = Path(name, "tree"), Path(name, "out")
        shutil.copytree(arguments.llama_cpp / "ggml", tree / "ggml")
        (tree / "README.md").write_text("ggml\n")
        git = ["git", "-C", str(tree), "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in ["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]:
            subprocess.run([*git, *command], check=True)
        review = "review", "main", *arguments.targets, "--out", str(out)
        original = (tree / KERNELS).read_text()

        (tree / "README.md").write_text("The ggml library\n")
        docs = max(timed(tree, *review) for _ in range(3))
        edit(tree, original)
        first = timed(tree, *review)
        targets = json.loads((out / "review.json").read_text())["targets"]
        edit(tree, original)
        later = timed(tree, *review)
        edit(tree, original)
        build = compiling(tree, targets)
        edit(tree, original)
        whole = timed(
            tree, "test", *targets, "--ggml", ".", "--baseline", "main", "--out", str(out)
        )

    print(f"On {', '.join(targets)}, on {machine_name()}")
    print(f"A change to docs alone: {docs:.1f} s at worst, of three")
    print(f"test --baseline: {whole:.1f} s")
    print(f"The first review, which probes all cases: {first:.1f} s")
    print(f"A later review: {later:.1f} s, or {later / whole:.2f} of test --baseline")
    print(f"The build alone: {build:.1f} s, so the review adds {later - build:.1f} s")


if __name__ == "__main__":
    main()
