"""The library against the limits of this x86 machine: its memory and its multipliers."""

import argparse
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
from crosslane.formats.blocks import Bytes
from crosslane.ops.products import measured_product
from crosslane.ops.workload import PLAIN, Workload
from crosslane.reports.terminal import print_table

TYPES = ("q8_0", "q4_0", "iq4_nl", "mxfp4", "q4_K", "q5_K", "q6_K", "iq4_xs")
K = 4096
DECODE_ROWS = 2**17  # 280 MB or more, far beyond any cache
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


def product(type_name: str, rows: int, columns: int) -> tuple[Bytes, Callable[..., object]]:
    """The weights are repacked if their type can be."""
    some = Workload("mul_mat", type_name, K, 64, case=measured_product).call(PLAIN).inputs[0].data
    plain = np.tile(some, (rows // len(some), 1))
    packed = kernels.repack(type_name, plain) if kernels.types()[type_name].can_repack else None
    activations = np.random.default_rng(0).standard_normal((columns, K), np.float32)
    out = np.zeros((columns, rows), np.float32)
    multiply = functools.partial(kernels.mul_mat, type_name, packed or plain, activations, out=out)
    return packed.data if packed else plain, multiply


def decode_cells(limits: ctypes.CDLL, type_name: str) -> list[str]:
    data, multiply = product(type_name, DECODE_ROWS, 1)
    read = functools.partial(limits.read_all, data.ctypes.data, data.size)
    readers = {f"{count} streams": functools.partial(read, count) for count in STREAMS}
    seconds = best_seconds({"product": multiply, **readers})
    own = seconds.pop("product")
    return [f"{data.size / 1e9 / own:.1f}", f"{100 * min(seconds.values()) / own:.0f} %"]


def prefill_cells(limits: ctypes.CDLL, type_name: str) -> list[str]:
    _, multiply = product(type_name, PREFILL_ROWS, PREFILL_COLUMNS)
    seconds = best_seconds({"product": multiply, "peak": lambda: limits.multiply_bytes(TURNS)})
    peak = limits.multiply_bytes(TURNS) / seconds["peak"]
    rate = K * PREFILL_ROWS * PREFILL_COLUMNS / seconds["product"]
    return [f"{rate / 1e9:.1f}", f"{100 * rate / peak:.0f} %"]


def add_arguments(_: argparse.ArgumentParser) -> None:
    pass


def run(_: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        limits = load_limits(folder)
        rows = [[name, *decode_cells(limits, name), *prefill_cells(limits, name)] for name in TYPES]
    print_table(["", "decode, GB/s", "of the limit", "prefill, GMAC/s", "of the limit"], rows)
