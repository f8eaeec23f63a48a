"""Plant faults in the changed lines alone, and count how many the cases catch."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from crosslane.change.trial import ChangeTrial
from crosslane.change.unit import Place
from crosslane.toolchain.engines import Engine
from crosslane.tools.mutation.campaign import prepared, run_campaign
from crosslane.tools.mutation.candidates import Scope
from crosslane.tools.mutation.inputs import MutantInputs
from crosslane.tools.mutation.journal import Journal
from crosslane.tools.mutation.mutant import Fate, MutantResult


def plant(
    engine: Engine, trial: ChangeTrial, places: Iterable[Place], targets: set[str], count: int
) -> dict[str, list[MutantResult]]:
    """By target, of those that ran a changed line. Mutants that change nothing are left out."""
    if not trial.audit or not targets & trial.audit.ready.keys():
        return {}
    lines: dict[str, set[int]] = defaultdict(set)
    for file, line in places:
        lines[file].add(line)
    job = trial.audit.job
    job = replace(job, targets=[one for one in job.targets if one.name in targets], only={})
    ran = {f"{case['op']}-{case['type']}-" for name in targets for case in trial.records(name)}
    parts = filter(None, (job.selection.expression, " or ".join(sorted(ran))))
    inputs = MutantInputs(job.seed, " and ".join(f"({part})" for part in parts))
    with (
        prepared(engine, job, inputs, Scope(lines=lines)) as testers,
        tempfile.TemporaryDirectory(prefix="crosslane-") as folder,
    ):
        if not any(tester.population for tester in testers):
            return {}
        results = run_campaign(testers, count, job.seed, Journal(Path(folder)))
    return {
        target: [one for one in found if one["fate"] != Fate.EXCLUDED]
        for target, found in results.items()
    }
