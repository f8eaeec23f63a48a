"""A case: a stable id, a shape, and a recipe for its seeded input."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crosslane.config.functions.elements import ELEMENTS
from crosslane.config.functions.signature import Function
from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import Call, Output, Tensor
from crosslane.ops.description import OfferedType
from crosslane.support.vocabulary import MODEL, Shape

# Runs a call on the subject and returns its output, for types that only the subject knows.
SubjectCodec = Callable[[Call], bytes]
Group = tuple[str, str, str]  # an operation, a type and a family
Made = tuple[tuple[Tensor, ...], Output, *tuple[Output, ...]]

GUARDS = ("start", "misaligned")  # beside the default, "end"
DEFAULTS: Shape = {"m": 1, "n": 1, "threads": 1, "path": "", "guard": "end", "strided": 0}
_ALIGNMENTS = {"q8_K": 4, "mxfp4": 1}
_WITH_TWO_HALVES = "q4_1", "q5_1", "q8_1", "q2_K", "q4_K", "q5_K"


@dataclass(frozen=True)
class InputSource:
    rng: np.random.Generator
    codec: SubjectCodec


@dataclass(frozen=True)
class Case:
    op: str
    info: OfferedType
    family: str
    # k: elements in a row. m: weight rows, or just rows. n: activation rows.
    dimensions: Shape
    recipe: Callable[[InputSource], Made]
    parameters: tuple[float, ...] = ()
    declared: Function | None = None
    starts_slowly: bool = False  # a new runner first builds tables, for up to a minute

    @functools.cached_property
    def id(self) -> str:
        shown = (f"{k}={v}" for k, v in self.dimensions.items() if DEFAULTS.get(k) != v)
        return f"{self.op}-{self.info.name}-{self.family}[{','.join(shown)}]"

    @property
    def shape(self) -> dict[str, int | str]:
        shape = {**DEFAULTS, **self.dimensions, "family": self.family}
        if self.info.block > 1:
            shape["blocks"] = int(shape["k"]) // self.info.block
        return shape

    @property
    def operations(self) -> Sequence[str]:
        return [self.op]

    @property
    def group(self) -> Group:
        return self.op, self.info.name, self.family

    @property
    def input_name(self) -> str:
        """Cases have the same input if they share this, the seed and what the runner offers."""
        return self.id

    @property
    def follows_from_id(self) -> bool:
        """Whether its call is worth keeping, and needs no file of the user's."""
        return self.family != MODEL

    def build(self, seed: int, codec: SubjectCodec, draw: int = 0) -> Call:
        """The input depends on the seed and the id alone, so a filtered rerun sees the same."""
        entropy = hashlib.sha256(f"{seed} {self.id}{'+' * draw}".encode()).digest()
        source = InputSource(np.random.default_rng(list(entropy[:16])), codec)
        inputs, output, *more_outputs = self.recipe(source)
        shape = self.shape
        call = Call(
            op=self.op,
            type=self.info.name,
            inputs=inputs,
            output=output,
            more_outputs=tuple(more_outputs),
            parameters=self.parameters,
            path=str(shape["path"]),
            threads=int(shape["threads"]),
            guard="end" if shape["guard"] == "end" else "start",
        )
        if shape["guard"] != "misaligned":
            return call
        pairs_halves = self.info.pairs_halves
        slack = {one.name: least_alignment(one.type, pairs_halves) for one in call.tensors}
        return replace(call, slack=slack | {"scratch": 1})


def least_alignment(type_name: str, pairs_halves: bool = False) -> int:
    if pairs_halves and type_name in _WITH_TWO_HALVES:
        return 4
    if type_name in ELEMENTS:
        return ELEMENTS[type_name].bytes
    holds_only_halves = type_name in FORMATS and FORMATS[type_name].header < 4
    return _ALIGNMENTS.get(type_name, 2 if holds_only_halves else 4)
