"""The report of `drift`. A pure function of drift.json."""

import json
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from more_itertools import map_reduce

from crosslane.reports import document as doc
from crosslane.reports.delivery import deliver
from crosslane.reports.page import PAGE_NAME
from crosslane.support.errors import Status
from crosslane.tools.drift.plot import plot_errors
from crosslane.tools.drift.results import FILE_NAME, Drift, DriftRow, Scores, label

REPORT_FILES = (FILE_NAME, "summary.md", PAGE_NAME)
_SCORES = ("perplexity", "KL", "top-1")
_PRODUCTS = {"host": "f32 on the host", "kernels": "portable kernels"}


def report(drift: Drift, folder: Path) -> Status:
    subject = (
        f"{drift['model']} in {drift['type']} on the {drift['subject']} subject. "
        f"Sources: {drift['origin']}. Tokens scored: {drift['tokens']}."
    )
    verdict = _verdict(drift)
    blocks = [*_paths(drift), plot_errors(drift), *_continuations(drift), *_losses(drift)]
    deliver(drift, doc.Document(verdict, subject, blocks), folder, REPORT_FILES, indent=1)
    return Status.FAILED if verdict.passed is False else Status.PASSED


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return "-"
    return format(value, form) if value else "0"


def _verdict(drift: Drift) -> doc.VerdictLine:
    """Only a subject that promises the same bits fails by differing."""
    rows = drift["rows"]
    if failed := sum(bool(row["failure"]) for row in rows):
        return doc.VerdictLine(f"{failed} of {len(rows)} paths failed", passed=False)
    differing = [row for row in rows if row["first_difference"]]
    if len(rows) == 1:
        return doc.VerdictLine("Only the portable path ran, so nothing was compared")
    if not differing:
        return doc.VerdictLine(
            f"The logits are bit-identical on all {len(rows)} paths", passed=True
        )
    worst = _figure(max(row["kl_divergence"] or 0 for row in differing), ".2g")
    verb = "differs" if len(differing) == 1 else "differ"
    text = f"{len(differing)} of {len(rows)} paths {verb} from the portable one: KL up to {worst}"
    return doc.VerdictLine(text, passed=False if drift["same_bits"] else None)


def _scores(scores: Scores) -> list[str]:
    value, error = scores["perplexity"], scores["standard_error"]
    spread = "" if error is None else f" ± {error:.3g}"
    return [
        _figure(value, ".6g") + spread,
        _figure(scores["kl_divergence"], ".2e"),
        _figure(scores["top1_agreement"], ".1%"),
    ]


def _first_layer(row: DriftRow) -> str:
    if difference := row["first_difference"]:
        return difference["layer"]
    if row["failure"]:
        return "failed"
    return "none" if row["layer_errors"] else "-"


def _paths(drift: Drift) -> Iterator[doc.Block]:
    reference = drift["reference"]
    yield doc.Heading(f"Against the portable path on {reference}" if reference else "Paths")
    rows = [
        [label(row), row["digest"] or "-", _first_layer(row), *_scores(row)]
        for row in drift["rows"]
    ]
    yield doc.Table(["target and path", "logits", "first difference", *_SCORES], rows, left=3)
    yield doc.Bullets([*_findings(drift), *_notes(drift)])


def _losses(drift: Drift) -> Iterator[doc.Block]:
    rows = [
        [
            loss["type"],
            _PRODUCTS[loss["computed_by"]],
            f"{loss['bits_per_weight']:.4g}",
            _figure(loss["weight_error"], ".2%"),
            *_scores(loss),
        ]
        for loss in drift["losses"]
    ]
    yield doc.Heading("Loss against f32 weights")
    yield doc.Table(["weights", "products", "bits", "weight error", *_SCORES], rows, left=2)


def _continuations(drift: Drift) -> Iterator[doc.Block]:
    """Each distinct one in quotes, and the paths that gave it."""
    continued = (row for row in drift["rows"] if row["continuation"])
    paths = map_reduce(continued, itemgetter("continuation"), label)
    pairs = [
        (_quoted(words), "every path" if len(names) == len(drift["rows"]) else ", ".join(names))
        for words, names in paths.items()
    ]
    if pairs:
        prompt = _quoted(("..." if len(drift["text"]) > 60 else "") + drift["text"][-60:])
        yield doc.Heading("Greedy continuation")
        yield from (doc.Paragraph(f"After {prompt}:"), doc.Fields(pairs))


def _quoted(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)


def _findings(drift: Drift) -> Iterator[str]:
    for row in drift["rows"]:
        if row["failure"]:
            yield f"{label(row)}: {row['failure']}"
        if first := row["first_difference"]:
            kernel = f" ({first['kernel']})" if first["kernel"] else ""
            when = f" on token {first['step']} of the continuation" if first["step"] else ""
            size = f", by {first['error']:.1e} of its size" if first["error"] else ""
            yield f"{label(row)}: first differs in {first['layer']}{kernel}{when}{size}"


def _notes(drift: Drift) -> Iterator[str]:
    absent = map_reduce(drift["absent"], itemgetter("path", "reason"), itemgetter("target"))
    hosted = (row for row in drift["rows"] if row["ran_on"] != row["target"])
    shared = map_reduce(hosted, itemgetter("ran_on"), itemgetter("target"))
    for (path, reason), targets in absent.items():
        yield f"No {path} path on {', '.join(targets)}: {reason}."
    why = "which has the same binary" if drift["same_bits"] else "the build without SIMD code"
    for host, targets in shared.items():
        yield f"The portable path of {', '.join(targets)} ran on {host}, {why}."
    if not drift["reference"]:
        yield "No portable path finished, so there is nothing to compare with."
