"""Graphs that follow from those of the tests, for forms of an operation which those may lack."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from crosslane.ops.arrays import Sizes
from crosslane.ops.graphs.graph import Graph, Node

_ROW = 600  # so that random integers agree now and then
_PLANES = (3, 1, 1), (3, 2, 1), (3, 2, 2)


class Derived(NamedTuple):
    model: Graph
    graph: Graph


def derived_from(graphs: Sequence[Graph]) -> Iterator[Derived]:
    yield from _stacked_reductions(graphs)
    yield from _joined_gates(graphs)
    yield from _with_even_sizes(graphs)


def _with_even_sizes(graphs: Sequence[Graph]) -> Iterator[Derived]:
    """A step that always keeps its one source's shape and type also takes twice its sizes.

    Tests like coprime sizes, where a wrong split of a row's number may still visit each row once.
    Doubling keeps a square square, a size of 1 stays, and a shift or an index stays in range.
    """
    tests = [graph for graph in graphs if not graph.may_be_illegal]
    reshaping = {step.op for one in tests for step in one.steps if not _keeps_shape(one, step)}
    models: dict[str, Graph] = {}
    for graph in sorted(filter(_is_one_step_on_planes, tests), key=_most_dimensions_first):
        if graph.steps[0].op not in reshaping:
            models.setdefault(graph.steps[0].op, graph)
    for model in models.values():
        source, step = model.nodes
        a, b, c, d = (2 * size if size > 1 else 1 for size in source.shape)
        doubled = _packed(source, (a, b, c, d))
        nodes = doubled, replace(step, shape=doubled.shape, strides=doubled.strides)
        # Its inputs have the range that the model's test gives them.
        yield Derived(model, Graph(model.test, "", nodes, may_be_illegal=True))


def _keeps_shape(graph: Graph, step: Node) -> bool:
    sources = graph.sources_of(step)
    return [(one.type, one.shape) for one in sources] == [(step.type, step.shape)]


def _is_one_step_on_planes(graph: Graph) -> bool:
    """From one packed input of floats or integers, to a packed result of its own."""
    if len(graph.nodes) != 2 or len(graph.steps) != 1:
        return False
    source, step = graph.nodes
    is_packed = source.strides == step.strides == _packed(source, source.shape).strides
    return is_packed and step.view_of < 0 and _outer_dimensions(graph) > 1


def _outer_dimensions(graph: Graph) -> int:
    return sum(size > 1 for size in graph.nodes[-1].shape[1:])


def _most_dimensions_first(graph: Graph) -> tuple[int, int, str]:
    return -_outer_dimensions(graph), graph.work, graph.key


def _joined_gates(graphs: Iterable[Graph]) -> Iterator[Derived]:
    """Each gated operation also takes its two inputs as the halves of one."""
    gates = ((graph, step) for graph in graphs for step in graph.steps if step.family == "GLU")
    for model, step in {(step.op, step.type): (graph, step) for graph, step in gates}.values():
        both, result = (_packed(step, (count * _ROW, *_PLANES[1])) for count in (2, 1))
        joined = replace(step, shape=result.shape, strides=result.strides, sources=(0,))
        yield Derived(model, Graph(-1, "", (both, joined), may_be_illegal=True))


def _stacked_reductions(graphs: Iterable[Graph]) -> Iterator[Derived]:
    """A step that reduces tensors of one shape to one number may be tested on a single row."""
    steps = {}
    for graph in graphs:
        for step in (step for step in graph.steps if step.elements == 1 and step.view_of < 0):
            sources = graph.sources_of(step)
            is_alike = len({one.shape for one in sources}) == 1 and min(step.sources) >= 0
            if (
                is_alike
                and sources[0].elements > 1
                and not any(one.is_quantized or one.view_of >= 0 for one in sources)
            ):
                steps[step.op, *(one.type for one in sources)] = graph, step, sources
    for (model, step, sources), planes in itertools.product(steps.values(), _PLANES):
        inputs = [_packed(one, (_ROW, *planes)) for one in sources]
        nodes = *inputs, replace(step, sources=tuple(range(len(inputs))))
        yield Derived(model, Graph(-1, "", nodes, may_be_illegal=True))


def _packed(source: Node, shape: Sizes) -> Node:
    """An input of its type."""
    a, b, c, d = itertools.accumulate((source.strides[0], *shape[:3]), operator.mul)
    return Node("NONE", "", source.type, shape, (a, b, c, d), (), (), -1, 0, is_output=False)
