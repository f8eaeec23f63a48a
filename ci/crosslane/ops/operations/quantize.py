"""Quantizers: their bytes where a rule fixes those, and the loss of a round trip."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Q8_BLOCKS, RULE_QUANTIZED, Reals
from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.cases import floats
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.cases.conversions import conversion_space, from_floats, source_maker
from crosslane.ops.cases.floats import FloatMaker
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, Suite, conversion_kernels
from crosslane.ops.oracle.activations import convert
from crosslane.ops.oracle.expectation import HALF_ROUNDOFF, Expectation, Numbers
from crosslane.ops.oracle.losses import COARSE, SEARCHED, coarse_round_trip, searched_round_trip
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

_WIDEST_INTERLEAVING = 16  # rows
_SEARCH_WORK = 500  # for each value
_START_WORK, _TABLE_WORK = 6 * 10**6, 10**8  # for whatever a first call prepares
_Q8_FAMILIES: dict[str, FloatMaker] = {
    "ties": floats.ties,
    "near-ties": floats.near_ties,
    "equal-maxima": floats.equal_maxima,
    "zero-blocks": floats.zero_blocks,
    "same-sign": floats.same_sign,
}


def _cases(info: OfferedType) -> Iterator[Case]:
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


def _spaces(info: OfferedType) -> Iterator[Space]:
    def case(point: Point) -> Case:
        return from_floats("quantize", info, "", makers[point["data"]], point["k"], point["m"])

    if make := source_maker(info):
        makers = {"random": make, **(_Q8_FAMILIES if info.name in Q8_BLOCKS else {})}
        yield conversion_space(info, case, list(makers))


def _workloads(info: OfferedType) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        return from_floats("quantize", info, "workload", floats.random, one.k)

    if info.name in Q8_BLOCKS or info.name in FLOAT_TYPES:
        yield from row_workloads("quantize", info, case, headline=2 if info.block > 1 else 0)


def _has_own_bound(info: OfferedType) -> bool:
    has_both_ways = info.is_decodable and {"quantize", "dequantize"} <= info.offers
    return has_both_ways and bool(info.name in SEARCHED or FORMATS[info.name].round_trip_loss)


def _can_go_round(info: OfferedType) -> bool:
    """A runner offers a round trip by itself for a quantizer that is no plain call on a row."""
    has_no_rule = {"quantize", "dequantize"} <= info.offers and not source_maker(info)
    return _has_own_bound(info) or has_no_rule or "round_trip" in info.offers


def _trip(
    info: OfferedType, family: str, make: FloatMaker, k: int, m: int, **more: int | str
) -> Case:
    """The second input only gives the type and the size of the blocks in between."""

    def recipe(source: InputSource) -> Made:
        values = make(source, (m, k // info.block, info.block)).reshape(m, k)
        known = FORMATS.get(info.name)
        rows = known.interleaved if known else 1
        row = np.zeros((rows, info.header + k // info.block * info.size), np.uint8)
        decoded = None if known else np.ones((1, k), np.float32)  # or no bundle could hold it
        model = Tensor("model row", info.name, row, k, decoded=decoded)
        return (Tensor.floats("source", values), model), Output.of("f32", m, k)

    return Case("round_trip", info, family, {"k": k, "m": m, **more}, recipe)


def _may_build_tables(type_name: str) -> bool:
    """Of each point's neighbours in a grid, which takes its first call up to a minute."""
    return type_name.startswith(("iq1", "iq2", "iq3"))


def _coarse_trip(info: OfferedType, data: str, k: int, **more: str) -> Case:
    """All are of one family, so that one runner builds a quantizer's tables, and only once."""

    def make(source: InputSource, shape: tuple[int, int, int]) -> Reals:
        is_normal = data == "normal"
        values = source.rng.standard_normal(shape) if is_normal else floats.level(source, shape)
        if data == "zero-row":
            values[0] = 0
        if not info.header and info.block >= 32:  # a scale for a whole row cannot follow its blocks
            values[:, 1::2] *= 2.5
        return values * np.exp2(source.rng.uniform(-2, 2, (shape[0], 1, 1)))

    m = 32 if info.block < 32 else _WIDEST_INTERLEAVING if "interleaved" in info.offers else 2
    case = _trip(info, "random", make, k, m, path=COARSE, data=data, **more)
    parameters = info.block, 8 * info.size / info.block
    return replace(case, parameters=parameters, starts_slowly=_may_build_tables(info.name))


def _coarse_cases(info: OfferedType) -> Iterator[Case]:
    counts = (1, 7, 33, 64, 129) if info.block < 32 else (1, 2, 3, 5, 9)
    sizes = (count * info.block for count in counts)
    yield from (_coarse_trip(info, "level", k) for k in sizes if k <= max(1024, info.block))
    if not _may_build_tables(info.name):  # another guard may need another runner
        yield from (_coarse_trip(info, "level", info.block, guard=guard) for guard in GUARDS)
    yield _coarse_trip(info, "zero-row", max(info.block, 32))
    if 8 * info.size >= 3 * info.block:  # with fewer bits, a right quantizer may lose most of these
        yield _coarse_trip(info, "normal", 2 * max(info.block, 32))


def _round_trip_cases(info: OfferedType) -> Iterator[Case]:
    if not _has_own_bound(info):
        yield from _coarse_cases(info)
        return
    k, m = info.block, 2 * 256 // info.block  # so that a loss is always averaged over 256 values
    if info.name in SEARCHED:
        yield from (_trip(info, "random", floats.weight_like, n * k, m) for n in (1, 2, 3, 5, 8))
        yield from (_trip(info, "bounds", floats.weight_like, k, m, guard=g) for g in GUARDS)
        yield _trip(info, "zero-blocks", floats.weight_like_with_zeros, 4 * k, m)
    else:
        yield from (_trip(info, "random", floats.random, length, 2) for length in short_lengths(k))


def _round_trip_spaces(info: OfferedType) -> Iterator[Space]:
    if not _has_own_bound(info):
        return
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


def _round_trip_workloads(info: OfferedType) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        return _trip(info, "workload", floats.weight_like, one.k, 1)

    if _has_own_bound(info) and info.name not in Q8_BLOCKS:
        yield Workload("round_trip", info.name, k=512, case=case)


def _round_trip(call: Call, _: Arithmetic) -> Expectation:
    """A quantizer with a rule may lose half a step, or a whole one where its format clamps.

    The rounding of its half-float scales comes on top.
    """
    values = call.inputs[0].values().astype(np.float64)
    if call.path == COARSE:
        block, bits = call.parameters
        return coarse_round_trip(values, int(block), bits)
    row = FORMATS[call.type]
    if row.round_trip_loss is None:
        return searched_round_trip(call.type, values)
    largest = np.abs(values).reshape(len(values), -1, row.block).max(axis=-1)
    # The scale and the offset are stored as halves, and reach 3 times the largest magnitude. A
    # subnormal scale is off by up to 2^-25, times a code of up to 127.
    bounds = largest * (row.round_trip_loss + 4 * HALF_ROUNDOFF) + 128 * 2.0**-25
    return Numbers(values, np.repeat(bounds, row.block, axis=1))


def _round_trip_work(call: Call) -> int:
    elements = call.output.rows * call.output.elements
    if call.path != COARSE:
        return 2 * elements
    return _SEARCH_WORK * elements + (_TABLE_WORK if _may_build_tables(call.type) else _START_WORK)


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
        also_tests=("quantize", "dequantize"),
        takes_any_type=True,
        work=_round_trip_work,
        relies_on=conversion_kernels,
        may_zero_inputs=False,
    ),
)
