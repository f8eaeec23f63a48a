"""The old faults that a matrix file lists, and the cases that each entry excuses.

On the seed that it was written from, an entry covers exactly the cases that failed. A fault may
depend on the data, so on another seed the cases under `on_other_seeds` may pass or fail.

Another seed, and --explore, also draw shapes that the entry never saw. Such a case is known if:

- its kernel, or one that it calls, has an entry with its symptom, and it meets that entry's `==`
  and `!=` conditions. The lists and the limits only tell what was tried, and do not apply.
- or those kernels are listed with two of the symptoms of a stray loop, and it shows any of them.
- or it shows one of those in a strided product whose driver is known to fail for several types.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from crosslane.config.matrix import KnownFailure
from crosslane.ops.cases.space import DRAWN, EXPLORED
from crosslane.results.callers import (
    TYPES_THAT_BLAME_A_DRIVER,
    called_kernels,
    fits_caller,
    strided_route,
)
from crosslane.results.schema import (
    CaseRecord,
    KnownEntry,
    Results,
    cases_of,
    kernel_of,
    subject_of,
)
from crosslane.support.console import say
from crosslane.support.vocabulary import (
    ASTRAY,
    PASSES,
    SANITIZE,
    SANITIZED_SYMPTOMS,
    Condition,
    Verdict,
)


def entry_of(known: KnownFailure) -> KnownEntry:
    entry: KnownEntry = {
        "target": known.target,
        "kernel": known.kernel,
        "symptom": str(known.symptom),
        "when": list(map(str, known.when)),
    }
    if known.cases is not None:
        entry["cases"] = list(known.cases)
    if known.except_cases:
        entry["except_cases"] = list(known.except_cases)
    if known.seed is not None:
        entry["seed"] = known.seed
    if known.on_other_seeds:
        entry["on_other_seeds"] = list(known.on_other_seeds)
    return entry


def family_of(case: CaseRecord) -> str:
    return str(case["shape"].get("family", ""))


def short_id(case: CaseRecord) -> str:
    return case["id"].removeprefix(f"{case['op']}-{case['type']}-")


def cases_by_kernel(results: Results) -> dict[tuple[str, str], list[CaseRecord]]:
    """By target and kernel. It has an empty list for any that did not run."""
    by_kernel = defaultdict(list)
    for target, case in cases_of(results):
        by_kernel[target, kernel_of(case)].append(case)
    return by_kernel


def _is_named(case: CaseRecord, names: Sequence[str]) -> bool:
    return family_of(case) in names or short_id(case) in names


def _meets(entry: KnownEntry, case: CaseRecord) -> bool:
    return all(one and one.holds(case["shape"]) for one in map(Condition.parse, entry["when"]))


def _is_unseen(entry: KnownEntry, case: CaseRecord, seed: int) -> bool:
    """Whether its shape was drawn, and not in the run that the entry was written from."""
    family = family_of(case)
    return family == EXPLORED or (family == DRAWN and seed != entry.get("seed", 0))


def _kinds(entry: KnownEntry) -> list[Condition]:
    """The conditions that hold for unseen shapes too. A limit only tells which sizes were tried."""
    conditions = filter(None, map(Condition.parse, entry["when"]))
    return [one for one in conditions if one.relation in ("==", "!=") and one.key != "family"]


def _may_fail(entry: KnownEntry, case: CaseRecord, seed: int) -> bool:
    """Whether it is the seed's data that decides."""
    is_other_seed = seed != entry.get("seed", 0)
    return is_other_seed and _is_named(case, entry.get("on_other_seeds", ()))


def _should_fail(entry: KnownEntry, case: CaseRecord, seed: int) -> bool:
    return (
        _meets(entry, case)
        and ("cases" not in entry or _is_named(case, entry["cases"]))
        and not _is_named(case, entry.get("except_cases", ()))
        and not _may_fail(entry, case, seed)
        and not _is_unseen(entry, case, seed)
    )


def _explain_unseen(entries: Iterable[KnownEntry], case: CaseRecord, results: Results) -> bool:
    """On a new shape, a listed fault may first strike a caller, or show another symptom."""
    called = called_kernels(case, subject_of(results).has_plain_remainder)
    kernels = {kernel_of(case), *called}
    near = [e for e in entries if e["kernel"] in kernels and _is_unseen(e, case, results["seed"])]
    symptom = case["failure"]["symptom"]
    if symptom in ASTRAY and len(ASTRAY & {entry["symptom"] for entry in near}) > 1:
        return True
    return any(
        entry["kernel"] in called
        and entry["symptom"] == symptom
        and fits_caller(_kinds(entry), case)
        for entry in near
    )


def excuses(entry: KnownEntry, case: CaseRecord, seed: int) -> bool:
    """For a case of the entry's target and kernel."""
    if "failure" not in case or case["failure"]["symptom"] != entry["symptom"]:
        return False
    if _is_unseen(entry, case, seed):
        return all(one.holds(case["shape"]) for one in _kinds(entry))
    return _should_fail(entry, case, seed) or (_meets(entry, case) and _may_fail(entry, case, seed))


def is_wide(entry: KnownEntry, cases: Iterable[CaseRecord], seed: int) -> bool:
    """Whether it would hide a new fault. On a seed that is not its own, a case may pass by luck."""
    if entry.get("seed", seed) != seed:
        cases = ()
    is_unlimited = not entry["when"] and not entry.keys() & {"cases", "except_cases"}
    return is_unlimited or any(
        case["verdict"] in PASSES and _should_fail(entry, case, seed) for case in cases
    )


def mark_listed(results: Results, listed: Iterable[KnownFailure]) -> None:
    by_kernel = cases_by_kernel(results)
    for entry in (entry_of(known) for known in listed if known.target in results["targets"]):
        results["known_failures"].append(entry)
        for case in by_kernel[entry["target"], entry["kernel"]]:
            if excuses(entry, case, results["seed"]):
                case["verdict"] = Verdict.KNOWN
    types_on_route: dict[object, set[str]] = defaultdict(set)
    for target, case in cases_of(results):
        if case["verdict"] == Verdict.KNOWN and (route := strided_route(case)):
            types_on_route[target, route].add(case["type"])
    for target, case in cases_of(results):
        if "failure" not in case:
            continue
        entries = [entry for entry in results["known_failures"] if entry["target"] == target]
        is_the_drivers = (
            len(types_on_route[target, strided_route(case)]) >= TYPES_THAT_BLAME_A_DRIVER
            and case["failure"]["symptom"] in ASTRAY
            and all(_is_unseen(entry, case, results["seed"]) for entry in entries)
        )
        if is_the_drivers or _explain_unseen(entries, case, results):
            case["verdict"] = Verdict.KNOWN
    for warning in wide_entry_warnings(results):
        say(warning, "yellow")


def wide_entry_warnings(results: Results) -> Iterator[str]:
    by_kernel, stale = cases_by_kernel(results), stale_entries(results)
    wide = defaultdict(list)
    for entry in results["known_failures"]:
        cases = by_kernel[entry["target"], entry["kernel"]]
        if cases and entry not in stale and is_wide(entry, cases, results["seed"]):
            wide[entry["target"]].append(f"{entry['kernel']} {entry['symptom']}")
    for target, names in wide.items():
        yield (
            f"Warning: known failures on {target} are too wide, and would hide new faults: "
            f"{', '.join(names)}. Run `crosslane init {target}` on this tree to narrow them."
        )


def stale_entries(results: Results) -> list[KnownEntry]:
    """Listed failures whose kernel ran and did not fail. One shard alone cannot tell."""
    if results["shard"][1] > 1 or not results["known_failures"]:
        return []
    by_kernel, seed = cases_by_kernel(results), results["seed"]
    broken = {target for target, run in results["targets"].items() if "error" in run}

    def is_stale(entry: KnownEntry) -> bool:
        if entry["symptom"] in SANITIZED_SYMPTOMS and SANITIZE not in results["arguments"]:
            return False
        cases = [] if entry["target"] in broken else by_kernel[entry["target"], entry["kernel"]]
        if not cases or any(excuses(entry, case, seed) for case in cases):
            return False
        may_be_luck = (
            results["expression"] or "on_other_seeds" in entry or entry.get("seed", seed) != seed
        )
        return not may_be_luck or any(_should_fail(entry, case, seed) for case in cases)

    return list(filter(is_stale, results["known_failures"]))
