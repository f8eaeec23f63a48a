"""Time and memory of a warm `crosslane compare`, and memory of the longest trace.

python benchmarks/compare_time.py [TARGET]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from machine import machine_name

NATIVE = Path(__file__).resolve().parents[1] / "native"
# It has the same effect on every architecture: one dot product falls back to portable C.
INSTALLED = "        tables[usable_tiers++] = kernels;"
CHANGE = "        if (usable_tiers)\n            kernels.dot[CL_Q6_K] = tables[0].dot[CL_Q6_K];\n"


def measure(*arguments: object) -> str:
    """Memory is the peak of the resident sizes of all its processes, added up."""
    command = [sys.executable, "-m", "crosslane", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    cpu_seconds: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            resident = 0
            with suppress(psutil.Error):
                for one in process, *process.children(recursive=True):
                    resident += one.memory_info().rss
                    cpu_seconds[one.pid] = sum(one.cpu_times()[:2])
            peak = max(peak, resident)
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{arguments[0]} ended with status {process.returncode}:\n{log.read()}")
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s, {sum(cpu_seconds.values()):.0f} CPU s, {peak / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="riscv-vl256")
    target = parser.parse_args().target
    with tempfile.TemporaryDirectory() as scratch:
        head = Path(shutil.copytree(NATIVE, Path(scratch, "native")))
        dispatch = head / "kernels/dispatch.c"
        before, found, after = dispatch.read_text().partition(INSTALLED)
        assert found, "dispatch.c has changed; adapt CHANGE"
        dispatch.write_text(before + CHANGE + found + after)

        compare = "compare", NATIVE, head, target, "--out", scratch
        measure(*compare, "-k", "quantize[q8_0]")  # builds both sides
        print(f"Warm compare on {target}, one type: {measure(*compare, '-k', 'q6_K')}")
        print(f"Warm compare on {target}, all workloads and types: {measure(*compare)}")
        longest = measure("bench", target, "-k", "prefill[q5_K]", "--out", scratch)
        print(f"The longest trace, portable prefill[q5_K]: {longest}")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
