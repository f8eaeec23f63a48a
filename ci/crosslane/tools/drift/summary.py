"""The words and tables that the terminal, Markdown and the page share."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from crosslane.support.errors import Status
from crosslane.tools.drift.results import Drift, Row, Scores


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    left: int  # so many columns hold words, and the others figures


def label(row: Row) -> str:
    return f"{row['target']} {row['path']}"


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form) if value else "0"


def status(drift: Drift) -> Status:
    """Only a subject that promises the same bits fails by differing."""
    rows = drift["rows"]
    differs = drift["same_bits"] and any(row["first_difference"] for row in rows)
    return Status.FAILED if differs or any(row["failure"] for row in rows) else Status.PASSED


def headline(drift: Drift) -> str:
    rows = drift["rows"]
    if failed := sum(bool(row["failure"]) for row in rows):
        return f"{failed} of {len(rows)} paths failed"
    differing = [row for row in rows if row["first_difference"]]
    if len(rows) == 1:
        return "Only the portable path ran, so nothing was compared"
    if not differing:
        return f"The logits are bit-identical on all {len(rows)} paths"
    worst = figure(max(row["kl_divergence"] or 0 for row in differing), ".2g")
    verb = "differs" if len(differing) == 1 else "differ"
    return f"{len(differing)} of {len(rows)} paths {verb} from the portable one: KL up to {worst}"


def subtitle(drift: Drift) -> str:
    return (
        f"{drift['model']} in {drift['type']} on the {drift['subject']} subject. "
        f"Sources: {drift['origin']}. "
        f"Tokens scored: {drift['tokens']}."
    )


def _scores(scores: Scores) -> list[str]:
    value, error = scores["perplexity"], scores["standard_error"]
    spread = "" if error is None else f" ± {error:.3g}"
    return [
        figure(value, ".6g") + spread,
        figure(scores["kl_divergence"], ".2e"),
        figure(scores["top1_agreement"], ".1%"),
    ]


def _first_layer(row: Row) -> str:
    if difference := row["first_difference"]:
        return difference["layer"]
    return "failed" if row["failure"] else "none" if row["layer_errors"] else "-"


def paths_table(drift: Drift) -> Table:
    return Table(
        f"Against the portable path on {drift['reference']}" if drift["reference"] else "Paths",
        ["target", "path", "logits", "first difference", "perplexity", "KL", "top-1"],
        [
            [row["target"], row["path"], row["digest"] or "-", _first_layer(row), *_scores(row)]
            for row in drift["rows"]
        ],
        left=4,
    )


def losses_table(drift: Drift) -> Table:
    products = {"host": "f32 on the host", "kernels": "portable kernels"}
    return Table(
        "Loss against f32 weights",
        ["weights", "products", "bits", "weight error", "perplexity", "KL", "top-1"],
        [
            [
                loss["type"],
                products[loss["computed_by"]],
                f"{loss['bits_per_weight']:.4g}",
                figure(loss["weight_error"], ".2%"),
                *_scores(loss),
            ]
            for loss in drift["losses"]
        ],
        left=2,
    )


def continuations(drift: Drift) -> list[tuple[str, str]]:
    """Each distinct one in quotes, and the paths that gave it."""
    paths = defaultdict(list)
    for row in drift["rows"]:
        if row["continuation"]:
            paths[quoted(row["continuation"])].append(label(row))
    return [
        (words, "every path" if len(names) == len(drift["rows"]) else ", ".join(names))
        for words, names in paths.items()
    ]


def quoted(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)


def prompt(drift: Drift) -> str:
    return quoted("..." * (len(drift["text"]) > 60) + drift["text"][-60:])


def findings(drift: Drift) -> Iterator[str]:
    for row in drift["rows"]:
        if row["failure"]:
            yield f"{label(row)}: {row['failure']}"
        if first := row["first_difference"]:
            kernel = f" ({first['kernel']})" if first["kernel"] else ""
            when = f" on token {first['step']} of the continuation" if first["step"] else ""
            size = f", by {first['error']:.1e} of its size" if first["error"] else ""
            yield f"{label(row)}: first differs in {first['layer']}{kernel}{when}{size}"


def notes(drift: Drift) -> Iterator[str]:
    absent, shared = defaultdict(list), defaultdict(list)
    for one in drift["absent"]:
        absent[one["path"], one["reason"]].append(one["target"])
    for row in drift["rows"]:
        if row["ran_on"] != row["target"]:
            shared[row["ran_on"]].append(row["target"])
    for (path, reason), targets in absent.items():
        yield f"No {path} path on {', '.join(targets)}: {reason}."
    why = "which has the same binary" if drift["same_bits"] else "the build without SIMD code"
    for host, targets in shared.items():
        yield f"The portable path of {', '.join(targets)} ran on {host}, {why}."
    if not drift["reference"]:
        yield "No portable path finished, so there is nothing to compare with."
