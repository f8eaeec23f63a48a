"""The shape of compare.json."""

from enum import StrEnum
from typing import NotRequired, TypedDict

from crosslane.results.schema import Loss, Unrun
from crosslane.results.scope import Scope
from crosslane.tools.compare.program.difference import ProgramChange
from crosslane.tools.compare.program.llama_bench import Speed
from crosslane.tools.compare.structs import StructChange
from crosslane.tools.cost.figures import Figures
from crosslane.tools.cost.timing import Interval
from crosslane.tools.model.prediction import Prediction

FILE_NAME = "compare.json"


class WorkloadEffect(StrEnum):
    """In the order of the report."""

    WRONG = "wrong"
    REGRESSED = "regressed"
    MIXED = "mixed"  # the count says one thing, and the estimate or the time another
    IMPROVED = "improved"
    FIXED = "fixed"  # the base's result is wrong, so its cost is no measure
    NEW = "new"
    REMOVED = "removed"
    UNTOUCHED = "untouched"


class Percentages(TypedDict):
    """Of the base's figure: above 0 is dearer. None if there is none, or it is withheld."""

    count: float | None
    estimate: float | None
    time: Interval | None
    energy: NotRequired[float]  # an estimate


class WorkloadChange(TypedDict):
    workload: str
    op: str
    type: str
    shape: dict[str, int]
    path: str | None  # None if each side takes its cheapest
    remainder: bool  # its sizes fill no whole tile
    effect: str  # a WorkloadEffect
    percent: Percentages
    bits_changed: bool
    base: Figures | None  # None if that side lacks the workload
    head: Figures | None


class FunctionChange(TypedDict):
    name: str
    source: str
    change: str  # modified, new or removed; unchanged if only its cost changed
    base_bytes: int
    head_bytes: int
    # Its own count, summed over the workloads.
    base_cost: int
    head_cost: int


class Fault(TypedDict):
    kernel: str
    symptom: str
    cases: int
    example: str


class Checks(TypedDict):
    """What the test suites say of the two sides."""

    types: list[str] | None  # those that the change can reach; None for all
    cases: int
    changed_bits: dict[str, int]  # cases, by kernel
    new_faults: list[Fault]
    old_faults: list[Fault]
    fixed_faults: list[Fault]
    left_fast_path: list[str]
    lost: list[Loss]


class TargetComparison(TypedDict):
    metric: str  # the headline count: instructions or weighted_instructions
    compiler: str
    core_model: str
    timed_on: str | None  # the real CPU, if there are times
    workloads: list[WorkloadChange]
    functions: list[FunctionChange]
    unchanged_functions: int
    base_code_bytes: int
    head_code_bytes: int
    structs: list[StructChange]
    checks: Checks
    model: NotRequired[dict[str, dict[str, int]]]  # one token's count, by scene and side
    model_details: NotRequired[Prediction]
    llama_bench: NotRequired[list[Speed]]


class Comparison(TypedDict):
    schema: int
    generator: str
    subject: str
    base: str
    head: str
    origins: dict[str, str]  # each side's folder and revision
    fail_over: float | None
    verdict: str
    passed: bool
    unrun_changes: list[Unrun]
    scope: NotRequired[Scope]  # as in review.json, if cases ran
    targets: dict[str, TargetComparison]
    programs: NotRequired[dict[str, ProgramChange]]  # of --program, by target
