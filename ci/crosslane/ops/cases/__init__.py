"""Seeded inputs with stable, readable ids. They follow from what a subject says it offers."""

from collections.abc import Iterable, Iterator

from crosslane.formats.blocks import FLOAT_TYPES, Q8_BLOCKS
from crosslane.formats.model_sample import Sample
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.conversions import dequantizer_cases, quantizer_cases, row_conversion_cases
from crosslane.ops.cases.dots import dot_cases
from crosslane.ops.cases.fast_paths import fast_path_cases
from crosslane.ops.cases.matrices import matrix_cases
from crosslane.ops.cases.model import can_multiply, model_cases
from crosslane.ops.cases.ngram import ngram_cases
from crosslane.ops.cases.rows import row_cases
from crosslane.ops.description import Description, TypeInfo

__all__ = ["Case", "all_cases", "testable_samples", "untestable_types", "untested_kernels"]


def untestable_types(description: Description) -> list[str]:
    """Those with a dot product whose activations, or whose weights, nothing here can decode."""

    def is_testable(info: TypeInfo) -> bool:
        activation = description.types[info.activation]
        is_known = activation.name in (*FLOAT_TYPES, *Q8_BLOCKS) and activation.is_decodable
        return is_known and (info.is_decodable or "dequantize" in info.offers)

    with_dots = (info for info in description.types.values() if "vec_dot" in info.offers)
    return [info.name for info in with_dots if not is_testable(info)]


def untested_kernels(description: Description, cases: Iterable[Case]) -> list[str]:
    """Those that the subject offers and no case judges."""
    judged = {(case.op.replace("round_trip", "quantize"), case.info.name) for case in cases}
    return [
        f"{op}/{info.name}"
        for op in ("quantize", "dequantize")
        for info in description.types.values()
        if op in info.offers and (op, info.name) not in judged
    ]


def testable_samples(description: Description, samples: list[Sample]) -> list[Sample]:
    untestable = untestable_types(description)
    return [one for one in samples if one.type not in untestable and can_multiply(description, one)]


def all_cases(description: Description, samples: list[Sample] | None = None) -> list[Case]:
    return list({case.id: case for case in _generate(description, samples or [])}.values())


def _generate(description: Description, samples: list[Sample]) -> Iterator[Case]:
    untestable = untestable_types(description)
    for generate in (
        quantizer_cases,
        dequantizer_cases,
        dot_cases,
        matrix_cases,
        row_conversion_cases,
        row_cases,
        ngram_cases,
        fast_path_cases,
    ):
        for info in description.types.values():
            if info.name not in untestable:
                yield from generate(info)
    yield from model_cases(description, testable_samples(description, samples))
