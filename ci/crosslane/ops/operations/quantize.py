"""Quantizers: their bytes where a rule fixes those, and the loss of a round trip."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Q8_BLOCKS, RULE_QUANTIZED
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases import floats
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.conversions import conversion_space, from_floats, source_maker
from crosslane.ops.cases.floats import FloatMaker
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op, Suite, conversion_kernels
from crosslane.ops.oracle.activations import convert
from crosslane.ops.oracle.expectation import HALF_ROUNDOFF, Expectation, Numbers
from crosslane.ops.oracle.losses import SEARCHED, searched_round_trip
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

_Q8_FAMILIES: dict[str, FloatMaker] = {
    "ties": floats.ties,
    "near-ties": floats.near_ties,
    "equal-maxima": floats.equal_maxima,
    "zero-blocks": floats.zero_blocks,
    "same-sign": floats.same_sign,
}


def _cases(info: TypeInfo) -> Iterator[Case]:
    make = source_maker(info)
    if make is None:
        return
    all_lengths = short_lengths if info.name in RULE_QUANTIZED else lengths
    for k in (*all_lengths(info.block), 14336):
        yield from_floats("quantize", info, "random", make, k, 2)
    for k in short_lengths(info.block):
        yield from (from_floats("quantize", info, "bounds", make, k, guard=g) for g in GUARDS)
    if info.name in Q8_BLOCKS:
        for k in short_lengths(info.block):
            for family, maker in _Q8_FAMILIES.items():
                yield from_floats("quantize", info, family, maker, k, 4)
        wide = 9 * info.block if info.block == 32 else info.block
        yield from_floats("quantize", info, "magnitudes", floats.magnitudes, wide, 96)
        yield from_floats("quantize", info, "round-maxima", floats.round_maxima, wide, 24)
        yield from_floats("quantize", info, "maximum", floats.moving_maximum, wide, info.block)
        yield from_floats("quantize", info, "maxima", floats.moving_maxima, wide, info.block - 1)
        yield from_floats("quantize", info, FAST_PATH, floats.random, FAST_PATH_ELEMENTS)


def _spaces(info: TypeInfo) -> Iterator[Space]:
    def case(point: Point) -> Case:
        return from_floats("quantize", info, "", makers[point["data"]], point["k"], point["m"])

    if make := source_maker(info):
        makers = {"random": make, **(_Q8_FAMILIES if info.name in Q8_BLOCKS else {})}
        yield conversion_space(info, case, list(makers))


def _workloads(info: TypeInfo) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        return from_floats("quantize", info, "workload", floats.random, one.k)

    if info.name in Q8_BLOCKS or info.name in FLOAT_TYPES:
        yield from row_workloads("quantize", info, case, headline=2 if info.block > 1 else 0)


def _can_go_round(info: TypeInfo) -> bool:
    has_both_ways = info.is_decodable and {"quantize", "dequantize"} <= info.offers
    return has_both_ways and bool(info.name in SEARCHED or FORMATS[info.name].round_trip_loss)


def _trip(info: TypeInfo, family: str, make: FloatMaker, k: int, m: int, **more: str) -> Case:
    """The second input only gives the type and the size of the blocks in between."""
    there = from_floats("round_trip", info, family, make, k, m, **more)
    model = Tensor.of("model row", info.name, np.zeros((1, k // info.block * info.size), np.uint8))
    return replace(
        there, recipe=lambda source: ((*there.recipe(source)[0], model), Output.of("f32", m, k))
    )


def _round_trip_cases(info: TypeInfo) -> Iterator[Case]:
    k, m = info.block, 2 * 256 // info.block  # so that a loss is always averaged over 256 values
    if info.name in SEARCHED:
        yield from (_trip(info, "random", floats.weight_like, n * k, m) for n in (1, 2, 3, 5, 8))
        yield from (_trip(info, "bounds", floats.weight_like, k, m, guard=g) for g in GUARDS)
        yield _trip(info, "zero-blocks", floats.weight_like_with_zeros, 4 * k, m)
    else:
        yield from (_trip(info, "random", floats.random, length, 2) for length in short_lengths(k))


def _round_trip_spaces(info: TypeInfo) -> Iterator[Space]:
    is_searched = info.name in SEARCHED

    def case(point: Point) -> Case:
        make = floats.weight_like if is_searched else floats.random
        return _trip(info, "", make, point["k"], point["m"])

    # A search is slow, and its loss is averaged over 256 values.
    space = conversion_space(info, case, ["random"], 2048 if is_searched else 8192)
    yield replace(
        space,
        is_legal=lambda point: not is_searched or point["k"] * point["m"] % 256 == 0,
        covers_pairs=False,
    )


def _round_trip_workloads(info: TypeInfo) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        return _trip(info, "workload", floats.weight_like, one.k, 1)

    if info.name not in Q8_BLOCKS:
        yield Workload("round_trip", info.name, k=512, case=case)


def _round_trip(call: Call, _: Arithmetic) -> Expectation:
    row = FORMATS[call.type]
    values = call.inputs[0].values().astype(np.float64)
    if row.round_trip_loss is None:
        return searched_round_trip(call.type, values)
    largest = np.abs(values).reshape(len(values), -1, row.block).max(axis=-1)
    # The scale and the offset are stored as halves, and reach 3 times the largest magnitude. A
    # subnormal scale is off by up to 2^-25, times a code of up to 127.
    bounds = largest * (row.round_trip_loss + 4 * HALF_ROUNDOFF) + 128 * 2.0**-25
    return Numbers(values, np.repeat(bounds, row.block, axis=1))


OPS = (
    Op(
        "quantize",
        _cases,
        convert,
        _workloads,
        _spaces,
        suite=Suite.QUANTIZE_FNS,
        may_zero_inputs=False,
    ),
    Op(
        "round_trip",
        _round_trip_cases,
        _round_trip,
        _round_trip_workloads,
        _round_trip_spaces,
        is_offered=_can_go_round,
        suite=Suite.QUANTIZE_FNS,
        also_tests=("quantize",),
        relies_on=conversion_kernels,
        may_zero_inputs=False,
    ),
)
