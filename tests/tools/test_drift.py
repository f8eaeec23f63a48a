"""`crosslane drift`, on the real runners."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from model_support import library_with_faulty_dot, write_tiny_gpt2
from support import COMMAND, crosslane, environment, is_alive, wait_until

DEFAULT_TARGETS = ("x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256")
PATHS = ("portable", "simd", "repacked")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_gpt2(tmp_path_factory.mktemp("models") / "tiny <b>é")


def drift(out, *arguments, expect=0):
    done = crosslane("drift", *arguments, "--engine", "rootfs", "--out", out, expect=expect)
    results = json.loads((out / "drift.json").read_text())
    return done, results, {(row["target"], row["path"]): row for row in results["rows"]}


def assert_identical_everywhere(rows):
    assert list(rows) == [(target, path) for target in DEFAULT_TARGETS for path in PATHS]
    assert (
        len({(row["digest"], row["perplexity"], row["continuation"]) for row in rows.values()}) == 1
    )
    for row in rows.values():
        assert row["digest"] and row["continuation"] and row["first_difference"] is None
        assert (row["kl_divergence"], row["top1_agreement"]) == (0, 1)


def test_the_bundled_library_gives_the_same_logits_on_every_path(tiny, tmp_path):
    text = tmp_path / "my text.txt"
    text.write_bytes(b"\xef\xbb\xbf<img src=x>\r\nwords")
    done, results, rows = drift(tmp_path, "--model", tiny, "--text", text, "--tokens", 13)
    assert_identical_everywhere(rows)
    assert results["text"] == "<img src=x>\nw"
    exact, by_host, by_kernels = results["losses"]
    assert 0 < by_host["kl_divergence"] < by_kernels["kl_divergence"] < 1e-2
    assert by_kernels["perplexity"] == pytest.approx(exact["perplexity"], rel=0.05)
    page, markdown = ((tmp_path / name).read_text() for name in ("index.html", "summary.md"))
    for report in done.stdout, page, markdown:
        assert "bit-identical on all 12 paths" in report
        assert rows["arm-i8mm", "simd"]["digest"] in report
    assert "<img" not in page and "<b>" not in page + markdown
    assert page.count("<circle") == 2 * len(results["layers"])


@pytest.mark.parametrize("kind", ["f16", "q8_0", "q4_0", "q4_K", "q5_K", "iq4_nl", "mxfp4"])
def test_other_types(tiny, tmp_path, kind):
    done, results, rows = drift(
        tmp_path, "x86-avx2", "--model", tiny, "--type", kind, "--tokens", 5
    )
    is_repacked = kind in ("q8_0", "q4_K", "q5_K")
    assert [path for _, path in rows] == list(PATHS[: 2 + is_repacked])
    assert (f"does not repack {kind}" in done.stdout) != is_repacked
    assert len({row["digest"] for row in rows.values()}) == 1
    loss = results["losses"][-1]
    assert 0 < loss["layer_errors"][0] < 1.5 * loss["weight_error"] < 0.2


def test_a_planted_fault_is_traced_to_its_first_layer(tiny, tmp_path):
    # Only the second product of each MLP has rows of two blocks.
    library = library_with_faulty_dot(tmp_path, "n == 512 ? right * 1.01f : right")
    arguments = "x86-avx2", "--kernels", library, "--model", tiny
    done, results, rows = drift(tmp_path / "out", *arguments, expect=1)
    faulty = rows["x86-avx2", "simd"]
    assert "first differs in h.0.mlp.c_proj (faulty_dot)" in done.stdout
    assert results["layers"][3] == faulty["first_difference"]["layer"] == "h.0.mlp.c_proj"
    assert faulty["layer_errors"][:4] == [0, 0, 0, pytest.approx(0.01, rel=1e-3)]
    assert faulty["kl_divergence"] > 0
    assert faulty["digest"] != rows["x86-avx2", "portable"]["digest"]
    assert rows["x86-avx2", "repacked"]["first_difference"] is None


@pytest.mark.parametrize(
    ("result", "failure"),
    [
        ("(__builtin_trap(), right)", "illegal-instruction in h.0.mlp.c_proj"),
        ("__builtin_inff()", "NaN or infinity in h.0.mlp.c_proj"),
    ],
)
def test_a_broken_kernel_fails_its_path_alone(tiny, tmp_path, result, failure):
    library = library_with_faulty_dot(tmp_path, f"n == 512 ? {result} : right")
    arguments = "x86-avx2", "--kernels", library, "--model", tiny, "--tokens", 4
    done, _, rows = drift(tmp_path / "out", *arguments, expect=1)
    assert f"x86-avx2 simd: {failure}" in done.stdout
    assert [bool(row["perplexity"]) for row in rows.values()] == [True, False, True]


@pytest.mark.slow
def test_with_ggml_the_report_shows_how_far_paths_differ(tiny, llama_cpp, tmp_path):
    arguments = "x86-avx2", "riscv-vl256", "--ggml", llama_cpp, "--model", tiny, "--type", "q4_K"
    done, results, rows = drift(tmp_path, *arguments)
    assert results["reference"] == rows["riscv-vl256", "portable"]["ran_on"] == "x86-scalar"
    assert "4 of 6 paths differ" in done.stdout
    for (_, path), row in rows.items():
        assert (row["layer_errors"][0] > 0) == (path != "portable")
        assert row["layer_errors"][0] < 1e-5 and row["kl_divergence"] < 1e-2


@pytest.mark.slow
def test_distilgpt2_gives_the_same_logits_on_every_path(tmp_path):
    _, results, rows = drift(tmp_path, "--tokens", 1, "--continuation", 1)
    assert_identical_everywhere(rows)
    assert results["losses"][-1]["kl_divergence"] < 0.05


def test_ctrl_c_ends_every_guest_and_leaves_no_report(tiny, tmp_path):
    endless = "({ for (volatile int64_t i = n; i;) continue; right; })"
    library = library_with_faulty_dot(tmp_path, f"__extension__ {endless}")
    arguments = ["drift", "x86-avx2", "--kernels", library, "--model", tiny, "--engine", "rootfs"]
    command = [*COMMAND, *arguments, "--out", tmp_path / "out"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        assert any("portable: done" in line for line in run.stderr)
        guests = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()  # a line of progress may come first
        assert said.endswith("crosslane: interrupted\n") and "Traceback" not in said
    assert run.returncode == 130 and not list((tmp_path / "out").iterdir())
    wait_until(lambda: not any(map(is_alive, guests)))


def test_a_type_that_the_subject_lacks_is_refused(tiny, tmp_path):
    arguments = "drift", "x86-avx2", "--model", tiny, "--out", tmp_path, "--type"
    assert "Did you mean 'q6_K'" in crosslane(*arguments, "q6K", expect=2).stderr
    assert "cannot multiply q5_1" in crosslane(*arguments, "q5_1", expect=2).stderr


def test_a_failed_download_says_what_to_do(tmp_path):
    done = crosslane("drift", "--out", tmp_path, expect=3, HF_HUB_OFFLINE=1, HF_HUB_CACHE=tmp_path)
    assert "could not be downloaded" in done.stderr and "--model takes a folder" in done.stderr


def test_a_missing_extra_says_what_to_do(tmp_path):
    script = "import sys; sys.modules['tokenizers'] = None; import crosslane.__main__"
    command = [sys.executable, "-c", script, "drift"]
    done = subprocess.run(command, env=environment(), cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3 and "pip install 'crosslane[drift]'" in done.stderr


@pytest.mark.slow
def test_docker_gives_the_logits_of_rootfs(tiny, docker_env, tmp_path):
    arguments = "riscv-vl256", "--model", tiny, "--tokens", 5
    _, _, rows = drift(tmp_path, *arguments)
    crosslane("drift", *arguments, "--engine", "docker", "--out", tmp_path, expect=0, **docker_env)
    assert json.loads((tmp_path / "drift.json").read_text())["rows"] == list(rows.values())
