"""crosslane bench. No test here depends on how long anything takes."""

import json
import random

import pytest

from cost_support import f16_dot
from crosslane.tools.cost.timing import median_interval
from support import copy_library, crosslane, edit


def bench(out, *arguments, expect=0):
    done = crosslane("bench", *arguments, "--engine", "rootfs", "--out", out, expect=expect)
    rows = json.loads((out / "bench.json").read_text())["rows"]
    return done, {row["workload"]: row for row in rows}


def test_an_emulated_target_gets_counts_against_ggml_and_no_time(tmp_path, llama_cpp):
    chosen = "vec_dot[f16 or decode[q4_K]"
    done, rows = bench(tmp_path, "riscv-vl256", "--ggml", llama_cpp, "-k", chosen)
    assert list(rows) == ["vec_dot[f16]", "vec_dot[f16 x f16]", "decode[q4_K]"]
    row = rows["decode[q4_K]"]
    assert (row["metric"], row["op"], row["type"]) == (
        "weighted_instructions",
        "mul_mat_repack",
        "q4_K",
    )
    assert row["generic"] > row["ggml_without_repack"] > row["ggml"] > 0
    tuned = row["sides"]["tuned"]
    assert row["tuned"] == tuned["counts"]["weighted"] > tuned["counts"]["instructions"]
    assert tuned["digest"] == row["sides"]["generic"]["digest"]
    assert tuned["time"] is None and tuned["estimate"]["core_model"] == "sifive-p670"
    assert row["sides"]["ggml"]["path"] == "repacked"
    assert any(name.startswith("ggml::cpu::repack::") for name in row["sides"]["ggml"]["functions"])
    assert rows["vec_dot[f16 x f16]"]["ggml"] is None
    assert "Geometric mean against ggml over 2 workloads" in done.stdout
    assert "a count, not a time" in (tmp_path / "bench.md").read_text()


def test_the_host_s_own_target_gets_real_time_and_a_wrong_kernel_gets_none(tmp_path):
    library = f16_dot(tmp_path, groups=4, mistake="return 0;")
    arguments = "x86-avx2", "--kernels", library, "-k", "vec_dot[f16"
    done, rows = bench(tmp_path, *arguments, expect=1)
    assert rows["vec_dot[f16]"]["tuned"] is None and rows["vec_dot[f16]"]["generic"]
    assert "Wrong, so not measured: tuned vec_dot[f16]" in done.stdout
    right = rows["vec_dot[f16 x f16]"]
    time = right["sides"]["tuned"]["time"]
    assert right["metric"] == "nanoseconds" and 0 < time["low"] <= time["median"] <= time["high"]


def test_a_real_layer_is_raced_against_each_peer_and_judged(tmp_path, llama_cpp):
    chosen = "x86-avx2", "-k", "layer[q4_0] and attention and (n=1/ or n=8/)"
    done, rows = bench(tmp_path, *chosen, "--ggml", llama_cpp, "--peer", llama_cpp)
    layers = json.loads((tmp_path / "bench.json").read_text())["layers"]
    assert not rows and {(one["shape"]["n"], one["threads"]) for one in layers} == {
        (n, threads) for n in (1, 8) for threads in (1, 2)
    }
    for one in layers:
        assert list(one["sides"]) == ["tuned", "ggml", "ggml 2"] and not one["problem"]
        assert one["weight_bytes"] == 4096 * 4096 // 32 * 18 and one["peer"].startswith("ggml")
    assert "Decode on 1 thread: " in done.stdout and "Prefill on 2 threads: " in done.stdout


def test_a_layer_with_a_wrong_panel_fails(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/x86/nibbles.c", "{-8, -7,", "{-7, -7,")
    chosen = "x86-avx2", "-k", "layer[q4_0]/attention/n=8/threads=1"
    done, _ = bench(tmp_path, *chosen, "--kernels", library, expect=1)
    assert "Wrong: layer[q4_0]/attention/n=8/threads=1" in done.stdout


def test_layers_are_never_timed_under_qemu(tmp_path):
    arguments = "riscv-vl256", "-k", "layer", "--engine", "rootfs", "--out", tmp_path
    assert "Real layers need a CPU" in crosslane("bench", *arguments, expect=2).stderr


def test_single_paths_are_measured_on_request(tmp_path):
    _, rows = bench(tmp_path, "riscv-vl256", "--paths", "-k", "decode and q8_0")
    for name in "decode[q8_0]/plain", "decode[q8_0,remainder]/repacked":
        assert rows[name]["sides"]["tuned"]["path"] == name.partition("/")[2]
        assert rows[name]["generic"] > rows[name]["tuned"] > 0


def test_a_selection_of_nothing_is_refused(tmp_path):
    arguments = "x86-avx2", "-k", "q9_K", "--engine", "rootfs", "--out", tmp_path
    assert "No workload is selected" in crosslane("bench", *arguments, expect=2).stderr


def test_the_interval_covers_the_median_and_ignores_outliers():
    generator = random.Random(0)
    trials = [
        median_interval([generator.lognormvariate(0, 1) for _ in range(41)]) for _ in range(2000)
    ]
    covered = sum(one["low"] <= 1 <= one["high"] for one in trials)
    assert covered / len(trials) == pytest.approx(0.965, abs=0.015)
    assert median_interval([100] * 30 + [10**6] * 11) == {"median": 100, "low": 100, "high": 100}
