"""All graphs of one file of tests, kept so that a run decodes only those that it needs."""

from collections import Counter
from collections.abc import Collection, Sequence

import msgspec
from more_itertools import map_reduce

from crosslane.ops.graphs import choice
from crosslane.ops.graphs.graph import Graph
from crosslane.ops.graphs.stacked import stacked_reductions


class Catalog(msgspec.Struct, dict=True):
    by_name: dict[str, bytes]  # those that can be replayed
    names: dict[str, str]  # of those, by key, with the cheapest first
    keys: set[str]  # of all that the tests build
    labels: set[str]
    aborting: set[str]  # the labels of the tests that build none
    key_of_label: dict[str, str]  # where that is only one
    usual: list[Graph]

    @staticmethod
    def of(tests: Sequence[Graph]) -> "Catalog":
        graphs = choice.distinct([*tests, *stacked_reductions(tests)])
        counts = Counter(one.label for one in graphs)
        return Catalog(
            dict(map_reduce(graphs, lambda one: one.name, reducefunc=msgspec.msgpack.encode)),
            {one.key: one.name for one in graphs},
            {one.key for one in (*tests, *graphs)},
            {one.label for one in tests},
            {one.label for one in tests if not one.nodes},
            {one.label: one.key for one in graphs if counts[one.label] == 1},
            choice.usual(graphs),
        )

    def __post_init__(self) -> None:
        self._decoded: dict[str, dict[str, Graph]] = {}

    def graph(self, key: str) -> Graph:
        if (name := self.names[key]) not in self._decoded:
            graphs = msgspec.msgpack.decode(self.by_name[name], type=list[Graph])
            self._decoded[name] = {one.key: one for one in graphs}
        return self._decoded[name][key]

    def named(self, names: Collection[str]) -> list[Graph]:
        return [self.graph(key) for key, name in self.names.items() if name in names]
