"""Every operation, found in operations/, and the cases that follow from what a subject offers."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable, Sequence

import numpy as np

from crosslane.formats.blocks import FLOAT_TYPES, Q8_BLOCKS
from crosslane.formats.model_sample import Sample
from crosslane.ops import operations
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.model import can_multiply, model_cases
from crosslane.ops.declared import declared_op
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectations
from crosslane.ops.oracle.iqk_products import IQK, ROUNDINGS
from crosslane.ops.spaces import drawn_cases, named_cases, paired_cases
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import GRAPH

_MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}.")
]
_FOUND: list[Op] = [op for module in _MODULES for op in module.OPS]
OPS = {op.name: op for op in sorted(_FOUND, key=lambda op: op.suite.value)}
for _variant in (one for module in _MODULES for one in getattr(module, "VARIANTS", ())):
    OPS[_variant.op] = _variant.within(OPS[_variant.op])


def op_of(user: Call | Case | Workload) -> Op:
    """A declared function may have the name of one of ggml's operations."""
    if isinstance(user, Case) and user.family == GRAPH:
        return OPS[GRAPH]
    return declared_op(user.declared) if user.declared else OPS[user.op]


def is_product(name: str) -> bool:
    """For results, which may be of a later release or of a user's functions."""
    return name in OPS and OPS[name].converts_activations


def expect(call: Call, arithmetic: Arithmetic) -> Expectations:
    with np.errstate(all="ignore"):
        return op_of(call).expect(call, arithmetic)


@functools.lru_cache(maxsize=1)  # a call goes to one target after another
def work_of(call: Call) -> int:
    return op_of(call).work(call)


def untestable_types(description: Description) -> list[str]:
    """Those with a product whose activations, or whose weights, nothing here can decode."""

    def is_testable(info: OfferedType) -> bool:
        activation = description.types[info.activation]
        is_known = activation.name in (*FLOAT_TYPES, *Q8_BLOCKS) and activation.is_decodable
        if IQK in info.offers:  # its activations stay inside the product
            is_known = activation.name in ROUNDINGS
        has_subject_codec = "dequantize" in info.offers and "interleaved" not in info.offers
        return is_known and (info.is_decodable or has_subject_codec)

    with_dots = (info for info in description.types.values() if {"vec_dot", IQK} & info.offers)
    return [info.name for info in with_dots if not is_testable(info)]


def testable_types(description: Description) -> list[OfferedType]:
    untestable = untestable_types(description)
    return [info for info in description.types.values() if info.name not in untestable]


def untested_kernels(description: Description, cases: Iterable[Case]) -> list[str]:
    """Those that the subject offers and no case judges."""
    called = {
        (case.op, case.info.name) for case in cases if not case.declared and case.family != GRAPH
    }
    judged = called | {(other, kind) for op, kind in called for other in OPS[op].also_tests}
    return [
        f"{op}/{info.name}"
        for op in OPS
        for info in testable_types(description)
        if op in info.offers and (op, info.name) not in judged
    ]


def testable_samples(description: Description, samples: list[Sample]) -> list[Sample]:
    untestable = untestable_types(description)
    return [one for one in samples if one.type not in untestable and can_multiply(description, one)]


def offered_kernels(description: Description) -> list[tuple[Op, OfferedType]]:
    types = testable_types(description)
    own = [
        (op, info)
        for op in OPS.values()
        for info in (description.types.values() if op.takes_any_type else types)
        if op.is_offered_for(info)
    ]
    return own + [(declared_op(function), info) for info in types for function in info.declared]


def all_cases(
    description: Description,
    samples: list[Sample] | None = None,
    seed: int = 0,
    ids: Sequence[str] = (),
) -> list[Case]:
    """With those of the `ids` that are legal calls, whether or not the seed draws them."""
    cases: list[Case] = []
    for op, info in offered_kernels(description):
        cases += [*op.cases(info), *paired_cases(op, info), *drawn_cases(op, info, seed)]
        cases += named_cases(op, info, ids)
        cases += (case for one in ids for case in op.named(info, one))
    cases += model_cases(description, testable_samples(description, samples or []))
    return list({case.id: case for case in cases}.values())
