"""Plant faults in the changed lines alone, and count how many the cases catch."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from crosslane.toolchain.engines import Engine
from crosslane.tools.lines.reading import Place
from crosslane.tools.mutation.campaign import prepared, run_campaign
from crosslane.tools.mutation.candidates import Scope
from crosslane.tools.mutation.inputs import Inputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.mutant import Fate, Result
from crosslane.tools.review.trial import Trial


def plant(
    engine: Engine, trial: Trial, places: Iterable[Place], targets: set[str], count: int
) -> dict[str, list[Result]]:
    """By target, of those that ran a changed line. Mutants that change nothing are left out."""
    if not trial.audit or not targets & trial.audit.executed.keys():
        return {}
    lines: dict[str, set[int]] = defaultdict(set)
    for file, line in places:
        lines[file].add(line)
    job = trial.audit.job
    job = replace(job, targets=[one for one in job.targets if one.name in targets], watch=None)
    inputs = Inputs(job.seed, job.selection.expression)
    with (
        prepared(engine, job, inputs, Scope(lines=lines)) as grounds,
        tempfile.TemporaryDirectory(prefix="crosslane-") as folder,
    ):
        if not any(ground.population for ground in grounds):
            return {}
        results = run_campaign(grounds, count, job.seed, Journal(Path(folder)))
    return {
        target: [one for one in found if one["fate"] != Fate.EXCLUDED]
        for target, found in results.items()
    }
