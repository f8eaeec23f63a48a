"""The report of `bench`. A pure function of bench.json."""

import statistics
from collections.abc import Callable, Iterator, Sequence

from crosslane.ops.registry import is_product
from crosslane.reports.document import Block, Bullets, Document, Heading, Table
from crosslane.subjects import SUBJECTS
from crosslane.tools.bench.layers_report import layer_blocks
from crosslane.tools.bench.schema import GENERIC, GGML, TIME, TUNED, BenchResults, BenchRow
from crosslane.tools.model.report import prediction_blocks

_METRIC_WORDS = {
    TIME: "real time in nanoseconds",
    "instructions": "executed instructions (a count, not a time)",
    "weighted_instructions": "executed instructions, LMUL-weighted (a count, not a time)",
}


def bench_document(bench: BenchResults) -> Document:
    origins = " ".join(f"{name} is {origin}." for name, origin in bench["origins"].items())
    return Document(None, origins, list(_blocks(bench)))


def _blocks(bench: BenchResults) -> Iterator[Block]:
    for name, target in bench["targets"].items():
        if layers := [row for row in bench["layers"] if row["target"] == name]:
            yield from layer_blocks(name, target["timed_on"] or "", layers)
        if "model" in target:
            yield from prediction_blocks(name, target["model"])
    for name, target in bench["targets"].items():
        if not (rows := [row for row in bench["rows"] if row["target"] == name]):
            continue
        machine = f", on {target['timed_on']}" if target["timed_on"] else ""
        yield Heading(f"{name}: {_METRIC_WORDS[rows[0]['metric']]}{machine}")
        plain = SUBJECTS[bench["subject"]].plain_side()
        yield from (_table(rows, target["core_model"], plain), Bullets(list(_remarks(rows))))


def _gain(row: BenchRow) -> float | None:
    """How many times as much ggml's kernel costs."""
    if paired := row["ggml_over_tuned"]:
        return paired["median"]
    return row["ggml"] / row["tuned"] if row["ggml"] and row["tuned"] else None


def _table(rows: Sequence[BenchRow], model: str, plain: str) -> Table:
    columns: dict[str, Callable[[BenchRow], str]] = {
        "workload": lambda row: row["workload"],
        plain: lambda row: _cost(row, GENERIC),
        "tuned": lambda row: _cost(row, TUNED),
        f"{plain}/tuned": lambda row: _ratio(row["generic"], row["tuned"]),
    }
    if any(GGML in row["sides"] for row in rows):
        columns |= {
            "ggml": lambda row: _cost(row, GGML),
            "ggml's path": _path,
            "ggml/tuned": _gain_text,
            f"by estimate ({model})": lambda row: _ratio(_cycles(row, GGML), _cycles(row, TUNED)),
        }
    else:
        estimate = f"estimated cycles ({model})"
        columns[estimate] = lambda row: f"{n:,}" if (n := _cycles(row, TUNED)) else "-"
    return Table(list(columns), [[cell(row) for cell in columns.values()] for row in rows])


def _cost(row: BenchRow, side: str) -> str:
    cost = {GENERIC: row["generic"], TUNED: row["tuned"], GGML: row["ggml"]}[side]
    if cost is None:
        return "wrong" if side in row["sides"] else "-"
    return f"{cost:,.0f}"


def _cycles(row: BenchRow, side: str) -> int | None:
    figures = row["sides"].get(side)
    estimate = figures["estimate"] if figures and not figures["problem"] else None
    return estimate["cycles"] if estimate else None


def _ratio(cost: float | None, tuned: float | None) -> str:
    return f"{cost / tuned:.2f}x" if cost and tuned else "-"


def _gain_text(row: BenchRow) -> str:
    if paired := row["ggml_over_tuned"]:
        return f"{paired['median']:.2f}x ({paired['low']:.2f}-{paired['high']:.2f})"
    return _ratio(row["ggml"], row["tuned"])


def _path(row: BenchRow) -> str:
    figures = row["sides"].get(GGML)
    if not figures or not is_product(row["op"]):
        return ""
    return figures["time"]["path"] if figures["time"] else figures["path"]


def _remarks(rows: Sequence[BenchRow]) -> Iterator[str]:
    if gains := {row["workload"]: found for row in rows if (found := _gain(row))}:
        mean = statistics.geometric_mean(gains.values())
        misses = [f"{name} {found:.2f}x" for name, found in gains.items() if found < 1]
        is_time = rows[0]["metric"] == TIME
        meaning = " times as fast" if is_time else f"x ({100 * (1 / mean - 1):+.0f} % instructions)"
        yield f"Geometric mean against ggml over {len(gains)} workloads: {mean:.2f}{meaning}."
        yield f"Dearer than ggml: {', '.join(misses) or 'none'}."
        if is_time:
            yield "Times are medians; the brackets hold the ratio's 95 % confidence interval."
    for row in rows:
        for side, figures in row["sides"].items():
            if figures["problem"]:
                yield f"Wrong, so not measured: {side} {row['workload']}: {figures['problem']}."
