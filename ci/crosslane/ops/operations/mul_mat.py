"""Matrix products: plain, on ggml's special paths, and on repacked weights."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from crosslane.ops.call import Call
from crosslane.ops.cases import tiles, weights
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.space import Space
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.products import batched_product
from crosslane.ops.product_spaces import matrix_space
from crosslane.ops.products import (
    SCALE_FAMILIES,
    SPECIAL_PATHS,
    can_underflow,
    matrix_op,
    measured_product,
    product_case,
    row_unit,
)
from crosslane.ops.workload import PLAIN, REPACKED, Workload, odd_length
from crosslane.support.vocabulary import FAST_PATH, OUTLIERS, Capability

# On both sides of tiles of 2, 4, 8 and 16 rows.
_WEIGHT_ROWS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65)
_TILED_WEIGHT_ROWS = (4, 8, 16, 24, 32, 48, 64, 7, 17, 41)
_ACTIVATION_ROWS = (1, 2, 3, 4, 5, 7, 8, 9, 11, 12, 13, 16, 17, 20, 33)
_FOR_AVX512 = "for-avx512"  # AVX2 kernels for a layout that only a later CPU is given
_THREADS = (2, 3, 8)
# Those of the bundled library.
MODEL_TYPES = (
    *("f16", "q8_0", "q4_0", "iq4_nl", "mxfp4", "q4_K", "q5_K", "q6_K", "iq4_xs"),
    *("iq2_xxs", "iq2_xs", "iq3_xxs"),
)
_HEADLINE_TYPES = ("q4_K", "q5_K", "q6_K")
_HEAD_TYPES = ("f16", "q8_0", "q4_K")


def _cases(info: OfferedType) -> Iterator[Case]:
    yield from _families(info, "plain", 1)
    for path, fewest in SPECIAL_PATHS.items():
        if path in info.offers:
            yield from _families(info, path, fewest)
            if info.is_decodable:
                yield product_case("mul_mat", info, FAST_PATH, 256, 16, 8, path=path)
    if "llamafile" in info.offers:
        for family, sizes in ("corners", tiles.corner_sizes), ("tiles", tiles.panel_sizes):
            for k, m, n in sizes(info):
                yield product_case("mul_mat", info, family, k, m, n, path="llamafile")
    if "panels" in info.offers:
        yield from _panel_cases(info)
    if "own-scratch" in info.offers:
        yield product_case("mul_mat", info, "shapes", 256, 9, 5, path="own-scratch")
    if info.name == "f16":  # the plain path of any other type is its dot product
        yield product_case("mul_mat", info, FAST_PATH, 512, 32, 1, path="plain")


def _panel_cases(info: OfferedType) -> Iterator[Case]:
    """The library unpacks 3 to 32 rows at a time, for 4 or 8 columns, in chunks of a row."""

    def case(family: str, k: int, m: int = 32, n: int = 8, **more: int | str) -> Case:
        return product_case("mul_mat", info, family, k, m, n, None, path=PLAIN, **more)

    unit = max(row_unit(info), 32)
    tail = 5 if row_unit(info) == 1 else 0
    mixed = 9 * unit + tail if unit == 32 else 2 * unit
    yield case("panel-chunks", 1280 + unit + tail)
    if info.block == 1:  # AVX2's panels of floats have longer chunks
        yield case("panel-chunks", 2 * 2048 + 128 + unit + tail, 19, 37)
    yield case("panel-borders", unit + tail, 59, 11)
    yield case("panel-columns", unit, 32, 140)
    yield case("panel-threads", unit, 300, 9, threads=2, strided=1)
    yield from (
        case(family, mixed) for family in ("exact", "extreme", "same-sign", *SCALE_FAMILIES)
    )
    yield from (case("bounds", unit + tail, guard=guard) for guard in GUARDS)
    if can_underflow(info):
        yield case("negative-zero", max(unit, 64))
    yield case(FAST_PATH, 256, 48 if info.name == "f16" else 32)


def _repacked_cases(info: OfferedType) -> Iterator[Case]:
    if _FOR_AVX512 in info.offers:
        yield from _families(info, _FOR_AVX512, 1, is_repacked=True)
    if "not-repacked" in info.offers:  # so that the report says so
        yield product_case("mul_mat_repack", info, "shapes", row_unit(info), 16, 1)
        return
    yield from _families(info, "", 1, is_repacked=True)
    for m, threads in tiles.chunk_sizes(info) if "batches" in info.offers else ():
        yield product_case("mul_mat_repack", info, "chunks", row_unit(info), m, 5, threads=threads)
    if "panels" in info.offers:  # on x86 they take tiles too
        yield product_case("mul_mat_repack", info, "panel-chunks", 1536, 40, 9)
    if info.is_decodable:
        yield product_case("mul_mat_repack", info, FAST_PATH, 512, 32, 1)
        yield product_case("mul_mat_repack", info, FAST_PATH, 256, 32, 8)


def _spaces(info: OfferedType) -> Iterator[Space]:
    paths = PLAIN, *(path for path in SPECIAL_PATHS if path in info.offers)
    return (matrix_space("mul_mat", info, path) for path in paths)


def _repacked_spaces(info: OfferedType) -> Iterator[Space]:
    if "not-repacked" not in info.offers:
        yield matrix_space("mul_mat_repack", info, "")


def _row_lengths(info: OfferedType) -> list[int]:
    unit = row_unit(info)
    if unit == 1:
        return [64, 1, 48, 33, 128, 7, 100, 16, 257]
    return [unit * count for count in ((1, 2, 3, 1) if unit > 64 else (1, 2, 3, 8, 9, 4, 17, 7))]


def _families(
    info: OfferedType, path: str, fewest_columns: int, is_repacked: bool = False
) -> Iterator[Case]:
    def case(family: str, k: int, m: int, n: int, **more: int | str) -> Case:
        n = max(n, fewest_columns)
        return product_case(op, info, family, k, m, n, None, path=path, **more)

    op = "mul_mat_repack" if is_repacked else "mul_mat"
    is_tiled = path != "plain"
    unit = max(row_unit(info), 32)
    mixed = 9 * unit if unit <= 64 else 2 * unit
    tile = 16 if is_tiled else 4
    ks = itertools.cycle(_row_lengths(info))

    rows = _TILED_WEIGHT_ROWS if is_repacked else _WEIGHT_ROWS
    shapes = list(zip(rows, itertools.cycle((1, 5, 2, 4))))
    few_rows = itertools.cycle((16, 32, 16, 8) if is_repacked else (4, 3, 8, 5))
    shapes += [(next(few_rows), n) for n in _ACTIVATION_ROWS if n >= fewest_columns]
    yield from (case("shapes", next(ks), m, n) for m, n in shapes)
    # Past the blocks of rows and of columns that caches and threads split the work into.
    yield case("many-rows", unit, 272, 5 if is_tiled else 2)
    yield case("many-columns", unit, 16 if is_repacked else 3, 261 if path == "tiled" else 69)
    yield case("long", 14336 + unit, 16 if is_repacked else tile // 4, 5 if is_tiled else 2)
    if is_repacked:
        yield from (case("lengths", unit * count, 16, 5) for count in range(4, 18, unit // 128 + 1))
        yield case("one-hot", unit, 16, unit)
        yield from (case("exact", mixed, 16, n) for n in (1, 3))
    elif row_unit(info) == 1:  # a row of floats may end anywhere in a vector
        yield from (case("lengths", k, tile + 1, 1) for k in range(unit + 1, 2 * unit + 1))

    if info.is_decodable:
        yield from (case("exact", k, tile, n) for k, n in ((unit, 5), (mixed, 13)))
    if info.activation == "f16":  # it may sum in halves, and then other long rows prove little
        yield from (case("sparse", k, tile, n) for k in (257, 1024, 14368) for n in (1, 9))
        yield from (case(OUTLIERS, k, tile, n) for k in (64, 4096) for n in (1, 9))
    yield case("extreme", mixed, 32 if is_tiled else weights.EXTREME_ROWS, 5 if is_tiled else 2)
    yield case("same-sign", mixed, tile, 5)
    yield from (case(family, mixed, tile, 5) for family in SCALE_FAMILIES)
    if can_underflow(info):
        yield case("negative-zero", max(unit, 64), 32 if is_tiled else 7, 9 if is_tiled else 1)
    for k, n in (unit, 4), (unit, 9), (mixed, 5), (unit, 3):
        yield case("strided", k, tile, n, strided=1)
    yield from (case("bounds", 3 * unit, tile, 5, guard=guard) for guard in GUARDS)
    for threads, (m, n) in zip(_THREADS, ((48, 5), (80, 9), (16, 3)), strict=True):
        yield case("threads", unit, m if is_tiled else m // 2 + 1, n, threads=threads)
    if "strided-output" in info.offers:  # its threads sleep, so more of these cost little
        yield from (case("threads", 2 * unit, 131, 6, threads=t, strided=1) for t in (2, 3))


def _taking(call: Call, path: str) -> Call:
    return replace(call, op="mul_mat_repack") if path == REPACKED else replace(call, path=path)


def whole_product(info: OfferedType, kind: str, k: int, m: int, n: int, path: str = "") -> Workload:
    offered = {REPACKED: "mul_mat_repack", PLAIN: "mul_mat"}
    # ggml takes its two special paths only for several rows of activations.
    paths = [path] if path else [REPACKED, *(SPECIAL_PATHS if n > 1 else ()), PLAIN]
    ways = tuple(way for way in paths if offered.get(way, way) in info.offers)
    op = "mul_mat_repack" if kind != "lm_head" and path in ("", REPACKED) else "mul_mat"
    return Workload(
        op, info.name, k, m, n, kind, path=path, ways=ways, case=measured_product, taking=_taking
    )


def _workloads(info: OfferedType) -> Iterator[Workload]:
    """Whole products on the cheapest path, and then each path by itself."""
    workload = functools.partial(whole_product, info)
    if info.name in _HEADLINE_TYPES:
        yield replace(workload("decode", 4096, 64, 1), headline=3)
        yield replace(workload("prefill", 4096, 64, 16), headline=4)
    elif "mul_mat_repack" in info.offers:
        yield from (workload("decode", 1024, 32, 1), workload("prefill", 1024, 32, 8))
    elif info.name in MODEL_TYPES:
        yield workload("prefill", 1024, 32, 8)
    if info.name in _HEAD_TYPES:
        yield replace(workload("lm_head", 768, 512, 1), headline=5)
    odd = odd_length(info.name)
    # On rows of floats, llamafile takes only whole vectors, and weights in fours.
    llamafile = (96, 20, 7) if info.block == 1 else (odd, 19, 7)
    # k, m and n: for whole tiles, and with remainders. ggml repacks only whole groups of rows.
    for kind, path, whole, rest in (
        ("decode", PLAIN, (512, 16, 1), (odd, 7, 1)),
        ("decode", "own-scratch", (512, 16, 1), None),
        ("decode", REPACKED, (512, 32, 1), (odd, 19, 1)),
        ("prefill", PLAIN, (256, 8, 4), (odd, 3, 3)),
        ("prefill", REPACKED, (256, 32, 16), (odd, 16, 7)),
        ("prefill", "llamafile", (256, 16, 12), llamafile),
        ("prefill", "tiled", (256, 16, 16), (odd, 5, 9)),
    ):
        yield workload(kind, *whole, path)
        if rest:
            yield replace(workload(kind, *rest, path), remainder=True)


def _repacked_unit(case: Case) -> Capability:
    return Capability.DOT if case.shape["n"] == 1 else Capability.MATRIX


OPS = (
    matrix_op(
        "mul_mat",
        _cases,
        batched_product,
        _workloads,
        _spaces,
        title=lambda shape: (
            f"mul_mat, {shape['path']}" if shape.get("path") in SPECIAL_PATHS else "mul_mat"
        ),
    ),
    matrix_op(
        "mul_mat_repack",
        _repacked_cases,
        batched_product,
        spaces=_repacked_spaces,
        is_offered=lambda info: bool({"mul_mat_repack", "not-repacked"} & info.offers),
        also_tests=("repack",),
        same_bits_as="mul_mat",
        title=lambda shape: "repacked gemv" if shape.get("n") == 1 else "repacked gemm",
        unit=_repacked_unit,
    ),
)
