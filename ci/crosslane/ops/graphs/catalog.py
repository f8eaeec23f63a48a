"""All graphs of one file of tests, kept so that a run decodes only those that it needs."""

from collections.abc import Collection, Sequence
from operator import itemgetter

import msgspec
from more_itertools import map_reduce

from crosslane.ops.graphs import choice
from crosslane.ops.graphs.derived import derived_from
from crosslane.ops.graphs.graph import Graph
from crosslane.ops.graphs.labels import paired_labels


class Catalog(msgspec.Struct, dict=True):
    by_name: dict[str, bytes]  # those that can be replayed
    names: dict[str, str]  # of those, by key, with the cheapest first
    keys: set[str]  # of all that the tests build
    tests: list[tuple[str, str]]  # the label and the key of each; no key if it builds no graph
    usual: list[Graph]
    derived: dict[str, list[str]]  # by a graph's key, the keys of those that follow from it

    @staticmethod
    def of(tests: Sequence[Graph]) -> "Catalog":
        derived = list(derived_from(tests))
        graphs = choice.distinct([*tests, *(one.graph for one in derived)])
        own = (one for one in tests if one.test >= 0 and not one.may_be_illegal)
        return Catalog(
            dict(map_reduce(graphs, lambda one: one.name, reducefunc=msgspec.msgpack.encode)),
            {one.key: one.name for one in graphs},
            {one.key for one in (*tests, *graphs)},
            [(one.label, one.key if one.nodes else "") for one in own],
            choice.usual(graphs),
            dict(map_reduce(derived, lambda one: one.model.key, lambda one: one.graph.key)),
        )

    def __post_init__(self) -> None:
        self._decoded: dict[str, dict[str, Graph]] = {}

    @property
    def aborting(self) -> set[str]:
        return {label for label, key in self.tests if not key}

    @property
    def only_derived(self) -> set[str]:
        return {key for keys in self.derived.values() for key in keys} - {k for _, k in self.tests}

    def labels_in(self, other: "Catalog") -> dict[str, str]:
        return paired_labels(*({label for label, _ in one.tests} for one in (self, other)))

    def keys_beside(self, other: "Catalog", *, is_same_file: bool) -> list[tuple[str, str]]:
        """Of each test that both have, and each graph derived from it, its key here and there."""
        tests = self._test_keys_beside(other, is_same_file)
        families = ((self.derived.get(a, ()), other.derived.get(b, ())) for a, b in tests)
        derived = (pair for a, b in families if len(a) == len(b) for pair in zip(a, b, strict=True))
        return [*tests, *(pair for pair in derived if pair[1] in other.names)]

    def _test_keys_beside(self, other: "Catalog", is_same_file: bool) -> list[tuple[str, str]]:
        if is_same_file and len(self.tests) == len(other.tests):
            return [(a, b) for (_, a), (_, b) in zip(self.tests, other.tests, strict=True)]
        ours, theirs = (
            map_reduce(one.tests, itemgetter(0), itemgetter(1)) for one in (self, other)
        )
        labels = self.labels_in(other)
        shared = ((keys, theirs[labels[one]]) for one, keys in ours.items() if one in labels)
        return [pair for a, b in shared if len(a) == len(b) for pair in zip(a, b, strict=True)]

    def graph(self, key: str) -> Graph:
        if (name := self.names[key]) not in self._decoded:
            graphs = msgspec.msgpack.decode(self.by_name[name], type=list[Graph])
            self._decoded[name] = {one.key: one for one in graphs}
        return self._decoded[name][key]

    def named(self, names: Collection[str]) -> list[Graph]:
        return [self.graph(key) for key, name in self.names.items() if name in names]
