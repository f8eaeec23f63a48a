"""Rerun the smallest case of each finding with one thing changed, to learn more of its cause."""

import bisect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from crosslane.audit.records import LendingError, build_call
from crosslane.audit.run import Audit, Ready
from crosslane.audit.trial import Trial
from crosslane.guest.session import Guest
from crosslane.guest.sites import Site
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import least_alignment
from crosslane.results.findings import find_findings
from crosslane.support.errors import GuestError, ToolchainError
from crosslane.support.vocabulary import Symptom
from crosslane.toolchain.binutils import binutil
from crosslane.toolchain.engines import Engine

MAX_DIAGNOSED = 60
_MAX_REACH = 4096


def diagnose(engine: Engine, audit: Audit) -> None:
    """Add notes to the results."""
    for finding in find_findings(audit.results)[:MAX_DIAGNOSED]:
        target, record = finding.smallest
        if finding.symptom in (Symptom.HANG, Symptom.SCALAR_FALLBACK):
            continue
        ready = audit.ready[target]
        with suppress(GuestError, ToolchainError, LendingError), Guest(ready.launch) as guest:
            call = build_call(audit.cases[target][record["id"]], audit.job.seed, guest)
            reply, outcome = Trial(call).run(guest)
            notes = ["it passed when run again: look for a race or for state left by another call"]
            if outcome.failed:
                notes = [*_reach(guest, call, reply), *_source_line(engine, ready, reply)]
                notes += _liberties(audit.sites[target], ready, call)
            record["failure"]["notes"] = notes


def _reach(guest: Guest, call: Call, fault: Reply) -> Iterator[str]:
    """How far outside its buffer the kernel goes: the least slack at which it stays mapped."""
    is_before = fault.fault_offset < 0
    is_outside = is_before or fault.fault_offset >= fault.fault_extent
    if fault.ending is not Ending.BAD_READ or not is_outside:
        return

    def ending(slack: int) -> Ending:
        reply = guest.call(replace(call, slack={**call.slack, fault.fault_buffer: slack}))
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
    yield f"reads {amount} byte{'s' * (reach != 1)} {side} the {fault.fault_buffer}"


def _source_line(engine: Engine, ready: Ready, fault: Reply) -> Iterator[str]:
    if not fault.fault_pc:
        return
    arguments = "-fiCe", ready.runner.path, hex(fault.fault_pc)
    lines = binutil(engine, ready.target.arch, "addr2line", *arguments).splitlines()
    # The innermost frames may be the compiler's own intrinsics.
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        if not place.startswith(("/", "?")):
            yield f"at {place.split()[0].removeprefix('./')}, in {re.split('[(<]', function)[0]}"
            return


def _liberties(site: Site, ready: Ready, call: Call) -> Iterator[str]:
    options = ready.target.cpu.split(",")
    for marker, note in ready.target.arch.liberties.items():
        kept = [option for option in options if marker not in option]
        if site.emulated and kept != options:
            gentler = replace(ready.target, cpu=",".join(kept))
            with Guest(site.launch(ready.runner.path, gentler)) as guest:
                if not Trial(call).run(guest)[1].failed:
                    yield note
