"""Run the cases on the unmutated runner, and note what they return and which code they execute."""

import posixpath
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import TypedDict

from more_itertools import map_reduce

from crosslane.audit.drawing import CodecError
from crosslane.audit.judge import output_digest
from crosslane.audit.run import Ready
from crosslane.guest.session import Guest
from crosslane.guest.sites import qemu_of
from crosslane.ops.cases.case import Case
from crosslane.ops.description import Description
from crosslane.subjects import Subject
from crosslane.support.background import usable_cores
from crosslane.support.errors import GuestError
from crosslane.support.files import digest_of
from crosslane.support.progress import progress_bar
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.source_lines import instructions, source_lines
from crosslane.trace.binary import read_runner
from crosslane.trace.tracer import covering

ISA_FOLDER = re.compile(r"/(x86|arm|riscv|powerpc|s390|loongarch)/")
_CACHE = DiskCache("surveys", megabytes=256)
_Trace = tuple[dict[str, str], set[int]]  # the digest of each case, and the executed addresses


class KernelCases(TypedDict):
    """The cases of one operation and one type."""

    op: str
    type: str
    digests: dict[str, str]  # of the output of each case that returns one
    units: list[str]  # the compiled sources whose code they execute
    functions: list[str]  # the symbols that they enter
    lines: dict[str, list[int]]  # by file, with the calls that were inlined


class CaseReach(TypedDict):
    groups: list[KernelCases]
    executed: list[int]
    kernel_instructions: int
    idle: list[tuple[int, str, int]]  # the address, file and line of those that never ran


@dataclass(frozen=True)
class CaseTracer:
    engine: Engine
    subject: Subject
    inputs: MutantInputs

    def key(self, ready: Ready) -> str:
        emulator = self.engine.version(qemu_of(self.engine, ready.target))
        return digest_of([ready.runner.path.name, ready.target.cpu, emulator, self.inputs.key])

    def survey(self, ready: Ready) -> CaseReach:
        return _CACHE.remember(f"{self.key(ready)}-lines", lambda: self._survey(ready))

    def executed(self, ready: Ready) -> list[int]:
        """Only the addresses, which takes one process where a survey takes one for each group."""

        def trace() -> list[int]:
            cases = self.inputs.cases(Description.parse(ready.introduction))
            with progress_bar(f"Tracing {ready.target.name}"), Guest(ready.launch) as codec:
                return sorted(self._trace(ready, codec, cases)[1])

        return _CACHE.remember(f"{self.key(ready)}-addresses", trace)

    def _trace(self, ready: Ready, codec: Guest, cases: Sequence[Case]) -> _Trace:
        digests: dict[str, str] = {}
        executed: set[int] = set()
        waiting = list(reversed(cases))
        while True:  # a crash ends a traced guest
            with covering(self.engine, ready.target, ready.runner.path) as (guest, addresses):
                while waiting:
                    try:
                        call = self.inputs.call(case := waiting.pop(), codec)
                        if found := output_digest(call, guest.call(call)):
                            digests[case.id] = found
                    except (GuestError, CodecError):
                        break
            executed |= addresses
            if not waiting:
                return digests, executed

    def _survey(self, ready: Ready) -> CaseReach:
        cases = self.inputs.cases(Description.parse(ready.introduction))
        by_kernel = map_reduce(cases, lambda case: (case.op, case.info.name))
        with (
            progress_bar(f"Tracing {ready.target.name}", len(by_kernel) + 1) as bar,
            Guest(ready.launch) as codec,
            ThreadPoolExecutor(usable_cores()) as pool,
        ):
            traces, run = {}, partial(self._trace, ready, codec)
            # Leaving this loop early, as Ctrl-C does, cancels the groups that have not started.
            for kernel, trace in zip(by_kernel, pool.map(run, by_kernel.values()), strict=True):
                traces[kernel] = trace
                bar.advance()
            return self._locate(ready, traces, run([])[1])

    def _locate(
        self, ready: Ready, traces: dict[tuple[str, str], _Trace], at_start: set[int]
    ) -> CaseReach:
        arch, runner = ready.target.arch, ready.runner.path
        binary = read_runner(runner)
        executed = at_start.union(*(addresses for _, addresses in traces.values()))
        homes = {address: binary.function_at(address) for address in executed - at_start}
        units = {at: posixpath.normpath(one.source) for at, one in homes.items() if one.in_subject}
        kernels = [one for one in binary.functions if ISA_FOLDER.search(one.source)]
        in_kernels = instructions(self.engine, arch, runner, kernels)
        idle = in_kernels - executed
        stacks = source_lines(self.engine, arch, runner, {*units, *idle}, self.subject.files)

        def innermost(address: int) -> tuple[str, int]:
            stack = stacks[address]
            return stack[0] if stack else (binary.function_at(address).source, 0)

        groups: list[KernelCases] = []
        for (op, type_name), (digests, addresses) in traces.items():
            own = addresses.intersection(units)
            places = sorted({line for address in own for line in stacks[address]})
            lines = map_reduce(places, itemgetter(0), itemgetter(1))
            used = sorted({units[address] for address in own})
            names = sorted({homes[address].name for address in own})
            groups.append(
                KernelCases(
                    op=op, type=type_name, digests=digests, units=used, functions=names, lines=lines
                )
            )
        return {
            "groups": groups,
            "executed": sorted(executed),
            "kernel_instructions": len(in_kernels),
            "idle": [(at, *innermost(at)) for at in sorted(idle)],
        }
