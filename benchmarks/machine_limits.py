"""The library against the limits of this x86 machine: memory, multipliers, and a second core.

python benchmarks/machine_limits.py
"""

import ctypes
import functools
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from crosslane import kernels
from crosslane.ops.products import measured_product
from crosslane.ops.workload import PLAIN, Workload
from crosslane.reports.markdown import table
from machine import machine_name

TYPES = ("q4_K", "q5_K", "q6_K")
K = 4096
DECODE_ROWS = 2**17  # 300 MB or more, far beyond any cache
PREFILL_ROWS, PREFILL_COLUMNS = 4096, 128
STREAMS = (1, 2, 4, 8)
TURNS = 5_000_000
ROUNDS = 9


def load_limits(folder: str) -> ctypes.CDLL:
    source, library = Path(__file__).with_suffix(".c"), f"{folder}/limits.so"
    subprocess.run(["cc", "-O2", "-mavx2", "-shared", "-fPIC", source, "-o", library], check=True)
    limits = ctypes.CDLL(library)
    limits.read_all.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t
    limits.multiply_bytes.argtypes = (ctypes.c_size_t,)
    limits.multiply_bytes.restype = ctypes.c_size_t
    return limits


def best_seconds(jobs: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, and the best of each counts: noise only ever adds time."""
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def repacked(type_name: str, rows: int) -> kernels.Repacked:
    workload = Workload("mul_mat", type_name, K, 64, case=measured_product)
    some = workload.call(PLAIN).inputs[0].data
    return kernels.repack(type_name, np.tile(some, (rows // len(some), 1)))


def products(weights: kernels.Repacked, columns: int) -> dict[str, Callable[[], object]]:
    activations = np.random.default_rng(0).standard_normal((columns, K), np.float32)
    out = np.zeros((columns, weights.shape[0]), np.float32)
    product = functools.partial(kernels.mul_mat, weights.type, weights, activations, out=out)
    return {
        "one": functools.partial(product, threads=1),
        "two": functools.partial(product, threads=2),
    }


def decode_row(limits: ctypes.CDLL, type_name: str) -> list[str]:
    weights = repacked(type_name, DECODE_ROWS)
    read = functools.partial(limits.read_all, weights.data.ctypes.data, weights.data.size)
    readers = {f"{count} streams": functools.partial(read, count) for count in STREAMS}
    seconds = best_seconds({**products(weights, 1), **readers})
    amount, floor = weights.data.size / 1e9, min(seconds[name] for name in readers)
    return row(
        f"decode {type_name}, {1000 * amount:.0f} MB", "GB/s", amount, amount / floor, seconds
    )


def prefill_row(limits: ctypes.CDLL, type_name: str) -> list[str]:
    jobs = products(repacked(type_name, PREFILL_ROWS), PREFILL_COLUMNS)
    seconds = best_seconds({**jobs, "peak": lambda: limits.multiply_bytes(TURNS)})
    peak = limits.multiply_bytes(TURNS) / 1e9 / seconds["peak"]
    amount = K * PREFILL_ROWS * PREFILL_COLUMNS / 1e9
    return row(f"prefill {type_name}", "GMAC/s", amount, peak, seconds)


def row(name: str, unit: str, amount: float, limit: float, seconds: dict[str, float]) -> list[str]:
    rate = amount / seconds["one"]
    share, gain = f"{100 * rate / limit:.0f} %", f"{seconds['one'] / seconds['two']:.2f}x"
    return [name, f"{rate:.1f} {unit}", f"{limit:.1f} {unit}", share, gain]


def limits_table() -> str:
    with tempfile.TemporaryDirectory() as folder:
        limits = load_limits(folder)
        rows = [measure(limits, name) for measure in (decode_row, prefill_row) for name in TYPES]
    return table(["", "one thread", "the core's limit", "share", "gain from two threads"], rows)


if __name__ == "__main__":
    print(f"On {machine_name()}")
    print(limits_table())
