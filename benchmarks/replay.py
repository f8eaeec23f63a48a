"""How long a warm `crosslane repro` takes.

python benchmarks/replay.py [BUNDLE] [--engine NAME]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from machine import machine_name

RUNS = 7
STORED = Path(__file__).resolve().parents[1] / "tests/data/bundle-v1.zip"


def replay_seconds(bundle: Path, engine: str) -> float:
    command = [sys.executable, "-m", "crosslane", "repro", str(bundle), "--engine", engine]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "as recorded" not in done.stdout:
        sys.exit(f"The replay did not show the recorded failure:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a warm replay.")
    parser.add_argument("bundle", nargs="?", type=Path, default=STORED)
    parser.add_argument("--engine", default="rootfs")
    arguments = parser.parse_args()
    replay_seconds(arguments.bundle, arguments.engine)  # fetches the toolchain if it must
    cpu_before = cpu_seconds()
    times = [replay_seconds(arguments.bundle, arguments.engine) for _ in range(RUNS)]
    print(
        f"Warm replay of {arguments.bundle.name} ({arguments.bundle.stat().st_size / 1e6:.1f} MB) "
        f"on {arguments.engine}: median {statistics.median(times):.2f} s of {RUNS}, "
        f"slowest {max(times):.2f} s, CPU {(cpu_seconds() - cpu_before) / RUNS:.2f} s each"
    )


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
