"""Dequantizers, whose values are exact."""

from collections.abc import Iterator
from dataclasses import replace

from crosslane.formats.blocks import as_bytes
from crosslane.ops.call import Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import GUARDS, Case, InputSource
from crosslane.ops.cases.conversions import conversion_space, to_floats
from crosslane.ops.cases.sizes import FAST_PATH_ELEMENTS, lengths, short_lengths
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.cases.weights import WeightMaker
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, Suite
from crosslane.ops.oracle.activations import convert
from crosslane.ops.workload import Workload, row_workloads
from crosslane.support.vocabulary import FAST_PATH

_MAKERS = {"random": weights.random, "tiny": weights.tiny, "large": weights.large}


def _any_bytes(source: InputSource, info: OfferedType, m: int, k: int) -> Tensor:
    """Every 16-bit pattern, for the float types that are 16 bits wide."""
    patterns = source.rng.permutation(2**16).astype("<u2").reshape(m, k)
    return Tensor.of("weights", info.name, as_bytes(patterns))


def _cases(info: OfferedType) -> Iterator[Case]:
    if not info.is_decodable:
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
    yield case(FAST_PATH, weights.random, FAST_PATH_ELEMENTS)


def _spaces(info: OfferedType) -> Iterator[Space]:
    def case(point: Point) -> Case:
        return to_floats("dequantize", info, "", _MAKERS[point["data"]], point["k"], point["m"])

    if info.is_decodable:
        yield replace(conversion_space(info, case, list(_MAKERS)), covers_pairs=False)


def _workloads(info: OfferedType) -> Iterator[Workload]:
    return row_workloads(
        "dequantize",
        info,
        lambda one: to_floats("dequantize", info, "workload", weights.random, one.k),
    )


OPS = (Op("dequantize", _cases, convert, _workloads, _spaces, suite=Suite.QUANTIZE_FNS),)
