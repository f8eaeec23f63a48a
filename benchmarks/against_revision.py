"""Time a warm `crosslane test` in this checkout and in another revision of crosslane, in turns.

python benchmarks/against_revision.py REVISION [ARGUMENTS OF TEST]
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from machine import machine_name

ROOT = Path(__file__).resolve().parents[1]


def run_test(checkout: Path, out: Path, arguments: list[str]) -> None:
    command = [sys.executable, "-m", "crosslane", "test", *arguments, "--out", str(out)]
    environment = os.environ | {"PYTHONPATH": str(checkout / "ci")}
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr.decode())


def timed(checkout: Path, out: Path, arguments: list[str]) -> tuple[float, int]:
    """The seconds that it took, and the cases that it ran."""
    start = time.monotonic()
    run_test(checkout, out, arguments)
    seconds = time.monotonic() - start
    targets = json.loads((out / "results.json").read_text())["targets"]
    return seconds, sum(len(run["cases"]) for run in targets.values())


def race(revision: str, arguments: list[str], count: int, warm_up: tuple[str, ...] = ()) -> None:
    """A first run, with the arguments `warm_up` too, fills the cache."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", revision])
    with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(Path(name, "old"))
        sides = {revision: Path(name, "old"), "this checkout": ROOT}
        for side in sides.values():
            run_test(side, Path(name, "built"), [*arguments, *warm_up])
        rounds = [
            [
                timed(side, Path(name, f"out-{i}"), arguments)
                for i, side in enumerate(sides.values())
            ]
            for _ in range(count)
        ]
    print(f"crosslane test {' '.join(arguments)}, on {machine_name()}")
    for label, runs in zip(sides, zip(*rounds, strict=True), strict=True):
        median = statistics.median(seconds for seconds, _ in runs)
        print(f"{label}: {median:.1f} s for {runs[0][1]:,} cases")
    ratios = sorted(new / old for (old, _), (new, _) in rounds)
    print(f"Ratio: {statistics.median(ratios):.2f}, from {ratios[0]:.2f} to {ratios[-1]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("--rounds", type=int, default=5)
    own, rest = parser.parse_known_args()
    race(own.revision, rest or ["riscv-vl256", "--engine", "rootfs"], own.rounds)


if __name__ == "__main__":
    main()
