"""Hold results against a baseline: which failures are old, and what is no longer tested."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.results.callers import called_kernels
from crosslane.results.schema import CaseRecord, Executed, Loss, Results, kernel_of, route_of
from crosslane.subjects import SUBJECTS
from crosslane.support.errors import InputError
from crosslane.support.vocabulary import GRAPH, PASSES, Symptom, Verdict

# A compiler vectorizes scalar code too, and then only its cost and its source tell. For the
# simplest dot product, q8_0 on AVX2, that is 1.7 times the instructions of the written kernel.
_FALLBACK_COST = 1.5


def check_comparable(baseline: Results, subject: str, seed: int, targets: Iterable[str]) -> None:
    if (baseline["subject"], baseline["seed"]) != (subject, seed):
        raise InputError(
            f"The baseline is of {baseline['subject']} with seed {baseline['seed']}, "
            f"and this run is of {subject} with seed {seed}"
        )
    if missing := [target for target in targets if target not in baseline["targets"]]:
        raise InputError(f"The baseline has no results for {', '.join(missing)}")


def mark_against_baseline(results: Results, baseline: Results, any_symptom: bool = False) -> None:
    """A failure is old only if the same case had the same symptom on the same target."""
    for target, run in results["targets"].items():
        old = baseline["targets"][target]["cases"] if target in baseline["targets"] else []
        before = {case["id"]: case["failure"]["symptom"] for case in old if "failure" in case}
        before |= dict.fromkeys(_unjudged_overflows(run["cases"], old), Symptom.OVERFLOW)
        for case in run["cases"]:
            if "failure" in case and before.get(case["id"]) == case["failure"]["symptom"]:
                case["verdict"] = Verdict.KNOWN
            elif "failure" in case and case["id"] in before and any_symptom:
                case["verdict"] = Verdict.KNOWN
                run.setdefault("accepted_outputs", []).append(case["id"])
        passing = (case["id"] for case in run["cases"] if case["verdict"] in PASSES)
        run["fixed"] = [case_id for case_id in passing if case_id in before]


def mark_old_overruns(cases: Sequence[CaseRecord], in_base: Collection[str]) -> None:
    """A call that the base does not offer may meet an old overrun: the same kernel and buffer."""
    old_kernels = {kernel_of(case) for case in cases if case["id"] in in_base}

    def places_of(case: CaseRecord) -> set[tuple[str, str]]:
        """Floats share an operation's code, and the usual graphs try most forms with one only."""
        kernel, buffer = kernel_of(case), case["failure"]["detail"]
        is_float_graph = case["shape"]["family"] == GRAPH and case["type"] in FLOAT_TYPES
        if is_float_graph and kernel in old_kernels:
            return {(kernel, buffer), (case["op"], buffer)}
        return {(kernel, buffer)}

    overruns = [
        case
        for case in cases
        if "failure" in case and case["failure"]["symptom"] in (Symptom.BAD_READ, Symptom.BAD_WRITE)
    ]
    old = {one for case in overruns if case["verdict"] == Verdict.KNOWN for one in places_of(case)}
    for case in overruns:
        if places_of(case) & old and case["id"] not in in_base:
            case["verdict"] = Verdict.KNOWN


def _unjudged_overflows(cases: Iterable[CaseRecord], old: Sequence[CaseRecord]) -> Iterator[str]:
    """The ids of overflows that the baseline did not judge, in sums that it found to be in f16."""
    judged = {case["id"] for case in old if case["verdict"] != Verdict.UNSUPPORTED}
    sums = {(route_of(case), case["accumulator"]) for case in old if "accumulator" in case}
    for case in cases:
        if "failure" in case and case["failure"]["symptom"] == Symptom.OVERFLOW:
            # An operation that is not probed has the sums of the kernels that it calls.
            routes = [route_of(case)] if "accumulator" in case else called_kernels(case, True)
            if case["id"] not in judged and any((route, "f16") in sums for route in routes):
                yield case["id"]


def mark_lost_coverage(
    results: Results,
    baseline: Results,
    offered: Mapping[str, Collection[str]],
    is_selected: Callable[[str], bool],
    accepted: bool = False,
    has_written_vectors: Callable[[str, str], bool] = lambda _target, _function: True,
) -> None:
    """`offered` has each target's routes in all shards, whatever -k chose."""
    for target, run in results["targets"].items():
        if "error" in run:
            continue
        old = baseline["targets"][target]
        now = {case["id"]: case for case in run["cases"]}
        lost: dict[tuple[str, str], list[str]] = defaultdict(list)
        refusable = _refusable(old["cases"])
        for before in old["cases"]:
            if before["verdict"] == Verdict.UNSUPPORTED or not is_selected(before["id"]):
                continue
            if route_of(before) not in offered[target]:
                lost[route_of(before), "is no longer offered"].append(before["id"])
            elif before["id"] in now and before["id"] not in refusable:
                causes = list(_weakenings(before, case := now[before["id"]]))
                if "executed" in before and "executed" in case and "failure" not in case:
                    portable = SUBJECTS[results["subject"]].portable_functions
                    is_written = functools.partial(has_written_vectors, target)
                    causes += _fallback(before["executed"], case["executed"], portable, is_written)
                for cause in causes:
                    lost[route_of(before), cause].append(before["id"])
        if lost:
            run["lost"] = [
                Loss(kernel=kernel, cause=cause, cases=ids, accepted=accepted)
                for (kernel, cause), ids in lost.items()
            ]


def _refusable(old: Iterable[CaseRecord]) -> set[str]:
    """To refuse a graph that failed, or the strides that an operation got wrong, mends it."""
    graphs = [case for case in old if GRAPH in case["shape"]]
    strided = [case for case in graphs if "strides" in case["shape"]]
    faulty = {case["op"] for case in strided if "failure" in case}
    failed = {case["id"] for case in graphs if "failure" in case}
    return failed | {case["id"] for case in strided if case["op"] in faulty}


def _weakenings(before: CaseRecord, now: CaseRecord) -> Iterator[str]:
    # Where no accumulator is recorded, only a wide one can have passed a sum that overflows.
    overflows = "failure" in now and now["failure"]["symptom"] == Symptom.OVERFLOW
    was_wide = before.get("accumulator", "f32" if overflows else "") == "f32"
    if was_wide and now.get("accumulator") == "f16":
        yield "now sums in f16, and summed in f32"
    elif now["verdict"] == Verdict.UNSUPPORTED and now["digest"] is None:
        yield f"is now unsupported: {now['reason']}"
    if now.get("oracle") == "subject" and "oracle" not in before:
        yield "has a format that the oracle no longer knows"


def _fallback(
    before: Executed, now: Executed, portable: str, is_written: Callable[[str], bool]
) -> Iterator[str]:
    was, function = before["function"], now["function"]
    if before["path"] == "scalar" or re.fullmatch(portable, was):
        return  # what vectors it had were the compiler's, and no one's promise
    is_dearer = now["instructions"] >= _FALLBACK_COST * before["instructions"]
    if now["path"] == "scalar":
        yield f"fell back to scalar code, in {function}"
    elif re.fullmatch(portable, function) or ("vec_dot" in function and "vec_dot" not in was):
        yield f"fell back to {function}"
    elif is_dearer and not is_written(function):
        counts = f"{now['instructions']:,} instructions, where it took {before['instructions']:,}"
        yield f"fell back to plain C: {function} has no intrinsics, and takes {counts}"
