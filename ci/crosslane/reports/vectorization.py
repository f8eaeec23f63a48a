"""Which kernels ran vector code on which target. A pure function of the results."""

from collections import defaultdict

from crosslane.ops.registry import OPS
from crosslane.results.schema import CaseRecord, Results, subject_of
from crosslane.support.vocabulary import FAST_PATH, Symptom

TITLE = "Vectorized kernels: the instructions that each one executed"


def _operation(case: CaseRecord) -> str:
    op = OPS.get(case["op"])
    return op.title(case["shape"]) if op and op.title else case["op"]


def vectorization_table(results: Results) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. Types that fare alike on every target share a row."""
    paths: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for target, run in results["targets"].items():
        for case in run["cases"]:
            if "executed" in case:
                paths[_operation(case), case["type"]][target] = case["executed"]["path"]
    targets = [name for name in results["targets"] if any(name in by for by in paths.values())]
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for (operation, type_name), by_target in sorted(paths.items()):
        groups[operation, *(by_target.get(target, "-") for target in targets)].append(type_name)
    rows = [[operation, " ".join(types), *cells] for (operation, *cells), types in groups.items()]
    return ["kernel", "types", *targets], rows


def fast_path_remarks(results: Results) -> list[str]:
    """What the traces prove."""
    proven = []
    for target, run in results["targets"].items():
        cases = [c for c in run["cases"] if c["shape"].get("family") == FAST_PATH and c["digest"]]
        traced = [case for case in cases if "executed" in case]
        if subject_of(results).has_references:
            symptoms = [case["failure"]["symptom"] for case in cases if "failure" in case]
            fast = sum("used" in case for case in cases)
            if asked := fast + symptoms.count(Symptom.SCALAR_FALLBACK):
                proven.append(f"{fast}/{asked} on {target}")
        elif len(traced) == len(cases) > 0 and subject_of(results).has_every_fast_path:
            symptoms = [case["failure"]["symptom"] for case in traced if "failure" in case]
            fast = len(traced) - symptoms.count(Symptom.SCALAR_FALLBACK)
            proven.append(f"{fast}/{len(traced)} on {target}")
    proof = f"Fast path: kernels traced to their target's instructions: {', '.join(proven)}."
    return [proof] if proven else []
