"""Attention with a square state for each head: RWKV 6 and 7, and the two gated kinds."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import tensor_of
from crosslane.ops.axis import Axis, along
from crosslane.ops.call import Arithmetic, Call, Tensor, inputs_by_name, shape_of
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.recurrent import (
    PLAINEST,
    SLOTS,
    among_others,
    log_decays,
    output_and_state,
    recurrent_space,
    start_state,
)
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle import recurrences
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import FAST_PATH

Shape = tuple[int, int, int, int]  # sequences, tokens, heads, elements
_TOKENS_AT_FULL_RATE = 10
_SIZES = 32, (64, 96, 128), (16, 48, 80), (8, 24, 40), range(2, 16), range(17, 160)


def _normal(source: InputSource, shape: tuple[int, ...], *names: str) -> Iterator[Tensor]:
    return (tensor_of(name, "f32", source.rng.standard_normal(shape)) for name in names)


def _unit_rows(source: InputSource, shape: Shape) -> Reals:
    """Models normalize the keys that take from a state, or else it would grow without end."""
    rows = source.rng.standard_normal(shape)
    unit: Reals = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
    return unit


def _rates(source: InputSource, shape: Shape) -> Reals:
    """How much a token takes from a state. Each widens the bound, so many tokens take less."""
    return source.rng.uniform(0.05, 0.95, shape) * min(1, _TOKENS_AT_FULL_RATE / shape[1])


def _wkv6(source: InputSource, p: Point, shape: Shape) -> Iterator[Tensor]:
    yield from _normal(source, shape, "keys", "values", "receptance")
    yield from _normal(source, shape[2:], "bonus")
    yield tensor_of("decay", "f32", np.exp(log_decays(source, p, shape)))


def _gated_linear(source: InputSource, p: Point, shape: Shape) -> Iterator[Tensor]:
    yield from _normal(source, shape, "keys", "values", "queries")
    yield tensor_of("gates", "f32", np.exp(log_decays(source, p, shape)))


def _wkv7(source: InputSource, p: Point, shape: Shape) -> Iterator[Tensor]:
    yield from _normal(source, shape, "receptance")
    yield tensor_of("decay", "f32", np.exp(log_decays(source, p, shape)))
    yield from _normal(source, shape, "keys", "values")
    removed = _unit_rows(source, shape)
    yield tensor_of("a", "f32", -removed)
    yield tensor_of("b", "f32", removed * _rates(source, shape))


def _delta_net(source: InputSource, p: Point, shape: Shape) -> Iterator[Tensor]:
    seqs, n, _, k = shape
    shared = seqs, n, p["heads"], k
    rows = [tensor_of(name, "f32", _unit_rows(source, shared)) for name in ("queries", "keys")]
    rows += _normal(source, shape, "values")
    if p["strided"]:
        rows = [replace(among_others(one), gap=8) for one in rows]
    yield from rows
    gates = (*shape[:3], k if p.get("gate") == "vector" else 1)
    yield tensor_of("gates", "f32", log_decays(source, p, gates))
    yield tensor_of("beta", "f32", _rates(source, (*shape[:3], 1)))


def _axes(call: Call, _: int) -> Iterator[Axis]:
    given = inputs_by_name(call)
    size, heads, tokens, sequences = shape_of(given["values"])
    key_heads = shape_of(given["keys"])[1]
    yield along(call, "sequences", sequences, dict.fromkeys(given, 3))
    yield along(call, "tokens", tokens, dict.fromkeys(given.keys() - {"state"}, 2))
    units = key_heads if key_heads > 1 else heads
    yield along(call, "heads", units, dict.fromkeys(given, 1) | {"state": 2})
    yield along(call, "elements", size, {**dict.fromkeys(given, 0), "state": (0, 1)})


def _work(call: Call) -> int:
    values = inputs_by_name(call)["values"]
    return 4 * values.rows * values.elements**2


def _op(
    name: str,
    make_inputs: Callable[[InputSource, Point, Shape], Iterable[Tensor]],
    expect: Callable[[Call, Arithmetic], recurrences.Answer],
    model_size: int,
    *,
    parameters: Callable[[Point], tuple[float, ...]] = lambda _: (),
    more_dimensions: Callable[[OfferedType], Dimensions] = lambda _: {},
    snapshots: Callable[[int, float], int] = lambda *_: 1,
    stop: str = "",
) -> Op:
    def case(info: OfferedType, family: str, point: Point) -> Case:
        p: Point = {**PLAINEST, **point}
        seqs, n, heads, k = shape = p["seqs"], p["n"], p["heads"] * p["group"], p["k"]

        def recipe(source: InputSource) -> Made:
            state = tensor_of("state", "f32", start_state(source, p, (seqs, heads, k, k)))
            kept = snapshots(n, p["slots"]) * state.rows
            outputs = output_and_state(seqs * n * heads, k, kept, k)
            return (*make_inputs(source, p, shape), state), *outputs

        return Case(name, info, family, point, recipe, parameters(p))

    def cases(info: OfferedType) -> Iterator[Case]:
        yield case(info, "model", {"k": model_size, "heads": 4096 // 4 // model_size, "threads": 4})
        yield case(info, "model", {"k": model_size, "n": 5, "heads": 2})
        yield case(info, FAST_PATH, {"k": 64})

    def workloads(info: OfferedType) -> Iterator[Workload]:
        def measured(one: Workload) -> Case:  # its k is the width of all heads together
            return case(info, "workload", {"k": model_size, "heads": one.k // model_size})

        yield Workload(name, info.name, 256, case=measured)

    def state_shape(call: Call) -> Iterator[tuple[int, int]]:
        given = inputs_by_name(call)
        kept = snapshots(shape_of(given["values"])[2], (*call.parameters, 1)[0])
        yield kept * given["state"].rows, given["state"].elements

    return Op(
        name,
        cases,
        expect,
        workloads,
        lambda info: [
            recurrent_space(lambda p: case(info, "", p), {"k": _SIZES, **more_dimensions(info)})
        ],
        output_shape=lambda call: (inputs_by_name(call)["values"].rows, call.inputs[0].elements),
        more_output_shapes=state_shape,
        axes=_axes,
        work=_work,
        oracle_work=_work,
        stops=lambda *_: [stop] if stop else [],
    )


def _delta_net_dimensions(info: OfferedType) -> Dimensions:
    slots = SLOTS if "delta-net-snapshots" in info.offers else (1,)
    return {"group": (1, (2, 3)), "gate": ("scalar", "vector"), "slots": slots, "strided": (0, 1)}


OPS = (
    _op("rwkv_wkv6", _wkv6, recurrences.rwkv_wkv6, 64),
    _op("rwkv_wkv7", _wkv7, recurrences.rwkv_wkv7, 64),
    _op(
        "gated_linear_attn",
        _gated_linear,
        recurrences.gated_linear_attn,
        128,
        parameters=lambda p: (1 / math.sqrt(p["k"]),),
        stop="ggml_compute_forward_gla",
    ),
    _op(
        "gated_delta_net",
        _delta_net,
        recurrences.gated_delta_net,
        128,
        parameters=lambda p: (p["slots"],),
        more_dimensions=_delta_net_dimensions,
        snapshots=recurrences.delta_net_snapshots,
    ),
)
