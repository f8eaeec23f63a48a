"""Sample mutants for each target, judge them side by side, and gather the results."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager

from crosslane.audit.run import Job, prepare
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.support.background import usable_cores
from crosslane.support.console import messages, say
from crosslane.support.errors import InputError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.tools.mutation.candidates import Candidate, Scope, candidates, shuffled
from crosslane.tools.mutation.ground import Ground
from crosslane.tools.mutation.inputs import Inputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.mutant import Fate, Result
from crosslane.tools.mutation.survey import Surveyor
from crosslane.tools.mutation.workshop import Workshop, open_workshop

_WORKERS = min(usable_cores(), 8)
_LINES_IN_A_LOG = 20

Judge = Callable[[Ground, Candidate], Result]


@contextmanager
def prepared(engine: Engine, job: Job, inputs: Inputs, scope: Scope) -> Iterator[list[Ground]]:
    subject = job.subject
    surveyor = Surveyor(engine, subject, inputs)
    workshops: dict[object, Workshop] = {}
    grounds = []
    with ExitStack() as cleanup:
        for target in job.targets:
            ready = prepare(engine, Emulator(engine), job, target)
            if ready.runner.path not in workshops:
                opening = open_workshop(engine, subject, target, job.compiler)
                workshops[ready.runner.path] = cleanup.enter_context(opening)
            workshop, survey = workshops[ready.runner.path], surveyor.survey(ready)
            unmutated = cleanup.enter_context(Guest(ready.launch))
            population = candidates(subject, workshop, survey, scope, target.vlen)
            key = surveyor.key(ready)
            grounds.append(
                Ground(engine, subject, inputs, ready, workshop, survey, key, population, unmutated)
            )
        yield grounds


def run_campaign(
    grounds: Sequence[Ground], count: int, seed: int, journal: Journal, judge: Judge = Ground.judge
) -> dict[str, list[Result]]:
    """The targets that have any sites share `count` evenly."""
    fertile = [ground for ground in grounds if ground.population]
    if not fertile:
        raise InputError(
            "There is nothing to mutate: the selected cases execute no such SIMD code",
            "Choose a target with SIMD kernels, or loosen -k, --kind and --file.",
        )
    results: dict[str, list[Result]] = {ground.ready.target.name: [] for ground in grounds}
    with ThreadPoolExecutor(_WORKERS) as pool:
        for index, ground in enumerate(fertile):
            quota = len(range(index, count, len(fertile)))
            results[ground.ready.target.name] = _sample(ground, quota, seed, journal, judge, pool)
    return results


def _sample(
    ground: Ground, quota: int, seed: int, journal: Journal, judge: Judge, pool: ThreadPoolExecutor
) -> list[Result]:
    """An excluded mutant is replaced by the next, so the sample does not depend on timing."""
    name = ground.ready.target.name
    waiting = deque(enumerate(shuffled(ground.population, f"{seed} {name}")))
    running: dict[Future[Result], int] = {}
    results: dict[int, Result] = {}

    def judged() -> int:
        return sum(result["fate"] != Fate.EXCLUDED for result in results.values())

    def start_more() -> None:
        while waiting and len(running) < min(_WORKERS, quota - judged()):
            index, candidate = waiting.popleft()
            if earlier := journal.get(ground.key, candidate.mutant.id):
                results[index] = earlier
            else:
                running[pool.submit(judge, ground, candidate)] = index

    start_more()
    if results:
        say(f"{name}: resuming after {judged()} of {quota} mutants")
    step = max(quota // _LINES_IN_A_LOG, 1)
    with progress_bar(f"Judging {quota} mutants on {name}", quota) as bar:
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                results[running.pop(future)] = result = future.result()
                journal.add(ground.key, result)
                is_milestone = result["fate"] != Fate.EXCLUDED and judged() % step == 0
                if is_milestone and not messages.is_terminal:
                    say(f"{name}: {judged()} of {quota}")
            start_more()
            bar.move_to(judged(), quota)
    return [result for _, result in sorted(results.items())]
