"""Products of quantized weights in ik_llama.cpp, which has a kernel for each count of rows."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosslane.formats.blocks import FORMATS
from crosslane.ops.axis import Axis, planes_of
from crosslane.ops.call import Call, shape_of
from crosslane.ops.cases.case import GUARDS, Case
from crosslane.ops.cases.iqk_products import DATA, iqk_case
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.form import OpForm
from crosslane.ops.op import Use
from crosslane.ops.oracle.iqk_products import (
    IQK,
    REPACKED,
    REQUANTIZED,
    ROUNDINGS,
    matrix_product,
    routed_product,
)
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import FAST_PATH

# From these counts of weight rows and activation rows on, super-blocks may be requantized.
_MANY_WEIGHT_ROWS, _MANY_ROWS = 32, 16
_BATCH = 64  # rows for which every type is converted that ever is
_WIDEST_KERNEL = 8  # in activation rows, but for one of 16
_SHORTEST_ROWS = {"iq1_bn": 512, "iq2_bn": 512}  # the quantizer of their activations insists
_LEADING_TYPES = "q4_0", "q4_K"  # all types share the code that deals out rows and planes
_SCALE_DATA = "large-scales", "tiny-weights"
_THREAD_WORK = 100_000  # a thread that waits for the others spins


def _unit(info: OfferedType) -> int:
    return math.lcm(info.block, ROUNDINGS[info.activation].run or 256)


def _lengths(info: OfferedType) -> list[int]:
    """Small blocks go four at a time, and then one by one."""
    unit = _unit(info)
    counts = (5, 1, 8, 2, 7, 4, 3, 14) if unit == 32 else (2, 1, 3)
    return [max(_SHORTEST_ROWS.get(info.name, 0) - unit, 0) + unit * count for count in counts]


def _group(info: OfferedType, is_repacked: bool) -> int:
    """The count of weight rows is a multiple of this."""
    if is_repacked:
        return 4 if "repacked-in-fours" in info.offers else 8
    if info.name == "q8_KV":  # its kernel takes eight plain rows at once
        return 8
    return FORMATS[info.name].interleaved if info.is_decodable else 1


def _case(op: str, info: OfferedType, family: str, point: Point) -> Case:
    """The path says how it is judged."""
    path = point.get("path", IQK)
    has_many_rows = point["m"] >= _MANY_WEIGHT_ROWS or op == "mul_mat_id"
    is_plain = op != "mul_mat_repack" and path == IQK and _group(info, False) == 1
    if is_plain and info.block == 256 and has_many_rows and point["n"] >= _MANY_ROWS:
        path = REQUANTIZED
    return iqk_case(op, info, family, {**point, "path": path})


def _cases(op: str, info: OfferedType) -> Iterator[Case]:
    def case(family: str, k: int, m: int, n: int, **more: int | str) -> Case:
        data = {"data": family} if family in DATA and family != "outliers" else {}
        point = {"k": k, "m": m + -m % group, "n": n, **data, **more}
        return _case(op, info, family, point)

    group = _group(info, op == "mul_mat_repack")
    usual, short, *_ = lengths = _lengths(info)
    ks, ms = itertools.cycle(lengths), itertools.cycle((9, 3, 18, 5))
    for n in *range(1, _WIDEST_KERNEL + 1), 11, 16, 19:
        yield case("shapes", next(ks), next(ms), n)
    yield from (case("shapes", k, 4, 1) for k in lengths[1:])
    for data in "uniform", "same-sign", "extreme":
        yield from (case(data, usual, 24 if data == "extreme" else 8, n) for n in (1, 3))
    for data in *_SCALE_DATA, "tiny-activations", "zero-blocks":
        yield case(data, usual, 4, 3)
    yield from (case("bounds", usual, 8, n, guard=g) for n, g in zip((1, 2), GUARDS, strict=True))
    yield case("long", 14336, 4, 1)
    yield case("many-rows", short, 72, 2)
    yield case("threads", short, 104, 2, threads=3)
    if op == "mul_mat" and group == 1:  # the fork converts the weights for a batch
        yield case("batch", usual, 40, _BATCH, data="one-hot")
        yield case("batch", short, 32, _BATCH + 1, data="uniform")
        yield case("strided", usual, 5, 2, strided=1, gaps=1)
    if info.name == "q8_KV":  # the size of a head, since this type is for the cache of keys
        yield case("shapes", 128, 8, 1)
    if info.is_decodable:
        yield case(FAST_PATH, 1024, 8, 1)


def _routed_cases(info: OfferedType) -> Iterator[Case]:
    usual, short, *_ = _lengths(info)
    few = {"k": usual, "m": 8, "n": 3, "experts": 4, "used": 2}
    yield _case("mul_mat_id", info, "routed", few)
    if "mul_mat_repack" in info.offers:
        yield _case("mul_mat_id", info, "routed", few | {"shared": 1, "path": REPACKED})
    batch = {"k": short, "m": 8, "n": _BATCH, "experts": 2, "used": 2, "shared": 1}
    yield _case("mul_mat_id", info, "batch", batch | {"data": "one-hot"})


def _spaces(op: str, info: OfferedType) -> Iterator[Space]:
    group, leads = _group(info, op == "mul_mat_repack"), info.name in _LEADING_TYPES
    step = 8 if op == "mul_mat_id" else group  # the fork converts no other counts for experts
    usual, short, *others = _lengths(info)
    rows = range(step, 17, step), range(24, 72, step), (32, 64, 96, 128, 256)
    dimensions: dict[str, Sequence[Class]] = {
        "k": (short, (usual, *others), (2048, 4096)),
        "m": rows,
        "n": (1, range(2, 9), range(9, 32), range(32, 80)),
        "threads": (1, 2, (3, 4, 5)),
        "data": ("outliers", ("uniform", "one-hot", "zero-blocks")),
        "guard": ("end", GUARDS),
        "strided": (0, 1),
    }
    if op == "mul_mat_id":
        dimensions.update(experts=((2, 3), range(4, 10)), used=(1, (2, 3)), shared=(0, 1))
    elif op == "mul_mat" and group == 1:
        dimensions.update(planes=(1, (2, 3)), repeats=(1, (2, 4, 9)), permuted=(0, 1))
    if not leads:  # the seed's draw and exploring still reach every class
        dimensions = {name: [_joined(classes)] for name, classes in dimensions.items()}

    def work(p: Point) -> float:
        rows = p["n"] * p.get("planes", 1) * p.get("repeats", 1) * p.get("used", 1)
        return float(p["k"] * p["m"] * (rows + p.get("experts", 0)) + _THREAD_WORK * p["threads"])

    def is_legal(p: Point) -> bool:
        has_experts = p.get("used", 0) <= p.get("experts", 0)
        return bool(has_experts and p.get("permuted", 0) < p.get("planes", 1))

    make = functools.partial(_case, op, info, "")
    yield Space(dimensions, make, work, 900_000, is_legal, covers_pairs=leads)


def _joined(classes: Sequence[Class]) -> list[int | str]:
    return [one for some in classes for one in ((some,) if isinstance(some, int | str) else some)]


def _workloads(op: str, info: OfferedType) -> Iterator[Workload]:
    def case(one: Workload) -> Case:
        return _case(op, info, "workload", {"k": one.k, "m": one.m, "n": one.n})

    def taking(call: Call, way: str) -> Call:
        return replace(call, path=way)

    path = REPACKED if op == "mul_mat_repack" else ""  # so that the two have different names
    for scene, k, n in ("decode", 1024, 1), ("prefill", 512, _BATCH):
        one = Workload(op, info.name, k, 32, n, scene, path=path, case=case, taking=taking)
        yield replace(one, ways=(str(case(one).shape["path"]),))  # which chooses the oracle


def _axes(call: Call, unit: int) -> Iterator[Axis]:
    k, m, *_ = shape_of(call.inputs[0])
    experts = int(call.parameters[0]) if call.parameters else 1
    if call.op == "mul_mat_id":
        yield Axis("columns", (1, 2), False, call.inputs[2].rows)
    else:
        yield from planes_of(call)
        yield Axis("columns", (1,), False, shape_of(call.inputs[1])[1])
    # Eight rows are a whole number of groups in every layout.
    yield Axis("rows", (0,), False, m // experts // math.gcd(m // experts, 8), groups=experts)
    unit = math.lcm(unit, 256) if call.type == "q8_KV" and k % 256 == 0 else unit
    yield Axis("blocks", (0, 1), True, k // unit, max(_SHORTEST_ROWS.get(call.type, 0) // unit, 1))


def _relies_on(use: Use) -> list[str]:
    ops = ("repack", "mul_mat_repack") if use.is_repacked else ("mul_mat",)
    return [f"{op}/{use.type}" for op in ops]


_PATHS = IQK, REQUANTIZED, REPACKED
OPS = ()
VARIANTS = (
    *(
        OpForm(
            op,
            IQK,
            _PATHS,
            functools.partial(_cases, op),
            matrix_product,
            _axes,
            functools.partial(_spaces, op),
            functools.partial(_workloads, op),
        )
        for op in ("mul_mat", "mul_mat_repack")
    ),
    OpForm(
        "mul_mat_id",
        IQK,
        _PATHS,
        _routed_cases,
        routed_product,
        _axes,
        functools.partial(_spaces, "mul_mat_id"),
        relies_on=_relies_on,
    ),
)
