"""Flash attention in ik_llama.cpp.

Its own kernels need a mask, keys in thirty-twos, no ALiBi and a head size that they were built for.
Any other call falls back to plain code. On Arm its kernels compute in halves, on purpose, and get
the looser bound of an f16 accumulator.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.ops.axis import Axis, along
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases.attention import (
    LARGE_SCORES,
    LARGE_VALUES,
    SAME,
    attention_case,
    completed,
)
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.form import OpForm
from crosslane.ops.operations import flash_attn_ext
from crosslane.ops.oracle.attention import attention
from crosslane.ops.oracle.expectation import Expectation
from crosslane.ops.oracle.iqk_products import IQK
from crosslane.support.vocabulary import FAST_PATH, OUTLIERS

_FALLBACK = "fallback"
_KEY_STEP = 32
_VALUE_TYPES = "f16", "q8_0", "q6_0"
_OUTLIER_DATA = {"f16": (LARGE_VALUES, LARGE_SCORES), "q8_0": (LARGE_VALUES,)}
_LONG_CONTEXT = 512  # from here on, queries go in tiles of 16, 32 and 64


def _heads(info: OfferedType) -> list[tuple[int, int]]:
    """The sizes of keys and values that have kernels in this build."""
    sizes = (offer[5:].split("_") for offer in info.offers if offer.startswith("head-"))
    return sorted((int(key), int(value)) for key, value in sizes)


def _case(info: OfferedType, family: str, point: Point) -> Case:
    """On Arm the scale is held in a half, so the case has one that a half can hold."""
    case = attention_case(info, family, {"mask": "causal", "path": IQK, **point})
    return replace(case, parameters=(float(np.float16(case.parameters[0])), *case.parameters[1:]))


def _cases(info: OfferedType) -> Iterator[Case]:
    for k, dv in _heads(info):
        head = {"k": k, "dv": SAME if dv == k else dv}
        # There is a kernel for each count of queries, and for keys by 32, 64 and 128.
        for m, n in (32, 1), (64, 3), (96, 5), (128, 9), (32, 12), (64, 8), (128, 2):
            yield _case(info, "shapes", {**head, "m": m, "n": n})
        for n in (17, 33, 64) if info.name == "f16" else (16,):
            yield _case(info, "shapes", {**head, "m": _LONG_CONTEXT, "n": n})
        for kv in 1, 2:  # one query, whose keys the threads share out
            point = {**head, "m": 288, "kv": kv, "group": 4, "threads": 2, "strided": 1}
            yield from (_case(info, "split", {**point, "sinks": sinks}) for sinks in (0, 1))
        yield _case(info, "window", {**head, "m": 256, "n": 4, "mask": "window"})
        yield _case(info, "capped", {**head, "m": 32, "n": 8, "cap": 2})
        yield _case(info, FAST_PATH, {**head, "m": 32})
        for data, n in itertools.product(_OUTLIER_DATA.get(info.name, ()), (1, 8)):
            yield _case(info, OUTLIERS, {**head, "m": 256, "n": n, "data": data})
    plain = {"k": 128, "n": 2, "m": 32, "path": _FALLBACK}
    for unusual in {"m": 33}, {"alibi": 8, "group": 3}, {"mask": "none"}:
        yield _case(info, "shapes", plain | unusual)
    if info.name == "f16":
        for data in _OUTLIER_DATA["f16"]:
            yield _case(info, OUTLIERS, plain | {"m": 256, "mask": "none", "data": data})


def _spaces(info: OfferedType) -> Iterator[Space]:
    def work(point: Point) -> float:
        p = completed(point)
        return float(p["n"] * p["kv"] * p["group"] * p["seqs"] * p["m"] * (p["k"] + p["dv"]))

    for k, dv in _heads(info):
        dimensions: Dimensions = {
            "k": (k,),
            "dv": (SAME if dv == k else dv,),
            "v": (SAME, [name for name in _VALUE_TYPES if name != info.name]),
            "m": ((32, 96, 160), (64, 192), (128, 256), (320, _LONG_CONTEXT, 1024)),
            "n": (1, range(2, 8), range(8, 40)),
            "kv": (1, (2, 3)),
            "group": (1, (2, 3, 4, 8)),
            "seqs": (1, 2),
            "mask": ("causal", "window"),
            "cap": (0, 32),  # powers of two, which divide the scale exactly
            "sinks": (0, 1),
            "data": ("random", ("peaked", "rising")),
            "strided": (0, 1),
            "threads": (1, 2, (3, 4)),
            "guard": ("end", GUARDS),
        }
        yield Space(
            dimensions,
            lambda point: _case(info, "", point),
            work,
            4000 * (k + dv),
            covers_pairs=info.name == "f16",
        )


def _expect(call: Call, arithmetic: Arithmetic) -> Expectation:
    """The queries are exact in any activation type. The runner says whether it computes in f16."""
    queries, keys, values, *rest = call.inputs
    has_halves = arithmetic.accumulator == "f16"
    if has_halves:  # quantized values too
        values = replace(values, type="f16", decoded=values.values())
    rule = Arithmetic(
        activation=keys.type if keys.type in FLOAT_TYPES else "q8_0",
        accumulator="f16" if has_halves or call.path == _FALLBACK else "f32",
        score_accumulator="f16" if has_halves and keys.type == "f16" else "",
    )
    return attention(replace(call, inputs=(queries, keys, values, *rest)), rule)


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    """A cut must not leave the path."""
    (plain,) = flash_attn_ext.OPS
    yield from (a for a in plain.axes(call, unit) if a.name in ("sequences", "heads", "queries"))
    if call.path == IQK:
        steps = shape_of(call.inputs[1])[1] // _KEY_STEP
        yield along(call, "keys", steps, {"keys": 1, "values": 1, "mask": 0})


OPS = ()
VARIANTS = (
    OpForm("flash_attn_ext", "iqk-attention", (IQK, _FALLBACK), _cases, _expect, _axes, _spaces),
)
