"""One case for each kernel, in a shape that its main loop takes whole. These are also traced."""

from collections.abc import Iterator

from crosslane.formats.blocks import Q8_BLOCKS
from crosslane.ops.cases import floats, weights
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.conversions import from_floats, to_floats
from crosslane.ops.cases.matrices import SPECIAL_PATHS
from crosslane.ops.cases.products import product_case
from crosslane.ops.cases.rows import ROW_OPERATIONS, row_case
from crosslane.ops.description import TypeInfo
from crosslane.support.vocabulary import FAST_PATH

_ELEMENTS = 2048
_TILE_ROWS = 32


def fast_path_cases(info: TypeInfo) -> Iterator[Case]:
    if not info.is_decodable:
        return
    if "quantize" in info.offers and info.name in Q8_BLOCKS:
        yield from_floats("quantize", info, FAST_PATH, floats.random, _ELEMENTS)
    if "dequantize" in info.offers:
        yield to_floats("dequantize", info, FAST_PATH, weights.random, _ELEMENTS)
    if "vec_dot" in info.offers:
        yield product_case("vec_dot", info, FAST_PATH, _ELEMENTS)
    if "f16-activations" in info.offers:
        yield product_case("vec_dot", info, FAST_PATH, _ELEMENTS, act="f16")
    if "two-rows" in info.offers:
        yield product_case("vec_dot", info, FAST_PATH, _ELEMENTS, 2, 2, path="two-rows")
    if "mul_mat" in info.offers and info.name == "f16":  # the others are their dot products
        yield product_case("mul_mat", info, FAST_PATH, 512, _TILE_ROWS, 1, path="plain")
    for path in sorted(info.offers & SPECIAL_PATHS.keys()):
        yield product_case("mul_mat", info, FAST_PATH, 256, 16, 8, path=path)
    if "mul_mat_repack" in info.offers:
        yield product_case("mul_mat_repack", info, FAST_PATH, 512, _TILE_ROWS, 1)
        yield product_case("mul_mat_repack", info, FAST_PATH, 256, _TILE_ROWS, 8)
    for op in (op for op in ROW_OPERATIONS if op in info.offers):
        yield row_case(op, info, FAST_PATH, 2 * _ELEMENTS, 1)
