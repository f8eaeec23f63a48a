"""What the operations on rows of f32 share."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Arithmetic, Call, Reply
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.rows import row_case
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

EXP_ROUNDINGS = 4  # 2 ULP
_DATA_FAMILIES = ("wide", "small", "negative", "shifted", "constant", "halves", "spike")


def row_input(call: Call, index: int = 0) -> Reals:
    return call.inputs[index].values().astype(np.float64)


def row_parameter(call: Call, index: int = 0) -> float:
    return float(np.float32(call.parameters[index]))


def row_op(
    name: str,
    expect: Callable[[Call, Arithmetic], Expectation],
    parameters: tuple[float, ...] = (),
    *,
    is_binary: bool = False,
    families: Callable[[TypeInfo], Iterable[str]] = lambda _: (),
    more_cases: Callable[[TypeInfo], Iterable[Case]] = lambda _: (),
    stops: Callable[[Call, Reply], Iterable[str]] = lambda *_: (),
) -> Op:
    """Its output has the shape of its input. `families` are its own kinds of data."""

    def case(info: TypeInfo, family: str, k: int, m: int = 1, **more: int | str) -> Case:
        return row_case(name, info, family, k, m, parameters, is_binary, **more)

    def cases(info: TypeInfo) -> Iterator[Case]:
        yield from (case(info, "random", k, 2) for k in (*lengths(1), 4096, 14337))
        yield from (case(info, "bounds", k, guard=g) for k in short_lengths(1) for g in GUARDS)
        for k in 7, 75, 300:
            for family in (*_DATA_FAMILIES, *families(info)):
                yield case(info, family, k, k if family == "spike" and k < 100 else 3)
            yield case(info, "random", k, 3, path="in-place")
        yield from (case(info, "threads", 33, 7, threads=threads) for threads in (2, 3))
        yield from more_cases(info)
        yield case(info, FAST_PATH, 2 * FAST_PATH_ELEMENTS)

    def workloads(info: TypeInfo) -> Iterator[Workload]:
        return row_workloads(name, info, lambda one: case(info, "workload", one.k))

    return Op(name, cases, expect, workloads, stops=stops)
