"""Seeded values for the inputs of a graph, of the kind that its test gives them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import (
    FLOAT_TYPES,
    FORMATS,
    Q8_BLOCKS,
    Reals,
    as_bytes,
    decode,
    encode,
)
from crosslane.ops.call import Tensor, View
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import InputSource
from crosslane.ops.description import OfferedType
from crosslane.ops.graphs.graph import INTEGER_TYPES, Content, Graph, Node

# For each, the source that ggml converts to suit another one, and that other one.
_CONVERTED = {"MUL_MAT": (1, 0), "MUL_MAT_ID": (1, 0), "FLASH_ATTN_EXT": (0, 1)}


def draw_inputs(
    graph: Graph, types: Mapping[str, OfferedType], source: InputSource
) -> list[Tensor]:
    conversions = _conversions(graph, types)
    tensors = []
    for number, at in enumerate(graph.inputs, 1):
        node, content = graph.nodes[at], (graph.contents or {}).get(at)
        k, rows = node.shape[0], math.prod(node.shape[1:])
        if node.is_quantized:
            made = weights.of_unit_size(source, types[node.type], rows, k)
        elif node.type in INTEGER_TYPES:
            kind = np.dtype(f"<i{types[node.type].size}")
            values = _values(source, node, content or Content(-128, 127, True, ()))
            made = Tensor("", node.type, as_bytes(values.astype(kind)), k)
        else:
            values = _values(source, node, content or Content(-1, 1, False, ()))
            made = Tensor(
                "", node.type, encode(node.type, _settled(values, conversions.get(at))), k
            )
        tensors.append(replace(made, name=f"input {number}", view=View(node.shape[2:])))
    return tensors


def _values(source: InputSource, node: Node, content: Content) -> Reals:
    k, rows = node.shape[0], math.prod(node.shape[1:])
    if not content.is_whole:
        values = source.rng.uniform(content.low, content.high, (rows, k))
    elif k - 1 <= content.high - content.low + 1 <= k:  # a test of sorting avoids ties
        values = source.rng.permuted(np.tile(np.arange(k) + content.low, (rows, 1)), axis=1)
    else:
        values = np.floor(source.rng.uniform(content.low, content.high + 1, (rows, k)))
    flat = values.reshape(-1)
    for start, stop, value in content.kept:
        flat[start:stop] = float(value)
    return values


def _conversions(graph: Graph, types: Mapping[str, OfferedType]) -> dict[int, str]:
    """By input, the type that a step may first convert it to."""
    found = {}
    for node in graph.steps:
        if node.op in _CONVERTED:
            converted, other = (node.sources[slot] for slot in _CONVERTED[node.op])
            found[graph.owner(converted)] = types[graph.nodes[other].type].activation
        elif node.op.startswith("CONV_"):
            found[graph.owner(node.sources[1])] = graph.nodes[node.sources[0]].type
    return found


def _settled(values: Reals, converted_to: str | None) -> Reals:
    """So that every path and every ISA's rounding gives the conversion the same result."""
    if converted_to in FLOAT_TYPES:
        return decode(converted_to, encode(converted_to, values)).astype(np.float64)
    if converted_to not in Q8_BLOCKS or values.shape[1] % FORMATS[converted_to].block:
        return values
    blocks = values.reshape(-1, FORMATS[converted_to].block)
    scales = np.maximum(np.abs(blocks).max(axis=1, keepdims=True), 2.0**-100) / 127
    codes = blocks / scales
    settled: Reals = (0.8 * codes + 0.2 * np.rint(codes)) * scales
    return settled.reshape(values.shape)
