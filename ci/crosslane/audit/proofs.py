"""After the cases, show that each kernel ran its fast path, on all cores."""

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from more_itertools import chunked

from crosslane.audit.fast_path import prove_fast_paths
from crosslane.audit.variants import prove_variants
from crosslane.config.matrix import Place
from crosslane.results.schema import CaseRecord
from crosslane.support.background import usable_cores
from crosslane.support.console import say
from crosslane.support.errors import BuildError, GuestError, ToolchainError
from crosslane.support.forking import shared_out
from crosslane.support.vocabulary import FAST_PATH
from crosslane.toolchain.engines import Engine

if TYPE_CHECKING:
    from crosslane.audit.run import Audit

_LEAST_PROOFS = 16  # for each traced runner, which takes a moment to start


class _Proved(NamedTuple):
    target: str
    records: list[CaseRecord]
    error: str = ""
    remark: str = ""


def prove_all(engine: Engine, done: "Audit", targets: Sequence[str]) -> None:
    """What no one call shows goes into the records of the fast-path cases."""
    job, runs = done.job, done.results["targets"]
    has_sessions = any(done.ready[name].launch.sessions for name in targets)
    workers = 1 if has_sessions else usable_cores()
    parts: list[tuple[str, list[CaseRecord]]] = []
    for name in targets:
        own = [one for one in runs[name]["cases"] if one["shape"]["family"] == FAST_PATH]
        size = len(own) if job.subject.has_references else len(own) * len(targets) // workers + 1
        parts += ((name, part) for part in chunked(own, max(size, _LEAST_PROOFS)))

    def work(own: Iterator[tuple[str, list[CaseRecord]]]) -> Generator[_Proved, None, None]:
        for name, records in own:
            try:
                yield _Proved(name, records, remark=_prove(engine, done, name, records))
            except (BuildError, GuestError) as error:
                yield _Proved(name, records, error=str(error))

    remarks = set()
    for proved in shared_out(parts, work, workers):
        run, by_id = runs[proved.target], {record["id"]: record for record in proved.records}
        run["cases"] = [by_id.get(record["id"], record) for record in run["cases"]]
        if proved.error:
            run["error"] = proved.error
        remarks.add(proved.remark)
    for remark in sorted(filter(None, remarks)):
        say(remark)


def _prove(engine: Engine, done: "Audit", target: str, records: list[CaseRecord]) -> str:
    """QEMU stands in for a site that cannot trace. Returns a remark if it is not there."""
    job, ready, site = done.job, done.ready[target], done.sites[target]
    if job.subject.has_references:
        every = done.results["targets"][target]["cases"]
        prove_variants(engine, job.subject, ready, every, done.offered[target], job.seed)
        return ""
    # A sanitizer's checks would be most of what a trace counts.
    if job.subject.is_sanitized or not (site.can_inspect or Place.QEMU in ready.target.runs_on):
        return ""
    try:
        cases = done.cases[target]
        prove_fast_paths(engine, ready.target, ready.runner.path, records, cases, job.seed)
    except (GuestError, ToolchainError) as error:
        if site.can_inspect:
            raise GuestError(f"The trace of the fast paths failed: {error}") from error
        return f"No trace on {target}: {error.cause}"
    return ""
