"""Element-wise operations, norms and soft_max."""

import math
from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases.case import GUARDS, Case, Source
from crosslane.ops.cases.sizes import lengths, short_lengths
from crosslane.ops.cases.weights import powers
from crosslane.ops.description import TypeInfo

# The epsilon of a norm, the scale of soft_max, the factor and the bias of scale.
_PARAMETERS: dict[str, tuple[float, ...]] = {
    "add": (),
    "mul": (),
    "scale": (1.7, -0.3),
    "norm": (1e-5,),
    "rms_norm": (1e-5,),
    "soft_max": (0.37,),
    "silu": (),
    "gelu": (),
    "swiglu": (),
}
ROW_OPERATIONS = tuple(_PARAMETERS)
_BINARY = ("add", "mul", "swiglu")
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


def row_case(op: str, info: TypeInfo, family: str, k: int, m: int, **more: int | str) -> Case:
    def recipe(source: Source) -> tuple[tuple[Tensor, ...], Output]:
        inputs = [Tensor.floats("source", _values(source, family, m, k))]
        if op in _BINARY:
            rows = 1 if family == "broadcast" else m
            inputs.append(Tensor.floats("second source", _values(source, "random", rows, k)))
        if family == "mask":
            inputs.append(Tensor.floats("mask", _values(source, "masked", m, k)))
        return tuple(inputs), Output.of("f32", m, k)

    parameters = (1.7, 0) if family == "no-bias" else _PARAMETERS[op]
    return Case(op, info, family, {"k": k, "m": m, **more}, recipe, parameters)


def row_cases(info: TypeInfo) -> Iterator[Case]:
    for op in (op for op in _PARAMETERS if op in info.offers):
        yield from (row_case(op, info, "random", k, 2) for k in (*lengths(1), 4096, 14337))
        for k in short_lengths(1):
            yield from (row_case(op, info, "bounds", k, 1, guard=guard) for guard in GUARDS)
        families = [*_DATA_FAMILIES, *_own_families(op, info)]
        for k in 7, 75, 300:
            for family in families:
                yield row_case(op, info, family, k, k if family == "spike" and k < 100 else 3)
            yield row_case(op, info, "random", k, 3, path="in-place")
        yield from (row_case(op, info, "threads", 33, 7, threads=threads) for threads in (2, 3))
    # A rounding early in a polynomial changes about one result in 20,000.
    if "silu" in info.offers:
        yield row_case("silu", info, "exponents", 4096, 16)
        yield row_case("silu", info, "half-powers", 4096, 64)


def _own_families(op: str, info: TypeInfo) -> list[str]:
    if op == "soft_max":
        return ["masked", "mask"] if "soft-max-mask" in info.offers else ["masked"]
    return {"add": ["broadcast"], "mul": ["broadcast"], "scale": ["no-bias"]}.get(op, [])
