"""Time crosslane's verdicts in this checkout and in another revision, in turns, on an idle machine.

python benchmarks/verdict_time.py --llama-cpp DIR --numkong DIR [WORK ...]
"""

import argparse
import io
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml

from crosslane.config.matrix import load_matrix
from crosslane.reports.terminal import print_table
from crosslane.subjects import recognise
from crosslane.subjects.build import build_runner
from crosslane.toolchain.engines import choose_engine
from machine import machine_name

ROOT = Path(__file__).resolve().parents[1]
TARGET = "riscv-vl256"
KERNELS = "ggml/src/ggml-cpu/arch/riscv/quants.c"
DOT_PRODUCTS = "q4_0_q8_0", "q4_1_q8_1", "q5_0_q8_0", "q5_1_q8_1", "q8_0_q8_0"
FUNCTIONS = 100
_COMPILERS = "cc1", "cc1plus", "as", "ld", "collect2", "cmake", "ninja"
_WARM_UP = "--shard", "1/64"


class Run(NamedTuple):
    seconds: float
    megabytes: float


def edit(tree: Path, product: str = DOT_PRODUCTS[0]) -> None:
    """A right change to one dot product, which no cache has seen."""
    text = (tree / KERNELS).read_text()
    at = text.index("*s = sumf;", text.index(f"void ggml_vec_dot_{product}("))
    limit = 2**24 + uuid.uuid4().int % 2**24
    (tree / KERNELS).write_text(f"{text[:at]}n %= {limit}; {text[at:]}")


def _megabytes(process: psutil.Process) -> float:
    """Of all its processes but the compiler's, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                if member.name().rpartition("-")[2] not in _COMPILERS:
                    total += member.memory_full_info().pss
    return total / 1e6


def _git(tree: Path, *arguments: str) -> None:
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    subprocess.run(["git", "-C", str(tree), *identity, *arguments], check=True)


@dataclass(frozen=True)
class Side:
    checkout: Path
    folder: Path  # for its trees and reports
    given: argparse.Namespace

    def run(self, *arguments: str | Path, cwd: Path | None = None, worst: int = 1) -> Run:
        options = "--engine", "rootfs", "--out", self.folder / "out"
        command = [sys.executable, "-P", "-m", "crosslane", *arguments, *options]
        # An installed package has its bytecode.
        environment = os.environ | {
            "PYTHONPATH": str(self.checkout / "ci"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        start, peak = time.monotonic(), 0.0
        with (
            (self.folder / "log").open("w") as log,
            subprocess.Popen(
                command, cwd=cwd or self.checkout, env=environment, stdout=log, stderr=log
            ) as child,
        ):
            while child.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1 if time.monotonic() - start < 0.3 else 0.5)
                with suppress(psutil.Error):
                    peak = max(peak, _megabytes(psutil.Process(child.pid)))
        if child.returncode > worst:
            sys.exit((self.folder / "log").read_text())
        return Run(time.monotonic() - start, peak)

    def tests(self, *arguments: str | Path, warm_up: tuple[str, ...] = ()) -> Iterator[Run]:
        self.run("test", *arguments, *warm_up)
        while True:
            yield self.run("test", *arguments)

    def tree(self) -> Path:
        """A repository of llama.cpp's ggml and its tests, without edits."""
        if not (tree := self.folder / "tree").exists():
            shutil.copytree(self.given.llama_cpp / "ggml", tree / "ggml")
            (tree / "tests").mkdir()
            shutil.copy(self.given.llama_cpp / "tests/test-backend-ops.cpp", tree / "tests")
            (tree / "README.md").write_text("ggml\n")
            for command in ["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]:
                _git(tree, *command)
            edit(tree)
            self.run("review", "main", TARGET, cwd=tree, worst=0)
        _git(tree, "checkout", "-q", ".")
        return tree


def main_job(side: Side) -> Iterator[Run]:
    return side.tests(TARGET)


def audit(side: Side) -> Iterator[Run]:
    return side.tests(TARGET, "--ggml", side.given.llama_cpp)


def default_audit(side: Side) -> Iterator[Run]:
    return side.tests("--ggml", side.given.llama_cpp)


def same_base(side: Side) -> Iterator[Run]:
    while True:
        edit(tree := side.tree())
        yield side.run("review", "main", TARGET, cwd=tree, worst=0)


def moved_base(side: Side) -> Iterator[Run]:
    """The new commit changes another dot product, so the base must be compiled too."""
    for product in itertools.cycle(DOT_PRODUCTS[1:]):
        edit(tree := side.tree(), product)
        _git(tree, "commit", "-qam", "Move")
        edit(tree)
        yield side.run("review", "main", TARGET, cwd=tree, worst=0)


def docs(side: Side) -> Iterator[Run]:
    while True:
        ((tree := side.tree()) / "README.md").write_text("The ggml library\n")
        yield side.run("review", "main", cwd=tree, worst=0)


def functions(side: Side) -> Iterator[Run]:
    shutil.copytree(side.given.numkong, side.folder / side.given.numkong.name)
    declared = yaml.safe_load((ROOT / "examples/released/numkong.yaml").read_text())
    declared["functions"] = dict(itertools.islice(declared["functions"].items(), FUNCTIONS))
    (path := side.folder / "functions.yaml").write_text(yaml.safe_dump(declared))
    return side.tests("--functions", path, warm_up=_WARM_UP)


def compiler_seconds(side: Side) -> float:
    """From the same edit to one linked runner."""
    matrix = load_matrix(ROOT / "matrix.yaml")
    edit(tree := side.tree())
    subject = recognise(tree)
    with choose_engine("rootfs") as engine:
        start = time.monotonic()
        build_runner(engine, subject, matrix.targets[TARGET], matrix.compiler("gcc"))
        return time.monotonic() - start


WORKS: dict[str, Callable[[Side], Iterator[Run]]] = {
    work.__name__.replace("_", "-"): work
    for work in (main_job, audit, same_base, moved_base, docs, functions, default_audit)
}


def _row(name: str, rounds: list[tuple[Run, ...]]) -> list[str]:
    old, new = (
        statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True)
    )
    ratios = sorted(now.seconds / before.seconds for before, now in rounds)
    peak = max(now.megabytes for _, now in rounds)
    shares = f"{statistics.median(ratios):.2f}", f"{ratios[-1]:.2f}"
    return [name, f"{old:.1f}", f"{new:.1f}", *shares, f"{peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "works", nargs="*", metavar="WORK", help=f"of {', '.join(WORKS)}; default: all but the last"
    )
    add("--against", default="304108b", metavar="REVISION")
    add("--rounds", type=int, default=3)
    add("--llama-cpp", type=lambda text: Path(text).resolve(), help="a llama.cpp checkout")
    add("--numkong", type=lambda text: Path(text).resolve(), help="numkong-7.8.7, unpacked")
    given = parser.parse_args()
    names = given.works or [
        name
        for name in list(WORKS)[:-1]
        if name == "main-job" or (given.numkong if name == "functions" else given.llama_cpp)
    ]
    print(f"On {machine_name()}, against {given.against}")
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", given.against])
    with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(Path(name, "checkout"))
        sides = [
            Side(checkout, Path(tempfile.mkdtemp(dir=name)), given)
            for checkout in (Path(name, "checkout"), ROOT)
        ]
        rounds = {}
        for work in names:
            pairs = zip(*map(WORKS[work], sides), strict=False)
            rounds[work] = list(itertools.islice(pairs, given.rounds))
            print(*_row(work, rounds[work]), file=sys.stderr)
        header = ["work", "then, s", "now, s", "ratio", "worst ratio", "now, MB"]
        print_table(header, list(map(_row, rounds, rounds.values())))
        if "same-base" in rounds:
            print(f"The build of one such edit alone: {compiler_seconds(sides[1]):.1f} s")
        if {"audit", "moved-base"} <= rounds.keys():
            pairs = zip(rounds["audit"], rounds["moved-base"], strict=True)
            share = statistics.median(now.seconds / whole.seconds for (whole, _), (_, now) in pairs)
            print(f"A review on a moved base takes {share:.2f} of that revision's audit")


if __name__ == "__main__":
    main()
