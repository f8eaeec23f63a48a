"""Refresh the figures in docs/kernel-speed.md and docs/cost.md. Run it on an idle x86 machine.

crosslane bench x86-avx2 arm-i8mm riscv-vl128 riscv-vl256 --ggml DIR --peer DIR
python benchmarks/kernel_speed.py reports/bench.json [MORE.json ...]
"""

import argparse
import html
import json
import re
from pathlib import Path

from crosslane.reports.markdown import render_blocks, table
from crosslane.tools.bench.layers_report import layer_blocks
from crosslane.tools.bench.report import estimated_gain, gain
from crosslane.tools.bench.workloads import TIME, BenchResults, BenchRow
from machine import machine_name
from machine_limits import limits_table
from prediction import prediction_table

DOCS = Path(__file__).resolve().parents[1] / "docs"


def fill(page: Path, **blocks: str) -> None:
    text = page.read_text()
    for name, block in blocks.items():
        before, _, after = re.split(rf"(?s)(<!-- {name} -->.*?<!-- end -->)", text)
        text = f"{before}<!-- {name} -->\n{html.unescape(block)}\n<!-- end -->{after}"
    page.write_text(text)


def small_table(bench: BenchResults) -> str:
    """ggml's cost over the library's, and in brackets the same by estimated cycles."""

    def cell(row: BenchRow) -> str:
        ratio, estimated = gain(row), estimated_gain(row)
        is_count = row["metric"] != TIME and estimated
        return f"{ratio:.2f}" + (f" ({estimated:.2f})" if is_count else "") if ratio else "-"

    names = dict.fromkeys(row["workload"] for row in bench["rows"] if gain(row))
    cells = {(row["workload"], row["target"]): cell(row) for row in bench["rows"]}
    targets = dict.fromkeys(target for _, target in cells)
    rows = [[name, *(cells[name, target] for target in targets)] for name in names]
    return table(["workload", *targets], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="bench.json, of different targets")
    bench: BenchResults
    bench, *others = (json.loads(path.read_text()) for path in parser.parse_args().files)
    for other in others:
        bench["targets"] |= other["targets"]
        bench["rows"] += other["rows"]

    limits, prediction = limits_table(), prediction_table(bench)
    _, *layers = layer_blocks("", "", bench["layers"])
    page = DOCS / "kernel-speed.md"
    fill(page, layers=render_blocks(layers), limits=limits, small=small_table(bench))
    fill(DOCS / "cost.md", prediction=prediction)
    print(*map(html.unescape, [limits, prediction]), sep="\n\n")


if __name__ == "__main__":
    print(f"On {machine_name()}")
    main()
