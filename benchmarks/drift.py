"""Time and memory of `crosslane drift`: distilgpt2, 32 tokens, the three paths of one target.

python benchmarks/drift.py [TARGET]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from crosslane.cli.commands.drift import DEFAULT_MODEL
from crosslane.formats.quantizers import quantize
from crosslane.tools.drift.checkpoint import Checkpoint
from crosslane.tools.drift.gpt2 import load_gpt2
from machine import machine_name

SAMPLE_SECONDS = 0.2


def time_the_quantizer() -> None:
    matrices = load_gpt2(Checkpoint(DEFAULT_MODEL)).matrices.values()
    start = time.process_time()
    for matrix in matrices:
        quantize("q6_K", matrix)
    print(f"quantizing to q6_K, on the first run only: {time.process_time() - start:.1f} CPU s")


def watch(command: list[str]) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and the peak of the summed resident memory of all its processes."""
    start, peak, cpu = time.monotonic(), 0, {}
    with subprocess.Popen(command) as child:
        root = psutil.Process(child.pid)
        while child.poll() is None:
            resident = 0
            for process in root, *root.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    resident += process.memory_info().rss
                    cpu[process.pid] = sum(process.cpu_times()[:2])
            peak = max(peak, resident)
            time.sleep(SAMPLE_SECONDS)
    if child.returncode:
        sys.exit(child.returncode)
    return time.monotonic() - start, sum(cpu.values()), peak


def main(target: str = "riscv-vl256") -> None:
    time_the_quantizer()
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "crosslane", "drift", target, "--out", out]
        warm_up = [*command, "--engine", "rootfs", "--tokens", "1", "--continuation", "0"]
        subprocess.run(warm_up, check=True, stdout=subprocess.DEVNULL)
        # In a container the guests would not be among the command's children.
        seconds, cpu, peak = watch([*command, "--engine", "rootfs", "--tokens", "32"])
    print(f"{target}, 32 tokens: {seconds:.0f} s, {cpu:.0f} CPU s")
    print(f"peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main(*sys.argv[1:])
