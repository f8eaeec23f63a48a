"""Time `--gguf` with a warm cache, for sparse files of a small and a large model.

python benchmarks/model_time.py LLAMA_CPP [TARGET]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from compare_time import measure
from machine import machine_name
from sparse_model import Llama
from verdict_time import edit

MODELS = {
    "a small model": Llama("q4_0", 2048, 8192, 16, 32, 128256, "q6_K"),
    "a large one": Llama("q4_0", 8192, 28672, 72, 64, 128256, "q6_K"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("target", nargs="?", default="riscv-vl256")
    arguments = parser.parse_args()
    print(machine_name())
    with tempfile.TemporaryDirectory() as name:
        head, model = Path(name, "head"), Path(name, "model.gguf")
        shutil.copytree(arguments.llama_cpp / "ggml", head / "ggml")
        edit(head)
        shared = arguments.target, "--gguf", model, "--out", Path(name, "out")
        commands = {
            "compare": (arguments.llama_cpp, head, *shared),
            "bench": ("--ggml", head, *shared),
        }
        for index, (label, sizes) in enumerate(MODELS.items()):
            sizes.write(model)
            for command, words in commands.items():
                if not index:
                    measure(command, *words)
                found = measure(command, *words)
                size = model.stat().st_size / 1e9
                print(f"{command}, {label}, {size:.1f} GB: {found}", flush=True)


if __name__ == "__main__":
    main()
