"""What the operations on rows of floats share."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import Sizes, array_of, output_of, repeated, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, Output, Reply, Tensor, shape_of
from crosslane.ops.cases import classes
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.cases.weights import powers
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

EXP_ROUNDINGS = 4  # 2 ULP
_DATA_FAMILIES = ("wide", "small", "negative", "shifted", "constant", "halves", "spike")
_AXES = ("batches", 3), ("planes", 2), ("rows", 1), ("blocks", 0)


def _values(source: InputSource, family: str, m: int, k: int) -> Reals:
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


def broadcast_input(call: Call, index: int) -> Reals:
    """Repeated to the rows of the first input."""
    sizes = shape_of(call.inputs[0])
    return repeated(array_of(call.inputs[index]), sizes[::-1]).reshape(-1, sizes[0])


def row_parameter(call: Call, index: int = 0) -> float:
    return float(np.float32(call.parameters[index]))


def row_values(source: InputSource, family: str, sizes: Sizes) -> Reals:
    return _values(source, family, math.prod(sizes[1:]), sizes[0]).reshape(sizes[::-1])


def first_input(source: InputSource, info: OfferedType, point: Point) -> Tensor:
    values = row_values(source, point.get("data", "random"), classes.sizes_at(point))
    return tensor_of("source", info.name, values, point.get("view", "packed"))


def second_input(source: InputSource, type_name: str, point: Point) -> Tensor:
    """The point's "second" says how much of the first input's shape it has."""
    k, m, *_ = whole = classes.sizes_at(point)
    parts = {"row": (k, 1, 1, 1), "plane": (k, m, 1, 1), "column": (1, *whole[1:])}
    values = row_values(source, "random", parts.get(point.get("second", ""), whole))
    layout = "padded" if point.get("view") == "padded" else "packed"
    return tensor_of("second source", type_name, values, layout)


def row_axes(call: Call, unit: int) -> Iterator[Axis]:
    """An input of size 1 in a dimension fits any cut there, and one that repeats fits none."""
    for name, dimension in _AXES:
        sizes = [shape_of(tensor)[dimension] for tensor in call.inputs]
        alike = {index: dimension for index, size in enumerate(sizes) if size == sizes[0]}
        units = sizes[0] // (1 if dimension else unit)
        yield across(name, alike, units if set(sizes) <= {1, sizes[0]} else 1)


@dataclass(frozen=True)
class Forms:
    """The legal calls of an operation, beside the sizes, data and threads that all have."""

    layouts: tuple[str, ...] = ()  # of its first input, beside "packed"
    dimensions: Callable[[OfferedType], classes.Dimensions] = lambda _: {}
    inputs: Callable[[InputSource, OfferedType, Point], Iterable[Tensor]] | None = None
    parameters: Callable[[Point], Iterable[float]] | None = None
    is_legal: Callable[[Point], bool] = lambda _: True


def row_space(
    name: str, info: OfferedType, forms: Forms, parameters: tuple[float, ...] = ()
) -> Space:
    dimensions = {
        "k": classes.lengths_of(info),
        "m": ((2, 3), (1, 4, 7, 17)),
        **classes.with_views(info, *forms.layouts),
    }
    if info.name == "f32":  # the others cannot hold wide data, and their results come back as f32
        dimensions["k"] = [*dimensions["k"], classes.MODEL_LENGTHS]
        dimensions |= {"data": ("random", ("wide", "small")), "path": ("", "in-place")}
    dimensions.update(forms.dimensions(info))

    def recipe(source: InputSource, point: Point) -> Made:
        if forms.inputs:
            inputs = forms.inputs(source, info, point)
        else:
            inputs = [first_input(source, info, point)]
        return (*inputs,), output_of(classes.sizes_at(point))

    def is_legal(point: Point) -> bool:
        fits_output = point.get("path") != "in-place" or point.get("view", "packed") == "packed"
        # Most wide or masked values give a zero.
        fewest = classes.FEWEST_OUTPUTS * (1 if point.get("data", "random") == "random" else 4)
        return fits_output and classes.elements_at(point) >= fewest and forms.is_legal(point)

    given = forms.parameters or (lambda _: parameters)
    return classes.space_of(name, info, dimensions, recipe, parameters=given, is_legal=is_legal)


def row_op(
    name: str,
    expect: Callable[[Call, Arithmetic], Expectation],
    parameters: tuple[float, ...] = (),
    *,
    is_binary: bool = False,
    families: Callable[[OfferedType], Iterable[str]] = lambda _: (),
    more_cases: Iterable[tuple[str, int, int]] = (),  # a family, k and m
    stops: Callable[[Call, Reply], Iterable[str]] = lambda *_: (),
    forms: Forms | None = None,
) -> Op:
    """Its output has the shape of its input. `families` are its own kinds of f32 data."""

    def case(info: OfferedType, family: str, k: int, m: int = 1, **more: int | str) -> Case:
        def recipe(source: InputSource) -> Made:
            inputs = [Tensor.floats("source", _values(source, family, m, k))]
            if is_binary:
                rows = 1 if family == "broadcast" else m
                inputs.append(Tensor.floats("second source", _values(source, "random", rows, k)))
            if family == "mask":
                inputs.append(Tensor.floats("mask", _values(source, "masked", m, k)))
            return tuple(inputs), Output.of("f32", m, k)

        given = (parameters[0], 0) if family == "no-bias" else parameters
        return Case(name, info, family, {"k": k, "m": m, **more}, recipe, given)

    def cases(info: OfferedType) -> Iterator[Case]:
        yield from (case(info, "random", k, 2) for k in (*lengths(1), 4096, 14337))
        yield from (case(info, "bounds", k, guard=g) for k in short_lengths(1) for g in GUARDS)
        for k in 7, 75, 300:
            for family in (*_DATA_FAMILIES, *families(info)):
                yield case(info, family, k, k if family == "spike" and k < 100 else 3)
            yield case(info, "random", k, 3, path="in-place")
        yield from (case(info, "threads", 33, 7, threads=threads) for threads in (2, 3))
        yield from (case(info, family, k, m) for family, k, m in more_cases)
        yield case(info, FAST_PATH, 2 * FAST_PATH_ELEMENTS)

    def workloads(info: OfferedType) -> Iterator[Workload]:
        if info.name == "f32":
            yield from row_workloads(name, info, lambda one: case(info, "workload", one.k))

    def both(source: InputSource, info: OfferedType, point: Point) -> list[Tensor]:
        return [first_input(source, info, point), second_input(source, info.name, point)]

    legal = forms or Forms(inputs=both if is_binary else None)
    return Op(
        name,
        lambda info: cases(info) if info.name == "f32" else (),
        expect,
        workloads,
        spaces=lambda info: [row_space(name, info, legal, parameters)],
        axes=row_axes,
        stops=stops,
    )
