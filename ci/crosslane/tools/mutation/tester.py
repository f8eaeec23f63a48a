"""Build one mutant, and run the cases that reach it until one fails."""

import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from crosslane.audit.judge import output_digest
from crosslane.audit.run import Ready
from crosslane.audit.trial import CaseTrial
from crosslane.guest.session import BASE_SECONDS_AFTER_A_HANG, SECONDS_PER_UNIT_OF_WORK, Guest
from crosslane.guest.sites import Emulator
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case
from crosslane.ops.registry import work_of
from crosslane.subjects import Subject
from crosslane.support.errors import GuestError
from crosslane.support.files import write_whole
from crosslane.support.vocabulary import PASSES
from crosslane.toolchain.engines import Engine
from crosslane.tools.mutation.builder import CompileError, MutantBuilder
from crosslane.tools.mutation.candidates import Candidate, executes
from crosslane.tools.mutation.equivalents import label_by_rule
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.mutant import Fate, MutantResult
from crosslane.tools.mutation.survey import CaseReach, KernelCases
from crosslane.trace.binary import read_runner


@dataclass
class _Hunt:
    cases_run: int = 0
    other_bits: int = 0  # cases that pass with another output than the unmutated one
    failing_anyway: int = 0
    killer: str = ""
    symptom: str = ""
    entered: set[str] = field(default_factory=set)  # by the cases that execute its function
    objects: dict[str, str | None] = field(default_factory=dict)  # None where the code is unchanged


@dataclass
class MutantTester:
    """A target that is ready for mutants. Several threads may each judge one at once."""

    engine: Engine
    subject: Subject
    inputs: MutantInputs
    ready: Ready
    builder: MutantBuilder
    survey: CaseReach
    key: str  # in the journal
    population: Sequence[Candidate]
    unmutated: Guest

    def __post_init__(self) -> None:
        self._unmutated_lock = threading.Lock()
        self._cases = {case.id: case for case in self.inputs.cases(self.unmutated.description)}

    def judge(self, candidate: Candidate) -> MutantResult:
        started = time.monotonic()
        mutant, hunt = candidate.mutant, _Hunt()
        source = self.subject.files[mutant.file]
        with self.builder.edited({mutant.file: mutant.applied_to(source)}):
            try:
                self._hunt(candidate, hunt)
                fate, detail = _fate(hunt)
            except CompileError:
                fate, detail = Fate.EXCLUDED, "does not compile"
        result: MutantResult = {
            "id": mutant.id,
            "kind": mutant.kind,
            "file": mutant.file,
            "line": mutant.line_in(source),
            "function": candidate.function,
            "diff": mutant.diff(source),
            "fate": fate,
            "detail": detail,
            "cases_run": hunt.cases_run,
            "seconds": round(time.monotonic() - started, 2),
        }
        if hunt.killer:
            result["case"] = hunt.killer
        elif fate is Fate.SURVIVED and not hunt.other_bits:
            label_by_rule(result, self.builder.warnings)
        return result

    def groups(self, candidate: Candidate) -> list[KernelCases]:
        """Those that execute its function: first if on its very line, then if cheap to build."""
        file = candidate.mutant.file
        number = candidate.mutant.line_in(self.subject.files[file])
        line = range(number, number + 1)
        groups = [g for g in self.survey["groups"] if executes(g, file, candidate.function_lines)]
        return sorted(groups, key=lambda g: (not executes(g, file, line), len(self.units(g, file))))

    def units(self, group: KernelCases, file: str) -> list[str]:
        """All that an edit to the file can change of the code that the group executes."""
        return [unit for unit in group["units"] if file in self.builder.compilation(unit).lines]

    def _suspects(self, candidate: Candidate, hunt: _Hunt) -> Iterator[KernelCases]:
        known = self.groups(candidate)
        hunt.entered = {name for group in known for name in group["functions"]}
        yield from known
        # An inlined helper can shape a kernel, through a constant, and leave no line in its trace.
        if candidate.function not in read_runner(self.ready.runner.path).addresses:
            changed = {unit for unit, path in hunt.objects.items() if path}

            def is_touched(group: KernelCases) -> bool:
                units = changed.intersection(group["units"])
                kept = (self.builder.kept_functions(unit, hunt.entered) for unit in units)
                return any(names is None or names & {*group["functions"]} for names in kept)

            others = (one for one in self.survey["groups"] if one not in known and is_touched(one))
            yield from sorted(others, key=lambda group: len(group["units"]))

    def _hunt(self, candidate: Candidate, hunt: _Hunt) -> None:
        guest = None
        with ExitStack() as running:
            for group in self._suspects(candidate, hunt):
                units = self.units(group, candidate.mutant.file)
                for unit in (unit for unit in units if unit not in hunt.objects):
                    hunt.objects[unit] = self.builder.compile(unit, hunt.entered)
                    if hunt.objects[unit]:
                        guest = None  # its runner lacks the new object
                if not any(hunt.objects[unit] for unit in units):
                    continue
                if guest is None:
                    running.close()
                    guest = self._start(hunt, running)
                for case in _likeliest_first([self._cases[name] for name in group["digests"]]):
                    self._try(case, group["digests"][case.id], guest, hunt)
                    if hunt.killer:
                        return

    def _start(self, hunt: _Hunt, running: ExitStack) -> Guest:
        folder = running.enter_context(tempfile.TemporaryDirectory(prefix="crosslane-"))
        runner = Path(folder, "mutant")
        write_whole(runner, self.builder.link([*filter(None, hunt.objects.values())]), 0o777)
        return running.enter_context(Guest(Emulator(self.engine).launch(runner, self.ready.target)))

    def _try(self, case: Case, unmutated_digest: str, guest: Guest, hunt: _Hunt) -> None:
        """Only a new output needs the oracle. Then the verdict is that of `crosslane test`."""
        with self._unmutated_lock:
            call = self.inputs.call(case, self.unmutated)
        hunt.cases_run += 1
        trial = CaseTrial(call)
        try:
            reply = guest.call(call, cpu_seconds=_short_limit(call))
            if output_digest(call, reply) == unmutated_digest:
                return
            outcome = trial.run(guest)[1]
            symptom = f"{outcome.symptom}: {outcome.detail}" if outcome.failed else ""
        except GuestError:
            symptom = "the runner was lost"
            guest.__exit__()
            guest.__enter__()
        if not symptom:
            hunt.other_bits += 1
            return
        with self._unmutated_lock:
            passes_unmutated = trial.run(self.unmutated)[1].verdict in PASSES
        if passes_unmutated:
            hunt.killer, hunt.symptom = case.id, symptom
        else:
            hunt.failing_anyway += 1


def _fate(hunt: _Hunt) -> tuple[Fate, str]:
    if hunt.killer:
        return Fate.KILLED, hunt.symptom
    if not any(hunt.objects.values()):
        return Fate.EXCLUDED, "its machine code is unchanged"
    remarks = []
    if hunt.other_bits:
        remarks.append(f"{hunt.other_bits:,} gave another output that is legal too")
    if hunt.failing_anyway:
        remarks.append(f"{hunt.failing_anyway:,} fail without the mutation too")
    found = " and ".join(remarks) or "none saw a difference"
    return Fate.SURVIVED, f"of {hunt.cases_run:,} cases, {found}"


def _short_limit(call: Call) -> float:
    """For the first try. A call that overruns it gets the full limit from the trial."""
    return BASE_SECONDS_AFTER_A_HANG * call.threads + SECONDS_PER_UNIT_OF_WORK * work_of(call)


def _likeliest_first(cases: Sequence[Case]) -> list[Case]:
    """Families take turns, since each finds what another cannot. Threads are dear, so go last."""
    seen: Counter[object] = Counter()

    def turn(case: Case) -> tuple[bool, int]:
        family = case.family, case.shape["path"]
        seen[family] += 1
        return case.shape["threads"] != 1, seen[family]

    return sorted(cases, key=turn)
