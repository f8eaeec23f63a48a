"""What a runner says of its CPU and its subject."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from crosslane.arch import FEATURES
from crosslane.config.matrix import Target
from crosslane.formats.blocks import FORMATS


@dataclass(frozen=True)
class TypeInfo:
    name: str
    block: int
    size: int
    activation: str
    offers: frozenset[str]  # operations, and variants of them

    @property
    def is_decodable(self) -> bool:
        """Whether the oracle knows the format. A fork may reuse a name for another layout."""
        known = FORMATS.get(self.name)
        return known is not None and (known.block, known.size) == (self.block, self.size)


@dataclass(frozen=True)
class Description:
    subject: str
    arch: str
    features: frozenset[str]
    vlen: int
    tier: str
    same_bits: bool  # it has a portable tier, and promises that tier's bits everywhere
    built_without: frozenset[str]
    types: Mapping[str, TypeInfo]

    @staticmethod
    def parse(text: str) -> "Description":
        said = json.loads(text)
        return Description(
            subject=said["subject"],
            arch=said["arch"],
            features=frozenset(said["features"].split()),
            vlen=said["vlen"],
            tier=said["tier"],
            same_bits=said["same_bits"],
            built_without=frozenset(said.get("built_without", "").split()),
            types={
                name: TypeInfo(
                    name,
                    row["block"],
                    row["bytes"],
                    row.get("activation", ""),
                    frozenset(row["offers"].split()),
                )
                for name, row in said["types"].items()
            },
        )

    def differences(self, target: Target, *, emulated: bool = True) -> list[str]:
        """Why a pass here would prove nothing of the target. Real hardware may have more."""
        wanted = frozenset(target.features)
        problems = [f"the CPU lacks {feature}" for feature in sorted(wanted - self.features)]
        if emulated:
            extra = sorted(self.features - wanted)
            problems += [f"the CPU has {feature}, which the target does not" for feature in extra]
        problems += [f"the build lacks {name}" for name in sorted(wanted & self.built_without)]
        if self.arch != target.arch.name:
            problems.append(f"the CPU is {self.arch}, not {target.arch}")
        if self.vlen != target.vlen and (
            emulated or any(FEATURES[name].sets_vlen for name in wanted)
        ):
            problems.append(f"the vector length is {self.vlen} bits, not {target.vlen}")
        if self.tier != target.tier:
            problems.append(f"the subject chose its {self.tier} kernels, not {target.tier}")
        return problems
