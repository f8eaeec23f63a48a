"""The report of a comparison. A pure function of compare.json."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crosslane.ops.registry import is_product
from crosslane.reports import document as doc
from crosslane.reports import html
from crosslane.reports.delivery import deliver
from crosslane.reports.page import PAGE_NAME
from crosslane.reports.results_files import show_beside_results
from crosslane.results.scope import ACCEPT_LOSSES, Lack, texts_of, unrun_remarks
from crosslane.support.words import plural
from crosslane.tools.compare.chart import chart_of
from crosslane.tools.compare.program.llama_bench import speed_blocks
from crosslane.tools.compare.program.report import program_blocks
from crosslane.tools.compare.schema import (
    FILE_NAME,
    Checks,
    Comparison,
    TargetComparison,
    WorkloadChange,
    WorkloadEffect,
)
from crosslane.tools.compare.structs import describe_struct
from crosslane.tools.compare.verdict import has_outputs, percentage
from crosslane.tools.cost.energy import CAVEAT
from crosslane.tools.cost.figures import Figures
from crosslane.tools.model.report import prediction_blocks

REPORT_FILES = (FILE_NAME, "summary.md", PAGE_NAME)
MAX_FUNCTIONS = 20
_BADGES: dict[str, doc.Tone] = {
    WorkloadEffect.WRONG: doc.Tone.BAD,
    WorkloadEffect.REGRESSED: doc.Tone.BAD,
    WorkloadEffect.MIXED: doc.Tone.WARN,
    WorkloadEffect.IMPROVED: doc.Tone.GOOD,
    WorkloadEffect.FIXED: doc.Tone.GOOD,
}


def report(comparison: Comparison, folder: Path) -> None:
    verdict, passed = comparison["verdict"], comparison["passed"]
    subject = f"{comparison['subject']}: from {comparison['base']} to {comparison['head']}."
    subject += "".join(f" {side.upper()} is {one}." for side, one in comparison["origins"].items())
    blocks: list[doc.Block] = [doc.Bullets([*unrun_remarks(comparison["unrun_changes"])])]
    blocks += (block for item in comparison["targets"].items() for block in _target(*item))
    # A target's results name what was lost, less a fall back to scalar code, which is a cost here.
    if unshown := texts_of(comparison.get("scope", []), set(Lack) - {Lack.LOST_COVERAGE}):
        blocks.append(doc.Fold("What the cases did not show", [doc.Bullets(unshown)]))
    programs = comparison.get("programs", {})
    blocks += (block for item in programs.items() for block in program_blocks(*item))
    shown = doc.VerdictLine(verdict, passed if comparison["targets"] else None)
    document = doc.Document(shown, subject, blocks)
    deliver(comparison, document, folder, REPORT_FILES, verdict_first=True)
    part = html.render_blocks([doc.Paragraph(subject), *blocks], "comparison")
    show_beside_results(folder, doc.EmbeddedReport(verdict, passed, part))


def _target(name: str, run: TargetComparison) -> Iterator[doc.Block]:
    if prediction := run.get("model_details"):
        yield from prediction_blocks(name, prediction)
        if run["checks"]["new_faults"]:
            yield doc.Bullets(["HEAD has a new fault, so no saving counts."])
    if speeds := run.get("llama_bench"):
        yield from speed_blocks(run["timed_on"] or name, speeds)
    yield from (doc.Heading(f"Cost on {name}"), chart_of(_touched(run)))
    yield from (doc.Heading("Workloads", level=2), *_workloads(run))
    yield from (doc.Heading("Functions", level=2), *_functions(run))
    yield from (doc.Heading("Structs", level=2), _structs(run))
    yield from (doc.Heading("Results", level=2), _results(run))


def _touched(run: TargetComparison) -> list[WorkloadChange]:
    order = list(map(str, WorkloadEffect))
    changes = [one for one in run["workloads"] if one["effect"] != WorkloadEffect.UNTOUCHED]
    return sorted(
        changes, key=lambda c: (order.index(c["effect"]), -abs(c["percent"]["count"] or 0))
    )


def _workloads(run: TargetComparison) -> list[doc.Block]:
    def count(side: Figures | None) -> str:
        return f"{side['counts']['weighted']:,}" if side and side["counts"] else "-"

    rows = []
    for change in _touched(run):
        percent, time = change["percent"], change["percent"]["time"]
        is_withheld = percent["count"] is None and change["effect"] == WorkloadEffect.WRONG
        row = [_label(change), change["effect"], count(change["base"])]
        row += ["-" if is_withheld else count(change["head"])]
        row += [percentage(percent["count"]), percentage(percent["estimate"])]
        row.append(percentage(percent.get("energy")))
        spread = f" ({time['low']:+.1f} to {time['high']:+.1f})" if time else ""
        if run["timed_on"]:
            row.append(percentage(time["median"] if time else None) + spread)
        rows.append(row)
    unit = "instructions" if run["metric"] == "instructions" else "LMUL-weighted instructions"
    estimate = f"estimated cycles ({run['core_model']})"
    headings = ["workload", "effect", "base", "head", unit, estimate, "estimated energy"]
    if run["timed_on"]:
        headings.append("real time (95 % interval)")
    untouched = [one for one in run["workloads"] if one["effect"] == WorkloadEffect.UNTOUCHED]
    names = [one["workload"] for one in untouched if not (one["path"] or one["remainder"])]
    listed = [_by_kind(names)] if names else []
    if probes := len(untouched) - len(names):
        listed.append(f"{plural(probes, 'workload')} of single paths and remainders")
    notes = [f"Untouched, 0 %: {', and '.join(listed)}."] if listed else []
    if rows:
        notes.append(CAVEAT)
    if any(one["effect"] == WorkloadEffect.WRONG for one in run["workloads"]):
        notes.append("A kernel whose result is wrong is given no speed-up.")
    return [doc.Table(headings, rows, left=2, badges=_BADGES), doc.Bullets(notes)]


def _label(change: WorkloadChange) -> str:
    if change["path"] or not is_product(change["op"]):
        return change["workload"]
    paths = dict.fromkeys(side["path"] for side in (change["base"], change["head"]) if side)
    return f"{change['workload']} ({' → '.join(paths)})"


def _by_kind(names: list[str]) -> str:
    """vec_dot[q4_K] and vec_dot[q5_K] become vec_dot[q4_K, q5_K]."""
    types: dict[tuple[str, str], list[str]] = {}
    for kind, own, path in (re.split(r"[\[\]]", name) for name in names):
        types.setdefault((kind, path), []).append(own)
    return ", ".join(f"{kind}[{', '.join(own)}]{path}" for (kind, path), own in types.items())


def _functions(run: TargetComparison) -> list[doc.Block]:
    rows = [
        [
            one["name"],
            one["change"],
            _from_to(one["base_bytes"], one["head_bytes"]),
            _from_to(one["base_cost"], one["head_cost"]),
        ]
        for one in run["functions"][:MAX_FUNCTIONS]
    ]
    changes = Counter(one["change"] for one in run["functions"])
    tally = ", ".join(f"{changes[change]:,} {change}" for change in ("modified", "new", "removed"))
    size = _from_to(run["base_code_bytes"], run["head_code_bytes"])
    notes = [f"Functions: {tally}, {run['unchanged_functions']:,} unchanged. Code: {size} bytes."]
    if (more := len(run["functions"]) - MAX_FUNCTIONS) > 0:
        notes.append(f"compare.json lists {more:,} more, whose cost changed less.")
    headings = ["function", "change", "bytes", "count in all workloads"]
    return [doc.Table(headings, rows, left=2), doc.Bullets(notes)]


def _from_to(base: int, head: int) -> str:
    return f"{base:,}" if base == head else f"{base:,} → {head:,}"


def _structs(run: TargetComparison) -> doc.Bullets:
    notes = list(map(describe_struct, run["structs"]))
    return doc.Bullets(notes or ["No struct changed its size or layout."])


def _results(run: TargetComparison) -> doc.Bullets:
    checks = run["checks"]
    changed = [one["workload"] for one in run["workloads"] if one["bits_changed"]]
    where = [_by_kind(changed)] if changed else []
    where += [f"{kernel} ({plural(n, 'case')})" for kernel, n in checks["changed_bits"].items()]
    same = "Output bits are the same." if has_outputs(run) else "No output was compared."
    notes, old = [f"Output bits changed: {', '.join(where)}." if where else same], []
    for change in run["workloads"]:
        base, head = change["base"], change["head"]
        if head and head["problem"] and base and base["problem"]:
            old.append(change["workload"])
        elif head and head["problem"]:
            notes.append(f"Wrong: {change['workload']}: {head['problem']}.")
    if old:
        notes.append(f"Wrong on both sides: {_by_kind(old)}.")
    return doc.Bullets([*notes, *_check_notes(checks)])


def _check_notes(checks: Checks) -> Iterator[str]:
    for label, faults in (
        ("New fault", checks["new_faults"]),
        ("On both sides", checks["old_faults"]),
        ("Fixed", checks["fixed_faults"]),
    ):
        for fault in faults:
            cases = f"{plural(fault['cases'], 'case')}, such as {fault['example']}"
            yield f"{label}: {fault['kernel']} {fault['symptom']} ({cases})."
    for loss in checks["lost"]:
        remedy = "Accepted." if loss["accepted"] else f"If that is meant, pass {ACCEPT_LOSSES}."
        yield f"Lost coverage: {loss['kernel']} {loss['cause']}. {remedy}"
    if checks["left_fast_path"]:
        yield f"No longer on the fast path: {', '.join(checks['left_fast_path'])}."
    if checks["types"] == []:
        yield "The two binaries hold the same program, so no test case was run."
    else:
        types = ", ".join(checks["types"] or ["all types"])
        yield f"Tested on both sides: {plural(checks['cases'], 'case')} of {types}."
