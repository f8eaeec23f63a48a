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
from collections.abc import Iterator, Sequence
from pathlib import Path

from crosslane.reports.markdown import table
from crosslane.tools.cost import bench_report
from crosslane.tools.cost.bench import GENERIC, GGML, TIME, TUNED, Bench, Row
from machine_limits import limits_table
from prediction import prediction_table

DOCS = Path(__file__).resolve().parents[1] / "docs"
TARGETS = ("x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256")
Goal = tuple[str, str, list[str]]  # the goal, what was measured, and what misses it


def against_ggml(rows: Sequence[Row]) -> Iterator[Goal]:
    mean = bench_report.mean_gain(rows) or 0
    least, name = min((g, row["workload"]) for row in rows if (g := bench_report.gain(row)))
    closest = f"closest: {name} {least:.2f}x"
    if rows[0]["metric"] == TIME:
        yield "no kernel slower", closest, bench_report.misses(rows)
        yield "geometric mean 1.25x as fast", f"{mean:.2f}x", ["the mean"] * (mean < 1.25)
        return
    below = 100 * (1 - 1 / mean)
    yield "no count above ggml's", closest, bench_report.misses(rows)
    yield "geometric mean 15 % below", f"{below:.0f} % below", ["the mean"] * (below < 15)
    estimates = {
        row["workload"]: theirs["cycles"] / ours["cycles"]
        for row in rows
        if GGML in row["sides"]
        and (theirs := row["sides"][GGML]["estimate"])
        and (ours := row["sides"][TUNED]["estimate"])
    }
    yield at_least("no estimate of cycles above ggml's", estimates, 1)


def at_least(goal: str, ratios: dict[str, float], floor: float) -> Goal:
    low, high = min(ratios.values()), max(ratios.values())
    measured = f"{low:.2f}x" if low == high else f"{low:.2f}x to {high:.2f}x"
    return (
        goal,
        measured,
        [f"{name} {ratio:.2f}x" for name, ratio in ratios.items() if ratio < floor],
    )


def goals(target: str, rows: Sequence[Row]) -> Iterator[Goal]:
    yield from against_ggml(rows)
    if target == "arm-i8mm":
        row = next(row for row in rows if row["workload"] == "prefill[q6_K]")
        ratio = {row["workload"]: (row["ggml_without_repack"] or 0) / (row["tuned"] or 1)}
        yield at_least("q6_K prefill: 2.5x fewer than ggml without repacking", ratio, 2.5)
    if target.startswith("riscv"):
        ratios = {
            row["workload"]: portable["instructions"] / tuned["instructions"]
            for row in rows
            if row["op"] == "vec_dot"
            and (portable := row["sides"][GENERIC]["counts"])
            and (tuned := row["sides"][TUNED]["counts"])
        }
        yield at_least("dot products: 4x fewer than portable C, unweighted", ratios, 4)
        grids = {name: ratio for name, ratio in ratios.items() if "iq2" in name}
        yield at_least("iq2 dot products: 8x fewer", grids, 8)


def goal_table(bench: Bench) -> str:
    rows = [
        [target, goal, measured, f"missed: {', '.join(missed)}" if missed else "met"]
        for target in bench["targets"]
        for goal, measured, missed in goals(target, bench_report.rows_of(bench, target))
    ]
    return table(["target", "goal", "measured", "result"], rows, left=4)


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

    summary = {"goals": goal_table(bench), "limits": limits_table()}
    prediction = prediction_table(bench)
    tables = "\n\n".join(bench_report.markdown_blocks(bench))
    fill(DOCS / "kernel-speed.md", **summary, tables=tables)
    fill(DOCS / "cost.md", prediction=prediction)
    print(*map(html.unescape, [*summary.values(), prediction]), sep="\n\n")


if __name__ == "__main__":
    main()
