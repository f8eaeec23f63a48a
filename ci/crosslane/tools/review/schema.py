"""review.json. docs/review.md describes it."""

from enum import StrEnum
from typing import TYPE_CHECKING, NotRequired, TypedDict

from crosslane.results.scope import Scope
from crosslane.support.errors import Status

if TYPE_CHECKING:
    from crosslane.tools.model.prediction import Prediction

FILE_NAME = "review.json"
SUSPECTS = "changed lines"  # the label of a finding's field


class ReviewVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"


STATUS = {
    ReviewVerdict.PASS: Status.PASSED,
    ReviewVerdict.FAIL: Status.FAILED,
    ReviewVerdict.INCOMPLETE: Status.INCOMPLETE,
}


class ReviewLine(TypedDict):
    file: str  # in the repository
    line: int
    state: str
    targets: list[str]  # those that ran it
    reason: str
    next_step: NotRequired[str]  # if it is untested
    accepted: NotRequired[bool]  # since its path is under `untested`


class ReviewRun(TypedDict):
    target: str
    compiler: str
    why: str
    cases: int


class ReviewFinding(TypedDict):
    kernel: str
    kernels: list[str]  # with the others that the same lines break
    symptom: str
    targets: list[str]
    function: str | None
    file: str | None
    line: int | None
    suspects: list[tuple[str, int]]  # the changed lines that its failing cases reach
    problem: str
    bundle: str | None
    fields: list[tuple[str, str]]  # as the reports show it


class KernelTally(TypedDict):
    kernel: str
    targets: list[str]
    cases: int


class ReviewCost(TypedDict):
    target: str
    compiler: str
    workload: str
    base: int
    head: int
    is_right: tuple[bool, bool]  # of the base's result, and of the head's


class Survivor(TypedDict):
    target: str
    file: str
    line: int
    diff: str


class Mutants(TypedDict):
    planted: int
    caught: int
    survivors: list[Survivor]


class Review(TypedDict):
    schema: int
    generator: str
    verdict: str
    headline: str
    subject: str
    base: str
    head: str
    uncommitted: bool
    command: str
    compilers: list[str]
    targets: list[str]  # those that ran cases
    runs: list[ReviewRun]
    findings: list[ReviewFinding]
    broken: list[str]  # what else fails the change: builds, lost coverage, other bits
    fixed: list[KernelTally]
    still_failing: list[KernelTally]
    changed_outputs: list[KernelTally]  # that were accepted
    lost: list[str]  # what is tested less than in the base
    accepted: list[str]
    lines: list[ReviewLine]
    out_of_scope: list[str]
    costs: list[ReviewCost]
    models: NotRequired[dict[str, "Prediction"]]  # by target
    mutants: Mutants | None
    scope: Scope
    remarks: list[str]  # the part of the scope that no other key has, as text
