"""Mamba's selective scan, and the short convolution before it.

Mamba-1 has a rate of decay for each element of a state's row, and Mamba-2 one for each head.
`heads` counts those with a B and C of their own, and m the rows of a head's state.
"""

import math
from collections.abc import Iterator

import numpy as np

from crosslane.formats.blocks import as_bytes
from crosslane.ops.arrays import tensor_of
from crosslane.ops.axis import Axis, along
from crosslane.ops.call import Call, Output, Tensor, shape_of
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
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
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.recurrences import ssm_conv, ssm_scan, ssm_snapshots
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import FAST_PATH

_MAMBA_1, _MAMBA_2 = "mamba1", "mamba2"
_SPARE_STATES = 2


def _scan_case(info: OfferedType, family: str, point: Point) -> Case:
    p: Point = {**PLAINEST, "m": 1, **point}
    seqs, n, heads, m, k = p["seqs"], p["n"], p["heads"] * p["group"], p["m"], p["k"]

    def recipe(source: InputSource) -> Made:
        normal = source.rng.standard_normal
        steps = normal((seqs, n, heads)) * 2 - 1
        if p["data"] == "wide":  # past where softplus is x itself, and where exp(x) overflows
            steps[..., 1::2] = source.rng.uniform(-25, 25, steps[..., 1::2].shape)
            steps[:, 1::3, 0] = 100
        x = tensor_of("x", "f32", normal((seqs, n, heads, m)))
        b, c = (tensor_of(name, "f32", normal((seqs, n, p["heads"], k))) for name in "BC")
        if p["strided"]:
            x, b, c = map(among_others, (x, b, c))
        states = tensor_of(
            "states", "f32", start_state(source, p, (seqs + _SPARE_STATES, heads, m, k))
        )
        rates = tensor_of(
            "A", "f32", log_decays(source, p, (heads, k if p["path"] == _MAMBA_1 else 1))
        )
        ids = source.rng.permutation(seqs + _SPARE_STATES)[None, :seqs].astype(np.int32)
        inputs = states, x, tensor_of("dt", "f32", steps), rates, b, c
        kept = ssm_snapshots(n, p["slots"]) * seqs * heads * m
        outputs = output_and_state(seqs * n * heads, m, kept, k)
        return (*inputs, Tensor.of("ids", "i32", as_bytes(ids))), *outputs

    return Case("ssm_scan", info, family, point, recipe, (p["slots"],))


def _scan_spaces(info: OfferedType) -> Iterator[Space]:
    shared: Dimensions = {
        "group": (1, (2, 3, 4)),
        "data": ("random", "lasting", "fresh", "wide"),
        "strided": (0, 1),
    }
    first: Dimensions = {
        "path": (_MAMBA_1,),
        "k": (16, (32, 64, 128), range(2, 16), range(17, 64)),
        "m": (1, range(2, 6)),
    }
    second: Dimensions = {
        "path": (_MAMBA_2,),
        "k": (32, (64, 96, 128, 256), range(2, 16), range(17, 64), range(65, 160)),
        "m": (range(2, 9), 1, (64, 80)),
        "slots": SLOTS if "scan-snapshots" in info.offers else (1,),
    }
    for own in first, second:
        yield recurrent_space(lambda p: _scan_case(info, "", p), {**own, **shared}, rows="m")


def _scan_cases(info: OfferedType) -> Iterator[Case]:
    yield _scan_case(
        info, "model", {"path": _MAMBA_1, "k": 16, "n": 2, "group": 1536, "threads": 4}
    )
    yield _scan_case(info, "model", {"path": _MAMBA_2, "k": 128, "m": 64, "heads": 2, "group": 4})
    for path in _MAMBA_1, _MAMBA_2:
        yield _scan_case(info, "long", {"path": path, "k": 32, "m": 2, "n": 140, "data": "lasting"})
    yield _scan_case(info, FAST_PATH, {"path": _MAMBA_2, "k": 128, "m": 16})


def _scan_workloads(info: OfferedType) -> Iterator[Workload]:
    """k counts the channels."""

    def first(one: Workload) -> Case:
        return _scan_case(info, "workload", {"path": _MAMBA_1, "k": 16, "group": one.k})

    def second(one: Workload) -> Case:
        point: Point = {"path": _MAMBA_2, "k": 128, "m": 64, "group": one.k // 64}
        return _scan_case(info, "workload", point)

    yield Workload("ssm_scan", info.name, 256, case=second)
    yield Workload("ssm_scan", info.name, 256, scene="ssm_scan_mamba1", case=first)


def _scan_axes(call: Call, _: int) -> Iterator[Axis]:
    rows, heads, tokens, sequences = shape_of(call.inputs[1])
    size, groups = shape_of(call.inputs[4])[:2]
    yield along(call, "sequences", sequences, {"x": 3, "dt": 2, "B": 3, "C": 3, "ids": 0})
    yield along(call, "tokens", tokens, {"x": 2, "dt": 1, "B": 2, "C": 2})
    by_head = {"states": 2, "x": 1, "dt": 0, "A": 1, "B": 1, "C": 1}
    yield along(call, "heads", groups if groups > 1 else heads, by_head)
    yield along(call, "rows", rows, {"states": 1, "x": 0})
    yield along(call, "elements", size, {"states": 0, "A": 0, "B": 0, "C": 0})


def _state_shape(call: Call) -> Iterator[tuple[int, int]]:
    rows, heads, tokens, sequences = shape_of(call.inputs[1])
    kept = ssm_snapshots(tokens, call.parameters[0])
    yield kept * sequences * heads * rows, call.inputs[0].elements


def _scan_work(call: Call) -> int:
    return 4 * call.inputs[1].rows * call.inputs[1].elements * call.inputs[0].elements


def _conv_case(info: OfferedType, family: str, point: Point) -> Case:
    """k is the length of a filter, and m counts the channels."""
    p: Point = {**PLAINEST, **point}
    seqs, n, m, k = p["seqs"], p["n"], p["m"], p["k"]

    def recipe(source: InputSource) -> Made:
        rows = tensor_of("source", "f32", source.rng.standard_normal((seqs, m, k - 1 + n)))
        filters = tensor_of("filters", "f32", source.rng.standard_normal((m, k)))
        inputs = among_others(rows) if p["strided"] else rows, filters
        return inputs, Output.of("f32", seqs * n, m)

    return Case("ssm_conv", info, family, point, recipe)


def _conv_spaces(info: OfferedType) -> Iterator[Space]:
    dimensions: Dimensions = {
        "k": (4, (1, 2, 3), range(5, 40)),
        "m": (range(1, 8), range(8, 70), (128, 1536)),
        "n": (1, range(2, 8), range(8, 70)),
        "seqs": (1, (2, 3)),
        "strided": (0, 1),
        "threads": (1, 2, (3, 4, 8)),
        "guard": ("end", *GUARDS),
    }
    yield Space(
        dimensions,
        lambda p: _conv_case(info, "", p),
        lambda p: math.prod(p[name] for name in ("k", "m", "n", "seqs")),
        60_000,
    )


def _conv_workloads(info: OfferedType) -> Iterator[Workload]:
    def measured(one: Workload) -> Case:
        return _conv_case(info, "workload", {"k": 4, "m": one.k})

    yield Workload("ssm_conv", info.name, case=measured)


def _conv_axes(call: Call, _: int) -> Iterator[Axis]:
    length, channels, sequences, _ = shape_of(call.inputs[0])
    taps = call.inputs[1].elements
    yield along(call, "sequences", sequences, {"source": 2})
    yield along(call, "channels", channels, {"source": 1, "filters": 1})
    yield along(call, "tokens", length, {"source": 0}, fewest=taps)
    yield along(call, "taps", taps, {"filters": 0})


def _conv_shape(call: Call) -> tuple[int, int]:
    length, channels, sequences, _ = shape_of(call.inputs[0])
    return sequences * (length - call.inputs[1].elements + 1), channels


def _conv_work(call: Call) -> int:
    return math.prod(_conv_shape(call)) * call.inputs[1].elements


OPS = (
    Op(
        "ssm_scan",
        _scan_cases,
        ssm_scan,
        _scan_workloads,
        _scan_spaces,
        output_shape=lambda call: (call.inputs[1].rows, call.inputs[1].elements),
        more_output_shapes=_state_shape,
        axes=_scan_axes,
        work=_scan_work,
        oracle_work=_scan_work,
    ),
    Op(
        "ssm_conv",
        lambda info: [_conv_case(info, FAST_PATH, {"k": 4, "m": 256})],
        ssm_conv,
        _conv_workloads,
        _conv_spaces,
        output_shape=_conv_shape,
        axes=_conv_axes,
        work=_conv_work,
        oracle_work=_conv_work,
    ),
)
