"""Rerun the smallest case of each finding with one thing changed, to learn more of its cause."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from more_itertools import flatten

from crosslane.audit.culprit import Clues, entry_clues, gather_clues, name_code
from crosslane.audit.drawing import CodecError, build_call
from crosslane.audit.run import Audit, Ready
from crosslane.audit.stacks import read_stacks
from crosslane.audit.trial import CaseTrial
from crosslane.config.matrix import Target
from crosslane.guest.junk import Junk
from crosslane.guest.session import Guest
from crosslane.guest.sites import EMULATED, Site
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import least_alignment
from crosslane.results.findings import Finding, find_findings
from crosslane.results.schema import Failure
from crosslane.subjects.notes import has_note
from crosslane.support.background import usable_cores
from crosslane.support.errors import GuestError, ToolchainError
from crosslane.support.forking import shared_out
from crosslane.support.vocabulary import WITHOUT_A_CALL, Symptom
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.process import Launch

MAX_DIAGNOSED = 60
_FINDINGS_PER_WORKER = 3
_MAX_REACH = 4096
_HANG_SECONDS = 0.5  # enough to get into the loop
_BY_JUNK = "only with junk where a caller may leave any: in registers, modes or on the stack"
_BY_PADDING = "only if the bytes around its inputs are not zero, so it reads outside them"
_BY_IMITATION = "only with estimates as rough, sums as reordered or loads as short as on a real CPU"
RUNNER_ONLY = _BY_JUNK, _BY_PADDING, _BY_IMITATION  # a plain program need not meet these


def diagnose(engine: Engine, audit: Audit) -> None:
    """Add to each finding the code that it is about, and notes."""
    findings = find_findings(audit.results)
    sessions = (ready.launch.sessions for ready in audit.ready.values())
    workers = 1 if any(sessions) else min(usable_cores(), len(findings) // _FINDINGS_PER_WORKER)
    work = partial(_diagnosed, engine, audit)
    for number, failure in shared_out(list(enumerate(findings)), work, workers):
        findings[number].failure.update(failure)


def _diagnosed(
    engine: Engine, audit: Audit, findings: Iterator[tuple[int, Finding]]
) -> Generator[tuple[int, Failure], None, None]:
    subject = audit.job.subject
    by_runner: dict[Path, list[tuple[int, Finding, Clues]]] = defaultdict(list)
    for number, finding in findings:
        with suppress(GuestError, ToolchainError):
            clues = _rerun(engine, audit, finding, takes_notes=number < MAX_DIAGNOSED)
            by_runner[audit.ready[finding.smallest[0]].runner.path].append((number, finding, clues))
    for found in by_runner.values():  # reading the debug information is the dear part
        ready = audit.ready[found[0][1].smallest[0]]
        with suppress(ToolchainError):
            addresses = flatten(clues.addresses for *_, clues in found)
            stacks = read_stacks(engine, ready.target.arch, ready.runner.path, subject, addresses)
            for _, finding, clues in found:
                if code := name_code(clues, stacks, ready, subject):
                    finding.failure["code"] = code
        yield from ((number, finding.failure) for number, finding, _ in found)


def _rerun(engine: Engine, audit: Audit, finding: Finding, *, takes_notes: bool) -> Clues:
    target, record = finding.smallest
    ready = audit.ready[target]
    clues = partial(gather_clues, engine, ready, audit.job.subject)
    with Guest(ready.launch) as guest:
        try:
            call = build_call(audit.cases[target][record["id"]], audit.job.seed, guest)
        except CodecError as error:
            return clues(error.call, error.reply, portable=False)
        if finding.symptom == Symptom.HANG:
            portable = "reference" in finding.failure
            reply = guest.call(call, portable=portable, cpu_seconds=_HANG_SECONDS)
            return clues(call, reply, portable=portable)
        trial = CaseTrial(call)
        reply, outcome = trial.run(guest)
        if finding.symptom == Symptom.RACE:  # the kernel that meets the wrong data is not to blame
            return entry_clues(ready, audit.job.subject, call, reply)
        if takes_notes and finding.symptom not in WITHOUT_A_CALL:
            notes = ["it passed when run again: look for a race or for state left by another call"]
            if outcome.failed:
                reach = _reach(guest, call, reply, portable=reply is trial.portable)
                notes = [*reach, *_liberties(audit.sites[target], ready, call)]
            record["failure"]["notes"] = notes
    return clues(call, reply, portable=reply is trial.portable)


def _reach(guest: Guest, call: Call, fault: Reply, *, portable: bool) -> Iterator[str]:
    """How far outside its buffer the kernel goes: the least slack at which it stays mapped."""
    is_before = fault.fault_offset < 0
    is_outside = is_before or fault.fault_offset >= fault.fault_extent
    if fault.ending is not Ending.BAD_READ or not is_outside:
        return
    declared = call.declared.buffers.get(fault.fault_buffer) if call.declared else None
    if declared and declared.align > declared.element.bytes:  # a slack would break that promise
        return

    def ending(slack: int) -> Ending:
        roomier = replace(call, slack={**call.slack, fault.fault_buffer: slack})
        reply = guest.call(roomier, portable=portable)
        is_elsewhere = reply.fault_buffer not in ("", fault.fault_buffer)
        return Ending.DONE if is_elsewhere else reply.ending

    types = {tensor.name: tensor.type for tensor in call.tensors}
    step = least_alignment(types.get(fault.fault_buffer, "f32"))
    slacks = range(0, _MAX_REACH + 1, step)
    reach = step * bisect.bisect_left(slacks, True, key=lambda one: ending(one) != fault.ending)
    # Finer steps break the alignment, which a subject may refuse. Scratch keeps its own.
    finer = {slack: ending(slack) for slack in range(max(reach - step + 1, 1), reach)}
    reach = next((slack for slack in finer if finer[slack] is Ending.DONE), reach)
    is_precise = fault.fault_buffer in types and Ending.REFUSED not in finer.values()
    amount = str(reach) if is_precise else f"up to {reach}"
    if reach > _MAX_REACH:
        amount = f"more than {_MAX_REACH}"
    side = "before" if is_before else "past"
    yield f"reads {amount} byte{'s' if reach != 1 else ''} {side} the {fault.fault_buffer}"


def _liberties(site: Site, ready: Ready, call: Call) -> Iterator[str]:
    """What is legal, and yet so seldom met that the finding would be a riddle without it."""

    def passes(target: Target, change: Callable[[Junk], Junk] = lambda junk: junk) -> bool:
        with Guest(alone(target), change_junk=change) as guest:
            return not CaseTrial(call).run(guest)[1].failed

    def alone(target: Target) -> Launch:
        return replace(site.launch(ready.runner.path, target), others={})

    target = replace(ready.target, cpu=ready.target.cpu_for(call.guard, call.path), ladder={})
    options = target.cpu.split(",")
    for marker, note in target.arch.liberties.items():
        kept = [option for option in options if marker not in option]
        if site.emulated and kept != options and passes(replace(target, cpu=",".join(kept))):
            yield note
    if not call.declared:
        return
    if passes(target, lambda junk: junk._replace(unset=0, junk=0)):
        yield _BY_JUNK
    if passes(target, lambda junk: junk._replace(padding=0)):
        yield _BY_PADDING
    launch = alone(target)
    is_imitated = (has_note(ready.runner.path, kind) for kind in ("imitate", "shorten"))
    if EMULATED in launch.argv and any(is_imitated):
        with Guest(replace(launch, argv=[one for one in launch.argv if one != EMULATED])) as guest:
            if not CaseTrial(call).run(guest)[1].failed:
                yield _BY_IMITATION
