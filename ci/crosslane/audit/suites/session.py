"""Run the suites under pytest and xdist, and gather what the workers wrote."""

import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from crosslane.audit.suites.plan import Plan
from crosslane.audit.suites.worker import FAILED_CASES
from crosslane.results.schema import CaseRecord, Failure
from crosslane.support.background import usable_cores
from crosslane.support.progress import Bar, progress_bar
from crosslane.trace.reach import Executed

# A worker takes a second to start, which this many cases repay.
_CASES_PER_WORKER = 300
_MAX_WORKERS = 8
_SUITES = Path(__file__).parent


@dataclass
class Gathered:
    records: dict[str, CaseRecord] = field(default_factory=dict)
    executed: Executed = field(default_factory=dict)
    hits: dict[str, list[int]] = field(default_factory=dict)  # of each case, if it was probed
    all_hits: set[int] = field(default_factory=set)  # with those that no one case is known for
    stopped: dict[str, Failure] = field(default_factory=dict)
    hung: set[str] = field(default_factory=set)  # operations, while they were probed
    error: str = ""


@dataclass(eq=False)
class _Observer:
    bar: Bar
    trouble: str = ""
    interrupted: bool = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.bar.advance()
        if report.failed and FAILED_CASES not in report.longreprtext:
            self.trouble = self.trouble or report.longreprtext[-2000:]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.trouble = self.trouble or report.longreprtext

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.trouble = str(excrepr)
        return True

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.type is KeyboardInterrupt


def run_suites(plan: Plan, verb: str = "Running") -> dict[str, Gathered]:
    """A target whose cases did not all run has an error."""
    expected = {name: plan.to_run(name) for name in plan.matching}
    total = sum(map(len, expected.values()))
    workers = min(usable_cores(), _MAX_WORKERS, total // _CASES_PER_WORKER)
    workers = min(workers, plan.sessions // max(len(plan.launches), 1))
    gathered = {name: Gathered() for name in expected}
    with (
        tempfile.TemporaryDirectory(prefix="crosslane-") as name,
        progress_bar(f"{verb} {total:,} cases", len(plan.items)) as bar,
    ):
        plan.save(Path(name))
        observer = _Observer(bar)
        _run_pytest(name, workers if workers > 1 else 0, observer)
        if observer.interrupted:
            raise KeyboardInterrupt
        for log in Path(name).glob("*.jsonl"):
            # A worker that was killed may leave half a line.
            for target, kind, content in map(json.loads, log.read_text().split("\n")[:-1]):
                if kind == "case":
                    gathered[target].records[content["id"]] = content
                elif kind == "hits":
                    gathered[target].hits |= content
                elif kind == "hit somewhere":
                    gathered[target].all_hits.update(content)
                elif kind == "stopped":
                    gathered[target].stopped |= content
                elif kind == "hung":
                    gathered[target].hung.add(content)
                elif kind == "executed":
                    gathered[target].executed |= content
                else:
                    gathered[target].error = content
    for target, cases in expected.items():
        found = gathered[target]
        found.records = {
            case.id: found.records[case.id] for case in cases if case.id in found.records
        }
        if missing := len(cases) - len(found.records or found.hits):
            found.error = f"{missing:,} cases did not run. {found.error or observer.trouble}"
        elif observer.trouble:  # after its last case, so what it noted of them may be lost
            found.error = f"A worker failed. {observer.trouble}"
    return gathered


def _run_pytest(folder: str, workers: int, observer: _Observer) -> None:
    """The user's pytest settings and plugins have no say, and their folder is not imported from."""
    arguments = [str(_SUITES), "-c", str(_SUITES / "pytest.ini"), f"--confcutdir={_SUITES}"]
    arguments += ["-p", "xdist.plugin", "-n", str(workers), "--dist=worksteal", "--capture=no"]
    for plugin in "terminal", "cacheprovider", "faulthandler", "logging", "junitxml", "warnings":
        arguments += ["-p", f"no:{plugin}"]
    with pytest.MonkeyPatch.context() as environment:
        for name in [name for name in os.environ if "PYTEST_" in name]:
            environment.delenv(name)
        for name in "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONSAFEPATH", "OPENBLAS_NUM_THREADS":
            environment.setenv(name, "1")
        pytest.main([*arguments, "--assert=plain", f"--plan-folder={folder}"], plugins=[observer])
