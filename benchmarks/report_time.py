"""Whether `crosslane report` is linear: its CPU time with four times the cases, or the targets."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from crosslane.results.schema import CaseRecord, Results, load_results
from machine import machine_name

CASES = 127_000
FAILURE = {"symptom": "wrong-value", "detail": "1 of 4 values are wrong"}


def real_results(folder: Path) -> Results:
    """Those named on the command line, or else a run of the bundled library."""
    if sys.argv[1:]:
        return load_results(Path(sys.argv[1]))
    command = [sys.executable, "-m", "crosslane", "test", "x86-avx2", "--out", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return load_results(folder)


def grown(cases: list[CaseRecord], count: int, target: int) -> list[dict[str, object]]:
    """On every other target, one case in 20 fails with other bits, in all kernels."""
    copies: list[dict[str, object]] = []
    for index in range(count):
        case = cases[index % len(cases)]
        copies.append({**case, "id": f"{case['id']}{index // len(cases) or ''}"})
        if target % 2 and index % 20 == 0:
            copies[-1] |= {"verdict": "mismatch", "failure": FAILURE, "digest": str(target)}
    return copies


def seconds(real: Results, targets: int, each: int, folder: Path) -> float:
    run = next(iter(real["targets"].values()))
    runs = {
        f"target-{index}": {**run, "cases": grown(run["cases"], each, index), "selected": each}
        for index in range(targets)
    }
    path = folder / "grown.json"
    path.write_text(json.dumps({**real, "targets": runs}))
    command = [sys.executable, "-m", "crosslane", "report", str(path), "--out", str(folder / "out")]
    (folder / "out/results.json").unlink(missing_ok=True)
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 1:
        raise SystemExit(done.stderr)
    spent = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{targets * each:>8,} cases on {targets:>3} targets: {spent:5.1f} CPU s")
    return spent


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        real = real_results(folder)
        sizes = {
            "cases": [(4, CASES // 16), (4, CASES // 4)],
            "targets": [(40, CASES // 40), (160, CASES // 40)],
        }
        for name, pair in sizes.items():
            small, large = (seconds(real, *size, folder) for size in pair)
            print(f"4 times the {name} take {large / small:.1f} times as long; linear is 4")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
