"""Prove that each kernel executed its target's instructions, and not a scalar stand-in."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from crosslane.arch import GENERIC
from crosslane.arch.instruction import Mark
from crosslane.audit.drawing import build_call
from crosslane.config.matrix import Target
from crosslane.ops.cases.case import Case
from crosslane.ops.registry import op_of
from crosslane.results.schema import CaseRecord, Executed
from crosslane.subjects import SUBJECTS
from crosslane.support.vocabulary import FAST_PATH, PASSES, Symptom, Verdict
from crosslane.toolchain.engines import Engine
from crosslane.trace.blocks import Counts
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import Tracer

# Scalar code has a few vector instructions too: a compiler clears and copies arrays with them.
LEAST_VECTOR_SHARE = 0.08
PREPARES_ACTIVATIONS = re.compile(r"quantize|pack|fp32_to")


def prove_fast_paths(
    engine: Engine,
    target: Target,
    runner: Path,
    records: Sequence[CaseRecord],
    cases: Mapping[str, Case],
    seed: int,
) -> None:
    """Add what ran to the records. In a subject with tiers of its own, a fallback is a failure."""
    # A case with a digest has returned once, so it is safe in a runner without fault handlers.
    traced = [one for one in records if one["shape"]["family"] == FAST_PATH and one["digest"]]
    if target.tier == GENERIC or not traced:
        return
    with Tracer(engine, target, runner, subject_only=True) as tracer:
        subject = SUBJECTS[tracer.guest.description.subject]
        for record in traced:
            case = cases[record["id"]]
            _, profile = tracer.trace(build_call(case, seed, tracer.guest))
            executed = record["executed"] = _executed(case, profile)
            problem = _problem(subject.portable_functions, target, case, profile, executed)
            if problem and subject.has_every_fast_path and record["verdict"] in PASSES:
                record["verdict"] = Verdict.MISMATCH
                record["failure"] = {"symptom": Symptom.SCALAR_FALLBACK, "detail": problem}


def _executed(case: Case, profile: Profile) -> Executed:
    """A product's vectorized quantizer must not vouch for its scalar kernel."""
    kernel = {
        function: counts
        for function, counts in profile.functions.items()
        if not (op_of(case).converts_activations and PREPARES_ACTIVATIONS.search(function.name))
    }
    total = Counts()
    for counts in kernel.values():
        total.add(counts)
    busiest = max(kernel, key=lambda function: kernel[function].instructions, default=None)
    enough = LEAST_VECTOR_SHARE * total.instructions
    marks = total.marks if total.marks[Mark.VECTOR] >= enough else {}
    shown = [m for m in Mark if marks.get(m) and (m is not Mark.YMM or marks[m] >= enough)]
    return {
        "function": busiest.name if busiest else "",
        "instructions": total.instructions,
        "marks": {str(mark): total.marks[mark] for mark in Mark if total.marks[mark]},
        "path": str(shown[-1]) if shown else "scalar",
    }


def _problem(
    portable: str, target: Target, case: Case, profile: Profile, executed: Executed
) -> str | None:
    for function in profile.functions:
        if re.fullmatch(portable, function.name):
            return f"the {target.tier} tier ran the portable {function.name}"
    marks = target.arch.tiers[target.tier]
    expected = marks[min(len(marks) - 1, op_of(case).unit(case))]
    if executed["path"] == "scalar" or expected not in (executed["path"], Mark.VECTOR):
        busiest = executed["function"]
        share = f"{executed['marks'].get(expected, 0):,} of its {executed['instructions']:,}"
        return f"{busiest} left the fast path: {share} instructions are {expected} ones"
    return None
