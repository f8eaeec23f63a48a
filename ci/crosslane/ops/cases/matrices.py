"""Matrix products: plain, repacked, on ggml's special paths, and routed to experts."""

import itertools
from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import as_bytes
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import GUARDS, Case, Source
from crosslane.ops.cases.products import SCALE_FAMILIES, can_underflow, product_case, row_unit
from crosslane.ops.description import TypeInfo

# On both sides of tiles of 2, 4, 8 and 16 rows.
_WEIGHT_ROWS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65)
_TILED_WEIGHT_ROWS = (4, 8, 16, 24, 32, 48, 64, 7, 17, 41)
_ACTIVATION_ROWS = (1, 2, 3, 4, 5, 7, 8, 9, 11, 12, 13, 16, 17, 20, 33)
_THREADS = (2, 3, 8)
# The fewest activation rows that take each of ggml's special paths.
SPECIAL_PATHS = {"llamafile": 2, "tiled": 8}
_EXPERTS = 4


def matrix_cases(info: TypeInfo) -> Iterator[Case]:
    if "mul_mat" in info.offers:
        yield from _families("mul_mat", info, "plain", 1)
        for path, fewest in SPECIAL_PATHS.items():
            if path in info.offers:
                yield from _families("mul_mat", info, path, fewest)
    if "own-scratch" in info.offers:
        yield product_case("mul_mat", info, "shapes", 256, 9, 5, path="own-scratch")
    if "mul_mat_repack" in info.offers:
        yield from _families("mul_mat_repack", info, "", 1)
    if "not-repacked" in info.offers:
        yield product_case("mul_mat_repack", info, "shapes", row_unit(info), 16, 1)
    if "repack" in info.offers and info.name in ("q4_K", "q5_K", "q6_K"):
        yield from (_layout_case(info, m, blocks) for m, blocks in ((8, 1), (16, 3), (24, 2)))
    if "mul_mat_id" in info.offers:
        yield from _routed_cases(info)


def _row_lengths(info: TypeInfo) -> list[int]:
    unit = row_unit(info)
    if unit == 1:
        return [64, 1, 48, 33, 128, 7, 100, 16, 257]
    return [unit * count for count in ((1, 2, 3, 1) if unit > 64 else (1, 2, 3, 8, 9, 4, 17, 7))]


def _families(op: str, info: TypeInfo, path: str, fewest_columns: int) -> Iterator[Case]:
    def case(family: str, k: int, m: int, n: int, **more: int | str) -> Case:
        n = max(n, fewest_columns)
        return product_case(op, info, family, k, m, n, None, path=path, **more)

    is_repacked = op == "mul_mat_repack"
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


def _layout_case(info: TypeInfo, m: int, blocks: int) -> Case:
    k = blocks * info.block

    def recipe(source: Source) -> tuple[tuple[Tensor, ...], Output]:
        return (weights.random(source, info, m, k),), Output.of(info.name, m, k)

    return Case("repack", info, "layout", {"k": k, "m": m}, recipe)


def _routed_cases(info: TypeInfo) -> Iterator[Case]:
    unit = max(row_unit(info), 32)
    for path in ("plain", *(["repacked"] if "mul_mat_repack" in info.offers else [])):
        yield _routed_case(info, unit, 16, 1, 2, path=path)
        yield _routed_case(info, 3 * unit, 16, 3, 2, shared=1, path=path)
        yield _routed_case(info, 2 * unit, 16, 5, 1, threads=2, path=path)
    yield _routed_case(info, 2 * unit, 5, 4, 3, path="plain")
    if "tiled" in info.offers:
        yield _routed_case(info, 2 * unit, 5, 19, 3, path="tiled")
        yield _routed_case(info, unit, 17, 35, 2, shared=1, path="tiled")


def _routed_case(info: TypeInfo, k: int, m: int, tokens: int, used: int, **more: int | str) -> Case:
    """With `shared`, a token has one activation row for all the experts that it uses."""
    rows = tokens if more.get("shared") else tokens * used
    dense = product_case("mul_mat", info, "routed", k, m * _EXPERTS, rows)

    def recipe(source: Source) -> tuple[tuple[Tensor, ...], Output]:
        inputs, _ = dense.recipe(source)
        ids = source.rng.random((tokens, _EXPERTS)).argsort()[:, :used].astype(np.int32)
        return (*inputs, Tensor.of("ids", "i32", as_bytes(ids))), Output.of("f32", tokens * used, m)

    dimensions = {"k": k, "m": m, "n": tokens, "used": used, **more}
    return Case("mul_mat_id", info, "routed", dimensions, recipe, (_EXPERTS,))
