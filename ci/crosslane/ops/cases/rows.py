"""Rows of f32 chosen to hurt."""

import math

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases.case import Case, Made, Source
from crosslane.ops.cases.weights import powers
from crosslane.ops.description import TypeInfo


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


def row_case(
    op: str,
    info: TypeInfo,
    family: str,
    k: int,
    m: int,
    parameters: tuple[float, ...] = (),
    is_binary: bool = False,
    **more: int | str,
) -> Case:
    def recipe(source: Source) -> Made:
        inputs = [Tensor.floats("source", _values(source, family, m, k))]
        if is_binary:
            rows = 1 if family == "broadcast" else m
            inputs.append(Tensor.floats("second source", _values(source, "random", rows, k)))
        if family == "mask":
            inputs.append(Tensor.floats("mask", _values(source, "masked", m, k)))
        return tuple(inputs), Output.of("f32", m, k)

    if family == "no-bias":
        parameters = parameters[0], 0
    return Case(op, info, family, {"k": k, "m": m, **more}, recipe, parameters)
