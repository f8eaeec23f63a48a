"""Attention in one pass over the keys.

ggml chooses among three paths by the sizes: one query at a time; tiles, for many queries; and a
split of the keys among the threads, for one query in a long context.
"""

import math
from collections.abc import Iterator, Sequence

from crosslane.ops.axis import Axis, along
from crosslane.ops.call import Call, inputs_by_name, shape_of
from crosslane.ops.cases.attention import (
    LARGE_SCORES,
    LARGE_VALUES,
    SAME,
    attention_case,
    completed,
)
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, Use
from crosslane.ops.oracle.attention import attention, probe_accumulators
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import FAST_PATH, OUTLIERS

_NAME = "flash_attn_ext"
_TILE, _LONG_CONTEXT = 64, 512  # the fewest queries for tiles, and keys for a split
_TYPES_WITH_PATHS = "f16", "f32"
_WORK_FOR_A_SCORE = 24  # beside its products
_CHUNKS_FOR_A_THREAD = 4
# Trees with sinks also take a mask for each head, and values of another size than the keys.
_SINKS, _KEY_ROWS = "attention-sinks", "attention-key-rows"


def _work(point: Point) -> float:
    p = completed(point)
    queries, keys = p["n"] * p["kv"] * p["group"] * p["seqs"], p["m"]
    if p.get("path") == "tiled":  # a tile costs the same however little of it is filled
        tiles = queries // p["n"] * math.ceil(p["n"] / _TILE)
        cuts = _CHUNKS_FOR_A_THREAD * p["threads"] - 1 if p["threads"] > 1 else 0
        queries, keys = _TILE * (tiles + cuts), _TILE * math.ceil(keys / _TILE)
    return float(queries * keys * (p["k"] + p["dv"] + _WORK_FOR_A_SCORE))


def _space(info: OfferedType, limit: int, own: Dimensions, *, covers_pairs: bool) -> Space:
    has_sinks = _SINKS in info.offers
    masks, data = ["none", "causal", "window"], ["random", "peaked", "rising"]
    if has_sinks:
        masks.append("biased")
    if _KEY_ROWS in info.offers and own.get("path") != ("split",):
        masks.append("listed")
    if info.block == 1:
        data.append("one-hot")
    shared: Dimensions = {
        "kv": (1, (2, 3)),
        "group": (1, (2, 3, 4)),
        "seqs": (1, (2, 3)),
        "mask": masks,
        "alibi": (0, 8),
        "cap": (0, (2, 30, 50)),
        "sinks": (0, 1) if has_sinks else (0,),
        "data": data,
        "strided": (0, 1),
        "threads": (1, 2, (3, 4, 7)),
        "guard": ("end", *GUARDS),
    }
    dimensions = {**own, **shared, **own}  # its own come first in an id, and overrule the shared
    if not has_sinks:
        dimensions["dv"] = (SAME,)
    return Space(
        dimensions,
        lambda point: attention_case(info, "", point),
        _work,
        limit,
        is_legal=lambda p: p["mask"] != "none" or not p["alibi"],
        covers_pairs=covers_pairs,
    )


def _head_sizes(block: int) -> list[Class]:
    if block == 1:
        return [32, range(3, 32), range(33, 128), (64, 80, 96, 128), range(129, 300)]
    return [block, (2 * block, 4 * block), (3 * block, 5 * block)] if block <= 32 else [block]


def _spaces(info: OfferedType) -> Iterator[Space]:
    """f16 is the usual cache. The other types share most of its code."""
    is_usual = info.name == "f16"
    sizes = _head_sizes(math.lcm(info.block, 1 if info.block == 1 else 32))
    by_rows: dict[str, Sequence[Class]] = {
        "k": sizes,
        "dv": [SAME, *sizes[1:]],
        "m": (range(2, 9), 1, range(9, 70), range(70, 300)),
        "n": (1, range(2, 8), range(8, _TILE)),
    }
    if info.block > 32:  # no cache has these types
        by_rows |= {"m": (range(2, 20),), "n": ((1, 2, 3),), "mask": ("none", "causal")}
        by_rows |= {"data": ("random",), "threads": (1, (2, 3)), "guard": ("end", GUARDS)}
        by_rows |= {"dv": (SAME,), "kv": ((1, 2),), "seqs": (1,)}
    yield _space(info, 120_000, by_rows, covers_pairs=is_usual)

    if info.name in ("f16", "q8_0"):  # mixed types must keep off the other two paths
        others = [kind for kind in ("q4_0", "q8_0", "bf16", "f16") if kind != info.name]
        if _SINKS in info.offers:
            others.append("f32")
        mixed: Dimensions = {
            "k": (32, (64, 128)),
            "v": others,
            "m": (range(2, 20), _LONG_CONTEXT),
            "n": (1, _TILE),
            "data": ("random", "rising"),
        }
        yield _space(info, 200_000, mixed, covers_pairs=False)

    if info.name in _TYPES_WITH_PATHS:
        tiled: Dimensions = {
            "path": ("tiled",),
            "k": (8, range(1, 40), (64, 80, 128)),
            # Only x86 makes tiles of values that fill no whole vector.
            "dv": (16, (8, 24, 40, 56), range(3, 48)),
            "m": (_TILE, range(2, _TILE), range(_TILE + 1, 200)),
            "n": (_TILE, range(_TILE + 1, 200)),
            "threads": (1, (2, 3)),
        }
        yield _space(info, 1_700_000, tiled, covers_pairs=is_usual)
        split: Dimensions = {
            "path": ("split",),
            "k": (16, range(3, 64), (64, 128)),
            "dv": (SAME, range(3, 32), range(33, 130)),
            "m": (_LONG_CONTEXT, range(_LONG_CONTEXT + 1, 1100), (2048, 4096, 4099)),
            "seqs": (1,),
        }
        yield _space(info, 200_000, split, covers_pairs=is_usual)


def _cases(info: OfferedType) -> Iterator[Case]:
    """At the sizes of real models."""

    def model(**point: int | str) -> Case:
        return attention_case(info, "model", {"mask": "causal", "strided": 1, **point})

    if info.name in ("f16", "q8_0"):
        yield model(k=128, m=256, kv=2, group=4, threads=4)
        yield attention_case(info, FAST_PATH, {"k": 128, "m": 8})
    if info.name == "q8_0":
        yield attention_case(info, OUTLIERS, {"k": 64, "m": 256, "v": "f16", "data": LARGE_VALUES})
    if info.name != "f16":
        return
    paths: list[Point] = [
        {"k": 128, "m": 256},
        {"k": 32, "m": 256, "n": _TILE, "path": "tiled"},
        {"k": 64, "m": _LONG_CONTEXT, "threads": 2, "path": "split"},
    ]
    for data in LARGE_VALUES, LARGE_SCORES:
        yield from (attention_case(info, OUTLIERS, {**path, "data": data}) for path in paths)
    yield model(k=128, m=96, n=_TILE, path="tiled")
    yield model(k=256, m=_TILE, n=_TILE, cap=50, path="tiled")
    yield model(k=16, m=1030, n=_TILE, data="one-hot", path="tiled")
    yield model(k=64, m=8192, data="one-hot", threads=4, path="split")
    yield model(k=16, m=40, group=40, alibi=8)
    yield model(k=16, m=20, n=_TILE, path="plain")
    yield model(k=16, m=_LONG_CONTEXT, threads=2, path="plain")
    if _SINKS in info.offers:
        yield model(k=576, dv=512, m=40, group=4)
        yield model(k=192, dv=128, m=_TILE, n=_TILE, path="tiled")
        yield model(k=64, m=640, group=8, mask="window", sinks=1, threads=4, path="split")


def _workloads(info: OfferedType) -> Iterator[Workload]:
    """k is the width of all heads together."""

    def case(one: Workload) -> Case:
        size = 128 if one.n == 1 else 64
        point = {"k": size, "m": one.m, "n": one.n, "group": one.k // size, "mask": "causal"}
        fixed = OfferedType(info.name, info.block, info.size, info.name, frozenset())
        return attention_case(fixed, "workload", point)

    if info.name in ("f16", "q8_0"):
        yield Workload(_NAME, info.name, 256, _LONG_CONTEXT, case=case)
    if info.name == "f16":
        yield Workload(_NAME, info.name, 256, _TILE, _TILE, scene="flash_attn_tiles", case=case)


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    given = inputs_by_name(call)
    size, count, heads, sequences = shape_of(given["queries"])
    value_size, length, key_heads, _ = shape_of(given["values"])
    planes = dict.fromkeys(("queries", "keys", "values", "mask"), 2)
    yield along(call, "sequences", sequences, dict.fromkeys(planes, 3) | {"key rows": 1})
    yield along(call, "heads", key_heads if key_heads > 1 else heads, planes | {"sinks": 0})
    yield along(
        call, "queries", count, {"queries": 1, "mask": 1}, _TILE if call.path == "tiled" else 1
    )
    if "key rows" in given:
        yield along(call, "keys", given["mask"].elements, {"key rows": 0, "mask": 0})
    else:
        fewest = _LONG_CONTEXT if call.path == "split" else 1
        yield along(call, "keys", length, {"keys": 1, "values": 1, "mask": 0}, fewest)
    if size == value_size:  # as older trees require
        yield along(call, "blocks", size // unit, {"queries": 0, "keys": 0, "values": 0})
    else:
        yield along(call, "blocks", size // unit, {"queries": 0, "keys": 0})
    yield along(
        call, "value blocks", value_size // unit if size != value_size else 1, {"values": 0}
    )


def _multiplications(call: Call) -> int:
    queries, keys, values = call.inputs[:3]
    return queries.rows * shape_of(keys)[1] * (keys.elements + values.elements)


def _relies_on(use: Use) -> list[str]:
    kernels = f"vec_dot/{use.type}", f"dequantize/{use.type}", f"quantize/{use.activation}"
    return [*kernels, f"{_NAME}/f16"]


OPS = (
    Op(
        _NAME,
        _cases,
        attention,
        _workloads,
        _spaces,
        converts_activations=True,
        probe=probe_accumulators,
        output_shape=lambda call: (call.inputs[0].rows, call.inputs[2].elements),
        axes=_axes,
        may_zero_inputs=False,  # the mask must go on hiding the padding
        work=_multiplications,
        oracle_work=_multiplications,
        relies_on=_relies_on,
    ),
)
