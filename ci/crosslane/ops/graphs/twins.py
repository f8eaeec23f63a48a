"""A graph of one step as a call of crosslane's own, so that the operation's oracle can judge it.

A step with a source or a parameter that is not listed here has no twin.
"""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.ops.arrays import integers_of
from crosslane.ops.call import MATRIX, Call, Output, Tensor, View, shape_of
from crosslane.ops.description import OfferedType
from crosslane.ops.graphs.graph import Graph, Node
from crosslane.ops.operations.rope import MODES
from crosslane.ops.oracle.activations import legal_encodings
from crosslane.ops.registry import OPS

Types = Mapping[str, OfferedType]


@dataclass(frozen=True)
class _Reading:
    sources: tuple[int, ...] = (0,)  # in the order of the twin's inputs
    # Each word is an (i)nteger or a (f)loat for the twin, or (-) without effect. Others must be 0.
    words: str = ""
    rounds: bool = False  # the oracle knows of a result in the first input's type
    finish: Callable[[Call, Node, Types], Call | None] = lambda call, *_: call


def _only_if(test: Callable[[Call], object]) -> Callable[[Call, Node, Types], Call | None]:
    return lambda call, *_: call if test(call) else None


def _converts_alike(floats: Tensor, activation: str) -> bool:
    if floats.type != "f32":
        return floats.type == activation
    choices = legal_encodings(activation, floats.values(), same_bits=False)[:3]
    first, *others = (Tensor.of("", activation, choice).values() for choice in choices)
    is_exact = activation not in FLOAT_TYPES or np.array_equal(first, floats.values())
    return is_exact and all(np.array_equal(first, other) for other in others)


def _product(call: Call, _: Node, types: Types) -> Call | None:
    if any(call.parameters):  # the hint of a Hadamard matrix
        is_known = call.parameters == (1,) and call.inputs[1].type == "f32"
        return replace(call, op="mul_mat_hadamard", parameters=()) if is_known else None
    is_settled = _converts_alike(call.inputs[1], types[call.type].activation)
    return replace(call, parameters=()) if is_settled else None


def _routed(call: Call, _: Node, types: Types) -> Call | None:
    weights, activations, ids = call.inputs
    if activations.type != "f32" or integers_of(ids).min() < 0:
        return None
    inputs = tuple(replace(one, view=MATRIX) for one in call.inputs)
    routed = replace(call, inputs=inputs, parameters=(shape_of(weights)[2],))
    return routed if _converts_alike(activations, types[call.type].activation) else None


def _attention(call: Call, node: Node, types: Types) -> Call | None:
    names = "queries", "keys", "values", "mask", "sinks"
    present = (name for name, at in zip(names, node.sources, strict=False) if at >= 0)
    given = {name: replace(one, name=name) for name, one in zip(present, call.inputs, strict=True)}
    queries, kind = given["queries"], given["keys"].type
    if "mask" in given and shape_of(given["mask"])[1] != shape_of(queries)[1]:
        return None
    is_settled = _converts_alike(queries, types[kind].activation)
    return replace(call, type=kind, inputs=(*given.values(),)) if is_settled else None


def _convolution(call: Call, _: Node, types: Types) -> Call | None:
    """Where a subject may sum in halves, these oracles know only whole numbers."""
    is_wide = types[call.type].activation == "f32"
    return call if is_wide and call.inputs[1].type == "f32" else None


def _gated(call: Call, *_: object) -> Call:
    is_swapped = call.parameters == (1,) and len(call.inputs) == 1
    return replace(call, parameters=(), path="swapped" if is_swapped else "")


def _rope(call: Call, *_: object) -> Call | None:
    *settings, offset = call.parameters
    ordered = *settings[:9], offset, *settings[9:]
    return replace(call, parameters=ordered) if settings[1] in MODES.values() else None


def _accumulated(call: Call, node: Node, _: Types) -> Call | None:
    row, column = divmod(int(call.parameters[3]) // 4, node.shape[0])
    is_part = call.parameters[:3] == node.strides[1:] and row < node.shape[1]
    return replace(call, parameters=(column, row)) if is_part else None


def _by_sequence(call: Call, *_: object) -> Call:
    """ggml joins the tokens of all sequences, and has a state in one row."""
    *tokens, state = call.inputs
    size, heads, count = shape_of(tokens[0])[:3]
    planes = count // state.rows, state.rows
    split = [
        replace(one, view=View(planes)) if one.rows == heads * count else one for one in tokens
    ]
    data = state.data.reshape(-1, 4 * size)
    square = replace(state, data=data, elements=size, view=View((heads, state.rows)))
    return _named(replace(call, inputs=(*split, square)), 2 if call.op == "rwkv_wkv7" else 1)


def _named(call: Call, keys: int) -> Call:
    names = {keys: "keys", keys + 1: "values", len(call.inputs) - 1: "state"}
    inputs = (replace(one, name=names.get(at, one.name)) for at, one in enumerate(call.inputs))
    return replace(call, inputs=(*inputs,))


_BINARY = (0, 1)
_GATE = _Reading(rounds=True)
_GATED = _Reading(_BINARY, "0i", rounds=True, finish=_gated)
_NORM = _Reading(words="f")
_COPY = _Reading(finish=_only_if(lambda call: call.output.type in FLOAT_TYPES))
_ROPE = _Reading((0, 1, 2), "0ii0iffffffiiiii", rounds=True, finish=_rope)
_READINGS = {
    "acc": _Reading(_BINARY, "iiii-", finish=_accumulated),
    "add": _Reading(_BINARY, rounds=True),
    "add_id": _Reading((0, 1, 2)),
    "mul": _Reading(_BINARY),
    "scale": _Reading(words="ff"),
    **dict.fromkeys(("silu", "gelu", "gelu_quick"), _GATE),
    **dict.fromkeys(("swiglu", "geglu", "geglu_quick"), _GATED),
    **dict.fromkeys(("norm", "rms_norm", "l2_norm"), _NORM),
    "group_norm": _Reading(
        words="if", finish=lambda call, *_: replace(call, parameters=call.parameters[::-1])
    ),
    "soft_max": _Reading(
        (0, 1, 2), "ff", finish=lambda call, node, _: None if -1 in node.sources else call
    ),
    "soft_max_back": _Reading(_BINARY, "f"),
    "cross_entropy_loss_back": _Reading((1, 2, 0)),
    **dict.fromkeys(("rope", "rope_back"), _ROPE),
    **dict.fromkeys(("cont", "dup", "cpy"), _COPY),
    "get_rows": _Reading(_BINARY, finish=_only_if(lambda call: call.type != "i32")),
    "get_rows_back": _Reading(
        _BINARY, finish=lambda call, node, _: replace(call, parameters=(node.shape[1],))
    ),
    "set_rows": _Reading((2, 0, 1), finish=_only_if(lambda call: call.type in FLOAT_TYPES)),
    "mul_mat": _Reading(_BINARY, "-i", finish=_product),
    "mul_mat_id": _Reading((0, 1, 2), "-", finish=_routed),
    "out_prod": _Reading(_BINARY),
    "lightning_indexer": _Reading((0, 1, 2, 3)),
    "flash_attn_ext": _Reading((0, 1, 2, 3, 4), "fff--", finish=_attention),
    **dict.fromkeys(("conv_2d", "conv_2d_dw"), _Reading(_BINARY, "i" * 6, finish=_convolution)),
    "conv_3d": _Reading(_BINARY, "i" * 10 + "--", finish=_convolution),
    "conv_transpose_1d": _Reading(_BINARY, "i0-", finish=_convolution),
    "conv_transpose_2d": _Reading(_BINARY, "i", finish=_convolution),
    "ssm_conv": _Reading(_BINARY),
    "ssm_scan": _Reading((*range(7),), "i"),
    "rwkv_wkv6": _Reading((*range(6),), finish=_by_sequence),
    "rwkv_wkv7": _Reading((*range(7),), finish=_by_sequence),
    "gated_linear_attn": _Reading((*range(5),), "f", finish=_by_sequence),
    "gated_delta_net": _Reading((*range(6),), "i", finish=lambda call, *_: _named(call, 1)),
}


def twin_of(graph: Graph, call: Call, types: Types) -> Call | None:
    """`call` runs the graph as it was recorded."""
    step, *others = graph.steps
    reading = _READINGS.get(name := step.op.lower())
    if others or not reading or graph.may_be_illegal:
        return None
    result = graph.nodes[graph.results[0]]
    slots = {slot for slot, at in enumerate(step.sources) if at >= 0}
    if name == "cpy":  # its second source is its result
        slots.discard(1)
    parameters = _parameters(step.parameters, reading.words)
    is_whole = (step.strides, step.elements) == (result.strides, result.elements)
    is_in_order = list(result.strides) == sorted(result.strides)
    if parameters is None or not (slots <= {*reading.sources} and is_whole and is_in_order):
        return None
    sources = [step.sources[slot] for slot in reading.sources if slot in slots]
    inputs = tuple(_gathered(graph, at, call.inputs[1:], types) for at in sources)
    if not all(one.type in ("i32", "i64") or types[one.type].is_decodable for one in inputs):
        return None
    kind = inputs[0].type
    if not (graph.is_exact or step.type == "f32" or (reading.rounds and step.type == kind)):
        return None
    twin = reading.finish(Call(name, kind, inputs, call.output, parameters), step, types)
    return _with_outputs(twin, call) if twin and _is_offered(twin, types) else None


def _is_offered(twin: Call, types: Types) -> bool:
    return OPS[twin.op].is_offered_for(types[twin.type])


def _with_outputs(twin: Call, call: Call) -> Call | None:
    """A result may hold several, one after the other."""
    if call.output.type != "f32":
        return twin
    first, *more = (Output.of("f32", *shape) for shape in OPS[twin.op].output_shapes(twin))
    more = [replace(one, name="state") for one in more]
    twin = replace(twin, output=first, more_outputs=tuple(more))
    return twin if twin.output_bytes == call.output_bytes else None


def _parameters(words: Sequence[int], meanings: str) -> tuple[float, ...] | None:
    padded = [*words, *[0] * (len(meanings) - len(words))]
    pairs = list(zip(padded, meanings.ljust(len(padded), "0"), strict=True))
    if any(word and meaning == "0" for word, meaning in pairs):
        return None
    kept = (pair for pair in pairs if pair[1] in "if")
    return tuple(struct.unpack(meaning, struct.pack("i", word))[0] for word, meaning in kept)


def _gathered(graph: Graph, at: int, inputs: Sequence[Tensor], types: Types) -> Tensor:
    """The values that a view sees, packed."""
    node, owner = graph.nodes[at], inputs[graph.inputs.index(graph.owner(at))]
    info, (k, *rows) = types[node.type], node.shape
    memory = np.ascontiguousarray(owner.data).reshape(-1)[node.offset :]
    shape, strides = (*rows[::-1], k // info.block, info.size), (*node.strides[::-1], 1)
    if sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) >= memory.size:
        raise ValueError("a view leaves its tensor")
    data = np.array(as_strided(memory, shape, strides), order="C").reshape(math.prod(rows), -1)
    return Tensor(f"source {at}", node.type, data, k, view=View(node.shape[2:]))
