"""The calls that are measured. Their bytes depend on the workload alone, not on the subject."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from crosslane.call import Call
from crosslane.cases import Case, floats, untestable_types, weights
from crosslane.cases.conversions import from_floats, to_floats
from crosslane.cases.products import product_case
from crosslane.cases.rows import ROW_OPERATIONS, row_case
from crosslane.description import Description, TypeInfo
from crosslane.errors import InputError
from crosslane.formats import FORMATS, Q8_BLOCKS
from crosslane.selection import parse_expression

ELEMENTS = 4096
PLAIN, REPACKED = "plain", "repacked"
_MATRIX_TYPES = ("q4_K", "q5_K", "q6_K")
_HEAD_TYPES = ("f16", "q8_0", "q4_K")
_MATRIX_KINDS = {"decode": "mul_mat_repack", "prefill": "mul_mat_repack", "lm_head": "mul_mat"}
_MINIATURE_ELEMENTS = 256


@dataclass(frozen=True)
class Workload:
    kind: str  # an operation, or decode, prefill or lm_head
    type: str
    k: int = ELEMENTS
    m: int = 1
    n: int = 1
    activation: str = ""  # of a dot product

    @property
    def name(self) -> str:
        return f"{self.kind}[{self.type}{' x f16' * (self.activation == 'f16')}]"

    @property
    def op(self) -> str:
        return _MATRIX_KINDS.get(self.kind, self.kind)

    @property
    def shape(self) -> dict[str, int]:
        return {"k": self.k, "m": self.m, "n": self.n}

    @property
    def miniature(self) -> "Workload":
        """Takes the same paths at a fraction of the cost."""
        return replace(self, k=_MINIATURE_ELEMENTS)

    def paths(self, description: Description) -> list[str]:
        """The ways in which a subject can do it; none if it cannot."""
        info = description.types.get(self.type)
        if info is None or not info.is_decodable:
            return []
        if self.kind == "vec_dot" and self.activation not in _dot_activations(info):
            return []
        if self.kind not in _MATRIX_KINDS:
            return [PLAIN] if self.op in info.offers else []
        # ggml takes its two special paths only for several rows of activations.
        special = {"llamafile": "llamafile", "tiled": "tiled"} if self.n > 1 else {}
        offers = {REPACKED: "mul_mat_repack", **special, PLAIN: "mul_mat"}
        return [path for path, offer in offers.items() if offer in info.offers]

    def call(self, path: str) -> Call:
        call = _built(self)
        if self.kind not in _MATRIX_KINDS:
            return call
        return replace(call, op="mul_mat_repack") if path == REPACKED else replace(call, path=path)


@functools.lru_cache(maxsize=128)
def _built(workload: Workload) -> Call:
    def no_lender(call: Call) -> bytes:
        raise AssertionError(f"{call.type} is a type that the oracle decodes")

    # Buffers start on a page, so that no side is measured on worse alignment than another.
    return replace(_case(workload).build(0, no_lender), guard="start")


def _case(workload: Workload) -> Case:
    kind, row, k = workload.kind, FORMATS[workload.type], workload.k
    natural = {1: "f16", 256: "q8_K"}.get(row.block, "q8_0")
    info = TypeInfo(row.name, row.block, row.size, workload.activation or natural, frozenset())
    if kind == "quantize":
        return from_floats(kind, info, "workload", floats.random, k)
    if kind == "dequantize":
        return to_floats(kind, info, "workload", weights.random, k)
    if kind in ROW_OPERATIONS:
        return row_case(kind, info, "workload", k, 1)
    op = "vec_dot" if kind == "vec_dot" else "mul_mat"
    return product_case(op, info, "workload", k, workload.m, workload.n)


def _dot_activations(info: TypeInfo) -> list[str]:
    return [info.activation, *["f16"] * ("f16-activations" in info.offers)]


def _types(description: Description) -> list[TypeInfo]:
    untestable = untestable_types(description)
    return [i for i in description.types.values() if i.is_decodable and i.name not in untestable]


def main_workloads(description: Description) -> list[Workload]:
    """Where a model spends its time."""
    workloads = [
        Workload("vec_dot", info.name, activation=activation)
        for info in _types(description)
        for activation in _dot_activations(info)
    ]
    workloads += [Workload("quantize", name) for name in Q8_BLOCKS]
    workloads += [Workload("decode", name, m=64) for name in _MATRIX_TYPES]
    workloads += [Workload("prefill", name, m=64, n=16) for name in _MATRIX_TYPES]
    workloads += [Workload("lm_head", name, k=768, m=512) for name in _HEAD_TYPES]
    return [workload for workload in workloads if workload.paths(description)]


def other_workloads(description: Description) -> Iterator[Workload]:
    """The remaining kernels, which a change may touch just as well."""
    for info in _types(description):
        if "mul_mat_repack" in info.offers and info.name not in _MATRIX_TYPES:
            yield Workload("decode", info.name, k=1024, m=32)
            yield Workload("prefill", info.name, k=1024, m=32, n=8)
        for op in (op for op in ("dequantize", *ROW_OPERATIONS) if op in info.offers):
            yield Workload(op, info.name)


def select(workloads: Iterable[Workload], expression: str) -> list[Workload]:
    """Those whose names a -k expression matches, each once."""
    matches = parse_expression(expression)
    chosen = [one for one in dict.fromkeys(workloads) if matches(one.name.lower())]
    if not chosen:
        raise InputError(
            f"No workload is selected by -k '{expression}'",
            "Their names look like vec_dot[q4_K], quantize[q8_0], prefill[q6_K] and lm_head[f16].",
        )
    return chosen
