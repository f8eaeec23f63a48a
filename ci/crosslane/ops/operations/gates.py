"""The activation functions, alone and as the gates of a second factor."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import tensor_of
from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call, Reply, Tensor
from crosslane.ops.cases.case import InputSource
from crosslane.ops.cases.classes import Dimensions, sizes_at
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import (
    LARGEST_HALF,
    SMALLEST_NORMAL,
    SMALLEST_SUBNORMAL,
    Expectation,
    Numbers,
    Undefined,
    growth,
)
from crosslane.ops.oracle.rounding import stored
from crosslane.ops.rows import (
    EXP_ROUNDINGS,
    Forms,
    first_input,
    row_axes,
    row_input,
    row_op,
    row_values,
    second_input,
)

_STEEPEST_SLOPE = 1.13  # of either gelu
_QUICK_FACTOR = 1.702
# A rounding early in a polynomial changes about one result in 20,000.
_LAST_BITS = ("exponents", 4096, 16), ("half-powers", 4096, 64)

# Takes the values, their type, and whether the subject declares that it rounds them to halves.
Gate = Callable[[Reals, str, bool], Numbers | Undefined]


def _times_sigmoid(x: Reals, exponent: Reals, roundings: int) -> Numbers:
    """x / (1 + e^-t), within g(7) x |y|: an exp, and three roundings.

    An exponent t that has been rounded r times adds |y| x g(r) x |t| / (1 + e^t).
    """
    y = x / (1 + np.exp(-exponent))
    moved = np.expm1(growth(roundings) * np.abs(exponent)) / (1 + np.exp(exponent))
    # Where the power nears overflow, the quotient may become 0.
    lost = (np.abs(x) + 1) * SMALLEST_NORMAL
    return Numbers(y, (growth(EXP_ROUNDINGS + 3) + moved) * np.abs(y) + lost)


def _from_table(x: Reals, exact: Numbers) -> Numbers:
    """The table holds halves, and is indexed by halves.

    That adds the rounding of x to a half, times the steepest slope, and the rounding of y.
    """
    index_error = _STEEPEST_SLOPE * np.abs(x - x.astype(np.float16))
    return stored(Numbers(exact.values, exact.bounds + index_error), "f16")


def _silu(x: Reals, *_: object) -> Numbers:
    return _times_sigmoid(x, x, 0)


def _gelu(x: Reals, type_name: str, _: bool) -> Numbers:
    """The tanh form, within g(8) x |x|. ggml has a table for f16, and for f32 from -10 to 10."""
    y = 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * x * (1 + 0.044715 * x * x)))
    exact = Numbers(y, growth(8) * np.abs(x))  # 1 + tanh cancels, so its error is absolute
    is_tabled = np.abs(x) < {"f32": 10, "f16": np.inf}.get(type_name, 0)
    return Numbers(y, np.where(is_tabled, _from_table(x, exact).bounds, exact.bounds))


def _gelu_quick(x: Reals, type_name: str, takes_halves: bool) -> Numbers | Undefined:
    """ggml has a table for f16, and for f32 if the tree defines GGML_GELU_QUICK_FP16."""
    exact = _times_sigmoid(x, _QUICK_FACTOR * x, 2)
    if not takes_halves and type_name != "f16":
        return exact
    if np.abs(x).max() > LARGEST_HALF:
        return Undefined("this quick gelu reads a table of halves, which ends at 65504")
    return _from_table(x, exact)


def _has_even_rows(point: Point) -> bool:
    """Older trees refuse planes of one row that have gaps between them."""
    return point.get("view") != "padded" or int(point["m"]) > 1


def _stops(operator: str) -> Callable[[Call, Reply], list[str]]:
    return lambda call, _: [f"ggml_vec_{call.op}_{call.type}", f"ggml_compute_forward_{operator}"]


def _alone(name: str, gate: Gate, more_cases: tuple[tuple[str, int, int], ...] = ()) -> Op:
    def expect(call: Call, arithmetic: Arithmetic) -> Expectation:
        y = gate(row_input(call), call.type, arithmetic.activation == "f16")
        is_rounded = call.type == "f16" and gate is not _silu  # by the table
        return y if is_rounded or isinstance(y, Undefined) else stored(y, call.type)

    forms = Forms(("padded",), is_legal=_has_even_rows)
    return row_op(name, expect, more_cases=more_cases, stops=_stops("unary"), forms=forms)


def _paths(info: OfferedType) -> Dimensions:
    """On the last two, one input has the gate in the first or the second half of each row."""
    paths = ["", "in-place"] if info.name == "f32" else [""]
    if "row-views" in info.offers:
        paths += ["halves", "swapped"]
    return {"path": paths}


def _factors(source: InputSource, info: OfferedType, point: Point) -> list[Tensor]:
    if point["path"] not in ("halves", "swapped"):
        return [first_input(source, info, point), second_input(source, info.name, point)]
    halves = [row_values(source, one, sizes_at(point)) for one in (point.get("data", ""), "random")]
    joined = np.concatenate(halves[:: -1 if point["path"] == "swapped" else 1], axis=-1)
    return [tensor_of("source", info.name, joined, point["view"])]


def _gated(name: str, gate: Gate) -> Op:
    """Its bound is the gate's times the other factor, plus g(2) x |y|."""

    def expect(call: Call, arithmetic: Arithmetic) -> Expectation:
        both = [row_input(call, index) for index in range(len(call.inputs))]
        x, up = both if len(both) > 1 else np.hsplit(both[0], 2)
        if call.path == "swapped":
            x, up = up, x
        opened = gate(x, call.type, arithmetic.activation == "f16")
        if isinstance(opened, Undefined):
            return opened
        y = opened.values * up
        bounds = opened.bounds * np.abs(up) + growth(2) * np.abs(y) + SMALLEST_SUBNORMAL
        return stored(Numbers(y, bounds), call.type)

    def parts(call: Call) -> int:
        return 2 if len(call.inputs) == 1 else 1

    def axes(call: Call, unit: int) -> Iterator[Axis]:
        return row_axes(call, unit * parts(call))

    forms = Forms(("padded",), _paths, _factors, is_legal=_has_even_rows)
    return replace(
        row_op(name, expect, is_binary=True, stops=_stops("glu"), forms=forms),
        output_shape=lambda call: (call.inputs[0].rows, call.inputs[0].elements // parts(call)),
        axes=axes,
    )


OPS = (
    _alone("silu", _silu, _LAST_BITS),
    _alone("gelu", _gelu),
    _alone("gelu_quick", _gelu_quick),
    _gated("swiglu", _silu),
    _gated("geglu", _gelu),
    _gated("geglu_quick", _gelu_quick),
)
