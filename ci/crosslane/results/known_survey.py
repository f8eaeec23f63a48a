"""Work out known failures that cover what fails today, and nothing else.

If the failures differ between seeds, their families go under `on_other_seeds`. A fault that none
of the tried seeds shows in a family can still fail a run on another.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crosslane.config.matrix import KnownFailure
from crosslane.ops.cases.space import DRAWN
from crosslane.ops.registry import is_product
from crosslane.results.known import cases_by_kernel, entry_of, excuses, family_of, is_wide, short_id
from crosslane.results.patterns import find_pattern
from crosslane.results.schema import CaseRecord, Results, cases_of, kernel_of
from crosslane.support.vocabulary import Shape

OTHER_SEEDS = 4  # tried beside the user's, to learn which failures depend on the data


@dataclass(frozen=True)
class Revision:
    removed: list[KnownFailure]
    added: list[KnownFailure]


@dataclass(frozen=True)
class _Fault:
    """The ids that fail with one symptom, in one kernel on one target."""

    now: set[str]  # on the user's seed
    ever: set[str]
    always: set[str]
    elsewhere: list[Shape]  # the failing shapes that only other seeds draw


def suspects(results: Results) -> str:
    """A -k expression for the failing kernels. One that is no product may have callers."""
    words = {
        f"{case['op'] if is_product(case['op']) else ''}-{case['type']}-"
        for _, case in cases_of(results)
        if "failure" in case
    }
    return " or ".join(sorted(words))


def revise(listed: Sequence[KnownFailure], own: Results, others: Sequence[Results]) -> Revision:
    """`own` is a whole run on the user's seed, and `others` rerun its suspects on other seeds."""
    runs, seed = [own, *others], own["seed"]
    by_kernel = cases_by_kernel(own)
    removed = [
        known
        for known in listed
        if (cases := by_kernel[known.target, known.kernel])
        and (known.seed not in (None, seed) or is_wide(entry_of(known), cases, seed))
    ]
    faults = _faults(runs, [known for known in listed if known not in removed])
    notes = {(one.target, one.kernel, one.symptom): one.note for one in removed if one.note}
    added = []
    for key, fault in faults.items():
        target, kernel, _ = key
        blank = KnownFailure(*key, seed=seed, note=notes.get(key, ""))
        cases = by_kernel[target, kernel]
        ever: list[Shape] = [case["shape"] for case in cases if case["id"] in fault.ever]
        ever += fault.elsewhere
        never = [case["shape"] for case in cases if case["id"] not in fault.ever]
        # A list of cases names families more plainly than a condition does.
        pattern = tuple(one for one in find_pattern(ever, never) if one.key != "family")
        forms = (_entry(replace(blank, when=when), cases, fault) for when in ((), pattern))
        added.append(min(forms, key=_length))
    return Revision(removed, added)


def _faults(
    runs: Sequence[Results], listed: Sequence[KnownFailure]
) -> dict[tuple[str, str, str], _Fault]:
    """Those that the list does not excuse, by target, kernel and symptom."""
    entries = defaultdict(list)
    for known in listed:
        entries[known.target, known.kernel].append(entry_of(known))
    failing: dict[tuple[str, str, str], list[list[CaseRecord]]] = defaultdict(
        lambda: [[] for _ in runs]
    )
    for index, results in enumerate(runs):
        for target, case in cases_of(results):
            key, seed = (target, kernel_of(case)), results["seed"]
            if "failure" in case and not any(excuses(one, case, seed) for one in entries[key]):
                failing[*key, case["failure"]["symptom"]][index].append(case)
    return {key: _fault(*by_seed) for key, by_seed in failing.items()}


def _fault(own: list[CaseRecord], *others: list[CaseRecord]) -> _Fault:
    """No other seed has the shapes that one seed draws, so they tell nothing of the data."""
    now, drawn = {c["id"] for c in own}, {c["id"] for c in own if family_of(c) == DRAWN}
    ids = [drawn | {c["id"] for c in cases if family_of(c) != DRAWN} for cases in others]
    elsewhere: list[Shape] = [
        c["shape"] for cases in others for c in cases if family_of(c) == DRAWN
    ]
    return _Fault(now, now.union(*ids), now.intersection(*ids), elsewhere)


def _entry(known: KnownFailure, cases: Sequence[CaseRecord], fault: _Fault) -> KnownFailure:
    """Exact on the user's seed.

    On another, a fault that depends on the data may strike any case of a family that it was in.
    """
    met = [case for case in cases if all(one.holds(case["shape"]) for one in known.when)]
    failing = _names(met, fault.now)
    passing = _names(met, {case["id"] for case in met} - fault.now)
    if len(passing) < len(failing) and (passing or known.when):
        known = replace(known, except_cases=passing)
    else:
        known = replace(known, cases=failing)
    if not fault.ever:
        return replace(known, cases=(), except_cases=(), on_other_seeds=(DRAWN,))
    struck = {family_of(case) for case in met if case["id"] in fault.ever}
    unsure = sorted(struck & {family_of(case) for case in met if case["id"] not in fault.always})
    return known if fault.ever == fault.always else replace(known, on_other_seeds=tuple(unsure))


def _names(cases: Sequence[CaseRecord], ids: set[str]) -> tuple[str, ...]:
    """A family stands for its cases if all of them are meant."""
    split = {family_of(case) for case in cases if case["id"] not in ids}
    meant = (case for case in cases if case["id"] in ids)
    return tuple(sorted({short_id(c) if family_of(c) in split else family_of(c) for c in meant}))


def _length(known: KnownFailure) -> int:
    return len(known.when) + len(known.cases or ()) + len(known.except_cases)
