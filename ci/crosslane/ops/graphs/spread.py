"""What the portable build gives for a graph, and how far a right answer may lie from that.

Copies must give the same bits. For any other result, the portable build runs again with each float
of the inputs and parameters nudged by a few roundings. An element's bound is a multiple of the
farthest that it moves, plus a floor. There are 4 such runs, and 32 before a case fails. By then the
bound also has twice what the element moves if the build rounds upward or downward.

    Coarsest type on the way  Nudge                                Multiple  Floor, relative
    f32                       2^-20, times sqrt(k/1024) if longer  16        2^-18
    f16                       2^-10                                4         2^-10 for an f16 result
    bf16, or blocks           2^-7                                 4         2^-7 for a bf16 result

An index has no floor, so it may differ only where a nudge changes it. The runner sorts those of
top_k, since ggml promises no order.
"""

import functools
import math
import struct
from collections.abc import Callable
from dataclasses import replace

import msgspec.structs
import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, Reals, encode
from crosslane.ops.call import Call, Ending, Reply, Tensor
from crosslane.ops.graphs.graph import Graph, Node
from crosslane.ops.oracle.expectation import SMALLEST_NORMAL, Expectation, LegalBytes, Numbers

RUNS = 0, 4, 32  # more only where fewer do not account for a difference
_NUDGES = {"f32": 2.0**-20, "f16": 2.0**-10, "bf16": 2.0**-7}
_BLOCK_NUDGE = 2.0**-7  # a step of the activations' codes
_WIDE_FACTOR, _NARROW_FACTOR = 16, 4
_ROUNDING_FACTOR = 2
_SHORT_ROW = 1024  # the error of a longer sum grows with the root of its length
# Relative and absolute. A vector exp may flush what lies near the smallest normal float.
_FLOORS = {
    "f32": (2.0**-18, 256 * SMALLEST_NORMAL),
    "f16": (2.0**-10, 2.0**-24),
    "bf16": (2.0**-7, 256 * SMALLEST_NORMAL),
}
_SUMS = "MUL_MAT", "CONV_", "OUT_PROD", "FLASH_ATTN"  # these may round to their sources' types

Runner = Callable[[Graph, list[Tensor], str], Reply]  # takes a rounding mode too


class Spread:
    def __init__(self, graph: Graph, call: Call, run: Runner) -> None:
        """`call` runs the graph as it was recorded."""
        self._graph, self._call, self._run = graph, call, run
        self.reply = run(graph, [*call.inputs[1:]], "")
        self._moves: list[Reals] = []  # the largest so far, after each run

    def around(self, output: bytes, runs: int) -> tuple[Expectation, ...]:
        """The bounds from so many runs, around the values of this output."""
        call, graph = self._call, self._graph
        if graph.is_exact:
            return tuple(
                Numbers.exactly(np.frombuffer(part, "<f4"))
                if one.type == "f32"
                else LegalBytes((np.frombuffer(part, np.uint8),), one.row_bytes)
                for one, part in zip(call.outputs, call.split(output), strict=True)
            )
        values = _reals(output)
        factor = _WIDE_FACTOR if self._narrowest() < _NUDGES["f16"] else _NARROW_FACTOR
        bounds = factor * self._moved(runs) if runs else np.zeros_like(values)
        if runs == RUNS[-1]:
            bounds = bounds + _ROUNDING_FACTOR * self._own_rounding
        ends = np.cumsum([graph.nodes[at].elements for at in graph.results])[:-1]
        parts = zip(graph.results, np.split(values, ends), np.split(bounds, ends), strict=True)
        return tuple(
            Numbers(own, moved + _floor(graph.nodes[at], own) if runs else moved)
            for at, own, moved in parts
        )

    def _narrowest(self) -> float:
        return max(self._nudge(), *(_NUDGES.get(one.type, 0) for one in self._call.inputs))

    def _nudge(self) -> float:
        """Of the coarsest rounding on the way to a result."""
        graph = self._graph
        between = [
            node
            for at, node in enumerate(graph.nodes)
            if node.computes and graph.owner(at) not in graph.results
        ]
        summed = [
            one
            for node in graph.steps
            if node.op.startswith(_SUMS)
            for one in graph.sources_of(node)
        ]
        encoded = [graph.nodes[at] for at in graph.results if graph.nodes[at].is_quantized]
        longest = max(node.shape[0] for node in graph.nodes)
        return max(
            [
                _NUDGES["f32"] * math.sqrt(max(longest / _SHORT_ROW, 1)),
                *(
                    _BLOCK_NUDGE if node.is_quantized else _NUDGES.get(node.type, 0)
                    for node in (*between, *summed, *encoded)
                ),
            ]
        )

    @functools.cached_property
    def _own_rounding(self) -> Reals:
        """Where terms cancel, as in exp(x) - 1, that is far more than a nudge shows."""
        right, inputs = _reals(self.reply.output), [*self._call.inputs[1:]]
        replies = (self._run(self._graph, inputs, mode) for mode in ("upward", "downward"))
        moves = [np.abs(_reals(one.output) - right) for one in replies if one.ending is Ending.DONE]
        largest: Reals = np.max([np.zeros_like(right), *moves], axis=0)
        return np.nan_to_num(largest, posinf=0)

    def _moved(self, runs: int) -> Reals:
        right = _reals(self.reply.output)
        while (run := len(self._moves)) < runs:
            rng, nudge = np.random.default_rng(run), self._nudge()
            inputs = [_nudged(one, nudge, rng, run) for one in self._call.inputs[1:]]
            reply = self._run(_with_nudged_parameters(self._graph, rng), inputs, "")
            if reply.ending is not Ending.DONE:  # a parameter may decide the result's size
                reply = self._run(self._graph, inputs, "")
            now = _reals(reply.output) if reply.ending is Ending.DONE else right
            is_same = (now == right) | (np.isnan(now) & np.isnan(right))
            move = np.where(
                is_same, 0, np.nan_to_num(np.abs(now - right), nan=np.inf, posinf=np.inf)
            )
            self._moves.append(np.maximum(move, self._moves[-1]) if run else move)
        return self._moves[runs - 1]


def _reals(output: bytes) -> Reals:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.frombuffer(output, "<f4").astype(np.float64)


def _floor(node: Node, values: Reals) -> Reals:
    relative, absolute = _FLOORS.get(node.type, (0, 0))
    floor: Reals = relative * np.nan_to_num(np.abs(values), posinf=0) + absolute
    return floor


def _nudged(tensor: Tensor, nudge: float, rng: np.random.Generator, run: int) -> Tensor:
    """The first run moves all values outwards, since a long sum hardly feels random moves."""
    if tensor.type not in FLOAT_TYPES:
        return tensor
    values = tensor.values().astype(np.float64)
    moves = rng.uniform(-1, 1, values.shape) if run else np.ones_like(values)
    factors = 1 + max(nudge, _NUDGES[tensor.type]) * (moves + np.sign(moves)) / 2
    return replace(tensor, data=encode(tensor.type, values * factors))


def _with_nudged_parameters(graph: Graph, rng: np.random.Generator) -> Graph:
    """An angle or a weight that comes from parameters alone has its roundings too."""

    def nudged(word: int) -> int:
        (value,) = struct.unpack("f", struct.pack("i", word))
        is_float = 1e-12 < abs(value) < 1e12  # as an integer, it would be over 700 million
        return word + int(rng.choice((-1, 1))) if is_float else word

    nodes = (
        msgspec.structs.replace(node, parameters=tuple(map(nudged, node.parameters)))
        if node.computes
        else node
        for node in graph.nodes
    )
    return msgspec.structs.replace(graph, nodes=tuple(nodes))
