"""All that a run did not show, and the verdict that follows. Every report prints this scope."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from operator import itemgetter
from typing import TypedDict

from more_itertools import map_reduce

from crosslane.arch import GENERIC
from crosslane.results.schema import (
    CaseRecord,
    Results,
    TargetResults,
    Unrun,
    kernel_of,
    subject_of,
)
from crosslane.subjects.kleidiai import BUILT, KERNELS, MIRROR
from crosslane.support.errors import Status
from crosslane.support.vocabulary import FAILURES, FAST_PATH, SUBSTITUTE, Verdict
from crosslane.support.words import plural, some, spans

ACCEPT_LOSSES = "--accept-lost-coverage"
ACCEPT_OUTPUTS = "--accept-changed-outputs"
BLIND_SPOTS = "QEMU hides misaligned vector loads and weak memory ordering."


class Lack(StrEnum):
    NO_OPERATION_CASES = "no-operation-cases"
    NO_CASES = "no-cases"
    NOT_TRIED = "not-tried"  # targets, compilers, variants, and the cases that -k left out
    UNSUPPORTED = "unsupported"
    NO_ORACLE = "no-oracle"
    WEAKER_ORACLE = "weaker-oracle"
    BLIND_SPOT = "blind-spot"
    UNRUN_CODE = "unrun-code"  # changed code, for a command that does not judge by that
    CHANGED_OUTPUTS = "changed-outputs"
    ACCEPTED = "accepted"
    UNTESTED_CODE = "untested-code"
    NOT_SHOWN = "not-shown"
    NOTHING_JUDGED = "nothing-judged"
    LOST_COVERAGE = "lost-coverage"


class Limit(TypedDict):
    lack: Lack
    text: str


Scope = list[Limit]

# What a lack makes of a run without a failure, the gravest first. The others leave it a pass.
_BARS = {
    Lack.LOST_COVERAGE: Status.FAILED,
    Lack.NOTHING_JUDGED: Status.BAD_INPUT,
    Lack.NOT_SHOWN: Status.INCOMPLETE,
    Lack.UNTESTED_CODE: Status.INCOMPLETE,
}


def verdict_of(scope: Scope, *, has_failed: bool) -> Status:
    lacks = {limit["lack"] for limit in scope}
    barred = (status for lack, status in _BARS.items() if lack in lacks)
    return Status.FAILED if has_failed else next(barred, Status.PASSED)


def limits(lack: Lack, texts: Iterable[str]) -> Scope:
    return [Limit(lack=lack, text=text) for text in texts]


def texts_of(scope: Scope, lacks: Iterable[Lack]) -> list[str]:
    wanted = set(lacks)
    return list(dict.fromkeys(one["text"] for one in scope if one["lack"] in wanted))


def scope_of(results: Results, *, is_whole: bool = True) -> Scope:
    """A run that has only the cases that a change needs is not whole. Its lines are judged."""
    unjudged = unjudged_targets(results) if is_whole else []
    return [
        *limits(Lack.NO_OPERATION_CASES, _operation_remarks(results)),
        *_gaps(results),
        *limits(Lack.UNRUN_CODE, unrun_remarks(results.get("unrun_changes", []))),
        *limits(Lack.NOTHING_JUDGED, (f"Nothing was judged on {one}." for one in unjudged)),
        *limits(Lack.NOT_SHOWN if is_whole else Lack.WEAKER_ORACLE, _unshown_remarks(results)),
        *limits(Lack.NOT_SHOWN, _doubts(results) if is_whole else ()),
        *_changed_outputs(results),
        *_losses(results),
    ]


def doubtful_failures(results: Results) -> Counter[str]:
    """By target, those that another version of KleidiAI than the tree's may have caused."""
    return Counter(
        target
        for target, run in results["targets"].items()
        if SUBSTITUTE in run["environment"].get("options", {})
        for case in run["cases"]
        if case["verdict"] in FAILURES and kernel_of(case).startswith(KERNELS)
    )


def _doubts(results: Results) -> Iterator[str]:
    for target, count in doubtful_failures(results).items():
        yield (
            f"On {target}, the other version of KleidiAI may have caused {plural(count, 'failure')}"
            f". Run again where the pinned one can be had, from GitHub or {MIRROR}."
        )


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
    if results["shard"][1] != 1:  # one shard alone cannot tell
        return {}
    found = {}
    for target, run in results["targets"].items():
        for kernel, cases in map_reduce(run["cases"], kernel_of).items():
            reasons = Counter(filter(None, map(_weakness, cases)))
            if 2 * reasons.total() >= len(cases) and not any("failure" in one for one in cases):
                share = f"{reasons.total():,} of {plural(len(cases), 'case')}"
                found[kernel, target] = f"in {share}, {reasons.most_common(1)[0][0]}"
    return found


def _weakness(case: CaseRecord) -> str:
    """A call that the subject declines is none: no kernel ran."""
    return case.get("weakness", case.get("reason", "") if case["digest"] else "")


def _unshown_remarks(results: Results) -> Iterator[str]:
    unshown = unshown_kernels(results)
    alike = map_reduce(unshown, lambda key: (key[0], unshown[key]), itemgetter(1))
    for (kernel, why), targets in alike.items():
        yield f"Not shown to be right: {kernel} on {', '.join(targets)}: {why}."
    if unshown and subject_of(results).has_references:
        yield "Narrow its tolerance, or mend `valid` and the ranges of its inputs."


def _changed_outputs(results: Results) -> Iterator[Limit]:
    runs = results["targets"].values()
    if count := sum(len(run.get("accepted_outputs", ())) for run in runs):
        yield Limit(lack=Lack.ACCEPTED, text=f"Changed outputs, accepted: {plural(count, 'case')}.")
    if any(
        case["failure"].get("has_moved")
        for run in runs
        for case in run["cases"]
        if "failure" in case
    ):
        advice = f"If the other outputs are meant, pass {ACCEPT_OUTPUTS}."
        yield Limit(lack=Lack.CHANGED_OUTPUTS, text=advice)


def _losses(results: Results) -> Iterator[Limit]:
    """Targets that lost the same share a sentence, and so do kernels with one cause."""
    groups: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for target, run in results["targets"].items():
        lost = run.get("lost", [])
        kernels = map_reduce(lost, itemgetter("cause", "accepted"), itemgetter("kernel"))
        for (cause, accepted), names in kernels.items():
            groups[cause, accepted, ", ".join(dict.fromkeys(names))].append(target)
    for (cause, accepted, listed), targets in groups.items():
        lead = "Lost coverage, accepted," if accepted else "Lost coverage"
        text = f"{lead} on {', '.join(targets)}: {listed} {cause}."
        yield Limit(lack=Lack.ACCEPTED if accepted else Lack.LOST_COVERAGE, text=text)
    if unaccepted_losses(results):
        yield Limit(lack=Lack.LOST_COVERAGE, text=f"If that is meant, pass {ACCEPT_LOSSES}.")


def _operation_remarks(results: Results) -> Iterator[str]:
    """Of the subject's own list of operations. The names come last, so that they can be cut."""
    groups = _shared(results, lambda run: run.get("untested_operations", []))
    for targets, names in groups:
        where = f" on {targets}" if len(groups) > 1 else ""
        yield f"No cases{where} for {plural(names.count(',') + 1, 'operation')}: {names}."


def unrun_variants(results: Results) -> dict[str, str]:
    """Those that none of the targets can run, with their needs."""
    runs = [run.get("unrun_variants", {}) for run in results["targets"].values()]
    first = runs[0] if runs else {}
    return {kernel: needs for kernel, needs in first.items() if all(kernel in run for run in runs)}


def _gaps(results: Results) -> Iterator[Limit]:
    runs = results["targets"]
    cases = [case for run in runs.values() for case in run["cases"]]
    yield from limits(Lack.NOT_TRIED, _untried(results))
    yield from limits(Lack.NO_CASES, results.get("graph_remarks", []))
    yield from limits(Lack.NOT_SHOWN, results.get("graph_errors", []))
    for targets, kernels in _shared(results, lambda run: run.get("untested", [])):
        yield Limit(lack=Lack.NO_CASES, text=f"No cases on {targets} for {kernels}.")
    for targets, names in _shared(results, lambda run: run.get("untestable_types", [])):
        text = f"Not tested on {targets}, since nothing can decode them: {names}."
        yield Limit(lack=Lack.NO_CASES, text=text)
    for reason, count in Counter(case["reason"] for case in cases if "reason" in case).items():
        yield Limit(lack=Lack.UNSUPPORTED, text=f"Unsupported ({plural(count, 'case')}): {reason}.")
    if weak := sorted({case["type"] for case in cases if case.get("oracle") == "subject"}):
        text = f"Weaker oracle, the subject's own dequantizer: {', '.join(weak)}."
        yield Limit(lack=Lack.WEAKER_ORACLE, text=text)
    yield from limits(Lack.NO_ORACLE, _without_oracle(cases))
    paths = {"", *(case["shape"].get("path") for case in cases)}
    caveats = (text for path, text in subject_of(results).caveats.items() if path in paths)
    yield from limits(Lack.WEAKER_ORACLE, caveats)
    yield from limits(Lack.BLIND_SPOT, _blind_spots(results))


def _without_oracle(cases: Sequence[CaseRecord]) -> Iterator[str]:
    """Operations of which no case had an oracle. The names come last, so that they can be cut."""
    judges: dict[str, set[str]] = defaultdict(set)
    for case in (case for case in cases if case["verdict"] != Verdict.UNSUPPORTED):
        for op in case.get("steps", [case["op"]]):
            if "failure" not in case or "oracle" in case:
                judges[op].add(case.get("oracle", "subject"))
    others = "the portable build, and other threads and layouts"
    groups = map_reduce(
        sorted(op for op in judges if "subject" not in judges[op]), lambda op: "base" in judges[op]
    )
    for has_base, names in groups.items():
        listed = f"{plural(len(names), 'operation')}: {', '.join(names)}"
        if has_base:
            yield f"No oracle. The base, {others} judged {listed}."
        else:
            yield f"Nothing checked the mathematics. Only {others}, judged {listed}."


def _untried(results: Results) -> Iterator[str]:
    unrun = unrun_variants(results)
    for needs, variants in map_reduce(unrun, unrun.get, lambda k: k.partition("/")[2]).items():
        yield f"Not run, since no chosen target has {needs}: {', '.join(dict.fromkeys(variants))}."
    for target, reason in results.get("left_out", {}).items():
        yield f"Left out: {target}. {reason}."
    for target, run in results["targets"].items():
        options = run["environment"].get("options", {})
        if SUBSTITUTE in options:
            yield f"On {target}, the build had {options[SUBSTITUTE]}."
        if BUILT in options:
            yield f"On {target}, KleidiAI was Debian's build, since its source could not be had."
    if parts := results.get("out_of_reach"):
        yield f"No target can run the code for {', '.join(parts)}."


def _lacks_a_trace(run: TargetResults) -> bool:
    proofs = (c for c in run["cases"] if c["shape"].get("family") == FAST_PATH and c["digest"])
    return run["environment"].get("tier") != GENERIC and any("executed" not in c for c in proofs)


def _blind_spots(results: Results) -> Iterator[str]:
    runs = results["targets"]
    if not subject_of(results).has_references:
        yield from (
            f"Not traced on {target}, so nothing proves that its fast paths ran."
            for target, run in runs.items()
            if _lacks_a_trace(run)
        )
    if soft := [target for target, run in runs.items() if "stand_ins" in run["environment"]]:
        yield (
            f"On {', '.join(soft)}, the source was tested and not the machine code: its intrinsics "
            "ran as stand-ins. Assembly for AVX-512 and AMX is not tested."
        )
    if places := some((one for run in runs.values() for one in run.get("unguarded", [])), 8):
        yield f"Alignment would hide a read that changes no result: {places}."
    if any(run["environment"]["qemu"] for run in runs.values()):
        yield f"Blind spots: {BLIND_SPOTS}"


def _shared(
    results: Results, names_in: Callable[[TargetResults], Iterable[str]]
) -> list[tuple[str, str]]:
    """Targets and names, in words. Targets with the same names share an entry."""
    runs = results["targets"]
    groups = map_reduce(runs, lambda target: ", ".join(names_in(runs[target])))
    return [(", ".join(targets), names) for names, targets in groups.items() if names]


def never_ran(unrun: Sequence[Unrun]) -> str:
    return f"{plural(sum(len(one['lines']) for one in unrun), 'changed line')} never ran"


def unrun_remarks(unrun: Sequence[Unrun]) -> Iterator[str]:
    if unrun:
        places = some(f"{one['file']}:{spans(one['lines'])}" for one in unrun)
        yield f"Changed code that never ran: {places}. `crosslane review` says why."
