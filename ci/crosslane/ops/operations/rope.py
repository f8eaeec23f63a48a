"""Rotary position embedding, and its inverse: pairs of a head's elements turn by their position.

The heads are [element, head, token, batch]. The positions follow, and factors of the frequencies.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import array_of, integers_of, output_of, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases.case import InputSource, Made
from crosslane.ops.cases.classes import offered, sizes_at, space_of
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import SMALLEST_SUBNORMAL, Numbers, growth
from crosslane.ops.oracle.rounding import stored
from crosslane.ops.rows import first_input
from crosslane.ops.workload import Workload, workload_at

MODES = {"adjacent": 0, "neox": 2, "sections": 8, "vision": 24, "interleaved": 40}
_POSITIONS = {"near": (1, 512), "far": (512, 131072), "shifted": (-4096, 0)}


class Settings(NamedTuple):
    """The parameters of a call."""

    turned: float  # elements of a head; in the vision mode, pairs
    mode: float
    context: float  # that the model was trained on
    base: float
    scale: float  # of the frequencies
    extrapolation: float  # 1 for YaRN
    magnitude: float
    fast: float  # a pair that turns more often than this in the context keeps its frequency
    slow: float  # one that turns less often is scaled in full
    offset: float = 0  # of the first turned element
    # How many pairs go by each of a token's four positions.
    time: float = 0
    height: float = 0
    width: float = 0
    extra: float = 0


def _steps(given: Settings, pairs: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each pair, the position that it goes by, and the power that gives its frequency."""
    pair, sections = np.arange(pairs), np.array(given[-4:], np.intp)
    if given.mode == MODES["interleaved"]:
        return pair % 3, pair
    if not sections.any():
        return np.zeros_like(pair), pair
    which = np.searchsorted(sections.cumsum(), pair, side="right")
    starts = (sections.cumsum() - sections)[which]
    return which, pair - starts if given.mode == MODES["vision"] else pair


def _yarn_shares(given: Settings, pairs: int) -> Reals:
    """How much of its unscaled frequency each pair keeps."""

    def pair_that_turns(times: float) -> float:
        return given.turned / 2 * math.log(given.context / (2 * math.pi * times), given.base)

    low = max(0, math.floor(pair_that_turns(given.fast)))
    high = min(given.turned - 1, math.ceil(pair_that_turns(given.slow)))
    ramp: Reals = np.clip((np.arange(pairs) - low) / max(0.001, high - low), 0, 1)
    return given.extrapolation * (1 - ramp)


def _angles(call: Call, given: Settings, pairs: int) -> Numbers:
    """[token, 1, pair]. Pair i of d turned elements has the angle position x base^(-2i/d).

    A kernel may reach that power by i multiplications with one ratio. Each brings its own rounding,
    1 ULP of the ratio, and the rounding of the ratio's exponent. With 6 roundings for the position,
    the factors and the scale, the angle may be g(i x (3 + 2 ln(base) / d) + 6) of itself off.
    YaRN's blend of two angles adds g(3) of the unscaled one.
    """
    which, steps = _steps(given, pairs)
    positions = integers_of(call.inputs[1]).reshape(-1, shape_of(call.inputs[0])[2])
    unscaled = positions[which].T[:, None] * given.base ** (-2 * steps / given.turned)
    if len(call.inputs) > 2:
        unscaled /= array_of(call.inputs[2]).ravel()[:pairs]
    shares = _yarn_shares(given, pairs) if given.extrapolation else 0
    angles = unscaled * (given.scale * (1 - shares) + shares)
    roundings = steps * (3 + 2 * math.log(given.base) / given.turned) + 6
    mixing = growth(3) * np.abs(unscaled) if given.extrapolation else 0
    return Numbers(angles, np.expm1(roundings * growth(1)) * np.abs(angles) + mixing)


def _expect(call: Call, _: Arithmetic) -> Numbers:
    """An output may be off by its pair's length, times the error of the angle plus g(12).

    Elements that do not turn must be exact.
    """
    given, x = Settings(*np.array(call.parameters, np.float32).tolist()), array_of(call.inputs[0])
    pairs = int(given.turned) // (1 if given.mode == MODES["vision"] else 2)
    if not 0 < 2 * pairs <= x.shape[-1]:
        raise ValueError("a head has fewer elements than it turns")
    is_adjacent = given.mode == MODES["adjacent"]
    first = int(given.offset) + np.arange(pairs) * (2 if is_adjacent else 1)
    second = first + (1 if is_adjacent else pairs)
    angles = _angles(call, given, pairs)
    magnitude = given.magnitude
    if given.extrapolation:
        magnitude *= 1 - 0.1 * math.log(given.scale)
    direction = -1j if call.op == "rope_back" else 1j
    turned = magnitude * (x[..., first] + 1j * x[..., second]) * np.exp(direction * angles.values)
    y, bounds = x.copy(), np.zeros_like(x)
    y[..., first], y[..., second] = turned.real, turned.imag
    # 2 ULP of the sine or cosine, 5 roundings in the magnitude, and 3 to apply them.
    error = np.abs(turned) * (angles.bounds + growth(12)) + 2 * SMALLEST_SUBNORMAL
    bounds[..., first] = bounds[..., second] = error
    return Numbers(y, np.where(bounds > 0, stored(Numbers(y, bounds), call.type).bounds, 0))


def _turned(point: Point) -> int:
    k: int = point["k"]
    return k // 2 if point["mode"] == "vision" else k if point["part"] == "all" else k // 4 * 2


def _settings(point: Point) -> Settings:
    turned, mode = _turned(point), point["mode"]
    pairs, quarter = turned // 2, turned // 8
    sections = {
        "sections": (pairs - 3 * quarter, quarter, quarter, quarter),
        "interleaved": ((pairs + 2) // 3, (pairs + 1) // 3, pairs // 3, 0),
        "vision": (pairs,) * 4,
    }.get(mode, ())
    base, scale, extrapolation, magnitude = {
        "none": (10000, 1, 0, 1),
        "linear": (500000, 0.125, 0, 1.25),
        "yarn": (150000, 0.25, 1, 0.9),
    }[point["scaling"]]
    offset = 2 if point["part"] == "offset" else 0
    return Settings(
        turned, MODES[mode], 4096, base, scale, extrapolation, magnitude, 32, 1, offset, *sections
    )


def _is_legal(point: Point) -> bool:
    is_vision, is_whole = point["mode"] == "vision", point["part"] == "all"
    if is_vision and not (is_whole and point["k"] % 4 == 0 and point["scaling"] == "none"):
        return False
    # Fitted factors are one for each turned pair, which is all that ggml asks for.
    fits = point["factors"] != "fitted" or (not is_whole and point["guard"] == "end")
    return fits and (point["path"] == "" or point["view"] == "packed")


def _space(name: str, info: OfferedType) -> Space:
    def recipe(source: InputSource, point: Point) -> Made:
        k, _, tokens, _ = sizes_at(point)
        count = tokens * (1 if point["mode"] in ("adjacent", "neox") else 4)
        positions = source.rng.integers(*_POSITIONS[point["positions"]], count)
        inputs = [first_input(source, info, point), tensor_of("positions", "i32", positions)]
        if point["factors"] != "none":
            count = _turned(point) if point["factors"] == "fitted" else k
            inputs.append(tensor_of("factors", "f32", source.rng.uniform(1, 8, count // 2)))
        return (*inputs,), output_of(sizes_at(point))

    leads = (name, info.name) == ("rope", "f32")  # the others share the code that reads factors
    in_sections = ["sections", "vision"] if "rope-sections" in info.offers else []
    dimensions = {
        "k": ((64, 128), range(6, 64, 2), (80, 96, 192, 256)),
        "m": ((2, 3), (1, 8)),
        "planes": (("2x1", "5x1"), ("1x1", "3x2")),
        "mode": ("adjacent", "neox", *in_sections, *offered(info, "rope", "interleaved")),
        "part": ("all", "half", *offered(info, "rope", "offset")),
        "scaling": ("none", "linear", "yarn"),
        "factors": ("none", "all", "fitted") if leads else ("none", "all"),
        "positions": tuple(_POSITIONS),
        "view": ("packed", ("padded", "permuted")),
        "path": ("", "in-place") if info.name == "f32" else ("",),
    }
    return space_of(name, info, dimensions, recipe, parameters=_settings, is_legal=_is_legal)


def _axes(call: Call, _: int) -> Iterator[Axis]:
    _, heads, tokens, batches = shape_of(call.inputs[0])
    yield across("batches", {0: 3}, batches)
    yield across("tokens", {0: 2, 1: 0}, tokens)
    yield across("heads", {0: 1}, heads)


def _workloads(info: OfferedType) -> Iterator[Workload]:
    if info.name == "f32":
        yield workload_at("rope", info, _space("rope", info), k=128, m=32, planes="1x1")


_ROPE = Op(
    "rope",
    lambda _: (),
    _expect,
    _workloads,
    lambda info: [_space("rope", info)],
    axes=_axes,
    relies_on=lambda use: ["rope/f32", f"rope/{use.type}"],
    stops=lambda *_: ["ggml_compute_forward_rope"],
)
OPS = (
    _ROPE,
    replace(
        _ROPE,
        name="rope_back",
        workloads=lambda _: (),
        spaces=lambda info: [replace(_space("rope_back", info), covers_pairs=False)],
        stops=lambda *_: ["ggml_compute_forward_rope_back"],
    ),
)
