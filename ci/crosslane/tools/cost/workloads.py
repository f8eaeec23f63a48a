"""The workloads that a subject can do, and choosing among them."""

import functools
import re
from collections.abc import Iterable
from typing import Protocol, TypeVar

from crosslane.ops.declared import declared_op
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.registry import OPS, testable_types
from crosslane.ops.selection import parse_expression
from crosslane.ops.workload import PLAIN, Workload
from crosslane.support.errors import InputError


class HasName(Protocol):
    @property
    def name(self) -> str: ...


_Named = TypeVar("_Named", bound=HasName)


@functools.cache
def _offered(info: OfferedType) -> dict[Workload, list[str]]:
    """Each with the paths on which the subject can do it."""
    ops = [op for op in OPS.values() if info.is_decodable and op.is_offered_for(info)]
    ops += map(declared_op, info.declared)
    return {
        one: list(one.ways or [one.path or PLAIN])
        for op in ops
        for one in op.workloads(info)
        if one.ways != ()
    }


def paths_of(workload: Workload, description: Description) -> list[str]:
    """The ways in which a subject can do it, at any size; none if it cannot."""
    info = description.types.get(workload.type)
    offered = _offered(info) if info else {}
    wanted = workload.name, workload.declared
    return next((paths for one, paths in offered.items() if (one.name, one.declared) == wanted), [])


def _all(description: Description) -> list[Workload]:
    return [one for info in testable_types(description) for one in _offered(info)]


def main_workloads(description: Description) -> list[Workload]:
    """Where a model spends its time."""
    return sorted((one for one in _all(description) if one.headline), key=lambda one: one.headline)


def other_workloads(description: Description) -> list[Workload]:
    """The remaining kernels, which a change may touch just as well."""
    return [one for one in _all(description) if not one.headline and not one.is_probe]


def probe_workloads(description: Description) -> list[Workload]:
    """Each path of each product by itself, and each kernel on sizes that leave remainders."""
    return [one for one in _all(description) if one.is_probe]


def select(workloads: Iterable[_Named], expression: str) -> list[_Named]:
    """Those whose names a -k expression matches, each once."""
    matches, offered = parse_expression(expression), dict.fromkeys(workloads)
    return [one for one in offered if matches(one.name.lower())]


def check_selection(workloads: Iterable[HasName], expression: str) -> None:
    """For the workloads of all targets. A misspelt word would leave some out unnoticed."""
    offered = list(workloads)
    words = [
        w for w in re.findall(r"[^\s()]+", expression) if w.lower() not in ("and", "or", "not")
    ]
    idle = [word for word in words if not select(offered, word)]
    if idle or not select(offered, expression):
        raise InputError(
            f"No workload is selected by -k '{idle[0] if idle else expression}'",
            "Their names look like vec_dot[q4_K], quantize[q8_0] and prefill[q6_K]/repacked.",
        )
