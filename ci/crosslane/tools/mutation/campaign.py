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
from crosslane.tools.mutation.builder import MutantBuilder, open_builder
from crosslane.tools.mutation.candidates import Candidate, Scope, candidates, shuffled
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.mutant import Fate, MutantResult
from crosslane.tools.mutation.survey import CaseTracer
from crosslane.tools.mutation.tester import MutantTester

_WORKERS = min(usable_cores(), 8)
_LINES_IN_A_LOG = 20

Judge = Callable[[MutantTester, Candidate], MutantResult]


@contextmanager
def prepared(
    engine: Engine, job: Job, inputs: MutantInputs, scope: Scope
) -> Iterator[list[MutantTester]]:
    subject = job.subject
    tracer = CaseTracer(engine, subject, inputs)
    builders: dict[object, MutantBuilder] = {}
    testers = []
    with ExitStack() as cleanup:
        for target in job.targets:
            ready = prepare(engine, Emulator(engine), job, target)
            if ready.runner.path not in builders:
                opening = open_builder(engine, subject, target, job.compiler)
                builders[ready.runner.path] = cleanup.enter_context(opening)
            builder, survey = builders[ready.runner.path], tracer.survey(ready)
            unmutated = cleanup.enter_context(Guest(ready.launch))
            population = candidates(subject, builder, survey, scope, target.vlen)
            key = tracer.key(ready)
            testers.append(
                MutantTester(
                    engine, subject, inputs, ready, builder, survey, key, population, unmutated
                )
            )
        yield testers


def run_campaign(
    testers: Sequence[MutantTester],
    count: int,
    seed: int,
    journal: Journal,
    judge: Judge = MutantTester.judge,
) -> dict[str, list[MutantResult]]:
    """The targets that have any sites share `count` evenly."""
    fertile = [tester for tester in testers if tester.population]
    if not fertile:
        raise InputError(
            "There is nothing to mutate: the selected cases execute no such SIMD code",
            "Choose a target with SIMD kernels, or loosen -k, --kind and --file.",
        )
    results: dict[str, list[MutantResult]] = {tester.ready.target.name: [] for tester in testers}
    with ThreadPoolExecutor(_WORKERS) as pool:
        for index, tester in enumerate(fertile):
            quota = len(range(index, count, len(fertile)))
            results[tester.ready.target.name] = _sample(tester, quota, seed, journal, judge, pool)
    return results


def _sample(
    tester: MutantTester,
    quota: int,
    seed: int,
    journal: Journal,
    judge: Judge,
    pool: ThreadPoolExecutor,
) -> list[MutantResult]:
    """An excluded mutant is replaced by the next, so the sample does not depend on timing."""
    name = tester.ready.target.name
    waiting = deque(enumerate(shuffled(tester.population, f"{seed} {name}")))
    running: dict[Future[MutantResult], int] = {}
    results: dict[int, MutantResult] = {}

    def judged() -> int:
        return sum(result["fate"] != Fate.EXCLUDED for result in results.values())

    def start_more() -> None:
        while waiting and len(running) < min(_WORKERS, quota - judged()):
            index, candidate = waiting.popleft()
            if earlier := journal.get(tester.key, candidate.mutant.id):
                results[index] = earlier
            else:
                running[pool.submit(judge, tester, candidate)] = index

    start_more()
    if results:
        say(f"{name}: resuming after {judged()} of {quota} mutants")
    step = max(quota // _LINES_IN_A_LOG, 1)
    with progress_bar(f"Judging {quota} mutants on {name}", quota) as bar:
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                results[running.pop(future)] = result = future.result()
                journal.add(tester.key, result)
                is_milestone = result["fate"] != Fate.EXCLUDED and judged() % step == 0
                if is_milestone and not messages.is_terminal:
                    say(f"{name}: {judged()} of {quota}")
            start_more()
            bar.move_to(judged(), quota)
    return [result for _, result in sorted(results.items())]
