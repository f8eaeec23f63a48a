"""Time `crosslane test`. Run it on an idle machine.

python benchmarks/main_job.py [--engine NAME] [--first-run] [--ggml DIR]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from crosslane.reports.terminal import print_table
from crosslane.support.paths import native_dir
from machine import machine_name

RUNS = 3


@dataclass(frozen=True)
class Run:
    seconds: float
    building_seconds: float
    megabytes: float
    cases: int


def _memory(process: psutil.Process) -> float:
    """Of the whole process tree, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total / 1e6


def timed(folder: Path, *arguments: str, cache: Path | None = None) -> Run:
    command = [sys.executable, "-m", "crosslane", "test", *arguments, "--out", str(folder / "out")]
    environment = os.environ | ({"CROSSLANE_CACHE": str(cache)} if cache else {})
    start, peak, building = time.monotonic(), 0.0, 0.0
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as run:
        process, looked = psutil.Process(run.pid), start
        while run.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.25)
            peak, since, looked = max(peak, _memory(process)), looked, time.monotonic()
            with suppress(psutil.Error):
                if any(child.name() == "ninja" for child in process.children(recursive=True)):
                    building += looked - since
    seconds = time.monotonic() - start
    if run.returncode > 1:
        sys.exit(f"exit {run.returncode}: {' '.join(command)}")
    targets = json.loads((folder / "out/results.json").read_text())["targets"]
    return Run(seconds, building, peak, sum(len(one["cases"]) for one in targets.values()))


def typical(folder: Path, *arguments: str, edited: Path | None = None) -> Run:
    """The run of median length. One run says little on a virtual machine."""
    runs = []
    for _ in range(RUNS):
        if edited:
            edited.write_text(edited.read_text() + f"// {time.time_ns()}\n")
        runs.append(timed(folder, *arguments))
    return sorted(runs, key=lambda run: run.seconds)[RUNS // 2]


def after_an_edit(folder: Path, source: Path, *arguments: str) -> Run:
    timed(folder, *arguments)
    return typical(folder, *arguments, edited=source)


def library_runs(folder: Path, engine: list[str]) -> dict[str, Run]:
    timed(folder, *engine, "-k", "silu")
    copy = Path(shutil.copytree(native_dir(), folder / "native"))
    edited = "riscv-vl256", *engine, "--kernels", str(copy), "-k", "vec_dot and q6_K"
    return {
        "riscv-vl256, warm": typical(folder, "riscv-vl256", *engine),
        "a tenth of its cases": typical(folder, "riscv-vl256", *engine, "--shard", "1/10"),
        "the default four, warm": typical(folder, *engine),
        "edit to verdict": after_an_edit(folder, copy / "kernels/riscv/vl256.c", *edited),
    }


def ggml_runs(folder: Path, engine: list[str], tree: Path) -> dict[str, Run]:
    copy = Path(shutil.copytree(tree / "ggml", folder / "ggml"))
    audit = "riscv-vl256", *engine, "--ggml", str(copy)
    timed(folder, *audit, "-k", "silu")
    kernels = copy / "src/ggml-cpu/arch/riscv/quants.c"
    return {
        "ggml on riscv-vl256, warm": typical(folder, *audit),
        "ggml, edit to verdict": after_an_edit(folder, kernels, *audit, "-k", "vec_dot and q6_K"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="rootfs")
    parser.add_argument("--first-run", action="store_true", help="also with an empty cache")
    parser.add_argument("--ggml", type=Path, metavar="DIR", help="also a llama.cpp checkout")
    arguments = parser.parse_args()
    engine = ["--engine", arguments.engine]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = library_runs(folder, engine)
        if arguments.first_run:
            runs["first run"] = timed(folder, "riscv-vl256", *engine, cache=folder / "cache")
        if arguments.ggml:
            runs |= ggml_runs(folder, engine, arguments.ggml)
    rows = [
        [
            name,
            f"{run.cases:,}",
            f"{run.seconds:.1f}",
            f"{run.building_seconds:.1f}",
            f"{run.megabytes:.0f}",
        ]
        for name, run in runs.items()
    ]
    print_table(["run", "cases", "seconds", "of them building", "MB"], rows)


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
