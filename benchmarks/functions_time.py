"""Time `crosslane test --functions` on one function, and on a hundred beside the release.

python benchmarks/functions_time.py NUMKONG_SOURCES
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from against_revision import race
from machine import machine_name

ROOT = Path(__file__).resolve().parents[1]
FUNCTIONS = 100
RELEASE, GOAL = "304108b", 1.33


def timed(folder: Path, *arguments: str | Path) -> tuple[float, str]:
    command = [sys.executable, "-P", "-m", "crosslane", "test", *arguments, "--out", folder / "out"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "ci")}
    start = time.monotonic()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stdout + done.stderr)
    verdicts = (line for line in done.stdout.splitlines() if line.startswith(("PASS", "FAIL")))
    return time.monotonic() - start, next(verdicts)


def report(title: str, goal: int, rounds: int, folder: Path, *arguments: str | Path) -> None:
    first, verdict = timed(folder, *arguments)
    times = [timed(folder, *arguments)[0] for _ in range(rounds)]
    print(
        f"{title}: {statistics.median(times):.1f} s, at worst {max(times):.1f} (goal {goal}); "
        f"the first run {first:.1f} s. {verdict}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numkong", type=Path, help="numkong-7.8.7, unpacked")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(machine_name())
    with tempfile.TemporaryDirectory() as name:
        folder, pixels = Path(name), ROOT / "examples/pixels/functions.yaml"
        for target in "x86-avx2", "arm-i8mm", "riscv-vl128":
            one = target, "--functions", pixels, "-k", "grey"
            report(f"grey on {target}", 5, 3, folder, *one)
        shutil.copytree(arguments.numkong, folder / arguments.numkong.name)
        declared = yaml.safe_load((ROOT / "examples/released/numkong.yaml").read_text())
        declared["functions"] = dict(itertools.islice(declared["functions"].items(), FUNCTIONS))
        path = folder / "functions.yaml"
        path.write_text(yaml.safe_dump(declared))
        print(f"{FUNCTIONS} functions on the default four (goal: a ratio of {GOAL})")
        options = ["--functions", str(path), "--engine", "rootfs"]
        race(RELEASE, options, arguments.rounds, warm_up=("--shard", "1/64"))


if __name__ == "__main__":
    main()
