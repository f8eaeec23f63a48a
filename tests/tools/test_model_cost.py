"""What a change does to one token of a model: --gguf for compare, bench and review."""

import json
import os
from dataclasses import replace

import pytest

from crosslane.config.matrix import load_matrix
from crosslane.formats.model_header import read_model_header
from crosslane.subjects import recognise
from crosslane.subjects.build import build_runner
from crosslane.support.errors import InputError
from crosslane.toolchain.engines import choose_engine
from crosslane.tools.cost.energy import picojoules
from crosslane.tools.model.plan import Work, plan_model
from crosslane.tools.model.scaling import Scaler, product_call
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import Tracer
from review_support import Repository
from sparse_model import Llama
from support import ROOT, copy_library, crosslane, edit

GEMV = "kernels/riscv/tiled_q8_0.c"
ONCE = "    multiply(1, packed, activations, k, tiles, output, 0);"
TWICE = f"    for (volatile int turn = 0; turn < 2; turn++)\n    {ONCE}"


def plan_of(model, path, context=0, **more):
    return plan_model(read_model_header(model.write(path / "model.gguf", **more)), context)


def multiplications(plan, scene):
    works = (one for one in plan.works[scene] if one.op.startswith("mul_mat"))
    return sum(one.k * one.m * one.n * one.calls for one in works)


def run(command, out, *arguments, expect=0):
    done = crosslane(command, *arguments, "--engine", "rootfs", "--out", out, expect=expect)
    return done, json.loads((out / f"{command}.json").read_text())["targets"]["riscv-vl256"]


def test_a_token_meets_each_weight_once_and_a_prompt_meets_the_head_once(tmp_path):
    plan = plan_of(Llama("q4_0"), tmp_path)
    attention, feed_forward, head = 4 * 512**2, 3 * 512 * 1024, 512 * 2048
    assert multiplications(plan, "decode") == 2 * (attention + feed_forward) + head
    prefill = 2 * attention + feed_forward + (feed_forward + head) / 512
    assert multiplications(plan, "prefill") == prefill
    cache = 2 * 2 * 512 * 2 * 64
    weights = multiplications(plan, "decode") / 32 * 18
    assert sum(one.memory_bytes for one in plan.works["decode"]) == weights + cache
    [deep] = (w for w in plan_of(Llama("q4_0"), tmp_path, 4096).works["decode"] if "attn" in w.op)
    assert (deep.k, deep.m, deep.calls) == (64, 4096 + 64, 16)


def test_only_the_experts_in_use_count(tmp_path):
    dense, routed = (plan_of(Llama("q4_0", experts=n), tmp_path) for n in (0, 8))
    assert (
        multiplications(routed, "decode") == multiplications(dense, "decode") + 2 * 3 * 512 * 1024
    )
    assert {w.n for w in routed.works["prefill"] if w.op == "mul_mat_id"} == {128, 1}


def test_the_layers_that_draft_further_tokens_do_not_count(tmp_path):
    header = read_model_header(Llama("q4_0", layers=3).write(tmp_path / "drafting.gguf"))
    projection = replace(header.tensors[-1], name="blk.2.nextn.eh_proj.weight")
    settings = {**header.settings, "llama.nextn_predict_layers": 1}
    drafting = replace(header, settings=settings, tensors=(*header.tensors, projection))
    assert plan_model(drafting, 0).works == plan_of(Llama("q4_0"), tmp_path).works


def test_a_split_model_is_read_whole_from_any_part(tmp_path):
    whole = plan_of(Llama("q4_0"), tmp_path)
    assert plan_of(Llama("q4_0"), tmp_path, tensors_in_a_part=8).works == whole.works
    last = tmp_path / "model-00003-of-00003.gguf"
    assert plan_model(read_model_header(last), 0).works == whole.works
    (tmp_path / "model-00002-of-00003.gguf").unlink()
    with pytest.raises(InputError, match=r"00002-of-00003\.gguf: No such file"):
        read_model_header(last)
    with pytest.raises(InputError, match="one of 3 parts"):
        read_model_header(last.rename(tmp_path / "renamed.gguf"))


@pytest.mark.parametrize("command", [("compare", "HEAD", "."), ("bench",), ("review", "HEAD")])
def test_a_damaged_file_is_refused(tmp_path, command):
    path = Llama("q4_0").write(tmp_path / "model.gguf")
    os.truncate(path, path.stat().st_size // 2)
    done = crosslane(*command, "--gguf", path, "--out", tmp_path, expect=2)
    assert "truncated" in done.stderr


@pytest.mark.parametrize(
    ("subject", "name", "sizes"),
    [
        ("native", "q4_K", (4096, 512, 1)),
        ("native", "q4_0", (1024, 192, 128)),
        ("ggml", "q4_0", (1024, 192, 128)),
        ("ggml", "q6_K", (768, 512, 512)),
    ],
)
def test_scaled_counts_are_those_of_a_full_trace(llama_cpp, subject, name, sizes):
    matrix = load_matrix(None)
    [target] = matrix.select(["x86-avx2"])
    tree = recognise(llama_cpp if subject == "ggml" else ROOT / "native")
    with choose_engine("rootfs") as engine:
        runner = build_runner(engine, tree, target, matrix.compiler("gcc"))
        with Tracer(engine, target, runner.path) as tracer:
            path, parts = Scaler(tracer).parts(Work("mul_mat", name, *sizes))
            _, whole = tracer.trace(product_call("mul_mat", name, path, *sizes))
    assert Profile.blend(dict(parts)).total.weighted == pytest.approx(
        whole.total.weighted, rel=0.03
    )


def test_a_kernel_twice_as_dear_raises_its_models_by_its_share_and_no_other(tmp_path):
    head = copy_library(tmp_path)
    edit(head / GEMV, ONCE, TWICE)
    sides = ROOT / "native", head, "riscv-vl256", "-k", "decode[q8_0]"
    mixed = Llama("q4_0", head_type="q8_0", vocabulary=8192)

    done, found = run("compare", tmp_path, *sides, "--gguf", mixed.write(tmp_path / "a.gguf"))
    decode, scene = found["model"]["decode"], found["model_details"]["scenes"]["decode"]
    [kernel] = (one for one in scene["operations"] if one["operation"] == "mul_mat[q8_0]")
    share = kernel["sides"]["base"]["counts"]["weighted"] / decode["base"]
    assert 0.2 < share < 0.8
    assert decode["head"] / decode["base"] - 1 == pytest.approx(share, rel=0.02)
    assert 0 < scene["energy_percent"] < 100 * share  # the bytes from memory are as they were
    assert list(found["model"]) == ["prefill", "decode"] and list(decode) == ["base", "head"]
    text = " ".join(done.stdout.split())
    assert "an upper limit" in text and "no meter has checked" in text
    assert "flash_attn_ext[f16], set_rows[f16]" in text  # the library has neither

    other = replace(mixed, head_type="").write(tmp_path / "b.gguf")
    _, found = run("compare", tmp_path, *sides, "--gguf", other)
    assert all(scene["base"] == scene["head"] > 0 for scene in found["model"].values())


@pytest.mark.slow
def test_ggml_has_every_operation_of_a_routed_model_on_its_own_path(tmp_path, llama_cpp):
    model = Llama("q4_0", head_type="q6_K", experts=32).write(tmp_path / "model.gguf")
    _, found = run("bench", tmp_path, "riscv-vl256", "--ggml", llama_cpp, "--gguf", model)
    scene = found["model"]["scenes"]["decode"]
    paths = {one["operation"]: one["sides"]["ggml"]["paths"] for one in scene["operations"]}
    assert paths["mul_mat[q6_K]"] == ["default"] and paths["mul_mat[q4_0]"] == ["repacked"]
    [declined] = (one for one in found["model"]["not_counted"] if "cannot run" in one)
    assert "mul_mat_id[q4_0]" in declined and declined.endswith("which tuned cannot run")


def test_an_unknown_architecture_gets_its_products_counted(tmp_path):
    model = Llama("q4_0", architecture="<b>new</b>").write(tmp_path / "model.gguf")
    done, found = run("bench", tmp_path, "riscv-vl256", "--gguf", model)
    operations = found["model"]["scenes"]["decode"]["operations"]
    assert [one["operation"] for one in operations] == ["mul_mat[q4_0]"]
    assert "all but the matrix products" in " ".join(done.stdout.split())
    assert "<b>" not in (tmp_path / "bench.md").read_text()


def test_a_review_adds_the_table(tmp_path):
    copy_library(tmp_path / "work")
    library = Repository(tmp_path / "work", tmp_path / "out").commit()
    library.edit(f"native/{GEMV}", ONCE, TWICE)
    model = Llama("q8_0").write(tmp_path / "model.gguf")
    chosen = "main", "riscv-vl256", "--accept-lost-coverage", "-k", "repack-q8_0-fast-path"
    counts = library.review(*chosen, "--gguf", model, expect=0)["models"]["riscv-vl256"]["scenes"]
    assert counts["decode"]["counts"]["head"] > 1.8 * counts["decode"]["counts"]["base"]
    assert "decode (tg128)" in library.text and "--gguf" in library.text


def test_a_target_can_override_an_energy(tmp_path):
    path = tmp_path / "matrix.yaml"
    path.write_text("extends: bundled\ntargets:\n  x86-avx2:\n    energy: {vector: 200.5}\n")
    own, usual = (load_matrix(one).select(["x86-avx2"])[0] for one in (path, None))
    counts = {"vector": 2, "scalar": 1, "instructions": 3, "weighted": 3}
    assert picojoules(own, counts, 0) == 471 > picojoules(usual, counts, 0)
    path.write_text(path.read_text().replace("200.5", "nan"))
    with pytest.raises(InputError, match="no number of picojoules"):
        load_matrix(path)


@pytest.mark.slow
def test_llama_bench_runs_in_turns_on_this_cpu_and_never_under_qemu(tmp_path, llama_cpp):
    model = replace(Llama("q8_0"), width=256, inner=256).write(tmp_path / "model.gguf", 8)
    chosen = "x86-avx2", "riscv-vl256", "--native", "--threads", "1", "-k", "vec_dot[q8_0]"
    done, emulated = run("compare", tmp_path, llama_cpp, llama_cpp, *chosen, "--gguf", model)
    assert "llama_bench" not in emulated and "No llama-bench on riscv-vl256" in done.stderr
    speeds = json.loads((tmp_path / "compare.json").read_text())["targets"]["x86-avx2"][
        "llama_bench"
    ]
    assert [(one["test"], one["threads"]) for one in speeds] == [("pp512", 1), ("tg128", 1)]
    assert all(0 < one["base"]["low"] <= one["base"]["high"] for one in speeds)
