"""Dot products. A case calls the kernel for every pair of a weight row and an activation row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.cases.activations import SPARSE_TERMS
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.sizes import (
    FAST_PATH_ELEMENTS,
    length_classes,
    lengths,
    long_lengths,
    short_lengths,
)
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.cases.weights import EXTREME_ROWS, has_raw_blocks
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Suite
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.oracle.products import dot_products
from crosslane.ops.product_spaces import leads, shared_dimensions
from crosslane.ops.products import SCALE_FAMILIES, can_underflow, product_case, product_op, row_unit
from crosslane.ops.workload import Workload, with_remainder
from crosslane.support.vocabulary import FAST_PATH, OUTLIERS, Capability, Shape


def _cases(info: OfferedType) -> Iterator[Case]:
    yield from _families(info, 1)
    if "f16-activations" in info.offers:
        yield from _families(info, 1, act="f16")
    if "two-rows" in info.offers:
        yield from _families(info, 2, path="two-rows")


def _families(info: OfferedType, step: int, **variant: str) -> Iterator[Case]:
    def case(family: str, k: int, m: int = 1, n: int = 1, **more: int | str) -> Case:
        m, n = m + m % step, n + n % step
        return product_case("vec_dot", info, family, k, m, n, None, **variant, **more)

    unit = row_unit(info)
    # Enough blocks to go through an unrolled loop and through its remainder.
    mixed = {1: 75, 32: 9 * 32, 64: 9 * 64}.get(unit, 5 * unit)
    swept = mixed if unit <= 32 else unit
    for k in lengths(unit):
        yield case("random", k, m=2)
        if info.is_decodable:
            yield case("exact", k, m=2)
    for k in long_lengths(unit):
        yield case("long", k)
    for k in short_lengths(unit):
        for guard in GUARDS:
            yield case("bounds", k, guard=guard)
    for k in unit, mixed:
        yield from (case(family, k, m=4, n=2) for family in SCALE_FAMILIES)
        yield case("strided", k, m=4, n=4, strided=1)
        yield case("same-sign", k, m=2, n=2)
        yield case("extreme", k, m=EXTREME_ROWS, n=2)
    yield case("same-sign", 14336)
    yield case("underflow", swept, m=8, n=8)
    if can_underflow(info) and "act" not in variant:
        yield case("negative-zero", max(unit, 64))
    yield case("extreme", 4096, m=EXTREME_ROWS if info.block > 1 else 2)
    if info.is_decodable:
        yield from (case("exact", k) for k in long_lengths(unit)[2:])
    yield case("one-hot", swept, n=swept)
    if has_raw_blocks(info):
        yield case("every-code", 4 * unit, m=128)
        yield case("every-scale", unit, m=229)
        yield case("every-scale", mixed, m=41)
    if info.activation == "f16":  # it may sum in halves, and then other long rows prove little
        for k in (*lengths(unit), *long_lengths(unit)):
            yield case("sparse", k, m=2, n=min(-(-k // SPARSE_TERMS), 5))
        yield from (case(OUTLIERS, k, m=2, n=2) for k in (64, 320, 4096, 14336))
    if info.name in FLOAT_TYPES:
        yield from (case("non-finite", k, m=6) for k in (1, 33, mixed))
    if info.is_decodable:
        yield case(FAST_PATH, FAST_PATH_ELEMENTS)


def _spaces(info: OfferedType) -> Iterator[Space]:
    def make(point: Point) -> Case:
        more = {name: point[name] for name in ("strided", "act") if name in point}
        sizes = point["k"], point["m"], point["n"]
        return product_case("vec_dot", info, point["data"], *sizes, None, **more)

    def space(path: str, step: int, **more: Sequence[str]) -> Space:
        rows = (step, range(2 * step, 9, step))
        dimensions = {"k": length_classes(row_unit(info)), "m": rows, "n": rows, "strided": (0, 1)}
        return Space(
            {**dimensions, **more, **shared_dimensions(info, path)},
            make,
            work=lambda point: point["k"] * point["m"] * point["n"],
            limit=60_000,
            covers_pairs=leads(info),
        )

    yield space("", 1)
    if "f16-activations" in info.offers:
        yield space("", 1, act=["f16"])
    if "two-rows" in info.offers:
        yield space("two-rows", 2)


def _workloads(info: OfferedType) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        taking = replace(info, activation=one.activation)
        return product_case("vec_dot", taking, "workload", one.k, one.m, one.n)

    activations = [info.activation]
    if "f16-activations" in info.offers:
        activations.append("f16")
    for activation in activations:
        whole = Workload("vec_dot", info.name, activation=activation, headline=1, case=case)
        yield from with_remainder(whole)
        if "two-rows" in info.offers:
            yield from with_remainder(replace(whole, m=2, n=2, path="two-rows", headline=0))


def _expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    return dot_products(call.inputs[0], call.inputs[1], arithmetic.accumulator)


def _title(shape: Shape) -> str:
    if "act" in shape:
        return f"vec_dot with {shape['act']}"
    return "vec_dot, two rows" if shape.get("path") == "two-rows" else "vec_dot"


OPS = (
    product_op(
        "vec_dot",
        _cases,
        _expect,
        _workloads,
        _spaces,
        suite=Suite.QUANTIZE_FNS,
        title=_title,
        unit=lambda case: Capability.DOT if case.info.block > 1 else Capability.VECTOR,
    ),
)
