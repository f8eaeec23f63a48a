"""What a verdict does not cover: lost coverage, hazards, and kernels without cases."""

from collections import defaultdict
from collections.abc import Iterator

from crosslane.results.schema import Results, route_of
from crosslane.support.vocabulary import Verdict

ACCEPT_LOSSES = "--accept-lost-coverage"


def unaccepted_losses(results: Results) -> set[str]:
    runs = results["targets"].values()
    return {loss["kernel"] for run in runs for loss in run.get("lost", []) if not loss["accepted"]}


def unjudged_targets(results: Results) -> list[str]:
    """Those that ran and judged nothing. One shard alone cannot tell."""
    return [
        target
        for target, run in results["targets"].items()
        if results["shard"][1] == 1 and "error" not in run
        if all(case["verdict"] == Verdict.UNSUPPORTED for case in run["cases"])
    ]


def loss_remarks(results: Results) -> Iterator[str]:
    """Targets that lost the same share a sentence, and so do kernels with one cause."""
    groups: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for target, run in results["targets"].items():
        kernels: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
        for loss in run.get("lost", []):
            kernels[loss["cause"], loss["accepted"]][loss["kernel"]] = None
        for (cause, accepted), names in kernels.items():
            groups[cause, accepted, ", ".join(names)].append(target)
    for (cause, accepted, listed), targets in groups.items():
        lead = "Lost coverage, accepted," if accepted else "Lost coverage"
        yield f"{lead} on {', '.join(targets)}: {listed} {cause}."
    if unaccepted_losses(results):
        yield f"If that is meant, pass {ACCEPT_LOSSES}."


def scope_remarks(results: Results) -> Iterator[str]:
    narrow: dict[str, list[str]] = defaultdict(list)
    untested: dict[str, list[str]] = defaultdict(list)
    for target, run in results["targets"].items():
        routes = {route_of(case) for case in run["cases"] if case.get("accumulator") == "f16"}
        narrow[", ".join(sorted(routes))].append(target)
        untested[", ".join(run.get("untested", []))].append(target)
    for kernels, targets in narrow.items():
        if kernels:
            hazard = "sums are kept in f16, and overflow past 65504"
            yield f"Hazard on {', '.join(targets)}: {hazard}, in {kernels}."
    for kernels, targets in untested.items():
        if kernels:
            yield f"No cases on {', '.join(targets)} for {kernels}."
