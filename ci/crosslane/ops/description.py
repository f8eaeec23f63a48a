"""What a runner says of its CPU and its subject."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from more_itertools import map_reduce

from crosslane.arch import ARCHITECTURES, FEATURES, GENERIC
from crosslane.config.functions.signature import Function
from crosslane.config.matrix import Target
from crosslane.formats.blocks import FORMATS
from crosslane.support.vocabulary import LADDER


class Constants(NamedTuple):
    """The numbers in the machine code of a variant and its reference."""

    compared: tuple[int, ...] = ()
    others: tuple[int, ...] = ()


@dataclass(frozen=True)
class OfferedType:
    name: str
    block: int
    size: int
    activation: str
    offers: frozenset[str]  # operations, and variants of them
    header: int = 0  # bytes before the blocks of a row
    declared: tuple[Function, ...] = ()  # those that it is a variant of
    constants: tuple[tuple[str, Constants], ...] = ()  # by the name of such a function
    pairs_halves: bool = False  # its subject holds a block's scale and minimum as one word

    @property
    def layout(self) -> list[object]:
        """All that the inputs of its cases depend on, for the key of a cache."""
        sizes = self.block, self.size, self.header, self.pairs_halves
        return [self.name, *sizes, self.activation, sorted(self.offers)]

    @property
    def is_decodable(self) -> bool:
        """Whether the oracle knows the format. A fork may reuse a name for another layout."""
        known = FORMATS.get(self.name)
        layout = self.block, self.size, self.header
        is_known = known is not None and (known.block, known.size, known.header) == layout
        return is_known or bool(self.declared) or LADDER in self.offers


@dataclass(frozen=True)
class Description:
    subject: str
    arch: str
    features: frozenset[str]
    vlen: int
    tier: str
    same_bits: bool  # it has a portable tier, and promises that tier's bits everywhere
    built_without: frozenset[str]
    types: Mapping[str, OfferedType]
    unused: frozenset[str] = frozenset()  # as `built_without`, but a target may still name them
    takes_turns: bool = False  # its threads can be made to run in a fixed order
    undeclared: tuple[int, ...] = ()  # the functions in its tables that no entry declares

    @staticmethod
    def parse(text: str) -> "Description":
        said = json.loads(text)
        arch = ARCHITECTURES.get(said["arch"])
        rows = msgspec.convert(said.get("variants", []), list[tuple[str, Function] | None])
        pairs = list(filter(None, rows))
        constants = defaultdict(list)
        for row, found in zip(rows, said.get("constants", ()), strict=False):
            if row:
                constants[row[0]].append((row[1].name, Constants(*map(tuple, found))))
        variants = {
            name: OfferedType(name, 1, 1, "", frozenset(), 0, functions, tuple(constants[name]))
            for name, functions in map_reduce(pairs, lambda p: p[0], lambda p: p[1], tuple).items()
        }
        return Description(
            subject=said["subject"],
            arch=said["arch"],
            features=frozenset(said["features"].split()),
            vlen=(arch.tier_vlen if arch else {}).get(said["tier"], said["vlen"]),
            tier=said["tier"],
            same_bits=said["same_bits"],
            built_without=frozenset(said.get("built_without", "").split()),
            unused=frozenset(said.get("unused", "").split()),
            undeclared=tuple(filter(None, said.get("undeclared", ()))),
            takes_turns=said.get("takes_turns", False),
            types=variants
            | {
                name: OfferedType(
                    name,
                    row["block"],
                    row["bytes"],
                    row.get("activation", ""),
                    frozenset(row["offers"].split()),
                    row.get("header", 0),
                    pairs_halves=said.get("pairs_halves", False),
                )
                for name, row in said["types"].items()
            },
        )

    @property
    def extensions(self) -> frozenset[str]:
        """The CPU's features that the subject's code uses."""
        used = self.features - self.built_without - self.unused
        return frozenset() if self.tier == GENERIC else used

    @property
    def is_big_endian(self) -> bool:
        return self.arch in ARCHITECTURES and ARCHITECTURES[self.arch].byte_order == "big"

    def differences(self, target: Target, *, emulated: bool = True) -> list[str]:
        """Why a pass here would prove nothing of the target. Real hardware may have more."""
        wanted = frozenset(target.features)
        problems = [f"the CPU lacks {feature}" for feature in sorted(wanted - self.features)]
        if emulated:
            extra = sorted(name for name in self.features - wanted if not _may_go_unnamed(name))
            problems += [f"the CPU has {feature}, which the target does not" for feature in extra]
        problems += [f"the build lacks {name}" for name in sorted(wanted & self.built_without)]
        if self.arch != target.arch.name:
            problems.append(f"the CPU is {self.arch}, not {target.arch}")
        if self.vlen != target.vlen and (
            emulated or any(FEATURES[name].sets_vlen for name in wanted)
        ):
            problems.append(f"the vector length is {self.vlen} bits, not {target.vlen}")
        tier = target.tier_of(self.subject)
        if tier not in (self.tier, target.arch.former_tiers.get(self.tier)):
            problems.append(f"the subject chose its {self.tier} kernels, not {tier}")
        return problems


def _may_go_unnamed(feature: str) -> bool:
    return feature in FEATURES and FEATURES[feature].may_go_unnamed
