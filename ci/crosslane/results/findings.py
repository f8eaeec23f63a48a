"""Group the failures of one cause. A pure function of the results."""

import functools
import math
import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from crosslane.ops.registry import OPS
from crosslane.results.callers import called_kernels, fits_caller
from crosslane.results.known import cases_by_kernel
from crosslane.results.patterns import describe_pattern, find_pattern
from crosslane.results.schema import CaseRecord, Code, Failure, Results, kernel_of, subject_of
from crosslane.support.vocabulary import PASSES, Condition, Shape, Symptom, Verdict

_SAME_CAUSE = {Symptom.BITS_DIFFER.value: Symptom.WRONG_VALUE.value}

Failed = tuple[str, CaseRecord]  # with its target
_Key = tuple[str, str, bool, str]  # kernel, symptom, whether it is known, architecture
_ByKernel = Mapping[tuple[str, str], Sequence[CaseRecord]]  # by target and kernel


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
    def code(self) -> Code | None:
        """After a merge, the smallest case need not be one that its own run looked into."""
        located = [case for _, case in self.cases if "code" in case["failure"]]
        own = [case for case in located if kernel_of(case) == self.kernel]
        return min(own or located, key=size_order)["failure"]["code"] if located else None

    @property
    def also_fails(self) -> list[str]:
        return [kernel for kernel in self.counts if kernel != self.kernel]

    @property
    def remarks(self) -> list[str]:
        return [*filter(None, [self.pattern]), *self.failure.get("notes", [])]


def describe_code(code: Code | None) -> str:
    if not code:
        return ""
    caller = f", called by {code['caller']}" if "caller" in code else ""
    return f"{code['function']} at {code['file']}:{code['line']}{caller}"


def size_order(case: CaseRecord) -> tuple[bool, bool, int, bool, str]:
    """Small and plain cases first, and a broken bound before a changed bit."""
    shape = case["shape"]
    size = math.prod(int(shape.get(key, 1)) for key in ("k", "m", "n", "threads"))
    is_mild = case["failure"]["symptom"] == Symptom.BITS_DIFFER
    return is_mild, shape.get("guard") != "end", size, shape.get("family") != "random", case["id"]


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
        for place in {(target, kernel_of(case)) for target, case in failed}
        for case in cases[place]
        if case["verdict"] in PASSES and case["id"] not in failing
    }
    return list(failing.values()), list(passing.values())


def find_findings(results: Results) -> list[Finding]:
    """New findings first."""
    # Kernels are written per architecture, so a cause seldom spans two.
    groups: dict[_Key, list[Failed]] = defaultdict(list)
    for target, run in results["targets"].items():
        arch = run["environment"].get("arch", "")
        for case in run["cases"]:
            if "failure" in case:
                symptom = _SAME_CAUSE.get(case["failure"]["symptom"], case["failure"]["symptom"])
                is_known = case["verdict"] == Verdict.KNOWN
                groups[kernel_of(case), symptom, is_known, arch].append((target, case))
    if not groups:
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

    merged: dict[object, tuple[list[Failed], list[Failed], tuple[Condition, ...]]] = {}
    for key, failures in own.items():
        is_whole = len(failures) == len(groups[key])
        pattern = patterns[key] if is_whole else find_pattern(*_shapes(cases, failures))
        together = merged.setdefault(_shared_cause(key, pattern), ([], [], pattern))
        together[0].extend(failures)
        together[1].extend(dependent[key])
    findings = [_finding(results, cases, *together) for together in merged.values()]
    return sorted(findings, key=lambda finding: finding.is_known)


def _shared_cause(key: _Key, pattern: tuple[Condition, ...]) -> object:
    """One pattern on several architectures points at code that they share.

    Strides and threads are the business of a product's driver, which all types share too.
    """
    kernel, symptom, is_known, _ = key
    op = kernel.partition("/")[0]
    is_matrix_product = op in OPS and OPS[op].converts_activations
    if is_matrix_product and pattern and pattern[0].key in ("strided", "threads"):
        return op, symptom, is_known, pattern[0]
    return kernel, symptom, is_known, pattern


def _finding(
    results: Results,
    cases: _ByKernel,
    own: list[Failed],
    dependent: list[Failed],
    pattern: tuple[Condition, ...],
) -> Finding:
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
    words = describe_pattern(common, *_shapes(cases, own))
    return Finding(kernel_of(first), is_known, own, dependent, passing, words)
