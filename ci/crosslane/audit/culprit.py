"""The function that a failing call is about, and where it stands in the sources.

A fault has an instruction. A wrong value has none, so QEMU lists the code that the call reached.
"""

import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from more_itertools import first, flatten, last, map_reduce, unique_everseen

from crosslane.arch.instruction import Instruction, Mark
from crosslane.audit.fast_path import PREPARES_ACTIVATIONS
from crosslane.audit.run import Ready
from crosslane.audit.stacks import Frame, Stacks
from crosslane.config.matrix import Place
from crosslane.guest.session import Guest
from crosslane.guest.sites import qemu_of
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.registry import op_of
from crosslane.results.findings import describe_code
from crosslane.results.schema import CodePlace
from crosslane.subjects import Subject
from crosslane.support.errors import GuestError
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import read_runner
from crosslane.trace.blocks import parse_listing
from crosslane.trace.tracer import BEGIN, END, with_room

_REPORTS_A_FAULT = re.compile(r"_abort$|_backtrace")
_DISPATCHER_SHARE = 0.25  # of its callee's vector instructions


@dataclass(frozen=True)
class Clues:
    call: Call
    reply: Reply
    kernels: Sequence[int]  # where the functions start that the call is known to be meant for
    executed: Sequence[Instruction]  # each once, in the order of their first execution
    has_returned: bool

    @property
    def addresses(self) -> list[int]:
        return [self.reply.fault_pc, *self.kernels, *(one.address for one in self.executed)]


def gather_clues(
    engine: Engine, ready: Ready, subject: Subject, call: Call, reply: Reply, portable: bool
) -> Clues:
    binary = read_runner(ready.runner.path)
    if binary.function_at(reply.fault_pc).in_subject:
        return Clues(call, reply, (), (), has_returned=False)

    patterns = re.escape(reply.kernel), *op_of(call).stops(call, reply)
    kernels = [reply.entry, *_starts(ready, patterns)]
    # Nothing would end a hang under QEMU's log.
    if Place.QEMU in ready.target.runs_on and reply.ending is not Ending.TIMEOUT:
        executed, has_returned = _executed(engine, ready, call, reply, portable)
        if executed:
            return Clues(call, reply, kernels, executed, has_returned)
    entries = entry_clues(ready, subject, call, reply).kernels
    return Clues(call, reply, [*kernels, *entries], (), has_returned=False)


def entry_clues(ready: Ready, subject: Subject, call: Call, reply: Reply) -> Clues:
    """The function through which the subject enters the operation."""
    patterns = (name.format(op=call.op) for name in subject.entry_points)
    return Clues(call, replace(reply, fault_pc=0), _starts(ready, patterns), (), has_returned=False)


def _starts(ready: Ready, patterns: Iterable[str]) -> list[int]:
    addresses = read_runner(ready.runner.path).addresses
    names = (filter(re.compile(pattern).fullmatch, addresses) for pattern in patterns)
    return [addresses[name] for name in flatten(names)]


def _executed(
    engine: Engine, ready: Ready, call: Call, reply: Reply, portable: bool
) -> tuple[list[Instruction], bool]:
    """QEMU lists code only as it translates it, so this costs little however long the call is."""
    binary, target = read_runner(ready.runner.path), ready.target
    begin, end = binary.addresses[BEGIN], binary.addresses[END]
    qemu = [qemu_of(engine, target), "-cpu", target.cpu_for(call.guard, call.path)]
    qemu += ["-d", "in_asm", "-dfilter", f"{begin:#x}+1,{end:#x}+1,{binary.subject_span}"]
    launch = engine.sandbox([*qemu, engine.stage(ready.runner.path), "--direct"])
    alone = replace(call if reply.ending is Ending.SIGNAL else with_room(call), threads=1)
    with tempfile.TemporaryFile() as log:
        with suppress(GuestError), Guest(launch, log) as guest:
            guest.call(alone, portable=portable, repeat=1)
        log.seek(0)
        listed = list(parse_listing(log.read().splitlines(), target.arch))
    addresses = [one.address for one in listed]
    start = addresses.index(begin) if begin in addresses else len(listed)
    # After a crash the call is tried again in new runners, whose start is no part of it.
    ends = (at for at in range(start + 1, len(listed)) if addresses[at] in (end, addresses[0]))
    stop = first(ends, len(listed))
    in_subject = (one for one in listed[start:stop] if binary.function_at(one.address).in_subject)
    return list(unique_everseen(in_subject, lambda one: one.address)), end in addresses


def name_code(clues: Clues, stacks: Stacks, ready: Ready, subject: Subject) -> CodePlace | None:
    ending = clues.reply.ending
    ran = [one for one in clues.executed if one.address in stacks]
    if stack := stacks.get(clues.reply.fault_pc):
        if ending in (Ending.CLOBBERED, Ending.FLOAT_MODE, Ending.STACK_OVERRUN):
            return _code(_definition(stack[0], subject))
        # A hang is interrupted anywhere in its loop, so a helper would be named by chance.
        return _code(stack[0] if ending is Ending.TIMEOUT else stack[-1])
    if ran and not clues.has_returned:  # it died in the C library, which the last function called
        frames = (stacks[one.address][-1] for one in reversed(ran))
        if frame := first((f for f in frames if not _REPORTS_A_FAULT.search(f.function)), None):
            return _code(frame)
    meant = [stacks[address][0] for address in clues.kernels if address in stacks]
    if ran:
        names = [frame.function for frame in meant]
        found = _innermost(clues.call, names, ran, stacks, ready)
        code, *callers = (_code(_definition(frame, subject)) for frame in found)
        for caller in callers:
            if not clues.call.answer or not re.search(subject.before_threads, caller["function"]):
                code["caller"] = describe_code(caller)
        return code
    return _code(_definition(meant[0], subject)) if meant else None


def _innermost(
    call: Call, meant: Sequence[str], ran: Sequence[Instruction], stacks: Stacks, ready: Ready
) -> list[Frame]:
    """In the last function to start that is named after the call.

    If that leaves the vector work to another function, the other comes before it.
    """
    # A kernel's variants add to its name, as in _vl256 and _generic.
    stems = "|".join([*map(re.escape, meant), rf"(.*[_:])?{re.escape(call.op)}"])
    is_named = re.compile(rf"({stems})(_\w+)?").fullmatch
    functions = map_reduce(ran, lambda one: stacks[one.address][0].function)
    names = list(functions)
    if op_of(call).converts_activations:
        names = [name for name in names if not PREPARES_ACTIVATIONS.search(name)] or names

    def named_frames(name: str) -> list[Frame]:
        """A frame counts once for each of its instructions, and more the deeper it is inlined."""
        chains = (
            [f for f in stacks[one.address] if is_named(f.function)] for one in functions[name]
        )
        return [chain[-1] for chain in chains for _ in chain]

    def vectors(name: str) -> int:
        meanings = (ready.target.arch.classify(one, 0) for one in functions[name])
        return sum(Mark.VECTOR in meaning.marks for meaning in meanings)

    named = first(filter(named_frames, reversed(names)), None)
    busiest = max(reversed(names[names.index(named) if named else 0 :]), key=vectors)
    worker = stacks[functions[busiest][0].address][0]

    def with_caller(frame: Frame, name: str) -> list[Frame]:
        """A caller that does vector work of its own may be the one at fault."""
        start, end = (ran.index(functions[name][at]) for at in (0, -1))
        after = {stacks[one.address][0].function for one in ran[end + 1 :]}
        before = (stacks[one.address][0] for one in ran[:start][-1:])
        callers = (one for one in before if one.function in after and vectors(one.function))
        return [frame, *callers]

    if not named:
        return with_caller(worker, busiest)
    kernel = max(map_reduce(named_frames(named), lambda frame: frame.function).values(), key=len)[0]
    if vectors(named) < _DISPATCHER_SHARE * vectors(busiest):
        return [worker, kernel]
    return with_caller(kernel, named)


def _definition(frame: Frame, subject: Subject) -> Frame:
    """The line with the function's name. One that a macro defines keeps the macro's line."""
    name = re.compile(rb"\b%s\s*\(" % re.escape(frame.function.rpartition(":")[2].encode()))
    lines = subject.files[frame.file].split(b"\n")[: frame.line]
    found = last((number for number, line in enumerate(lines, 1) if name.search(line)), frame.line)
    return frame._replace(line=found)


def _code(frame: Frame) -> CodePlace:
    return {"function": frame.function, "file": frame.file, "line": frame.line}
