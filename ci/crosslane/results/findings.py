"""Group the failures of one cause. A pure function of the results."""

import functools
import math
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from more_itertools import map_reduce, partition

from crosslane.ops.cases.space import DRAWN, PAIRS
from crosslane.ops.registry import is_product
from crosslane.results.callers import (
    TYPES_THAT_BLAME_A_DRIVER,
    called_kernels,
    fits_caller,
    strided_route,
)
from crosslane.results.causes import PlainCause, with_plain_causes
from crosslane.results.known import cases_by_kernel
from crosslane.results.near_miss import advice
from crosslane.results.patterns import describe_pattern, find_pattern
from crosslane.results.schema import CaseRecord, CodePlace, Failure, Results, kernel_of, subject_of
from crosslane.support.vocabulary import (
    ASTRAY,
    PASSES,
    Condition,
    Shape,
    Symptom,
    Verdict,
    declared_sizes,
)

_ASSERT = re.compile(r"\w:\d+: ")
_SAME_CAUSE = {Symptom.BITS_DIFFER.value: Symptom.WRONG_VALUE.value}

Failed = tuple[str, CaseRecord]  # with its target
_Key = tuple[str, str, bool, str]  # kernel, symptom, whether it is known, architecture
_ByKernel = Mapping[tuple[str, str], Sequence[CaseRecord]]  # by target and kernel


class _Part(NamedTuple):
    key: _Key
    own: list[Failed]
    dependent: list[Failed]
    pattern: tuple[Condition, ...]


@dataclass(frozen=True)
class Finding:
    kernel: str
    is_known: bool
    own: Sequence[Failed]  # the cases of the kernel itself, and of those that share its fault
    dependent: Sequence[Failed]  # of the operations that call it
    passing_targets: Sequence[str]
    pattern: str

    @property
    def cases(self) -> list[Failed]:
        """Every failure of a run is among those of exactly one finding."""
        return [*self.own, *self.dependent]

    @functools.cached_property
    def counts(self) -> dict[str, Counter[str]]:
        """Its cases, by kernel and target."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for target, case in self.cases:
            counts[kernel_of(case)][target] += 1
        return dict(counts)

    @property
    def failing_targets(self) -> list[str]:
        return list(self.counts[self.kernel])

    @functools.cached_property
    def smallest(self) -> Failed:
        return min(self.own, key=lambda failed: size_order(failed[1]))

    @property
    def failure(self) -> Failure:
        return self.smallest[1]["failure"]

    @property
    def symptom(self) -> str:
        return self.failure["symptom"]

    @functools.cached_property
    def code(self) -> CodePlace | None:
        """After a merge, the smallest case need not be one that its own run looked into."""
        located = [case for _, case in self.cases if "code" in case["failure"]]
        own = [case for case in located if kernel_of(case) == self.kernel]
        return min(own or located, key=size_order)["failure"]["code"] if located else None

    @property
    def also_fails(self) -> list[str]:
        return [kernel for kernel in self.counts if kernel != self.kernel]

    @property
    def remarks(self) -> list[str]:
        remarks = [self.pattern, *self.failure.get("notes", [])]
        symptoms = {case["failure"]["symptom"] for _, case in self.own} & ASTRAY
        if others := symptoms - {self.symptom}:
            remarks.append(f"other cases show {', '.join(sorted(others))}")
        needs = [case["failure"].get("would_hold", {}) for _, case in self.own]
        if all(needs):
            wider = advice(self.failure.get("tolerance", {}), needs)
            remarks.append(f"every case only just misses, and {wider}")
        return list(filter(None, remarks))


def describe_code(code: CodePlace | None) -> str:
    if not code:
        return ""
    caller = f", called by {code['caller']}" if "caller" in code else ""
    return f"{code['function']} at {code['file']}:{code['line']}{caller}"


def size_order(case: CaseRecord) -> tuple[bool, bool, bool, int, bool, str]:
    """Small and plain cases first, and a broken bound before a changed bit."""
    shape = case["shape"]
    size = math.prod(int(shape.get(key, 1)) for key in ("k", "m", "n", "threads"))
    is_mild = case["failure"]["symptom"] == Symptom.BITS_DIFFER
    family, is_guard_moved = shape.get("family"), shape.get("guard") != "end"
    is_intricate = family in (PAIRS, DRAWN)  # many of its dimensions have no part in the fault
    if own := declared_sizes(shape):
        # The size comes first here, since a buffer of whole pages has a guard at both ends.
        size = 2 * sum(int(shape.get(key, 0)) for key in own) + (1 if is_guard_moved else 0)
        is_guard_moved = False
    return is_mild, is_intricate, is_guard_moved, size, family != "random", case["id"]


def rerun_prefix(results: Results, target: str, *, here: bool = False) -> str:
    """An absolute path is cut to its last part, unless the reader is `here`, where it exists."""
    words = ["crosslane", "test", target]
    for word in results["arguments"]:
        is_foreign = word.startswith("/") and not (here and os.access(word, os.F_OK))
        words.append(PurePosixPath(word).name if is_foreign else word)
    return shlex.join([*words, "-k"])


def rerun_command(results: Results, target: str, case: CaseRecord, *, here: bool = False) -> str:
    return f"{rerun_prefix(results, target, here=here)} {shlex.quote(case['id'])}"


def _shapes(cases: _ByKernel, failed: Sequence[Failed]) -> tuple[list[Shape], list[Shape]]:
    """Of some failures, and of their kernels' cases that pass on all their targets."""
    failing = {case["id"]: case["shape"] for _, case in failed}
    passing = {
        case["id"]: case["shape"]
        for place in {(target, f"{case['op']}/{case['type']}") for target, case in failed}
        for case in cases[place]
        if case["verdict"] in PASSES and case["id"] not in failing
    }
    return list(failing.values()), list(passing.values())


def find_findings(results: Results) -> list[Finding]:
    """New findings first."""
    # Kernels are written per architecture, so a cause seldom spans two.
    groups: dict[_Key, list[Failed]] = defaultdict(list)
    plain: dict[tuple[PlainCause, bool], list[Failed]] = defaultdict(list)
    for target, run in results["targets"].items():
        arch = run["environment"].get("arch", "")
        for case, plain_cause in with_plain_causes(run["cases"]):
            symptom = _SAME_CAUSE.get(case["failure"]["symptom"], case["failure"]["symptom"])
            is_known = case["verdict"] == Verdict.KNOWN
            if plain_cause:
                plain[plain_cause, is_known].append((target, case))
            else:
                groups[kernel_of(case), symptom, is_known, arch].append((target, case))
    if not (groups or plain):
        return []
    cases = cases_by_kernel(results)
    patterns = {key: find_pattern(*_shapes(cases, failed)) for key, failed in groups.items()}
    targets = {key: {target for target, _ in failed} for key, failed in groups.items()}

    def cause_of(key: _Key, failed: Failed) -> _Key:
        target, case = failed
        for kernel in called_kernels(case, subject_of(results).has_plain_remainder):
            cause = (kernel, *key[1:])
            if target in targets.get(cause, ()) and fits_caller(patterns[cause], case):
                return cause
        return key

    own: dict[_Key, list[Failed]] = defaultdict(list)
    dependent: dict[_Key, list[Failed]] = defaultdict(list)
    for key, failures in groups.items():
        for failed in failures:
            cause = cause_of(key, failed)
            (own if cause == key else dependent)[cause].append(failed)
    for key in [key for key in dependent if key not in own]:  # its cause has a cause of its own
        root = key
        while root not in own:
            root = cause_of(root, groups[root][0])
        dependent[root] += dependent.pop(key)

    parts = [
        _Part(key, failures, dependent[key], patterns[key])
        if len(failures) == len(groups[key])
        else _Part(key, failures, dependent[key], find_pattern(*_shapes(cases, failures)))
        for key, failures in own.items()
    ]
    parts = _join_symptoms(cases, _join_drivers(cases, parts))
    # One pattern on several architectures points at code that they share.
    alike = map_reduce(parts, lambda part: (*part.key[:3], part.pattern))
    findings = [_finding(results, cases, _joined(some, some[0].pattern)) for some in alike.values()]
    for (plain_cause, is_known), failures in plain.items():
        own_cases, others = partition(plain_cause.is_follower, failures)
        part = _Part(("", "", is_known, ""), list(own_cases), list(others), ())
        findings.append(replace(_finding(results, cases, part), pattern=plain_cause.pattern))
    return sorted(findings, key=lambda finding: finding.is_known)


def _joined(parts: Sequence[_Part], pattern: tuple[Condition, ...]) -> _Part:
    own = [failed for part in parts for failed in part.own]
    return _Part(parts[0].key, own, [one for part in parts for one in part.dependent], pattern)


def _with_new_pattern(cases: _ByKernel, parts: Sequence[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    return _joined(parts, find_pattern(*_shapes(cases, _joined(parts, ()).own)))


def _join_drivers(cases: _ByKernel, parts: Sequence[_Part]) -> list[_Part]:
    """Strides, threads and some asserts belong to a product's driver, which all types share."""

    def route_of(part: _Part) -> object:
        if part.key[1] == Symptom.ABORT:  # its text names the assert
            routes: set[object] = {case["failure"]["detail"] for _, case in part.own}
            return routes.pop() if len(routes) == 1 and _ASSERT.search(str(*routes)) else None
        routes = {strided_route(case) for _, case in part.own}
        return routes.pop() if len(routes) == 1 and part.key[1] in ASTRAY else None

    kernels = map_reduce(parts, route_of, lambda part: part.key[0], set)

    def driver(part: _Part) -> object:
        kernel, symptom, is_known, _ = part.key
        op, route = kernel.partition("/")[0], route_of(part)
        if route and len(kernels[route]) >= TYPES_THAT_BLAME_A_DRIVER:
            return route, is_known
        if is_product(op) and part.pattern and part.pattern[0].key in ("strided", "threads"):
            return op, symptom, is_known, part.pattern[0]
        return part.key

    return [_with_new_pattern(cases, some) for some in map_reduce(parts, driver).values()]


def _join_symptoms(cases: _ByKernel, parts: Sequence[_Part]) -> list[_Part]:
    """Those of one kernel on the same targets, if all fit the pattern of the most frequent."""

    def place(part: _Part) -> object:
        kernel, symptom, is_known, _ = part.key
        targets = frozenset(target for target, _ in part.own)
        return (kernel, is_known, targets) if symptom in ASTRAY else part.key

    kept = []
    for some in map_reduce(parts, place).values():
        whole = _with_new_pattern(cases, some)
        lead = max(some, key=lambda part: len(part.own)).pattern[:1]
        is_one = whole.pattern and {*lead} <= {*whole.pattern}
        kept += [whole] if is_one else some
    return kept


def _finding(results: Results, cases: _ByKernel, part: _Part) -> Finding:
    _, own, dependent, pattern = part
    first = min((case for _, case in own), key=size_order)
    ids = {case["id"] for _, case in own}
    passing = []
    kernels = {kernel_of(case) for _, case in own}
    for target in results["targets"]:
        alike = (case for kernel in kernels for case in cases[target, kernel])
        verdicts = {case["verdict"] for case in alike if case["id"] in ids}
        if verdicts and verdicts <= PASSES:
            passing.append(target)
    is_known = first["verdict"] == Verdict.KNOWN
    common = [one for one in pattern if all(one.holds(case["shape"]) for _, case in own)]
    callers = [case["shape"] for _, case in dependent]  # which the reader sees under the pattern
    common = [
        one for one in common if all(one.holds(s) for s in callers if one.key in {"m", "n"} & {*s})
    ]
    words = describe_pattern(common, *_shapes(cases, own))
    return Finding(kernel_of(first), is_known, own, dependent, passing, words)
