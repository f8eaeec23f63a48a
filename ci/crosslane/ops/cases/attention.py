"""Inputs for attention. A point names them, as does a case's id, whose type is that of the keys.

path     none for one query at a time; `tiled` has 64 or more queries; `split` shares 512 or more
         keys among the threads; `plain` turns those two off. ggml has them for f16 and f32 only
k, dv    elements in a key and in a value
m, n     keys and queries; `seqs` counts the sequences
kv       heads of keys; `group` counts the heads of queries for each of those
v        the type of the values, if it is not that of the keys
mask     `causal`; a sliding `window`; `biased`, with a plane of random numbers for each head; or
         `listed`, where each sequence lists its rows of one cache
alibi    ALiBi's largest bias; `cap` is the soft cap, and `sinks` says whether there are any
data     `peaked` scores lie far apart, and `rising` ones make each key a new maximum; `one-hot`
         values let one lost key show among thousands; `large-values` and `large-scores` have sums
         that no half holds
strided  queries, keys and values are permuted views, as in a model's cache
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, FORMATS, Reals, as_bytes, decode, encode
from crosslane.ops.arrays import tensor_of
from crosslane.ops.call import Output, Tensor, View
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType

SAME = "same"
# Real models have both: channels of large values, and a bias that all keys and queries share.
LARGE_VALUES, LARGE_SCORES = "large-values", "large-scores"
_BIAS = 272.0
_PLAINEST = {
    **{"dv": SAME, "v": SAME, "n": 1, "kv": 1, "group": 1, "seqs": 1},
    **{"mask": "none", "alibi": 0, "cap": 0, "sinks": 0, "strided": 0, "data": "random"},
}
_SPREADS = {"peaked": 16.0, "one-hot": 0.5, LARGE_VALUES: 0.25}  # of the scores
_USUAL_SPREAD = 1.5
_SPARE_ROWS = 3  # of a cache, which no sequence uses
_FAR_BELOW_ZERO = -120  # where a maximum that starts at 0 would make every weight vanish
_HEADS_FIRST = 0, 2, 1, 3  # a model keeps all heads of one token together


def completed(point: Point) -> Point:
    whole = {**_PLAINEST, **point}
    return whole | {"dv": whole["k"]} if whole["dv"] == SAME else whole


def attention_case(info: OfferedType, family: str, point: Point) -> Case:
    p = completed(point)

    def recipe(source: InputSource) -> Made:
        inputs = list(_inputs(source, info, p))
        if p["strided"]:
            inputs[:3] = map(_as_in_a_model, inputs[:3])
        rows = p["seqs"] * p["n"] * p["kv"] * p["group"]
        return tuple(inputs), Output.of("f32", rows, p["dv"])

    parameters = 1 / math.sqrt(p["k"]), p["alibi"], p["cap"]
    return Case("flash_attn_ext", info, family, point, recipe, parameters)


def _inputs(source: InputSource, info: OfferedType, p: Point) -> Iterator[Tensor]:
    is_listed = p["mask"] == "listed"  # each sequence lists its rows of one cache
    length = p["m"] + _SPARE_ROWS if is_listed else p["m"]
    view = View((p["kv"], 1 if is_listed else p["seqs"]))
    rows = length * math.prod(view.planes)
    spread = _SPREADS.get(p["data"], _USUAL_SPREAD)
    keys = weights.random(source, info, rows, p["k"])
    queries = _queries(source, info, p, spread / (float(np.std(keys.values())) or 1))
    if p["data"] == "rising":  # for the first query, every key is a new maximum
        order = np.argsort((keys.values() @ queries[0, 0, 0]).reshape(-1, length))
        keys = _reordered(keys, (order + np.arange(0, rows, length)[:, None]).ravel())
    if p["data"] == LARGE_SCORES:  # of so few bits that they are exact in f32
        biased, queries = np.rint(16 * keys.values().astype(np.float64)) / 16, np.rint(queries)
        biased[:, 0] = queries[..., 0] = _BIAS
        keys = weights.from_values(source, info, biased)
    yield tensor_of("queries", "f32", queries)
    yield replace(keys, name="keys", view=view)
    yield replace(_values(source, info, p, rows), name="values", view=view)
    if is_listed:
        yield from _listed(source, p, length)
    elif p["mask"] != "none":
        yield tensor_of("mask", "f16", _mask(source, p))
    if p["sinks"]:  # above the highest score, or below it
        yield tensor_of("sinks", "f32", source.rng.uniform(0, 4 * spread, p["kv"] * p["group"]))


def _queries(source: InputSource, info: OfferedType, p: Point, size: float) -> Reals:
    """Some paths convert them to the keys' activation type and some do not, so that is exact."""
    shape = p["seqs"], p["kv"] * p["group"], p["n"], p["k"]
    if info.activation in FLOAT_TYPES:
        floats = size * source.rng.standard_normal(shape).reshape(-1, p["k"])
        exact = decode(info.activation, encode(info.activation, floats))
        return exact.astype(np.float64).reshape(shape)
    codes = source.rng.integers(-127, 128, shape).astype(np.float64)
    codes[..., ::32] = 127 * weights.signs(source, codes[..., ::32].shape)
    return codes * math.exp2(round(math.log2(size / 74)))


def _reordered(tensor: Tensor, order: np.typing.NDArray[np.intp]) -> Tensor:
    decoded = None if tensor.decoded is None else tensor.decoded[order]
    return replace(tensor, data=tensor.data[order], decoded=decoded)


def _values(source: InputSource, info: OfferedType, p: Point, rows: int) -> Tensor:
    if p["v"] != SAME:
        row = FORMATS[p["v"]]
        info = OfferedType(row.name, row.block, row.size, "", frozenset())
    if p["data"] in (LARGE_VALUES, LARGE_SCORES):  # a channel keeps its sign, so nothing cancels
        top = 11 if p["data"] == LARGE_VALUES else 1
        channels = weights.powers(source, (p["dv"],), top - 1, top)
        values = channels * source.rng.uniform(0.5, 1, (rows, p["dv"]))
        return weights.from_values(source, info, values)
    if p["data"] != "one-hot":
        return weights.random(source, info, rows, p["dv"])
    # Few keys meet in each output, so one that is lost shows even in a long context.
    is_set = np.arange(rows)[:, None] % p["dv"] == np.arange(p["dv"])
    return weights.from_values(source, info, is_set * weights.powers(source, is_set.shape, -1, 1))


def _mask(source: InputSource, p: Point) -> Reals:
    n, m, heads = p["n"], p["m"], p["kv"] * p["group"]
    if p["mask"] == "biased":
        shape = p["seqs"], p["kv"] if p["kv"] > 1 else heads, n, m
        mask = source.rng.standard_normal(shape)
        mask[:, :, 1::4] += _FAR_BELOW_ZERO
        is_hidden = source.rng.random(shape) < 1 / 3
        np.put_along_axis(is_hidden, source.rng.integers(0, m, (*shape[:3], 1)), False, -1)
    else:
        ago = np.maximum(np.arange(m - n, m), 0)[:, None] - np.arange(m)
        # A model never gives -0, and some kernels tell by a mask's bits that a key is hidden.
        mask = (-np.abs(ago) * (p["alibi"] > 0)).astype(np.float64)
        # A window hides whole tiles, and all the keys of some threads.
        is_hidden = (ago < 0) | (ago > (m // 5 if p["mask"] == "window" else m))
    if p["sinks"] and n > 2:  # only with a sink may a query see no key
        is_hidden[..., 2, :] = True
    return np.where(is_hidden, -np.inf, mask)


def _listed(source: InputSource, p: Point, length: int) -> Iterator[Tensor]:
    seqs, n, m = p["seqs"], p["n"], p["m"]
    rows = source.rng.random((seqs, length)).argsort()[:, :m].astype(np.int32)
    is_padding = np.arange(m) >= m - m // 8 * np.arange(1, seqs + 1)[:, None]
    rows[is_padding] = -1
    biases = source.rng.standard_normal((seqs, 1, n, m))
    yield tensor_of("mask", "f16", np.where(is_padding[:, None, None], -np.inf, biases))
    yield Tensor.of("key rows", "i32", as_bytes(rows))


def _as_in_a_model(tensor: Tensor) -> Tensor:
    """Permuted, in a cache with room for more tokens."""
    gaps = 0, 2 * tensor.row_bytes
    return replace(tensor, view=replace(tensor.view, order=_HEADS_FIRST, plane_gaps=gaps))
