"""The tables of `crosslane bench`. Pure functions of bench.json."""

import statistics
from collections.abc import Iterator, Sequence

from crosslane.reports import markdown
from crosslane.reports.terminal import print_table
from crosslane.support.console import show
from crosslane.tools.cost.bench import GENERIC, GGML, TIME, TUNED, Bench, Row

METRIC_WORDS = {
    TIME: "real time in nanoseconds",
    "instructions": "executed instructions (a count, not a time)",
    "weighted_instructions": "executed instructions, LMUL-weighted (a count, not a time)",
}


def rows_of(bench: Bench, target: str) -> list[Row]:
    return [row for row in bench["rows"] if row["target"] == target]


def gain(row: Row) -> float | None:
    """How many times as much ggml's kernel costs."""
    if paired := row["ggml_over_tuned"]:
        return paired["median"]
    return row["ggml"] / row["tuned"] if row["ggml"] and row["tuned"] else None


def mean_gain(rows: Sequence[Row]) -> float | None:
    gains = list(filter(None, map(gain, rows)))
    return statistics.geometric_mean(gains) if gains else None


def misses(rows: Sequence[Row]) -> list[str]:
    return [f"{row['workload']} {g:.2f}x" for row in rows if (g := gain(row)) and g < 1]


def title(bench: Bench, target: str) -> str:
    machine = bench["targets"][target]["timed_on"]
    words = METRIC_WORDS[rows_of(bench, target)[0]["metric"]]
    return f"{target}: {words}{f', on {machine}' if machine else ''}"


def table(bench: Bench, target: str) -> tuple[list[str], list[list[str]]]:
    rows = rows_of(bench, target)
    model = bench["targets"][target]["core_model"]
    headings = ["workload", "portable", "tuned", "portable/tuned"]
    lines = [
        [
            row["workload"],
            _cost(row, GENERIC),
            _cost(row, TUNED),
            _ratio(row["generic"], row["tuned"]),
        ]
        for row in rows
    ]
    if not any(GGML in row["sides"] for row in rows):
        cycles = [_cycles(row, TUNED) for row in rows]
        lines = [[*line, f"{c:,}" if c else "-"] for line, c in zip(lines, cycles, strict=True)]
        return [*headings, f"estimated cycles ({model})"], lines
    headings += ["ggml", "ggml's path", "ggml/tuned", f"by estimate ({model})"]
    for line, row in zip(lines, rows, strict=True):
        by_estimate = _ratio(_cycles(row, GGML), _cycles(row, TUNED))
        line += [_cost(row, GGML), _path(row), _gain(row), by_estimate]
    return headings, lines


def _cost(row: Row, side: str) -> str:
    cost = {GENERIC: row["generic"], TUNED: row["tuned"], GGML: row["ggml"]}[side]
    if cost is None:
        return "wrong" if side in row["sides"] else "-"
    return f"{cost:,.0f}"


def _cycles(row: Row, side: str) -> int | None:
    figures = row["sides"].get(side)
    estimate = figures["estimate"] if figures and not figures["problem"] else None
    return estimate["cycles"] if estimate else None


def _ratio(cost: float | None, tuned: float | None) -> str:
    return f"{cost / tuned:.2f}x" if cost and tuned else "-"


def _gain(row: Row) -> str:
    if paired := row["ggml_over_tuned"]:
        return f"{paired['median']:.2f}x ({paired['low']:.2f}-{paired['high']:.2f})"
    return _ratio(row["ggml"], row["tuned"])


def _path(row: Row) -> str:
    figures = row["sides"].get(GGML)
    if not figures or not row["op"].startswith("mul_mat"):
        return ""
    return figures["time"]["path"] if figures["time"] else figures["path"]


def remarks(bench: Bench, target: str) -> Iterator[str]:
    rows = rows_of(bench, target)
    if mean := mean_gain(rows):
        count = sum(1 for row in rows if gain(row))
        is_time = rows[0]["metric"] == TIME
        meaning = "times as fast" if is_time else f"({100 * (1 / mean - 1):+.0f} % instructions)"
        figure = f"{mean:.2f} {meaning}" if is_time else f"{mean:.2f}x {meaning}"
        yield f"Geometric mean against ggml over {count} workloads: {figure}."
        yield f"Dearer than ggml: {', '.join(misses(rows)) or 'none'}."
        if is_time:
            yield "Times are medians; the brackets hold the ratio's 95 % confidence interval."
    for row in rows:
        for side, figures in row["sides"].items():
            if figures["problem"]:
                yield f"Wrong, so not measured: {side} {row['workload']}: {figures['problem']}."


def _origins(bench: Bench) -> str:
    return " ".join(f"{name} is {origin}." for name, origin in bench.get("origins", {}).items())


def print_bench(bench: Bench) -> None:
    show(_origins(bench))
    for target in bench["targets"]:
        show(f"\n{title(bench, target)}", "bold")
        print_table(*table(bench, target))
        for remark in remarks(bench, target):
            show(remark)


def markdown_blocks(bench: Bench) -> Iterator[str]:
    for target in bench["targets"]:
        yield f"### {markdown.text(title(bench, target))}"
        yield markdown.table(*table(bench, target))
        yield "\n".join(f"- {markdown.text(remark)}" for remark in remarks(bench, target))


def render_markdown(bench: Bench) -> str:
    blocks = markdown.SIGNATURE, markdown.text(_origins(bench)), *markdown_blocks(bench)
    return "\n\n".join(filter(None, blocks)) + "\n"
