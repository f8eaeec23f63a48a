"""More shapes for a step that reduces tensors of one shape to one number."""

import itertools
import operator
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from crosslane.ops.graphs.graph import Graph, Node

_ROW = 600  # so that random integers agree now and then
_PLANES = (3, 1, 1), (3, 2, 1), (3, 2, 2)


def stacked_reductions(graphs: Iterable[Graph]) -> Iterator[Graph]:
    """Tests may reach such a step only through another that gives a single row."""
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
                steps[step.op, *(one.type for one in sources)] = step, sources
    for (step, sources), planes in itertools.product(steps.values(), _PLANES):
        inputs = [_input(one, planes) for one in sources]
        nodes = *inputs, replace(step, sources=tuple(range(len(inputs))))
        yield Graph(-1, "", nodes, may_be_illegal=True)


def _input(source: Node, planes: tuple[int, int, int]) -> Node:
    shape = _ROW, *planes
    a, b, c, d = itertools.accumulate((source.strides[0], *shape[:3]), operator.mul)
    return Node("NONE", "", source.type, shape, (a, b, c, d), (), (), -1, 0, is_output=False)
