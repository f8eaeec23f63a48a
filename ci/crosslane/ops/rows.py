"""What the operations on rows of f32 share."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Arithmetic, Call, Output, Reply, Tensor
from crosslane.ops.cases.case import GUARDS, Case, Made, Source
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.cases.weights import powers
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

EXP_ROUNDINGS = 4  # 2 ULP
_DATA_FAMILIES = ("wide", "small", "negative", "shifted", "constant", "halves", "spike")


def _values(source: Source, family: str, m: int, k: int) -> Reals:
    normal = source.rng.standard_normal((m, k))
    match family:
        case "wide":  # past both ends of what exp can represent
            return np.where(normal > 1, powers(source, (m, k), 7, 20), normal * 70)
        case "small":  # where the epsilon matters
            return normal * 3e-3
        case "negative":  # where a padding of zeros would be the maximum
            return normal - 400
        case "shifted":
            return normal + 30
        case "constant":
            return np.full((m, k), np.resize([0, 2.5, -7], m)[:, None], np.float64)
        case "halves":
            return (normal * 4).astype(np.float16).astype(np.float64)
        case "exponents":  # where the result is a power of e, so that its last bit shows
            return source.rng.uniform(-80, -2, (m, k))
        case "half-powers":  # where exp changes its power of two, and its polynomial is worst
            halfway = source.rng.integers(-115, -3, (m, k)) + 0.5
            return (halfway + powers(source, (m, k), -18, -4)) * math.log(2)
        case "spike":  # row j depends on element j above all
            return normal + 300 * np.eye(m, k)
        case "masked":
            masked = source.rng.random((m, k)) < 0.5
            masked[np.arange(m), source.rng.integers(0, k, m)] = False
            return np.where(masked, -np.inf, normal)
    return normal * 3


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
    more_cases: Iterable[tuple[str, int, int]] = (),  # a family, k and m
    stops: Callable[[Call, Reply], Iterable[str]] = lambda *_: (),
) -> Op:
    """Its output has the shape of its input. `families` are its own kinds of data."""

    def case(info: TypeInfo, family: str, k: int, m: int = 1, **more: int | str) -> Case:
        def recipe(source: Source) -> Made:
            inputs = [Tensor.floats("source", _values(source, family, m, k))]
            if is_binary:
                rows = 1 if family == "broadcast" else m
                inputs.append(Tensor.floats("second source", _values(source, "random", rows, k)))
            if family == "mask":
                inputs.append(Tensor.floats("mask", _values(source, "masked", m, k)))
            return tuple(inputs), Output.of("f32", m, k)

        given = (parameters[0], 0) if family == "no-bias" else parameters
        return Case(name, info, family, {"k": k, "m": m, **more}, recipe, given)

    def cases(info: TypeInfo) -> Iterator[Case]:
        yield from (case(info, "random", k, 2) for k in (*lengths(1), 4096, 14337))
        yield from (case(info, "bounds", k, guard=g) for k in short_lengths(1) for g in GUARDS)
        for k in 7, 75, 300:
            for family in (*_DATA_FAMILIES, *families(info)):
                yield case(info, family, k, k if family == "spike" and k < 100 else 3)
            yield case(info, "random", k, 3, path="in-place")
        yield from (case(info, "threads", 33, 7, threads=threads) for threads in (2, 3))
        yield from (case(info, family, k, m) for family, k, m in more_cases)
        yield case(info, FAST_PATH, 2 * FAST_PATH_ELEMENTS)

    def workloads(info: TypeInfo) -> Iterator[Workload]:
        return row_workloads(name, info, lambda one: case(info, "workload", one.k))

    return Op(name, cases, expect, workloads, stops=stops)
