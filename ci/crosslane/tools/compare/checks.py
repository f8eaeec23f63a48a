"""Is the change right? The suites run on both sides, for the types that it can reach."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from more_itertools import map_reduce

from crosslane.results.baseline import mark_lost_coverage
from crosslane.results.findings import size_order
from crosslane.results.schema import CaseRecord, Loss, Results, kernel_of, route_of
from crosslane.support.vocabulary import Symptom
from crosslane.tools.compare.model import Checks, Fault


def have_same_program(base: Path, head: Path) -> bool:
    """Apart from debug information and the build id, as after a change to a comment."""

    def program(path: Path) -> list[bytes]:
        with path.open("rb") as file:
            sections = ELFFile(file).iter_sections()
            loaded = (one for one in sections if one["sh_flags"] & SH_FLAGS.SHF_ALLOC)
            return [one.data() for one in loaded if one["sh_type"] != "SHT_NOTE"]

    return program(base) == program(head)


def types_to_check(
    changed_functions: set[str],
    executed: Mapping[str, set[str]],
    disturbed: set[str],
    offered: Iterable[str],
) -> list[str] | None:
    """None, for all of them, unless each changed function is tied to some types.

    `executed` holds the functions that each type's workloads ran, and `disturbed` the types whose
    counts or bits changed.
    """
    types = set(disturbed)
    for function in changed_functions:
        users = {name for name, functions in executed.items() if function in functions}
        users |= {name for name in offered if f"_{name}" in function}
        if not users:
            return None
        types |= users
    return sorted(types) if changed_functions else None


def compare_cases(
    types: list[str] | None,
    base: Iterable[CaseRecord],
    head: Iterable[CaseRecord],
    accepts_losses: bool,
) -> Checks:
    old, new = ({case["id"]: case for case in cases} for cases in (base, head))
    both = [(old[name], case) for name, case in new.items() if name in old]
    changed = Counter(
        kernel_of(after)
        for before, after in both
        if before["input_digest"] == after["input_digest"] and before["digest"] and after["digest"]
        if before["digest"] != after["digest"]
    )
    wrong = [case for case in new.values() if _symptom(case)]
    is_old = {case["id"] for before, case in both if _symptom(before) == _symptom(case)}
    return {
        "types": types,
        "cases": len(new),
        "changed_bits": dict(changed),
        "new_faults": _faults(case for case in wrong if case["id"] not in is_old),
        "old_faults": _faults(case for case in wrong if case["id"] in is_old),
        "fixed_faults": _faults(a for a, b in both if _symptom(a) and not _symptom(b)),
        "left_fast_path": sorted({kernel_of(b) for a, b in both if _fell_back(a, b)}),
        "lost": _losses(list(old.values()), list(new.values()), accepts_losses),
    }


def _losses(base: list[CaseRecord], head: list[CaseRecord], accepted: bool) -> list[Loss]:
    """Without the traces: here a fallback is a cost, and the counts show it."""

    def as_results(cases: list[CaseRecord]) -> Results:
        untraced = [{key: value for key, value in c.items() if key != "executed"} for c in cases]
        run = {"environment": {"compiler": ""}, "cases": untraced}
        return cast(Results, {"targets": {"": run}})

    results, offered = as_results(head), {"": set(map(route_of, head))}
    mark_lost_coverage(results, as_results(base), offered, lambda _: True, accepted)
    return results["targets"][""].get("lost", [])


def _symptom(case: CaseRecord) -> str | None:
    """A fallback to scalar code is a cost, which the counts show. Its result is right."""
    symptom = case["failure"]["symptom"] if "failure" in case else None
    return None if symptom == Symptom.SCALAR_FALLBACK else symptom


def _fell_back(before: CaseRecord, after: CaseRecord) -> bool:
    def is_slow(case: CaseRecord) -> bool:
        is_flagged = "failure" in case and not _symptom(case)
        return is_flagged or case["executed"]["path"] == "scalar"

    return "executed" in before and "executed" in after and is_slow(after) and not is_slow(before)


def _faults(cases: Iterable[CaseRecord]) -> list[Fault]:
    groups = map_reduce(cases, lambda case: (kernel_of(case), case["failure"]["symptom"]))
    smallest = {key: min(own, key=size_order)["id"] for key, own in groups.items()}
    return [
        Fault(kernel=kernel, symptom=symptom, cases=len(own), example=smallest[kernel, symptom])
        for (kernel, symptom), own in groups.items()
    ]
