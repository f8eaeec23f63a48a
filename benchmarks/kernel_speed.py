"""Refresh the figures in docs/kernel-speed.md and docs/cost.md. Run it on an idle x86 machine.

python benchmarks/kernel_speed.py --ggml DIR
python benchmarks/kernel_speed.py --bench reports/bench.json    # from a run that exists
"""

import argparse
import html
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from crosslane.reports.markdown import render_blocks
from crosslane.tools.bench.report import bench_document
from crosslane.tools.bench.workloads import Bench
from machine import machine_name
from machine_limits import limits_table
from prediction import prediction_table

DOCS = Path(__file__).resolve().parents[1] / "docs"
TARGETS = ("x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256")


def fill(page: Path, **blocks: str) -> None:
    text = page.read_text()
    for name, block in blocks.items():
        before, _, after = re.split(rf"(?s)(<!-- {name} -->.*?<!-- end -->)", text)
        text = f"{before}<!-- {name} -->\n{html.unescape(block)}\n<!-- end -->{after}"
    page.write_text(text)


def run_bench(ggml: Path) -> str:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "crosslane", "bench", *TARGETS]
        subprocess.run([*command, "--ggml", ggml, "--out", out], check=True)
        return Path(out, "bench.json").read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--ggml", type=Path, metavar="DIR")
    source.add_argument("--bench", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    text = arguments.bench.read_text() if arguments.bench else run_bench(arguments.ggml)
    bench: Bench = json.loads(text)

    limits, prediction = limits_table(), prediction_table(bench)
    tables = render_blocks(bench_document(bench).blocks)
    fill(DOCS / "kernel-speed.md", limits=limits, tables=tables)
    fill(DOCS / "cost.md", prediction=prediction)
    print(*map(html.unescape, [limits, prediction]), sep="\n\n")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
