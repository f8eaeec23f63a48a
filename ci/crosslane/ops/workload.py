"""A call that is measured. Its bytes depend on the workload alone, not on the subject."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from crosslane.config.functions.signature import Function
from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.space import Space, Value
from crosslane.ops.description import OfferedType

ELEMENTS = 4096
PLAIN, REPACKED = "plain", "repacked"
_MINIATURE_ELEMENTS = 256


@dataclass(frozen=True)
class Workload:
    op: str
    type: str
    k: int = ELEMENTS
    m: int = 1
    n: int = 1
    scene: str = ""  # what a model does with it, such as decode
    activation: str = ""  # of a dot product
    path: str = ""  # the one that it must take; else it takes the cheapest
    remainder: bool = False  # its sizes fill no unrolled loop and no tile
    headline: int = 0  # its rank among those in which a model spends its time; 0 for the rest
    declared: Function | None = None
    ways: tuple[str, ...] | None = field(default=None, compare=False)  # if not just `path`
    case: Callable[["Workload"], Case] = field(kw_only=True, compare=False)
    taking: Callable[[Call, str], Call] | None = field(default=None, compare=False)  # a path

    @property
    def kind(self) -> str:
        return self.scene or self.op

    @property
    def name(self) -> str:
        variant = self.type
        if self.activation == "f16":
            variant += " x f16"
        if self.remainder:
            variant += ",remainder"
        name = f"{self.kind}[{variant}]"
        return f"{name}/{self.path}" if self.path else name

    @property
    def shape(self) -> dict[str, int]:
        return {"k": self.k, "m": self.m, "n": self.n}

    @property
    def is_probe(self) -> bool:
        """Small, and there to show a change in one path or remainder."""
        return bool(self.path) or self.remainder

    @property
    def miniature(self) -> "Workload":
        """Takes the same paths at a fraction of the cost."""
        return replace(self, k=_MINIATURE_ELEMENTS)

    def call(self, path: str) -> Call:
        call = _built(replace(self, path=""))
        return self.taking(call, path) if self.taking else replace(call, path=self.path)


@functools.lru_cache(maxsize=128)
def _built(workload: Workload) -> Call:
    def no_codec(call: Call) -> bytes:
        raise AssertionError(f"{call.type} is a type that the oracle decodes")

    # Buffers start on a page, so that no side is measured on worse alignment than another.
    return replace(workload.case(workload).build(0, no_codec), guard="start")


def odd_length(type_name: str) -> int:
    block = FORMATS[type_name].block
    return block * (127 if block == 1 else 7 if block <= 64 else 3)


def with_remainder(whole: Workload) -> Iterator[Workload]:
    yield whole
    yield replace(whole, k=odd_length(whole.type), remainder=True, headline=0)


def row_workloads(
    op: str, info: OfferedType, case: Callable[[Workload], Case], headline: int = 0
) -> Iterator[Workload]:
    return with_remainder(Workload(op, info.name, headline=headline, case=case))


def workload_at(op: str, info: OfferedType, space: Space, **chosen: Value) -> Workload:
    """The dimensions that are not chosen have their plainest value."""
    point = {name: classes[0][0] for name, classes in space.classes.items()} | chosen
    k, m, n = (int(point.get(name, 1)) for name in ("k", "m", "n"))
    return Workload(
        op, info.name, k, m, n, case=lambda one: space.case(point | {"k": one.k}, "workload")
    )
