"""What the workers of one run need to know. It reaches them as a file."""

import functools
import pickle
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from crosslane.audit.graphs import TreeGraphs
from crosslane.config.functions.signature import Function
from crosslane.formats.model_sample import Sample
from crosslane.ops.cases.case import Case
from crosslane.ops.description import Description
from crosslane.ops.registry import all_cases
from crosslane.ops.selection import Selection
from crosslane.toolchain.engines.process import Launch
from crosslane.trace.probes import Probing
from crosslane.trace.reach import Watched

_Family = tuple[tuple[str, ...], Function | None]


@dataclass(frozen=True)
class Item:
    name: str
    cases: list[tuple[Case, list[str]]]  # each with the targets that have it


@dataclass(frozen=True)
class Plan:
    seed: int
    selection: Selection
    launches: dict[str, Launch]  # by target
    introductions: dict[str, str]  # what each target's runner says of itself
    samples: list[Sample]
    watched: dict[str, Watched] = field(default_factory=dict)  # these take a launch's place
    only: Mapping[str, frozenset[str]] = field(default_factory=dict)  # a target's ids, if not all
    probing: Mapping[str, Probing] = field(default_factory=dict)  # then no case is judged
    kernels: frozenset[tuple[str, str]] | None = None  # the only ones that -k chose, if known
    graphs: TreeGraphs = field(default_factory=TreeGraphs)

    @functools.cached_property
    def offered(self) -> dict[str, list[Case]]:
        """For each target, all its cases. Targets that offer the same share them."""
        shared: dict[object, list[Case]] = {}
        offered = {}
        for target, introduction in self.introductions.items():
            description = Description.parse(introduction)
            offer = tuple(description.types.values())
            if offer not in shared:
                ids = self.selection.whole_ids
                shared[offer] = all_cases(description, self.samples, self.seed, ids, self.kernels)
                shared[offer] += self.graphs.cases(description)
            offered[target] = shared[offer]
        return offered

    @property
    def sessions(self) -> int:
        """How many runners all workers together may keep open."""
        limits = (launch.sessions for launch in self.launches.values() if launch.sessions)
        return min(limits, default=sys.maxsize)

    @functools.cached_property
    def matching(self) -> dict[str, list[Case]]:
        """For each target, the cases that -k chose, in all shards."""
        return {target: self.selection.matching(cases) for target, cases in self.offered.items()}

    def to_run(self, target: str) -> list[Case]:
        cases, only = self.selection.of_shard(self.matching[target]), self.only.get(target)
        return cases if only is None else [case for case in cases if case.id in only]

    @functools.cached_property
    def items(self) -> list[Item]:
        families: dict[_Family, dict[str, tuple[Case, list[str]]]] = defaultdict(dict)
        for target in self.matching:
            for case in self.to_run(target):
                # Targets that disagree on a type's activations cannot share an input.
                # Nor can two revisions that declare a function differently.
                names = case.op, case.info.name, case.family, case.info.activation
                family = families[names, case.declared]
                family.setdefault(case.id, (case, []))[1].append(target)
        return [Item("-".join(names), [*cases.values()]) for (names, _), cases in families.items()]

    def save(self, folder: Path) -> None:
        """Without the cases, which each worker lists for itself."""
        chosen = (case for target in self.matching for case in self.to_run(target))
        kernels = frozenset((case.op, case.info.name) for case in chosen)
        # A shard is a share of the whole list, which workers with fewer kernels would not have.
        kept = kernels if self.selection.shards == 1 else None
        graphs = self.graphs
        if kept is not None:
            graphs = replace(
                graphs, graphs=[g for g in graphs.graphs if (g.name, g.first.type) in kept]
            )
        (folder / "plan").write_bytes(pickle.dumps(replace(self, kernels=kept, graphs=graphs)))

    @staticmethod
    def load(folder: Path) -> "Plan":
        plan: Plan = pickle.loads((folder / "plan").read_bytes())
        return plan
