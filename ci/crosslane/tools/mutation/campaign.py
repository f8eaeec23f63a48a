"""Sample mutants for each target, judge them side by side, and gather the results."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from crosslane.audit.run import Job, Ready, prepare
from crosslane.audit.suites.session import usable_cores
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.support.console import messages, say
from crosslane.support.errors import InputError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.tools.mutation.candidates import Candidate, Scope, candidates, shuffled
from crosslane.tools.mutation.hunter import Hunter
from crosslane.tools.mutation.inputs import Inputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.outcome import Fate, Result
from crosslane.tools.mutation.survey import Survey, Surveyor
from crosslane.tools.mutation.workshop import Workshop, open_workshop

_MAX_WORKERS = 8
_LINES_IN_A_LOG = 20


@dataclass(frozen=True)
class Ground:
    """A target that is ready for mutants."""

    ready: Ready
    key: str
    survey: Survey
    workshop: Workshop
    hunter: Hunter
    population: Sequence[Candidate]

    def sample(self, seed: int) -> Iterator[Candidate]:
        return shuffled(self.population, f"{seed} {self.ready.target.name}")


Judge = Callable[[Ground, Candidate], Result]


def by_the_cases(ground: Ground, candidate: Candidate) -> Result:
    return ground.hunter.judge(candidate)


@contextmanager
def prepared(engine: Engine, job: Job, inputs: Inputs, scope: Scope) -> Iterator[list[Ground]]:
    surveyor = Surveyor(engine, job.subject, inputs)
    workshops: dict[object, Workshop] = {}
    grounds = []
    with ExitStack() as cleanup:
        for target in job.targets:
            ready = prepare(engine, Emulator(engine), job, target)
            if ready.runner.path not in workshops:
                opening = open_workshop(engine, job.subject, target, job.compiler)
                workshops[ready.runner.path] = cleanup.enter_context(opening)
            workshop, survey = workshops[ready.runner.path], surveyor.survey(ready)
            unmutated = cleanup.enter_context(Guest(ready.launch))
            hunter = Hunter(engine, job.subject, workshop, ready, survey, inputs, unmutated)
            population = candidates(job.subject, workshop, survey, scope, target.vlen)
            grounds.append(Ground(ready, surveyor.key(ready), survey, workshop, hunter, population))
        yield grounds


def run_campaign(
    grounds: Sequence[Ground], count: int, seed: int, journal: Journal, judge: Judge = by_the_cases
) -> dict[str, list[Result]]:
    """The targets that have any sites share `count` evenly."""
    fertile = [ground for ground in grounds if ground.population]
    if not fertile:
        raise InputError(
            "There is nothing to mutate: the selected cases execute no such SIMD code",
            "Choose a target with SIMD kernels, or loosen -k, --kind and --file.",
        )
    results: dict[str, list[Result]] = {ground.ready.target.name: [] for ground in grounds}
    workers = min(usable_cores(), _MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        for index, ground in enumerate(fertile):
            quota = len(range(index, count, len(fertile)))
            sample = _Sample(ground, seed, quota, journal, judge)
            results[ground.ready.target.name] = sample.run(pool, workers)
    return results


class _Sample:
    """An excluded mutant is replaced by the next, so the sample does not depend on timing."""

    def __init__(
        self, ground: Ground, seed: int, quota: int, journal: Journal, judge: Judge
    ) -> None:
        self._ground, self._quota, self._journal, self._judge = ground, quota, journal, judge
        self._name = ground.ready.target.name
        self._waiting = enumerate(ground.sample(seed))
        self._running: dict[Future[Result], int] = {}
        self._results: dict[int, Result] = {}

    @property
    def _judged(self) -> int:
        return sum(result["fate"] != Fate.EXCLUDED for result in self._results.values())

    def run(self, pool: ThreadPoolExecutor, workers: int) -> list[Result]:
        self._start_more(pool, workers)
        if self._results:
            say(f"{self._name}: resuming after {self._judged} of {self._quota} mutants")
        with progress_bar(f"Judging {self._quota} mutants on {self._name}", self._quota) as bar:
            while self._running:
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    self._record(self._running.pop(future), future.result())
                self._start_more(pool, workers)
                bar.move_to(self._judged, self._quota)
        return [result for _, result in sorted(self._results.items())]

    def _start_more(self, pool: ThreadPoolExecutor, workers: int) -> None:
        while len(self._running) < min(workers, self._quota - self._judged):
            index, candidate = next(self._waiting, (0, None))
            if candidate is None:
                return
            if earlier := self._journal.get(self._ground.key, candidate.mutant.id):
                self._results[index] = earlier
            else:
                self._running[pool.submit(self._judge, self._ground, candidate)] = index

    def _record(self, index: int, result: Result) -> None:
        self._journal.add(self._ground.key, result)
        self._results[index] = result
        step = max(self._quota // _LINES_IN_A_LOG, 1)
        is_milestone = result["fate"] != Fate.EXCLUDED and self._judged % step == 0
        if is_milestone and not messages.is_terminal:
            say(f"{self._name}: {self._judged} of {self._quota}")
