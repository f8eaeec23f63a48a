"""The profile of a call at a model's size, from traces of small ones.

A kernel's count is linear in each of its sizes, as long as their remainders stay. So two traces
along each size give the count at any other, with the work for each row, column and call in its
right proportion.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import Call, Ending, Output, Tensor
from crosslane.ops.cases.attention import attention_case
from crosslane.ops.cases.space import Point
from crosslane.ops.description import OfferedType
from crosslane.ops.operations.mul_mat_id import MEASURED_EXPERTS, routed
from crosslane.ops.products import measured_product
from crosslane.ops.workload import REPACKED, Workload
from crosslane.subjects import SUBJECTS
from crosslane.tools.cost.workloads import main_workloads, other_workloads
from crosslane.tools.model.plan import ATTENTION, PRODUCT, PROMPT, QUERY_TILE, ROUTED, Work
from crosslane.trace.profile import Profile
from crosslane.trace.tracer import Tracer

DEFAULT = "default"  # the path that the subject picks for weights that are not repacked
Parts = list[tuple[Profile, float]]
_Axis = Sequence[tuple[int, float]]  # sizes to trace, and the weight of each


def _axis(real: int, first: int, step: int) -> _Axis:
    if real <= first + step:
        return [(real, 1.0)]
    share = (real - first) / step
    return [(first, 1 - share), (first + step, share)]


def _product_axes(work: Work, info: OfferedType, path: str) -> tuple[_Axis, _Axis, _Axis]:
    k = _axis(work.k, 128 + (work.k - 128) % 256, 256)
    if path == DEFAULT and "tiled" in info.offers and work.n == PROMPT and work.op == PRODUCT:
        # ggml's tiled path shrinks its windows until there are four, and unpacks anew for each.
        # These sizes all give two by two, and a whole prompt is two windows long as well.
        return k, _axis(work.m, 96, 32), _axis(work.n, 96, 32)
    # The steps are whole tiles of every kernel: rows of floats go in threes, too.
    rows = 48 if info.block == 1 else 32
    return k, _axis(work.m, 17 + (work.m - 17) % rows, rows), _axis(work.n, 32, 48)


class Scaler:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._description = tracer, tracer.guest.description
        self._traces: dict[object, Profile | None] = {}
        self._warm: set[tuple[str, str, str]] = set()

    def parts(self, work: Work) -> tuple[str, Parts] | None:
        """Its path, and weighted traces that add up to one call. None if it is not offered."""
        info = self._description.types.get(work.type)
        if not info or work.op not in info.offers or not info.is_decodable:
            return None
        if work.op in (PRODUCT, ROUTED):
            return self._product(work, info)
        found = self._attention(work, info) if work.op == ATTENTION else self._elements(work)
        return ("", found) if found else None

    def _trace(self, key: object, make: Callable[[], Call]) -> Profile | None:
        if key not in self._traces:
            call = make()
            if (kind := (call.op, call.type, call.path)) not in self._warm:  # it may fill tables
                self._warm.add(kind)
                self._tracer.trace(call)
            reply, profile = self._tracer.trace(call, find_loops=True)
            self._traces[key] = profile if reply.ending is Ending.DONE else None
        return self._traces[key]

    def _grid(self, key: object, make: Callable[..., Call], *axes: _Axis) -> Parts | None:
        parts = []
        for corner in itertools.product(*axes):
            sizes, weights = zip(*corner, strict=True)
            if not (profile := self._trace((key, sizes), functools.partial(make, *sizes))):
                return None
            parts.append((profile, math.prod(weights)))
        return parts

    def _paths(self, info: OfferedType) -> Iterator[str]:
        if "mul_mat_repack" in info.offers and SUBJECTS[self._description.subject].repacks_on_load:
            yield REPACKED
        yield DEFAULT

    def _product(self, work: Work, info: OfferedType) -> tuple[str, Parts] | None:
        for path in self._paths(info):
            make = functools.partial(product_call, work.op, work.type, path)
            if parts := self._grid(
                (work.op, work.type, path), make, *_product_axes(work, info, path)
            ):
                share = 1 / MEASURED_EXPERTS if work.op == ROUTED else 1
                return path, [(profile, weight * share) for profile, weight in parts]
        return None

    def _attention(self, work: Work, info: OfferedType) -> Parts | None:
        def make(keys: int, heads: int) -> Call:
            point: Point = {"k": work.k, "m": keys, "n": work.n, "group": heads, "mask": "causal"}
            case = attention_case(replace(info, activation=info.name), "workload", point)
            sizes = work.k, keys, work.n
            workload = Workload(ATTENTION, info.name, *sizes, f"{heads} heads", case=lambda _: case)
            call = workload.call("")
            *data, mask = call.inputs
            return replace(call, inputs=(*data, replace(mask, data=np.zeros_like(mask.data))))

        # A second head's cost is without that of the graph, which a tile of queries dwarfs.
        heads = [(1, 1.0)] if work.n >= QUERY_TILE else [(1, -1.0), (2, 1.0)]
        keys = _axis(work.m, QUERY_TILE, QUERY_TILE)
        return self._grid((ATTENTION, work.k, work.n), make, keys, heads)

    def _elements(self, work: Work) -> Parts | None:
        offered = *main_workloads(self._description), *other_workloads(self._description)
        small = next((one for one in offered if (one.op, one.type) == (work.op, work.type)), None)
        if not small:
            return None
        share = work.k / (small.k * small.m)
        lengths = [(small.k, -share), (2 * small.k, share)]
        return self._grid(small, lambda k: replace(small, k=k).call(""), lengths)


def product_call(op: str, type_name: str, path: str, k: int, m: int, n: int) -> Call:
    """All rows are alike and repeat within themselves, so that no count depends on chance."""
    m *= MEASURED_EXPERTS if op == ROUTED else 1
    seed = Workload(PRODUCT, type_name, 256, case=measured_product).call("")

    def repeated(tensor: Tensor, rows: int) -> Tensor:
        row = np.resize(tensor.data, k // FORMATS[tensor.type].block * FORMATS[tensor.type].size)
        return replace(tensor, data=np.tile(row, (rows, 1)), elements=k)

    weights, activations = seed.inputs
    inputs = repeated(weights, m), repeated(activations, n)
    dense = replace(seed, inputs=inputs, output=Output.of("f32", n, m))
    if op == ROUTED:
        return routed(dense, path)
    return replace(dense, op="mul_mat_repack") if path == REPACKED else dense
