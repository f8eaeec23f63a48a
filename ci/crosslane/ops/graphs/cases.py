"""A graph's cases, and the answer that they share."""

import functools
import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import msgspec
import numpy as np

from crosslane.ops.call import Arithmetic, Call, Ending, Reply, Tensor
from crosslane.ops.cases.case import Case, InputSource, Made, SubjectCodec
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.graphs.calls import graph_call
from crosslane.ops.graphs.graph import Graph, Variation
from crosslane.ops.graphs.inputs import draw_inputs
from crosslane.ops.graphs.spread import RUNS, Spread
from crosslane.ops.graphs.twins import twin_of
from crosslane.ops.oracle.expectation import Expectations, Undefined
from crosslane.support.vocabulary import GRAPH

UNFUSED = Variation(path="plain")


class Portable(Protocol):
    """Runs a call on the portable build, as `Guest.call` does."""

    identity: str  # a digest of its runner

    def __call__(self, call: Call, **options: Any) -> Reply: ...


@dataclass(frozen=True, eq=False)
class GraphAnswer:
    """All that is known of the right answer. Each part is worked out when it is first needed."""

    graph: Graph
    inputs: Sequence[Tensor]
    types: Mapping[str, OfferedType]
    portable: Portable

    @functools.cached_property
    def plain(self) -> Call:
        return graph_call(self.graph, UNFUSED, self.inputs, self.types)

    @functools.cached_property
    def twin(self) -> Call | None:
        """The oracles know only the shapes that their own cases have, and raise for others."""
        with suppress(ValueError, LookupError), np.errstate(all="ignore"):
            return twin_of(self.graph, self.plain, self.types)
        return None

    @functools.cached_property
    def spread(self) -> Spread:
        def run(graph: Graph, inputs: list[Tensor], rounding: str) -> Reply:
            return self.portable(graph_call(graph, UNFUSED, inputs, self.types), rounding=rounding)

        return Spread(self.graph, self.plain, run)

    def __call__(self, _: Arithmetic) -> Expectations:
        reply = self.spread.reply
        if reply.ending is not Ending.DONE:
            return tuple(
                Undefined("the portable build gives no result") for _ in self.plain.outputs
            )
        return self.spread.around(reply.output, RUNS[-1])


@dataclass(eq=False)
class _Answers:
    """Only the last is kept, since the cases of a graph follow one another."""

    types: Mapping[str, OfferedType]
    portable: Portable
    last: dict[tuple[str, int], GraphAnswer] = field(default_factory=dict)

    def of(self, graph: Graph, seed: int, codec: SubjectCodec) -> GraphAnswer:
        if (key := (graph.key, seed)) not in self.last:
            entropy = hashlib.sha256(f"{seed} {graph.key}".encode()).digest()
            source = InputSource(np.random.default_rng(list(entropy[:16])), codec)
            inputs = draw_inputs(graph, self.types, source)
            self.last = {key: GraphAnswer(graph, inputs, self.types, self.portable)}
        return self.last[key]


@dataclass(frozen=True, kw_only=True)
class GraphCase(Case):
    graph: Graph = field(compare=False)
    variation: Variation
    answers: _Answers

    @property
    def operations(self) -> Sequence[str]:
        return self.graph.operations

    @property
    def input_name(self) -> str:
        return f"{self.id} {self.graph.digest}"

    @property
    def follows_from_id(self) -> bool:
        return False

    @property
    def shape(self) -> dict[str, int | str]:
        return super().shape | {"strided": int(bool(self.variation.strides))}

    def build(self, seed: int, codec: SubjectCodec, draw: int = 0) -> Call:
        answer = self.answers.of(self.graph, seed, codec)
        return replace(
            graph_call(self.graph, self.variation, answer.inputs, answer.types), answer=answer
        )


def _no_recipe(_: InputSource) -> Made:
    raise NotImplementedError


def graph_cases(
    description: Description, graphs: Sequence[Graph], portable: Portable
) -> Iterator[GraphCase]:
    types = description.types
    answers = _Answers(types, portable)
    for graph in (graph for graph in graphs if _fits(graph, description)):
        first = graph.first
        for variation in graph.variations:
            varied = {name: one for name, one in msgspec.structs.asdict(variation).items() if one}
            sizes = {"k": first.shape[0], "m": math.prod(first.shape[1:])}
            yield GraphCase(
                graph.name,
                types[first.type],
                GRAPH,
                {**sizes, GRAPH: graph.key, **varied},
                _no_recipe,
                graph=graph,
                variation=variation,
                answers=answers,
            )


def _fits(graph: Graph, description: Description) -> bool:
    """Only the subject can make blocks that the host does not know, and in its own byte order."""
    for node in graph.nodes:
        if not (info := description.types.get(node.type)):
            return False
        if node.is_quantized and not (info.is_decodable and info.activation):
            if description.is_big_endian or not {"quantize", "dequantize"} <= info.offers:
                return False
        elif node.is_quantized and "dequantize" not in info.offers:
            return False
    return True
