"""libFuzzer, AddressSanitizer and UBSan on the runner's request parser."""

import os
import shutil
from dataclasses import replace

import pytest

from crosslane.guest.protocol import encode_request
from crosslane.ops.call import Call, Output, Tensor, View
from crosslane.toolchain.engines.base import finish
from support import ROOT, edit

RUNS = int(os.environ.get("CROSSLANE_FUZZ_RUNS", 50_000))
BUILD_AND_RUN = """tar -xf "$1" --no-same-owner &&
clang-19 -g -O1 -Wall -Wextra -Werror -D_GNU_SOURCE -I. -fuse-ld=lld-19 -o fuzzer \
    -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all requests.c request.c layout.c &&
ASAN_OPTIONS=symbolize=0 ./fuzzer -seed=1 -runs="$2" -max_len=4096 -detect_leaks=0 seeds"""


def seeds():
    rows = Tensor.floats("rows", [[1, 2], [3, 4]])
    dense = Call("touch", "f32", (rows,), Output.of("f32", 2, 2))
    yield encode_request(dense)
    strided = replace(dense, inputs=(replace(rows, gap=4),) * 2, output=Output.of("f32", 2, 2, 8))
    yield encode_request(strided)
    yield encode_request(replace(strided, op="rows"))
    view = View(planes=(2, 2), order=(2, 0, 3, 1), plane_gaps=(4, 8))
    permuted = replace(Tensor.floats("permuted", [[1, 2]] * 8), view=view)
    state = replace(Output.of("f32", 8, 2), name="state", view=view)
    yield encode_request(replace(dense, inputs=(permuted,), more_outputs=(state,)))
    again = encode_request(dense, slots={rows: 1}, already_resident=frozenset([rows]))
    yield encode_request(dense, slots={rows: 1}) + again


def fuzz(engine, folder, removed_check=""):
    sources = shutil.copytree(ROOT / "native/runner", folder / "sources")
    shutil.copy(ROOT / "tests/fuzz/requests.c", sources)
    (sources / "seeds").mkdir()
    for number, request in enumerate(seeds()):
        (sources / "seeds" / str(number)).write_bytes(request)
    if removed_check:
        edit(sources / "request.c", removed_check, "false")
    shutil.make_archive(folder / "sources", "tar", sources)
    staged = engine.stage(folder / "sources.tar")
    return finish(engine.sandbox(["sh", "-c", BUILD_AND_RUN, "sh", staged, str(RUNS)]))


def test_no_request_harms_the_parser(engine, tmp_path):
    finished = fuzz(engine, tmp_path)
    assert finished.status == 0, finished.log[-4000:]
    assert f"Done {RUNS} runs" in finished.log


@pytest.mark.parametrize("check", ["tensor->slot >= XL_MAX_SLOTS", "layout.strides[i] < extent"])
def test_the_fuzzer_notices_a_missing_check(engine, tmp_path, check):
    finished = fuzz(engine, tmp_path, check)
    assert finished.status != 0
    assert "Test unit written to" in finished.log, finished.log[-4000:]
