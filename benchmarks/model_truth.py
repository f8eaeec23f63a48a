"""Check `compare --gguf` against llama-bench: its instructions under callgrind, and its speed.

The tree is that of llama-cpp-python 0.3.38. Make the file with its convert_hf_to_gguf.py from
HuggingFaceTB/SmolLM2-135M-Instruct. It needs an idle x86 machine, and valgrind. A recent one is
three times as fast as version 3.19.
"""

import argparse
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.config.matrix import load_matrix
from crosslane.formats.model_header import read_model_header
from crosslane.guest.hardware import ThisMachine
from crosslane.subjects import recognise
from crosslane.subjects.build import build_runner
from crosslane.support.background import usable_cores
from crosslane.toolchain.engines import choose_engine
from crosslane.tools.compare.program.build import Tree, build_program, load_tree
from crosslane.tools.compare.program.llama_bench import race_llama_bench
from crosslane.tools.model.plan import DECODE, GENERATED, PREFILL, PROMPT, plan_model
from crosslane.tools.model.prediction import predict

TESTS = {PREFILL: (PROMPT, 0), DECODE: (0, GENERATED)}
LLAMAFILE = "if (!params->use_ref && src1->type != vec_dot_type"
GEMM = "gemm_q4_b32_8x8_q8_0_lut_avx<block_q4_0x8>(n, s, bs, vx, vy, nr, nc, signextendlut);"


@dataclass(frozen=True)
class Change:
    name: str
    model: str
    file: str
    old: str
    new: str
    edits_base: bool = False  # the tree as it is, is then the head

    def applied(self, files: dict[str, bytes], folder: str) -> dict[str, bytes]:
        name = f"{folder}/src/ggml-cpu/{self.file}"
        assert self.old.encode() in files[name], f"{name} is another version"
        return files | {name: files[name].replace(self.old.encode(), self.new.encode(), 1)}


def without_llamafile(name: str, model: str, kind: str, edits_base: bool) -> Change:
    condition = f"{LLAMAFILE} && src0->type != GGML_TYPE_{kind}"
    return Change(name, model, "ggml-cpu.c", LLAMAFILE, condition, edits_base)


CHANGES = (
    without_llamafile("q8_0 gains llamafile", "Q8_0", "Q8_0", True),
    without_llamafile("q5_0 loses llamafile", "Q4_K_M", "Q5_0", False),
    Change("q4_0 gains repacking", "Q4_0", "repack.cpp", "cur->type == GGML_TYPE_Q4_0", "0", True),
    Change("q4_0's gemm runs twice", "Q4_0", "arch/x86/repack.cpp", GEMM, GEMM + GEMM),
)


def executed(program: Path, model: Path, scene: str) -> float:
    """For one token, without loading the model."""
    prompt, generated = TESTS[scene]
    with tempfile.NamedTemporaryFile() as out:
        command = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={out.name}"]
        command.append("--toggle-collect=llama_context::decode(llama_batch_ext*")
        command += [str(program), "-m", str(model), "-t", "1"]
        command += ["-p", str(prompt), "-n", str(generated), "-r", "1", "--no-warmup"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return int(re.findall(r"Collected : (\d+)", said)[0]) / (prompt + generated)


def error(predicted: float, true: float) -> str:
    return f"{100 * (predicted / true - 1):+.1f} %"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("f16_gguf", type=Path)


def run(arguments: argparse.Namespace) -> None:
    matrix = load_matrix(None)
    target, compiler = matrix.select(["x86-avx2"])[0], matrix.compiler("gcc")
    tree, subject = load_tree(str(arguments.llama_cpp), None), recognise(arguments.llama_cpp)
    with choose_engine("rootfs", llvm=True) as engine, tempfile.TemporaryDirectory() as name:

        def built(sources: Tree, program: str, label: str) -> Path:
            path = Path(name, label)
            return build_program(
                engine, sources, program, target, compiler, path, stripped=True
            ).path

        quantize = built(tree, "llama-quantize", "quantize")
        models = {change.model: Path(name, f"{change.model}.gguf") for change in CHANGES}
        for kind, path in models.items():
            subprocess.run(
                [quantize, arguments.f16_gguf, path, kind], capture_output=True, check=True
            )
        usual = tree, subject, built(tree, "llama-bench", "usual")
        predictions: dict[tuple[Path, str, str], tuple[str, int]] = {}
        for index, change in enumerate(CHANGES):
            other = replace(tree, files=change.applied(dict(tree.files), "project/ggml"))
            kernels = replace(subject, files=change.applied(dict(subject.files), "ggml"))
            edited = other, kernels, built(other, "llama-bench", str(index))
            base, head = (edited, usual) if change.edits_base else (usual, edited)
            sides = {"base": base, "head": head}
            plan = plan_model(read_model_header(models[change.model]), 0)
            runners = {
                s: build_runner(engine, one[1], target, compiler).path for s, one in sides.items()
            }
            scenes = predict(engine, target, runners, plan)["scenes"]
            trees = {side: one[0] for side, one in sides.items()}
            speeds = race_llama_bench(
                engine, ThisMachine.of(engine), target, compiler, trees, plan, 1
            )
            for (scene, found), speed in zip(scenes.items(), speeds, strict=True):
                true, counts, cycles = speed["speedup"], found["counts"], found["cycles"]
                assert cycles
                by_count, by_cycles = (one["base"] / one["head"] for one in (counts, cycles))
                print(
                    f"{change.name}, {change.model}, {scene}: speed-up {true['median']:.2f} "
                    f"({true['low']:.2f} to {true['high']:.2f}); "
                    f"by count {by_count:.2f} ({error(by_count, true['median'])}); "
                    f"by cycles {by_cycles:.2f} ({error(by_cycles, true['median'])})",
                    flush=True,
                )
                for side, one in sides.items():
                    label = "as it is" if one is usual else f"{side} of '{change.name}'"
                    predictions[one[2], change.model, scene] = label, counts[side]

        with ThreadPoolExecutor(usable_cores()) as pool:
            truths = pool.map(lambda key: executed(key[0], models[key[1]], key[2]), predictions)
            for ((_, model, scene), (label, count)), true_count in zip(
                predictions.items(), truths, strict=True
            ):
                print(
                    f"{model} {scene}, {label}: {count:,} against {true_count:,.0f} "
                    f"({error(count, true_count)})",
                    flush=True,
                )
