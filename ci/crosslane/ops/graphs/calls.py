"""A graph and one way to run it -> a call. native/runner/ggml/recorded.c reads its first input."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from crosslane.ops.call import Call, Output, Tensor, View
from crosslane.ops.cases.case import least_alignment
from crosslane.ops.description import OfferedType
from crosslane.ops.graphs.graph import VIEWS, Graph, Node, Variation
from crosslane.support.vocabulary import GRAPH

_GAP_BLOCKS = 3
_HUGE_STRIDE = 2**32 + 2**30  # cut to 32 bits, with or without a sign, it leads nowhere
_TIME_MARGIN, _MOST_MARGIN = 9, 2**22  # since the work of a new operation is only guessed


def graph_call(
    graph: Graph,
    variation: Variation,
    inputs: Sequence[Tensor],
    types: Mapping[str, OfferedType],
) -> Call:
    inputs = list(inputs)
    if variation.strides == "gapped":
        chosen = inputs[variation.input - 1]
        gaps = [0, 0, 0]
        gaps[variation.dimension - 1] = _GAP_BLOCKS * types[chosen.type].size
        view = replace(chosen.view, plane_gaps=(gaps[1], gaps[2]))
        inputs[variation.input - 1] = replace(chosen, gap=gaps[0], view=view)
    text = np.frombuffer("\n".join(_lines(graph, variation)).encode(), np.uint8)[None]
    first, *more = _outputs(graph, types)
    call = Call(
        GRAPH,
        graph.first.type,
        (Tensor(GRAPH, "u8", text, text.size), *inputs),
        first,
        (graph.work + min(_TIME_MARGIN * graph.work, _MOST_MARGIN),),
        variation.path,
        variation.threads,
        "end" if variation.guard == "end" else "start",
        more_outputs=tuple(more),
    )
    if variation.guard != "misaligned":
        return call
    pairs_halves = types["f32"].pairs_halves
    slack = {one.name: least_alignment(one.type, pairs_halves) for one in call.tensors}
    return replace(call, slack=slack)


def _outputs(graph: Graph, types: Mapping[str, OfferedType]) -> Iterator[Output]:
    """In the order of their memory. The runner turns all that is not compared exactly into f32."""
    for number, at in enumerate(graph.results, 1):
        node = graph.nodes[at]
        info, k = types[node.type if graph.is_exact else "f32"], node.shape[0]
        name = "output" if len(graph.results) == 1 else f"output {number}"
        rows, row_bytes = math.prod(node.shape[1:]), k // info.block * info.size
        yield Output(info.name, rows, k, row_bytes, view=View(node.shape[2:]), name=name)


def _strides(node: Node, variation: Variation) -> list[int]:
    strides, unit = list(node.strides), node.strides[0]
    at = variation.dimension
    strides[at] = _HUGE_STRIDE if variation.strides == "huge" else strides[at] + _GAP_BLOCKS * unit
    for outer in range(at + 1, 4):
        strides[outer] = strides[outer - 1] * node.shape[outer - 1]
    return strides


def _lines(graph: Graph, variation: Variation) -> Iterator[str]:
    given = {at: number for number, at in enumerate(graph.inputs, 1)}
    taken = {at: number for number, at in enumerate(graph.results)}
    varied = graph.inputs[variation.input - 1] if variation.input else -1
    is_in_place = variation.path == "in-place"
    if is_in_place:
        taken = {varied: 0}
    for at, node in enumerate(graph.nodes):
        strides, other = list(node.strides), node.view_of
        place = "view" if other >= 0 else "written" if at in taken or at not in given else "given"
        if at == varied and variation.strides:
            strides = _strides(node, variation)
        if at == varied and variation.strides == "huge":
            place, other = "spread", variation.dimension
        if is_in_place and node.computes:
            place, other = "over", varied
        words = (
            *(node.family or node.op, node.op, node.type, *node.shape, *strides),
            *(len(node.sources), *node.sources, len(node.parameters), *node.parameters),
            *(int(node.is_output), place, given.get(at, -1), taken.get(at, -1), other, node.offset),
        )
        yield " ".join(map(str, words))


def operations_of(call: Call) -> list[str]:
    """As ggml names the functions that compute them."""
    lines = call.inputs[0].data.tobytes().decode(errors="replace").lower().split("\n")
    words = (word for line in lines for word in line.split()[1::-1] if word.isidentifier())
    return list(dict.fromkeys(word for word in words if word.upper() not in VIEWS))
