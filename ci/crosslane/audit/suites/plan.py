"""What the workers of one run need to know."""

import functools
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from crosslane.audit.graphs import TreeGraphs
from crosslane.formats.model_sample import Sample
from crosslane.ops.cases.case import Case
from crosslane.ops.description import Description
from crosslane.ops.registry import all_cases
from crosslane.ops.selection import Selection
from crosslane.toolchain.engines.process import Launch
from crosslane.trace.probes import Probing

_Family = tuple[tuple[str, ...], object]


@dataclass(frozen=True)
class Item:
    cases: list[tuple[Case, list[str]]]  # each with the targets that have it


@dataclass(frozen=True)
class SuitePlan:
    seed: int
    selection: Selection
    launches: dict[str, Launch]  # by target
    introductions: dict[str, str]  # what each target's runner says of itself
    samples: list[Sample]
    watched: dict[str, Launch] = field(default_factory=dict)  # under QEMU's log, in their place
    only: Mapping[str, frozenset[str]] = field(default_factory=dict)  # a target's ids, if not all
    probing: Mapping[str, Probing] = field(default_factory=dict)  # then no case is judged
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
                shared[offer] = all_cases(description, self.samples, self.seed, ids)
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
        """The variants of a declared function share an item, since they share its inputs."""
        families: dict[_Family, dict[str, dict[str, tuple[Case, list[str]]]]] = {}
        for target in self.matching:
            for case in self.to_run(target):
                # Targets that disagree on a type's activations cannot share an input.
                # Nor can two revisions that declare a function differently.
                kind = "" if case.declared else case.info.name
                names = case.op, kind, case.family, case.info.activation
                family = families.setdefault((names, case.declared), {})
                alike = family.setdefault(case.input_name, {})
                alike.setdefault(case.id, (case, []))[1].append(target)
        return [
            Item([pair for alike in family.values() for pair in alike.values()])
            for family in families.values()
        ]
