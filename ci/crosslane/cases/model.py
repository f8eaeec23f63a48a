"""Cases from rows of a real model's tensors."""

from collections.abc import Iterator
from dataclasses import replace

from crosslane.call import Tensor
from crosslane.cases import weights
from crosslane.cases.case import Case, Source
from crosslane.cases.conversions import from_floats, to_floats
from crosslane.cases.products import product_case
from crosslane.description import Description, TypeInfo
from crosslane.formats import Q8_BLOCKS, Reals, decode
from crosslane.model_sample import Sample


def model_cases(description: Description, samples: list[Sample]) -> Iterator[Case]:
    for sample in samples:
        info = description.types.get(sample.type)
        if info and "vec_dot" in info.offers and sample.rows.shape[1] % info.size == 0:
            for case in _sample_cases(description, info, sample):
                yield replace(case, dimensions={**case.dimensions, "tensor": sample.name})


def _sample_cases(description: Description, info: TypeInfo, sample: Sample) -> Iterator[Case]:
    m, k = len(sample.rows), sample.rows.shape[1] // info.size * info.block

    def rows(source: Source, *_: object) -> Tensor:
        if info.is_decodable:
            return Tensor.of("weights", info.name, sample.rows)
        return weights.lent_decoding(source, info, sample.rows)

    def values(_: Source, shape: tuple[int, int, int]) -> Reals:
        return decode(info.name, sample.rows).astype(float).reshape(shape)

    yield product_case("vec_dot", info, "model", k, m, 2, rows)
    yield product_case("mul_mat", info, "model", k, m, 3, rows, path="plain")
    for path in sorted(info.offers & {"llamafile", "tiled"}):
        yield product_case("mul_mat", info, "model", k, m, 8, rows, path=path)
    if "mul_mat_repack" in info.offers:
        yield product_case("mul_mat_repack", info, "model", k, m, 5, rows)
    if not info.is_decodable:
        return
    if "dequantize" in info.offers:
        yield to_floats("dequantize", info, "model", rows, k, m)
    activation = description.types[info.activation]
    if activation.name in Q8_BLOCKS and "quantize" in activation.offers:
        yield from_floats("quantize", activation, "model", values, k, m)
