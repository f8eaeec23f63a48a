"""The report of `test` and `report`, for the terminal and summary.md. `Summary` has its figures."""

import textwrap
from collections.abc import Iterator

from crosslane.reports import document as doc
from crosslane.reports import vectorization
from crosslane.reports.summary import COUNT_HEADINGS, Summary
from crosslane.results.findings import Finding
from crosslane.support.errors import Status

_KNOWN_LENGTH = 140  # two lines of a small screen


def results_document(summary: Summary, *, here: bool = False) -> doc.Document:
    """`here` is for a reader on this machine, who can use its paths."""
    passed = summary.status is Status.PASSED
    subject = f"Subject: {summary.origin}, seed {summary.results['seed']}."
    notes = doc.Bullets(list(summary.remarks()), brief=passed)
    blocks = [_counts(summary), notes, *_failures(summary, here), *_details(summary)]
    if summary.operation_gaps:
        blocks.append(
            doc.Fold("Operations without cases or an oracle", [doc.Bullets(summary.operation_gaps)])
        )
    return doc.Document(doc.VerdictLine(summary.headline, passed), subject, blocks)


def _counts(summary: Summary) -> doc.Table:
    rows = [
        [target, *(f"{n:,}" for n in summary.counts(target)), str(summary.with_portable(target))]
        for target in summary.targets
    ]
    return doc.Table(["target", *COUNT_HEADINGS, f"= {summary.reference}"], rows)


def _failures(summary: Summary, here: bool) -> Iterator[doc.Block]:
    def described(finding: Finding) -> list[doc.Block]:
        title = f"{finding.kernel}: {finding.symptom}{' (known)' if finding.is_known else ''}"
        heading = doc.Heading(title, tone=doc.Tone.WARN if finding.is_known else doc.Tone.BAD)
        fields = summary.finding_fields(finding, here=here)
        return [heading, doc.Fields(fields, commands=("rerun", "bundle"))]

    if known := [finding for finding in summary.findings if finding.is_known]:
        title = f"Known failures ({len(known):,})"
        kernels = ", ".join(dict.fromkeys(finding.kernel for finding in known))
        gist = textwrap.shorten(f"{title}: {kernels}", _KNOWN_LENGTH, placeholder=" ...")
        yield doc.Fold(title, [block for finding in known for block in described(finding)], gist)
    for finding in summary.findings:
        if not finding.is_known:
            yield from described(finding)
    for target, error in summary.errors.items():
        yield from (doc.Heading(f"{target}: no result", tone=doc.Tone.BAD), doc.CodeBlock(error))


def _details(summary: Summary) -> Iterator[doc.Block]:
    targets, groups = list(summary.targets), summary.tolerance_groups
    pairs = [[a, *(str(summary.pairwise[a, b]) for b in targets)] for a in targets]
    by_kernel = [[kernel, str(agreement)] for kernel, agreement in summary.across_targets.items()]
    headings, paths = vectorization.vectorization_table(summary.results)
    kernels = sorted({kernel for _, worst in groups for kernel in worst})
    shares = [[kernel, *(str(worst.get(kernel, "-")) for _, worst in groups)] for kernel in kernels]
    keys = "engine", "compiler", "qemu", "cpu", "tier", "vlen"
    environments = [
        [target, *(str(run["environment"].get(key) or "-") for key in keys)]
        for target, run in summary.targets.items()
    ]
    tables = {
        "Bit-exactness: identical outputs between targets": doc.Table(
            ["", *targets], pairs if len(targets) > 1 else []
        ),
        "Bit-exactness by kernel": doc.Table(["kernel", "identical on all targets"], by_kernel),
        vectorization.TITLE: doc.Table(headings, paths, left=len(headings)),
        "Tolerance: share of the bound used, and the worst error": doc.Table(
            ["kernel", *(", ".join(names) for names, _ in groups)], shares
        ),
        "Environment": doc.Table(["target", *keys], environments, left=len(keys)),
    }
    return (doc.Fold(title, [table]) for title, table in tables.items() if table.rows)
