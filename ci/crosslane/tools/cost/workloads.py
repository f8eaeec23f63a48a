"""The calls that are measured. Their bytes depend on the workload alone, not on the subject."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from crosslane.formats.blocks import FORMATS, Q8_BLOCKS, as_bytes
from crosslane.ops.call import Call, Output, Tensor
from crosslane.ops.cases import Case, floats, untestable_types, weights
from crosslane.ops.cases.conversions import from_floats, to_floats
from crosslane.ops.cases.matrices import SPECIAL_PATHS
from crosslane.ops.cases.products import product_case
from crosslane.ops.cases.rows import ROW_OPERATIONS, row_case
from crosslane.ops.description import Description, TypeInfo
from crosslane.ops.oracle.losses import SEARCHED
from crosslane.ops.selection import parse_expression
from crosslane.support.errors import InputError

ELEMENTS = 4096
PLAIN, REPACKED, TWO_ROWS = "plain", "repacked", "two-rows"
_MATRIX_TYPES = ("q4_K", "q5_K", "q6_K")
_HEAD_TYPES = ("f16", "q8_0", "q4_K")
_MATRIX_KINDS = {
    "decode": "mul_mat_repack",
    "prefill": "mul_mat_repack",
    "lm_head": "mul_mat",
    "experts": "mul_mat_id",
}
# What a subject must offer to have a path, where that is not the path's name.
_OFFERS = {PLAIN: "mul_mat", REPACKED: "mul_mat_repack"}
_MINIATURE_ELEMENTS = 256
_EXPERTS = 2  # every token uses them all


@dataclass(frozen=True)
class Workload:
    kind: str  # an operation, or one of _MATRIX_KINDS
    type: str
    k: int = ELEMENTS
    m: int = 1
    n: int = 1
    activation: str = ""  # of a dot product
    path: str = ""  # the one that it must take; else it takes the cheapest
    remainder: bool = False  # its sizes fill no unrolled loop and no tile

    @property
    def name(self) -> str:
        variant = " x f16" * (self.activation == "f16") + ",remainder" * self.remainder
        return f"{self.kind}[{self.type}{variant}]{f'/{self.path}' * bool(self.path)}"

    @property
    def op(self) -> str:
        op = _MATRIX_KINDS.get(self.kind, self.kind)
        return "mul_mat" if op == "mul_mat_repack" and self.path not in ("", REPACKED) else op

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

    def paths(self, description: Description) -> list[str]:
        """The ways in which a subject can do it; none if it cannot."""
        info = description.types.get(self.type)
        if info is None or not info.is_decodable:
            return []
        if self.kind == "vec_dot" and self.activation not in _dot_activations(info):
            return []
        if self.kind == "round_trip":
            return [PLAIN] * ({"quantize", "dequantize"} <= info.offers)
        if self.path:
            needs = {_OFFERS.get(self.path, self.path), self.op}
            return [self.path] * (needs <= info.offers)
        if self.kind not in _MATRIX_KINDS:
            return [PLAIN] if self.op in info.offers else []
        # ggml takes its two special paths only for several rows of activations.
        paths = [REPACKED, *(SPECIAL_PATHS if self.n > 1 else ()), PLAIN]
        return [path for path in paths if _OFFERS.get(path, path) in info.offers]

    def call(self, path: str) -> Call:
        call = _built(replace(self, path=""))
        if self.kind not in _MATRIX_KINDS:
            return replace(call, path=self.path)
        if path == REPACKED and self.kind != "experts":
            return replace(call, op="mul_mat_repack")
        return replace(call, path=path)


@functools.lru_cache(maxsize=128)
def _built(workload: Workload) -> Call:
    def no_lender(call: Call) -> bytes:
        raise AssertionError(f"{call.type} is a type that the oracle decodes")

    # Buffers start on a page, so that no side is measured on worse alignment than another.
    call = replace(_case(workload).build(0, no_lender), guard="start")
    return _routed(call, workload) if workload.kind == "experts" else call


def _routed(dense: Call, workload: Workload) -> Call:
    ids = np.tile(np.arange(_EXPERTS, dtype=np.int32), (workload.n, 1))
    return replace(
        dense,
        op=workload.op,
        inputs=(*dense.inputs, Tensor.of("ids", "i32", as_bytes(ids))),
        output=Output.of("f32", workload.n * _EXPERTS, workload.m // _EXPERTS),
        parameters=(_EXPERTS,),
    )


def _case(workload: Workload) -> Case:
    kind, row, k = workload.kind, FORMATS[workload.type], workload.k
    natural = {1: "f16", 256: "q8_K"}.get(row.block, "q8_0")
    info = TypeInfo(row.name, row.block, row.size, workload.activation or natural, frozenset())
    if kind == "quantize":
        return from_floats(kind, info, "workload", floats.random, k)
    if kind == "round_trip":
        return from_floats(kind, info, "workload", floats.weight_like, k)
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
        if info.name in Q8_BLOCKS:
            continue
        if info.block == 1 and "quantize" in info.offers:
            yield Workload("quantize", info.name)
        elif info.name in SEARCHED or FORMATS[info.name].round_trip_loss:
            quantizer = Workload("round_trip", info.name, k=512)
            yield from [quantizer] * len(quantizer.paths(description))


def probe_workloads(description: Description) -> Iterator[Workload]:
    """Each path of each product by itself, and each kernel on sizes that leave remainders."""
    whole = [*main_workloads(description), *other_workloads(description)]
    rows = [one for one in whole if one.kind not in (*_MATRIX_KINDS, "round_trip")]
    rows += [replace(one, m=2, n=2, path=TWO_ROWS) for one in rows if one.kind == "vec_dot"]
    probes = [one for one in rows if one.path]
    probes += [replace(one, k=_odd_length(one.type), remainder=True) for one in rows]
    for info in _types(description):
        probes += _matrix_probes(info.name)
    return (one for one in probes if one.paths(description))


def _odd_length(name: str) -> int:
    block = FORMATS[name].block
    return block * (127 if block == 1 else 7 if block <= 64 else 3)


def _matrix_probes(name: str) -> Iterator[Workload]:
    odd = _odd_length(name)
    # On rows of floats, llamafile takes only whole vectors, and weights in fours.
    llamafile = (96, 20, 7) if FORMATS[name].block == 1 else (odd, 19, 7)
    # k, m and n: for whole tiles, and with remainders. ggml repacks only whole groups of rows.
    # There are enough weight rows that quantizing the activations does not drown the product.
    shapes = {
        ("decode", PLAIN): ((512, 32, 1), (odd, 23, 1)),
        ("decode", "own-scratch"): ((512, 16, 1), None),
        ("decode", REPACKED): ((512, 96, 1), (odd, 51, 1)),
        ("prefill", PLAIN): ((256, 32, 2), (odd, 11, 3)),
        ("prefill", REPACKED): ((256, 32, 16), (odd, 48, 7)),
        ("prefill", "llamafile"): ((256, 16, 12), llamafile),
        ("prefill", "tiled"): ((256, 80, 16), (odd, 41, 9)),
        ("experts", PLAIN): ((256, 16, 2), None),
        ("experts", REPACKED): ((256, 64, 3), None),
        ("experts", "tiled"): ((256, 64, 8), None),
    }
    for (kind, path), (whole, rest) in shapes.items():
        yield Workload(kind, name, *whole, path=path)
        if rest:
            yield Workload(kind, name, *rest, path=path, remainder=True)


def select(workloads: Iterable[Workload], expression: str) -> list[Workload]:
    """Those whose names a -k expression matches, each once."""
    matches, offered = parse_expression(expression), dict.fromkeys(workloads)
    return [one for one in offered if matches(one.name.lower())]


def check_selection(workloads: Iterable[Workload], expression: str) -> None:
    """For the workloads of all targets. A misspelt word would leave some out unnoticed."""
    offered = list(workloads)
    words = [
        w for w in re.findall(r"[^\s()]+", expression) if w.lower() not in ("and", "or", "not")
    ]
    idle = [word for word in words if not select(offered, word)]
    if idle or not select(offered, expression):
        raise InputError(
            f"No workload is selected by -k '{idle[0] if idle else expression}'",
            "Their names look like vec_dot[q4_K], quantize[q8_0] and prefill[q6_K]/repacked.",
        )
