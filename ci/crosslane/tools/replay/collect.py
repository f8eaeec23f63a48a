"""Write one bundle for each finding of an audit."""

import functools
import json
from collections.abc import Iterable
from pathlib import Path

import msgspec
from more_itertools import map_reduce

from crosslane.audit.diagnosis import RUNNER_ONLY
from crosslane.audit.drawing import CodecError, build_call
from crosslane.audit.graph_trial import with_fixed_answer
from crosslane.audit.records import describe_failure
from crosslane.audit.run import Audit
from crosslane.config.matrix import beyond_qemu
from crosslane.guest.session import Guest
from crosslane.results.findings import Finding, describe_code
from crosslane.support.console import say
from crosslane.support.errors import FatalError
from crosslane.support.progress import progress_bar
from crosslane.support.vocabulary import WITHOUT_A_CALL
from crosslane.tools.replay.attempt import Attempt, attempt, provoke
from crosslane.tools.replay.bundle import MANIFEST, SOURCES, pack
from crosslane.tools.replay.display import describe_shape
from crosslane.tools.replay.folder import bundle_name, store_bundle
from crosslane.tools.replay.manifest import FORMAT, VERSION, Manifest
from crosslane.tools.replay.provenance import Uncommitted, sources_read
from crosslane.tools.replay.shrink import row_unit, shrink
from crosslane.tools.replay.standalone import Standalone
from crosslane.tools.replay.stored_call import store_call

_NEEDS_RUNNER = "repro.c is a gentle caller, and may pass under QEMU. `crosslane repro` shows it."


def write_bundles(
    audit: Audit, uncommitted: Uncommitted, out: Path, findings: Iterable[Finding]
) -> None:
    """Put each bundle's path into the results, at the smallest case of its finding."""
    failures = (finding for finding in findings if finding.symptom not in WITHOUT_A_CALL)
    by_target = map_reduce(failures, lambda finding: finding.smallest[0])
    if not by_target:
        return

    subject = audit.job.subject
    reads = {ready.runner.path: ready.runner.reads for ready in audit.ready.values()}

    @functools.cache
    def shared_part(runner: Path) -> bytes:
        sources = sources_read(subject, reads[runner])
        members = {f"{SOURCES}{name}": content for name, content in sources.items()}
        diff = uncommitted.diff(reads[runner])
        return pack({"runner": runner.read_bytes(), "uncommitted.diff": diff, **members})

    with progress_bar("Shrinking the findings", sum(map(len, by_target.values()))) as bar:
        for target, of_target in by_target.items():
            ready = audit.ready[target]
            standalone = Standalone(subject, has_diff=bool(uncommitted.diff(ready.runner.reads)))
            try:
                with Guest(ready.launch) as guest:
                    shared = shared_part(ready.runner.path)
                    for finding in of_target:
                        _write(audit, finding, guest, shared, standalone, out)
                        bar.advance()
            except (FatalError, OSError, msgspec.ValidationError) as error:
                say(f"Some findings on {target} have no bundle. {error}", "yellow")


def _write(
    audit: Audit,
    finding: Finding,
    guest: Guest,
    shared_part: bytes,
    standalone: Standalone,
    out: Path,
) -> None:
    target_name, record = finding.smallest
    target = audit.ready[target_name].target
    try:
        call = build_call(audit.cases[target_name][record["id"]], audit.job.seed, guest)
    except CodecError:
        say(f"{finding.kernel} has no bundle: the subject fails while it makes the input", "yellow")
        return
    call = with_fixed_answer(guest, call)
    smallest = provoke(guest, call)
    if smallest.outcome.failed:
        unit = row_unit(call, guest.description)
        smallest = shrink(smallest, unit, functools.partial(attempt, guest))
    name = bundle_name(out, f"{finding.kernel} {finding.symptom} {target_name}", record["id"])
    entry, inputs = store_call(smallest.call)
    failure = record["failure"]
    if smallest.outcome.failed:
        failure = describe_failure(smallest.call, smallest.outcome)
    manifest: Manifest = {
        "format": FORMAT,
        "version": VERSION,
        "name": name,
        "protocol": guest.protocol,
        "subject": audit.results["subject"],
        "revision": audit.results["revision"],
        "source_digest": audit.results["source_digest"],
        "case": record["id"],
        "seed": audit.job.seed,
        "target": {
            "name": target.name,
            "arch": target.arch.name,
            "cpu": target.cpu_for(call.guard, call.path),
        },
        "compiler": audit.job.compiler.name,
        "environment": audit.results["targets"][target_name]["environment"],
        "failure": failure,
        "call": entry,
    }
    needs = beyond_qemu({*target.features, *guest.description.extensions})
    if needs and not target.is_soft:
        manifest["target"]["needs"] = sorted(needs)
    outputs = {"expected.bin": smallest.expected, "actual.bin": smallest.reply.output}
    text = json.dumps(manifest, indent=1, default=msgspec.to_builtins)
    evidence = standalone.members(
        audit.ready[target_name], smallest, _summary(audit, finding, smallest)
    )
    members = {MANIFEST: text.encode(), **evidence, **inputs, **outputs}
    if call.declared:
        record["failure"]["shrunk"] = describe_shape(smallest.call)
    store_bundle(out, name, pack(members, onto=shared_part), record["failure"])


def _summary(audit: Audit, finding: Finding, smallest: Attempt) -> list[str]:
    """No path of this machine: a bundle is meant to be passed on."""
    target = finding.smallest[0]
    environment = audit.results["targets"][target]["environment"]
    revision = audit.results["revision"]
    if revision and audit.job.subject.uncommitted:
        revision += ", with changes"
    problem = smallest.outcome.detail if smallest.outcome.failed else finding.failure["detail"]
    fields = {
        "Function": describe_code(finding.code),
        "Problem": problem,
        "Pattern": "; ".join(finding.remarks),
        "Caution": _NEEDS_RUNNER if any(note in RUNNER_ONLY for note in finding.remarks) else "",
        "Input": describe_shape(smallest.call),
        "Revision": revision,
        "Compiler": environment["compiler"],
        "Emulator": environment["qemu"],
    }
    title = f"{finding.kernel}: {finding.symptom} on {target}"
    return [title, *(f"{label}: {text}" for label, text in fields.items() if text)]
