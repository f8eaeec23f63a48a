"""Repacking, patches and threads change no bit of a product."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from crosslane import kernels
from library_support import (
    REPACKED_TYPES,
    WEIGHT_TYPES,
    assert_same_bits,
    each_tier,  # noqa: F401
    floats,
    product_by_dots,
    weights,
)


@pytest.mark.usefixtures("each_tier")
@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_product_equals_its_dots(name):
    matrix, activations = weights(name, 37, 512), floats(19, 512)
    expected = product_by_dots(name, matrix, activations)
    for m in (1, 7, 8, 16, 17, 32, 37):
        forms = [
            matrix[:m],
            *([kernels.repack(name, matrix[:m])] if name in REPACKED_TYPES else []),
        ]
        for form in forms:
            for n, threads in [(1, 1), (1, 3), (3, 1), (4, 2), (9, 8), (16, 1), (19, 1000)]:
                actual = kernels.mul_mat(name, form, activations[:n], threads=threads)
                assert_same_bits(actual, expected[:n, :m])


@pytest.mark.usefixtures("each_tier")
@pytest.mark.parametrize("name", ["q8_0", "q6_K"])
def test_product_of_many_patches(name):
    matrix, activations = weights(name, 171, 2048), floats(133, 2048)
    expected = np.array([kernels.mul_mat(name, matrix, row) for row in activations])
    for form in (matrix, kernels.repack(name, matrix)):
        for threads in (1, 2):
            assert_same_bits(kernels.mul_mat(name, form, activations, threads=threads), expected)


@pytest.mark.parametrize("name", ["q4_K", "q5_K", "q6_K"])
def test_portable_layout_interleaves_chunks_of_8(name):
    matrix = weights(name, 9, 256)
    kernels.select_tier("generic")
    try:
        packed = kernels.repack(name, matrix)
    finally:
        kernels.select_tier(None)
    codes, start = (matrix[:8, :192], 144) if name == "q6_K" else (matrix[:8, 16:], 128)
    interleaved = codes.reshape(8, -1, 8).transpose(1, 0, 2)
    assert packed.layout == f"{name}_8x8"
    assert packed.data[start:].tobytes() == interleaved.tobytes() + matrix[8].tobytes()


def test_callers_share_the_pool_while_it_is_released():
    matrix = weights("q4_K", 64, 256)

    def call_repeatedly(caller):
        activations = floats(5, 256, seed=caller)
        expected = kernels.mul_mat("q4_K", matrix, activations)
        for turn in range(100):
            actual = kernels.mul_mat("q4_K", matrix, activations, threads=2 + caller)
            assert actual.tobytes() == expected.tobytes()
            if turn % 25 == caller:
                kernels.release_threads()

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(call_repeatedly, range(4)))


def thread_ids():
    return {thread.id for thread in psutil.Process().threads()}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_workers_last_sleep_and_end():
    matrix, activations = weights("q8_0", 64, 64), floats(64)
    kernels.release_threads()
    others = thread_ids()
    kernels.mul_mat("q8_0", matrix, activations, threads=3)
    workers = thread_ids() - others
    assert len(workers) == 2
    kernels.mul_mat("q8_0", matrix, activations, threads=3)
    assert thread_ids() - others == workers
    assert eventually(lambda: {psutil.Process(id).status() for id in workers} == {"sleeping"})
    kernels.release_threads()
    assert eventually(lambda: not thread_ids() & workers)


FORKS = """
import os, signal, threading
import psutil
from library_support import floats, kernels, weights

matrix, activations = weights("q8_0", 256, 256), floats(8, 256)
product = lambda: kernels.mul_mat("q8_0", matrix, activations, threads=3).tobytes()
expected = product()

def keep_the_pool_busy():
    while True:
        product()

threading.Thread(target=keep_the_pool_busy, daemon=True).start()
for _ in range(10):
    if os.fork() == 0:
        signal.alarm(60)
        right = product() == expected and psutil.Process().num_threads() == 3
        kernels.release_threads()
        os._exit(0 if right else 1)
    assert os.wait()[1] == 0
    assert product() == expected
os._exit(0)
"""


def test_a_forked_child_starts_its_own_workers():
    paths = [
        Path(__file__).parent,
        Path(__file__).parents[1] / "helpers",
        Path(kernels.__file__).parents[2],
    ]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    subprocess.run([sys.executable, "-c", FORKS], env=environment, check=True, timeout=300)
