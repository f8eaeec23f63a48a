"""Copy rows from one type to another."""

from collections.abc import Iterator

from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.conversions import from_floats, row_sizes, source_maker, to_floats
from crosslane.ops.description import TypeInfo
from crosslane.ops.op import Op, conversion_kernels
from crosslane.ops.oracle.activations import convert


def _cases(info: TypeInfo) -> Iterator[Case]:
    sizes = row_sizes(info)
    variants: list[dict[str, int | str]] = [{}, {"threads": 2}]
    for k, more in ((k, more) for k in sizes for more in variants):
        yield to_floats("cpy", info, "to-f32", weights.random, k, 5, **more)
        if (make := source_maker(info)) and "quantize" in info.offers:
            strided = int(k > sizes[0])
            yield from_floats("cpy", info, "from-f32", make, k, 5, strided=strided, **more)


OPS = (
    Op(
        "cpy",
        _cases,
        convert,
        relies_on=conversion_kernels,
        stops=lambda *_: ["ggml_compute_forward_dup"],
        may_zero_inputs=False,
    ),
)
