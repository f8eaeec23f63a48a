"""Run a plan's items in workers, and gather what they found."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack

from crosslane.audit.suites.plan import Item, SuitePlan
from crosslane.audit.suites.prober import Prober
from crosslane.audit.suites.worker import Worker, WorkerResults
from crosslane.results.schema import CaseRecord
from crosslane.support.background import usable_cores
from crosslane.support.forking import WorkerError, shared_out
from crosslane.support.progress import progress_bar

# A worker's runners take a moment to start, which this many cases repay.
_CASES_PER_WORKER = 100
_MAX_WORKERS = 8

OnFailure = Callable[[str, CaseRecord], None]  # takes the target too


def run_suites(plan: SuitePlan, on_failure: OnFailure | None = None) -> dict[str, WorkerResults]:
    """A target whose cases did not all run has an error."""
    expected = {name: plan.to_run(name) for name in plan.matching}
    total = sum(map(len, expected.values()))
    # At the end, the slowest would keep one core busy while the others wait.
    items = sorted(plan.items, key=lambda item: not item.cases[0][0].starts_slowly)
    workers = min(usable_cores(), _MAX_WORKERS, total // _CASES_PER_WORKER)
    workers = min(workers, plan.sessions // max(len(plan.launches), 1))

    def work(own: Iterator[Item]) -> Generator[dict[str, WorkerResults], None, None]:
        with ExitStack() as cleanup:
            worker = (Prober if plan.probing else Worker)(plan, cleanup)
            for item in own:
                worker.check(item)
                yield worker.take()
        yield worker.take()

    gathered, trouble = {name: WorkerResults() for name in expected}, ""
    title = f"{'Probing' if plan.probing else 'Running'} {total:,} cases"
    with progress_bar(title, len(items) + max(workers, 1)) as bar:
        try:
            for part in shared_out(items, work, workers):
                bar.advance()
                for target, found in part.items():
                    gathered[target].add(found)
                    for record in found.records.values():
                        if on_failure and "failure" in record:
                            on_failure(target, record)
        except WorkerError as error:
            trouble = str(error)
    for target, cases in expected.items():
        found = gathered[target]
        found.records = {
            case.id: found.records[case.id] for case in cases if case.id in found.records
        }
        if missing := len(cases) - len(found.records or found.hits):
            found.error = f"{missing:,} cases did not run. {found.error or trouble}"
        elif trouble:  # after its last case, so what it noted of them may be lost
            found.error = f"A worker failed. {trouble}"
    return gathered
