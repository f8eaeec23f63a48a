"""The graphs of the tree's own tests, for both sides of a change."""

import functools
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace as replace_field

from more_itertools import map_reduce
from msgspec.structs import replace

from crosslane.audit.graphs import Recording, TreeGraphs, tree_graphs
from crosslane.audit.run import Job
from crosslane.change.effect import Sides
from crosslane.ops.graphs import choice
from crosslane.ops.graphs.graph import Graph
from crosslane.ops.registry import OPS
from crosslane.support.errors import BuildError
from crosslane.support.files import digest
from crosslane.support.words import plural
from crosslane.toolchain.engines import Engine

# In units of a graph's work: for those unlike the usual ones, for any others, and for more of the
# first kind if a changed block has not run.
_UNLIKE_BUDGET, _SAMPLE_BUDGET, _UNREACHED_BUDGET = 2**22, 2**22, 2**26


class ChangeGraphs:
    """The base replays the head's graphs, and the head those that the change drops."""

    def __init__(self, engine: Engine, sides: Sides, job: Job) -> None:
        self._sides = sides
        self._formers: dict[str, Graph] = {}  # by a graph's key, what its test built in the base
        self.lost: list[tuple[str, str]] = []  # kernels and causes
        self._new, old = (
            Recording.of(engine, one, job.compiler) if job.has_kernels else None
            for one in (sides.head, sides.base)
        )
        self.head = (
            tree_graphs(sides.head, self._new, job.selection) if job.has_kernels else TreeGraphs()
        )
        self.base = TreeGraphs()
        self.changed: set[str] = set()  # the keys of those that must run, whatever they reach
        self._old: Recording | None = None  # if its tests differ
        is_same = old and self._new and old.recorder.key == self._new.recorder.key
        if old and not is_same and job.selection.may_choose_graphs:
            with suppress(BuildError):
                dropped = self._dropped(old)
                self._old = old
                self.head.graphs += dropped
                if self._new and self._builders_changed:
                    self._pair(old, *self._with_old_tests(engine, job, old, self._new))
        self._in_place = old.in_place if old else None
        self.base.graphs += self._for_base(self.head.graphs)

    @functools.cached_property
    def _builders_changed(self) -> bool:
        return any(map(self._sides.head.builds_graphs, self._sides.changed_files))

    def _dropped(self, old: Recording) -> list[Graph]:
        usual, keys, labels = old.usual[0], set(), set()
        if self._new and not self.head.graphs:
            self.head.errors.append("The tree's tests build in the base, and no longer do.")
            self._new = None
        elif self._new:
            tests = self._new.catalog
            keys = tests.keys
            if self._builders_changed:  # the head may misread these, and has its own for them
                keys, labels = keys | old.catalog.only_derived, set(old.catalog.labels_in(tests))
            if count := len(tests.aborting - old.catalog.aborting):
                self.head.errors.append(f"The graphs of {plural(count, 'test')} cannot be built.")
        gone = (one for one in usual if one.key not in keys and one.label not in labels)
        return [
            replace(one, may_be_illegal=one.may_be_illegal or self._builders_changed)
            for one in gone
        ]

    def _with_old_tests(
        self, engine: Engine, job: Job, old: Recording, new: Recording
    ) -> tuple[Recording, bool]:
        """What the head builds for the base's tests, and whether that is known for sure."""
        base, head = self._sides.base, self._sides.head
        if base.tests == head.tests or head.tests_from:
            return new, True
        if not {*old.catalog.tests} <= {*new.catalog.tests}:
            with suppress(BuildError):  # a function that they call may have other parameters now
                again = Recording.of(engine, replace_field(head, tests=base.tests), job.compiler)
                if again and again.catalog:
                    return again, True
        return new, False

    def _pair(self, old: Recording, new: Recording, is_same_file: bool) -> None:
        """A test that now builds another graph must still give the same result."""
        keys = old.catalog.keys_beside(new.catalog, is_same_file=is_same_file)
        rebuilt, refused = [], []
        for was, now in dict.fromkeys(keys):
            if was == now or was not in old.catalog.names:
                continue
            former = old.catalog.graph(was)
            if now not in new.catalog.names:
                refused.append(former)
                continue
            graph = new.catalog.graph(now)
            if now in old.catalog.keys or now in self._formers:  # it is another test's too
                graph = replace(graph, stands_for=(former.name, digest((was + now).encode())[:8]))
            if [former.nodes[at] for at in former.inputs] == [
                graph.nodes[at] for at in graph.inputs
            ]:
                self._formers[graph.key] = former
                rebuilt.append(graph)
        known = {one.key for one in self.head.graphs}
        rest = sorted((one for one in rebuilt if one.key not in known), key=lambda one: one.work)
        more = choice.within(_UNREACHED_BUDGET // 4, choice.unlike(rest, (), choice.features))
        self.head.graphs += new.completed(list(more))
        for name, graphs in map_reduce(refused, lambda one: one.name).items():
            cheapest = min(graphs, key=lambda one: one.work)
            cause = f"has no graph for {plural(len(graphs), 'test')} now, as for {cheapest.label}"
            self.lost.append((f"{name}/{cheapest.first.type}", cause))
            self.changed.add(cheapest.key)
            if cheapest.key not in known:
                self.head.graphs += old.completed([replace(cheapest, may_be_illegal=True)])

    def _for_base(self, graphs: Iterable[Graph]) -> Iterable[Graph]:
        for graph in graphs:
            if not (former := self._former(graph)):
                continue
            step = former.steps[-1]
            if self._in_place is not None and (step.family or step.op) not in self._in_place:
                kept = tuple(one for one in former.variations if one.path != "in-place")
                self.changed |= {graph.key} if kept != former.variations else set()
                former = replace(former, variations=kept)
            yield former

    def _former(self, graph: Graph) -> Graph | None:
        """If the code that builds graphs has changed, the base may misread one that is new."""
        if not (self._old and self._builders_changed) or graph.key in self._old.catalog.keys:
            return graph
        self.changed.add(graph.key)
        if not (old := self._formers.get(graph.key)):
            return None
        places = dict(zip(graph.inputs, old.inputs, strict=True))
        return replace(
            old,
            contents={places[at]: one for at, one in (graph.contents or {}).items()},
            variations=tuple(one for one in graph.variations if not one.input),
            stands_for=(graph.name, graph.key),
        )

    def add_reserves(self, reaching: Collection[str], short: Collection[str]) -> set[str]:
        """More graphs of the operations that reach a change, or that stop short of a block.

        Returns their keys. An operation with an oracle has enough cases for what they reach.
        """
        judged = (one for one in self.head.graphs if OPS.keys() >= {*one.operations})
        reaching = set(reaching) - {one.name for one in judged} - OPS.keys()
        if not (self._new and self.head.graphs and (reaching or short)):
            return set()
        more: list[Graph] = []
        for names, traits, budget in (
            (short, choice.features, _UNREACHED_BUDGET),
            (short, choice.magnitudes, _UNREACHED_BUDGET // 4),
            (reaching, choice.settings, _UNREACHED_BUDGET // 4),
            (reaching, choice.features, _UNLIKE_BUDGET),
        ):
            unlike = choice.unlike(self._rest(names, more), [*self.head.graphs, *more], traits)
            more += choice.within(budget, unlike)
        by_chance = sorted(self._rest(reaching, more), key=lambda one: one.key)
        more += choice.within(_SAMPLE_BUDGET, (g for g in by_chance if g.work <= choice.CHEAP_WORK))
        self.head.graphs += (added := self._new.completed(more))
        self.base.graphs += self._for_base(added)
        return {one.key for one in added}

    def _rest(self, names: Collection[str], taken: Sequence[Graph]) -> list[Graph]:
        assert self._new
        keys = {one.key for one in (*self.head.graphs, *taken)}
        return [
            one
            for one in self._new.catalog.named(names)
            if one.key not in keys and not one.may_be_illegal
        ]

    def named_in(self, functions: Collection[str]) -> set[str]:
        """The graphs' names that are part of the name of one of these functions."""
        names = self._new.catalog.by_name if self._new and functions else ()
        return {name for name in names if any(f"_{name}_" in f"_{one}_" for one in functions)}
