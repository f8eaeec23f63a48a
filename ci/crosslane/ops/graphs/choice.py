"""Which of a tree's graphs are worth their time under QEMU, and in which other ways each is run.

Thousands are alike, or too dear. From the cheapest to the dearest by `Graph.work`, one is taken:

- up to CHEAP_WORK, if no cheaper one has its types, layout, parameters or classes of sizes;
- up to USUAL_WORK, if no cheaper one has its operation with those kinds of type. With an oracle,
  the operation alone counts;
- up to NEEDED_WORK, if -k names its hash, or a review needs it.

A graph that no test builds is taken only for its operation, its kinds of type and its dimensions,
and counts only if the tree's portable build accepts it. Last, an operation without an oracle gets
any cheap graph whose outer sizes share a factor where those of its other graphs do not.
"""

import itertools
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.ops.cases.case import GUARDS
from crosslane.ops.graphs.graph import Graph, Node, Variation
from crosslane.ops.registry import OPS

CHEAP_WORK = 2**16  # up to here, any new feature earns a graph its place
USUAL_WORK = 2**20  # and up to here, a new operation or type
NEEDED_WORK = 2**24  # for a change that nothing cheaper reaches
MOST_NODES, MOST_TENSORS, MOST_STEPS = 256, 39, 60  # of the runner
_MOST_HUGE_STRIDES = 512  # 2.5 TiB of addresses
_THREADS = 2, 3, 4, 7
_WORDS = 16  # of an operation's parameters

Traits = Callable[[Graph], set[Hashable]]


def can_replay(graph: Graph) -> bool:
    """A custom operation holds a pointer into the test's own code."""
    return (
        bool(graph.steps)
        and len(graph.nodes) <= MOST_NODES
        and len(graph.steps) <= MOST_STEPS
        and len(graph.inputs) + len(graph.results) <= MOST_TENSORS
        and all(node.elements and "CUSTOM" not in node.op for node in graph.nodes)
        and all(_layout(graph.nodes[at]) == "packed" for at in graph.inputs)
    )


def _kind(node: Node) -> str:
    return "blocks" if node.is_quantized else node.type


def _layout(node: Node) -> Hashable:
    """Which dimensions have gaps or are out of order. The size of a block is not known here."""
    size, (k, *rows) = node.strides[0], node.shape
    is_whole_row = node.strides[1] == size * k or (node.is_quantized and node.view_of < 0)
    pairs = zip(rows, node.strides[1:], node.strides[2:], strict=False)
    follows = [is_whole_row, *(count * stride == outer for count, stride, outer in pairs)]
    if all(follows):
        return "packed"
    return *follows, *sorted(range(4), key=node.strides.__getitem__)


def _size_class(size: int) -> int:
    if size < 8:
        return 0 if size == 1 else 1
    if size <= 64:
        return 3 if size % 16 else 2
    return 5 if size % 16 else 4


def _forms(graph: Graph) -> set[Hashable]:
    """Its operations, with their types."""
    return {
        (node.op, _kind(node), *(at >= 0 and _kind(graph.nodes[at]) for at in node.sources))
        for node in graph.steps
    }


def _ranks(graph: Graph) -> set[Hashable]:
    """Which dimensions the first source of each step has."""
    firsts = ((node, one) for node in graph.steps for one in graph.sources_of(node)[:1])
    return {(node.op, *(size > 1 for size in one.shape[1:])) for node, one in firsts}


def features(graph: Graph) -> set[Hashable]:
    """What the code of an operation may branch on."""
    sizes = (min(_size_class(size), 2) for size in graph.first.shape[:2])
    found = _forms(graph) | _ranks(graph) | {(graph.operations, *sizes)}
    for node in graph.steps if len(graph.operations) == 1 else ():
        sources = graph.sources_of(node)
        form = node.op, _kind(node), *map(_kind, sources)
        found |= {(node.op, one.type) for one in (node, *sources)}
        if node.op == "MUL_MAT":  # each type may have another path for several columns
            found.add((node.op, sources[0].type, node.shape[1] > 1))
        found.add((form, node.view_of >= 0, *map(_layout, (node, *sources))))
        words = (*node.parameters, *[0] * (_WORDS - len(node.parameters)))
        found |= {(form, at, word if abs(word) < 4 else word > 0) for at, word in enumerate(words)}
        # Modes and floats, but no strides and offsets.
        found |= {(node.op, at, word) for at, word in enumerate(words) if not 2**11 < word < 2**24}
        found |= {(form, "size", at, _size_class(size)) for at, size in enumerate(node.shape)}
        for slot, source in enumerate(sources):
            pairs = list(zip(source.shape, node.shape, strict=True))
            found.add((node.op, slot, *(own == whole for own, whole in pairs)))
            found |= {(node.op, slot, at, _size_class(own)) for at, (own, _) in enumerate(pairs)}
    return found


def _shared_factors(graph: Graph) -> set[Hashable]:
    """Which outer sizes of each step have one. Without, a wrong i1, i2 or i3 may do no harm."""
    return {
        (node.op, first, second)
        for node in graph.steps
        for first, second in itertools.combinations((1, 2, 3), 2)
        if math.gcd(node.shape[first], node.shape[second]) > 1
    }


def settings(graph: Graph) -> set[Hashable]:
    """Each pair of a parameter that is set and one that is 0, which may switch its use on."""
    found: set[Hashable] = set()
    for node in graph.steps:
        given = [at for at, word in enumerate(node.parameters) if word]
        absent = (at for at in range(_WORDS) if at not in given)
        found |= {(node.op, one, other) for other in absent for one in given}
    return found


def magnitudes(graph: Graph) -> set[Hashable]:
    """The octave of each size, since a branch may be for large tensors alone."""
    tensors = ((node, one) for node in graph.steps for one in (node, *graph.sources_of(node)))
    return {
        (node.op, at, size.bit_length())
        for node, one in tensors
        for at, size in enumerate(one.shape)
    }


def distinct(graphs: Iterable[Graph]) -> list[Graph]:
    """Those that can be replayed, the cheapest first. Those that may be illegal come last."""
    replayable = sorted(filter(can_replay, graphs), key=lambda graph: graph.may_be_illegal)
    by_key = {graph.key: graph for graph in reversed(replayable)}
    return sorted(by_key.values(), key=lambda one: (one.may_be_illegal, one.work, one.key))


def usual(graphs: Sequence[Graph]) -> list[Graph]:
    """Each that has something which no cheaper one has."""
    chosen: list[Graph] = []
    seen: set[Hashable] = set()
    for graph in (graph for graph in graphs if graph.work <= USUAL_WORK):
        own = _forms(graph)
        if graph.work <= CHEAP_WORK:
            own = own | _ranks(graph) if graph.may_be_illegal else features(graph)
        elif OPS.keys() >= {*graph.operations}:
            own = {*graph.operations}  # their own cases have the other types
        if own - seen:
            seen |= features(graph) | {*graph.operations}
            chosen.append(graph)
    cheap = (one for one in graphs if len(one.steps) == 1 and one.work <= CHEAP_WORK)
    without_oracle = [one for one in cheap if one.name not in OPS]
    return [*chosen, *unlike(without_oracle, chosen, _shared_factors)]


def unlike(graphs: Sequence[Graph], others: Iterable[Graph], traits: Traits) -> Iterator[Graph]:
    """Those with a trait that no cheaper one has, and none of the others."""
    seen = {trait for graph in others for trait in traits(graph)}
    for graph in (graph for graph in graphs if graph.work <= NEEDED_WORK):
        if not (own := traits(graph)) <= seen:
            seen |= own
            yield graph


def within(budget: int, graphs: Iterable[Graph]) -> Iterator[Graph]:
    """Each also costs a call, however small it is."""
    for graph in graphs:
        if (cost := graph.work + CHEAP_WORK // 4) <= budget:
            budget -= cost
            yield graph


def with_variations(graphs: Iterable[Graph], in_place: Collection[str]) -> list[Graph]:
    """No variation may change a result. Each finds faults of its own:

    - threads, guards and no fusion: a wrong split, a race, an overrun, a wrong fused step;
    - in place: an input that is read after it was overwritten;
    - gapped strides: an ignored stride, or one from the wrong tensor;
    - huge strides, which cost only address space: a stride or an offset in 32 bits.

    `in_place` has the operations whose result ggml's allocator may put over an input.
    """
    seen: set[Hashable] = set()

    def varied(graph: Graph) -> Graph:
        number = int(graph.key, 16)
        guard = ("end", *GUARDS)[number // len(_THREADS) % 3]
        own = [Variation(), Variation(_THREADS[number % len(_THREADS)], guard)]
        if len(graph.steps) > 1:
            own.append(Variation(path="plain"))
        has_layouts = len(graph.steps) == 1 and graph.work <= 2 * CHEAP_WORK
        for variation in _layouts(graph, in_place) if has_layouts else ():
            (step,) = graph.steps
            planes = tuple(size > 1 for size in step.shape[1:])
            if (key := (*_forms(graph), planes, variation)) not in seen:
                seen.add(key)
                own.append(variation)
        return replace(graph, variations=tuple(own))

    return list(map(varied, graphs))


def _layouts(graph: Graph, in_place: Collection[str]) -> Iterator[Variation]:
    (step,) = graph.steps
    for number, at in enumerate(graph.inputs, 1):
        node = graph.nodes[at]
        if at in graph.results:
            continue
        is_alike = (node.type, node.shape, node.strides) == (step.type, step.shape, step.strides)
        is_free = step.view_of < 0 and step.sources.count(at) == 1
        if is_alike and is_free and (step.family or step.op) in in_place:
            yield Variation(path="in-place", input=number)
        for dimension in (dimension for one, dimension in graph.gaps if one == at):
            yield Variation(strides="gapped", input=number, dimension=dimension)
            if node.type in FLOAT_TYPES and math.prod(node.shape[dimension:]) <= _MOST_HUGE_STRIDES:
                yield Variation(strides="huge", input=number, dimension=dimension)
