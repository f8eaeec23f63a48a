"""What a verdict does not cover: lost coverage, and kernels without cases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

from more_itertools import consecutive_groups, map_reduce

from crosslane.results.schema import (
    CaseRecord,
    Results,
    TargetResults,
    Unrun,
    kernel_of,
    subject_of,
)
from crosslane.support.vocabulary import Verdict

ACCEPT_LOSSES = "--accept-lost-coverage"
ACCEPT_OUTPUTS = "--accept-changed-outputs"
BLIND_SPOTS = "QEMU hides misaligned vector loads and weak memory ordering."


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


def unshown_kernels(results: Results) -> dict[tuple[str, str], str]:
    """By kernel and target, those for which most cases could not have failed, and why."""
    found = {}
    for target, run in results["targets"].items() if results["shard"][1] == 1 else ():
        for kernel, cases in map_reduce(run["cases"], kernel_of).items():
            reasons = Counter(filter(None, map(_weakness, cases)))
            if 2 * reasons.total() >= len(cases) and not any("failure" in one for one in cases):
                share = f"{reasons.total():,} of {plural(len(cases), 'case')}"
                found[kernel, target] = f"in {share}, {reasons.most_common(1)[0][0]}"
    return found


def _weakness(case: CaseRecord) -> str:
    """A call that the subject declines is none: no kernel ran."""
    return case.get("weakness", case.get("reason", "") if case["digest"] else "")


def unshown_remarks(results: Results) -> Iterator[str]:
    unshown = unshown_kernels(results)
    alike = map_reduce(unshown, lambda key: (key[0], unshown[key]), itemgetter(1))
    for (kernel, why), targets in alike.items():
        yield f"Not shown to be right: {kernel} on {', '.join(targets)}: {why}."
    if unshown and subject_of(results).has_references:
        yield "Narrow its tolerance, or mend `valid` and the ranges of its inputs."


def output_remarks(results: Results) -> Iterator[str]:
    runs = results["targets"].values()
    if count := sum(len(run.get("accepted_outputs", ())) for run in runs):
        yield f"Changed outputs, accepted: {plural(count, 'case')}."
    if any(
        case["failure"].get("has_moved")
        for run in runs
        for case in run["cases"]
        if "failure" in case
    ):
        yield f"If the other outputs are meant, pass {ACCEPT_OUTPUTS}."


def loss_remarks(results: Results) -> Iterator[str]:
    """Targets that lost the same share a sentence, and so do kernels with one cause."""
    groups: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for target, run in results["targets"].items():
        lost = run.get("lost", [])
        kernels = map_reduce(lost, itemgetter("cause", "accepted"), itemgetter("kernel"))
        for (cause, accepted), names in kernels.items():
            groups[cause, accepted, ", ".join(dict.fromkeys(names))].append(target)
    for (cause, accepted, listed), targets in groups.items():
        lead = "Lost coverage, accepted," if accepted else "Lost coverage"
        yield f"{lead} on {', '.join(targets)}: {listed} {cause}."
    if unaccepted_losses(results):
        yield f"If that is meant, pass {ACCEPT_LOSSES}."


def operation_remarks(results: Results) -> Iterator[str]:
    """Of the subject's own list of operations. The names come last, so that they can be cut."""
    groups = _shared(results, lambda run: run.get("untested_operations", []))
    for targets, names in groups:
        where = f" on {targets}" * (len(groups) > 1)
        yield f"No cases{where} for {plural(names.count(',') + 1, 'operation')}: {names}."


def hardware_remarks(results: Results) -> Iterator[str]:
    """A real CPU is not chosen by the target's entry, so the report says what it was."""
    for target, run in results["targets"].items():
        found = run["environment"]
        if not found["qemu"] and "extensions" in found and "tier" in found:
            used = f", with {' '.join(found['extensions'])}" * bool(found["extensions"])
            yield f"{target} ran the {found['tier']} tier on {found['cpu']}{used}."


def unrun_variants(results: Results) -> dict[str, str]:
    """Those that none of the targets can run, with their needs."""
    runs = [run.get("unrun_variants", {}) for run in results["targets"].values()]
    return {k: needs for run in runs[:1] for k, needs in run.items() if all(k in r for r in runs)}


def gap_remarks(results: Results) -> Iterator[str]:
    unrun = unrun_variants(results)
    for needs, variants in map_reduce(unrun, unrun.get, lambda k: k.partition("/")[2]).items():
        yield f"Not run, since no chosen target has {needs}: {', '.join(dict.fromkeys(variants))}."
    for targets, kernels in _shared(results, lambda run: run.get("untested", [])):
        yield f"No cases on {targets} for {kernels}."
    for targets, names in _shared(results, lambda run: run.get("untestable_types", [])):
        yield f"Not tested on {targets}, since nothing can decode them: {names}."
    cases = [case for run in results["targets"].values() for case in run["cases"]]
    for reason, count in Counter(case["reason"] for case in cases if "reason" in case).items():
        yield f"Unsupported ({plural(count, 'case')}): {reason}."
    if weak := sorted({case["type"] for case in cases if "oracle" in case}):
        yield f"Weaker oracle, the subject's own dequantizer: {', '.join(weak)}."
    hidden = (one for run in results["targets"].values() for one in run.get("unguarded", []))
    if places := some(hidden, 8):
        yield f"Alignment would hide a read that changes no result: {places}."
    for target, reason in results.get("left_out", {}).items():
        yield f"Left out: {target}. {reason}."
    if parts := results.get("out_of_reach"):
        yield f"No target can run the code for {', '.join(parts)}."
    paths = {"", *(case["shape"].get("path") for case in cases)}
    yield from (text for path, text in subject_of(results).caveats.items() if path in paths)
    if any(run["environment"]["qemu"] for run in results["targets"].values()):
        yield f"Blind spots: {BLIND_SPOTS}"


def _shared(
    results: Results, names_in: Callable[[TargetResults], Iterable[str]]
) -> list[tuple[str, str]]:
    """Targets and names, in words. Targets with the same names share an entry."""
    runs = results["targets"]
    groups = map_reduce(runs, lambda target: ", ".join(names_in(runs[target])))
    return [(", ".join(targets), names) for names, targets in groups.items() if names]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Iterable[str], most: int = 4) -> str:
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most)


def never_ran(unrun: Sequence[Unrun]) -> str:
    return f"{plural(sum(len(one['lines']) for one in unrun), 'changed line')} never ran"


def unrun_remarks(unrun: Sequence[Unrun]) -> Iterator[str]:
    if unrun:
        places = some(f"{one['file']}:{spans(one['lines'])}" for one in unrun)
        yield f"Changed code that never ran: {places}. `crosslane review` says why."


def spans(lines: Iterable[int]) -> str:
    """Like 3-7, 12."""
    groups = [list(group) for group in consecutive_groups(sorted(set(lines)))]
    shown = ", ".join(f"{one[0]}" + f"-{one[-1]}" * (len(one) > 1) for one in groups[:8])
    hidden = sum(map(len, groups[8:]))
    return shown + f" and {plural(hidden, 'more line')}" * bool(hidden)
