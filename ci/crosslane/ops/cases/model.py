"""Cases from rows of a real model's tensors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Q8_BLOCKS, Reals, decode
from crosslane.formats.model_sample import Sample, usable_rows
from crosslane.ops.call import Tensor
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case, InputSource
from crosslane.ops.cases.conversions import from_floats, to_floats
from crosslane.ops.description import Description, OfferedType
from crosslane.ops.products import product_case, row_unit
from crosslane.support.vocabulary import MODEL

# Outside these, a quantizer's reciprocal or its half-float fields may overflow.
_QUANTIZABLE_PEAKS = (2.0**-100, 2.0**10)


def can_multiply(description: Description, sample: Sample) -> bool:
    """A fork may lack the type, or use its name for another layout."""
    info = description.types.get(sample.type)
    return (
        info is not None
        and "vec_dot" in info.offers
        and sample.elements % row_unit(info) == 0
        and sample.elements // info.block * info.size == sample.rows.shape[1]
    )


def model_cases(description: Description, samples: list[Sample]) -> Iterator[Case]:
    for sample in samples:
        for case in _sample_cases(description, description.types[sample.type], sample):
            yield replace(case, dimensions={**case.dimensions, "tensor": sample.name})


def _sample_cases(description: Description, info: OfferedType, sample: Sample) -> Iterator[Case]:
    m, k = len(sample.rows), sample.elements

    def rows(source: InputSource, *_: object) -> Tensor:
        if info.is_decodable:
            return Tensor.of("weights", info.name, sample.rows)
        # Only the subject can tell which of these rows are not finite. They become zeros.
        usable = usable_rows(weights.subject_decoding(source, info, sample.rows).values())
        return weights.subject_decoding(source, info, sample.rows * usable[:, None])

    def values(_: InputSource, shape: tuple[int, int, int]) -> Reals:
        blocks = decode(info.name, sample.rows).astype(np.float64).reshape(shape)
        peaks = np.abs(blocks).max(axis=-1, keepdims=True)
        return np.where(peaks == peaks.clip(*_QUANTIZABLE_PEAKS), blocks, 0)

    yield product_case("vec_dot", info, MODEL, k, m, 2, rows)
    yield product_case("mul_mat", info, MODEL, k, m, 3, rows, path="plain")
    for path in sorted(info.offers & {"llamafile", "tiled"}):
        yield product_case("mul_mat", info, MODEL, k, m, 8, rows, path=path)
    if "mul_mat_repack" in info.offers:
        yield product_case("mul_mat_repack", info, MODEL, k, m, 5, rows)
    if not info.is_decodable:
        return
    if "dequantize" in info.offers:
        yield to_floats("dequantize", info, MODEL, rows, k, m)
    activation = description.types[info.activation]
    if activation.name in Q8_BLOCKS and "quantize" in activation.offers:
        case = from_floats("quantize", activation, MODEL, values, k, m)
        yield replace(case, dimensions={**case.dimensions, "source": info.name})
