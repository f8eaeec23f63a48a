"""summary.md, which also serves as a job's step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from crosslane.reports import vectorization
from crosslane.reports.summary import COUNT_HEADINGS, Summary
from crosslane.support.console import printable

SIGNATURE = "<!-- written by crosslane -->"


def text(words: str) -> str:
    """Words that stay words: no markup, link, mention or table border."""
    flat = " ".join(printable(words).split())
    special = r"[\\`*\[\]<>|&~#@!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match[0])};", flat)


def code_block(content: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}text\n{printable(content)}\n{fence}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    rule = ["---" if index < left else "---:" for index in range(len(headings))]
    lines = [map(text, headings), rule, *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def render_markdown(summary: Summary) -> str:
    return "\n\n".join(_blocks(summary)) + "\n"


def _blocks(summary: Summary) -> Iterator[str]:
    results = summary.results
    yield SIGNATURE
    yield f"## {text(summary.headline)}"
    yield text(f"Subject: {summary.origin}, seed {results['seed']}.")
    reference = "portable" if results["same_bits"] else "x86-scalar"
    rows = [
        [target, *(f"{n:,}" for n in summary.counts(target)), str(summary.with_portable(target))]
        for target in summary.targets
    ]
    yield table(["target", *COUNT_HEADINGS, f"same bits as {reference}"], rows)
    for target, error in summary.errors.items():
        yield f"### {text(target)}: no result"
        yield code_block(error)
    for finding in summary.findings:
        yield f"### {text(finding.kernel)}: {text(finding.symptom)}{' (known)' * finding.is_known}"
        fields = summary.finding_fields(finding)
        yield code_block("\n".join(f"{label:<11}{value}" for label, value in fields))
    yield "### Notes"
    yield "\n".join(f"- {text(remark)}" for remark in summary.remarks())
    if len(summary.targets) > 1:
        yield from _bit_exactness(summary)
    headings, rows = vectorization.vectorization_table(results)
    if rows:
        yield folded(vectorization.TITLE, table(headings, rows, left=len(headings)))
    yield _tolerances(summary)
    yield _environments(summary)


def _bit_exactness(summary: Summary) -> Iterator[str]:
    targets = list(summary.targets)
    rows = [[a, *(str(summary.pairwise[a, b]) for b in targets)] for a in targets]
    yield folded("Bit-exactness: identical outputs between targets", table(["", *targets], rows))
    rows = [[kernel, str(agreement)] for kernel, agreement in summary.across_targets.items()]
    yield folded("Bit-exactness by kernel", table(["kernel", "identical on all targets"], rows))


def _tolerances(summary: Summary) -> str:
    groups = summary.tolerance_groups
    kernels = sorted({kernel for _, worst in groups for kernel in worst})
    rows = [[kernel, *(str(worst.get(kernel, "-")) for _, worst in groups)] for kernel in kernels]
    headings = ["kernel", *(", ".join(targets) for targets, _ in groups)]
    return folded("Tolerance: worst error, and share of its bound", table(headings, rows))


def _environments(summary: Summary) -> str:
    keys = "engine", "compiler", "qemu", "cpu", "vlen", "tier"
    rows = [
        [target, *(str(run["environment"].get(key) or "-") for key in keys)]
        for target, run in summary.targets.items()
    ]
    return folded("Environment", table(["target", *keys], rows, left=5))
