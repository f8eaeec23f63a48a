"""Quantizers, dequantizers, round trips, and the graph operations that convert rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Q8_BLOCKS, RULE_QUANTIZED, as_bytes
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases import floats, weights
from crosslane.ops.cases.case import GUARDS, Case, Source
from crosslane.ops.cases.floats import FloatMaker
from crosslane.ops.cases.sizes import lengths, short_lengths
from crosslane.ops.cases.weights import WeightMaker
from crosslane.ops.description import TypeInfo
from crosslane.ops.oracle.losses import SEARCHED

_Made = tuple[tuple[Tensor, ...], Output]
_Q8_FAMILIES: dict[str, FloatMaker] = {
    "ties": floats.ties,
    "near-ties": floats.near_ties,
    "equal-maxima": floats.equal_maxima,
    "zero-blocks": floats.zero_blocks,
    "same-sign": floats.same_sign,
}
_TABLE_ROWS = 7


def from_floats(
    op: str, info: TypeInfo, family: str, make: FloatMaker, k: int, m: int = 1, **more: int | str
) -> Case:
    def recipe(source: Source) -> _Made:
        values = make(source, (m, k // info.block, info.block)).reshape(m, k)
        floats_in = Tensor.floats("source", values, gap=12 * int(more.get("strided", 0)))
        if op != "round_trip":
            return (floats_in,), Output.of(info.name, m, k)
        blocks = np.zeros((1, k // info.block * info.size), np.uint8)
        return (floats_in, Tensor.of("model row", info.name, blocks)), Output.of("f32", m, k)

    return Case(op, info, family, {"k": k, "m": m, **more}, recipe)


def to_floats(
    op: str, info: TypeInfo, family: str, make: WeightMaker, k: int, m: int = 1, **more: int | str
) -> Case:
    def recipe(source: Source) -> _Made:
        return (make(source, info, m, k),), Output.of("f32", m, k)

    return Case(op, info, family, {"k": k, "m": m, **more}, recipe)


def _source_maker(info: TypeInfo) -> FloatMaker | None:
    """None where the bytes of a quantizer are no contract."""
    if not info.is_decodable:
        return None
    if info.name in RULE_QUANTIZED:
        return floats.clear_of_ties
    if info.name in FLOAT_TYPES:
        return floats.float_edges
    return floats.random if info.name in Q8_BLOCKS else None


def quantizer_cases(info: TypeInfo) -> Iterator[Case]:
    if info.is_decodable and info.name in SEARCHED and {"quantize", "dequantize"} <= info.offers:
        yield from _loss_cases(info)
    make = _source_maker(info)
    if make is None or "quantize" not in info.offers:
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
    if FORMATS[info.name].round_trip_loss and "dequantize" in info.offers:
        for k in short_lengths(info.block):
            yield from_floats("round_trip", info, "random", floats.random, k, 2)


def _loss_cases(info: TypeInfo) -> Iterator[Case]:
    """Enough rows that the loss is always averaged over 256 values."""

    def case(family: str, make: FloatMaker, blocks: int, **more: int | str) -> Case:
        rows = 2 * 256 // info.block
        return from_floats("round_trip", info, family, make, blocks * info.block, rows, **more)

    yield from (case("random", floats.weight_like, blocks) for blocks in (1, 2, 3, 5, 8))
    yield from (case("bounds", floats.weight_like, 1, guard=guard) for guard in GUARDS)
    yield case("zero-blocks", floats.weight_like_with_zeros, 4)


def _any_bytes(source: Source, info: TypeInfo, m: int, k: int) -> Tensor:
    """Every 16-bit pattern, for the float types that are 16 bits wide."""
    patterns = source.rng.permutation(2**16).astype("<u2").reshape(m, k)
    return Tensor.of("weights", info.name, as_bytes(patterns))


def dequantizer_cases(info: TypeInfo) -> Iterator[Case]:
    if "dequantize" not in info.offers or not info.is_decodable:
        return

    def case(family: str, make: WeightMaker, k: int, m: int = 1, **more: int | str) -> Case:
        return to_floats("dequantize", info, family, make, k, m, **more)

    for k in (*(lengths if info.block == 1 else short_lengths)(info.block), 14336):
        yield case("random", weights.random, k)
    for k in short_lengths(info.block)[:3]:
        yield from (case("bounds", weights.random, k, guard=guard) for guard in GUARDS)
    if info.block > 1:
        yield case("every-code", weights.random, 4 * info.block, 128)
        yield case("every-scale", weights.every_scale, info.block, 229)
        yield case("extreme", weights.extreme, info.block, weights.EXTREME_ROWS)
        yield case("tiny", weights.tiny, 3 * info.block, 4)
    elif info.size == 2:
        yield case("every-code", _any_bytes, 256, 256)


def row_conversion_cases(info: TypeInfo) -> Iterator[Case]:
    sizes = [1, 33, 100] if info.block == 1 else [info.block, 3 * info.block]
    if "get_rows" in info.offers:
        yield from (_get_rows_case(info, k, count) for k in sizes for count in (1, 9))
        yield _get_rows_case(info, sizes[-1], 5, threads=3)
        yield _get_rows_case(info, sizes[-1], 5, guard="start")
    if "cpy" not in info.offers:
        return
    variants: list[dict[str, int | str]] = [{}, {"threads": 2}]
    for k, more in ((k, more) for k in sizes for more in variants):
        yield to_floats("cpy", info, "to-f32", weights.random, k, 5, **more)
        if (make := _source_maker(info)) and "quantize" in info.offers:
            yield from_floats(
                "cpy", info, "from-f32", make, k, 5, strided=int(k > sizes[0]), **more
            )


def _get_rows_case(info: TypeInfo, k: int, count: int, **more: int | str) -> Case:
    def recipe(source: Source) -> _Made:
        table = replace(weights.random(source, info, _TABLE_ROWS, k), name="table")
        ids = source.rng.integers(0, _TABLE_ROWS, (1, count), np.int32)
        ids[0, 0], ids[0, -1] = 0, _TABLE_ROWS - 1  # the rows beside the guard pages
        return (table, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", count, k)

    return Case("get_rows", info, "random", {"k": k, "m": count, **more}, recipe)
