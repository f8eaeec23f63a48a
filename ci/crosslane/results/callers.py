"""Which kernels a case calls, and so whose faults it shares."""

from collections.abc import Iterable

from crosslane.ops.op import Use
from crosslane.ops.products import SPECIAL_PATHS
from crosslane.ops.registry import OPS, is_product
from crosslane.results.schema import CaseRecord, kernel_of
from crosslane.support.vocabulary import Condition

TYPES_THAT_BLAME_A_DRIVER = 3  # if they fail on one route through it


def called_kernels(case: CaseRecord, has_plain_remainder: bool) -> Iterable[str]:
    path, activation = str(case["shape"].get("path", "")), case.get("activation", "")
    use = Use(case["type"], path, activation, "layout" in case, has_plain_remainder)
    steps = case.get("steps", [case["op"]])
    called = [kernel for op in steps if op in OPS for kernel in OPS[op].relies_on(use)]
    called += (f"{op}/{case['type']}" for op in steps)
    return [kernel for kernel in called if kernel != kernel_of(case)]


def fits_caller(pattern: Iterable[Condition], case: CaseRecord) -> bool:
    """Counts of rows and paths mean one thing to a kernel, and another to its callers."""
    return all(
        condition.holds(case["shape"])
        for condition in pattern
        if condition.key not in ("m", "n", "path") and condition.key in case["shape"]
    )


def strided_route(case: CaseRecord) -> tuple[str, str, str] | None:
    """How a product of strided rows goes through its driver, which all types share."""
    shape = case["shape"]
    if not (shape.get("strided") and is_product(case["op"])):
        return None
    path = str(shape.get("path"))
    return case["op"], path if path in SPECIAL_PATHS else "", str(shape.get("given", "f32"))
