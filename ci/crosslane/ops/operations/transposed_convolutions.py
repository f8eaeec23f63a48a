"""Transposed convolutions. The inputs are the kernel and the image; the parameter is the stride.

In a case, k counts the input channels, m the output channels, and n the images.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from crosslane.ops.arrays import Sizes, array_of, output_of, shaped_by, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import factors
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.classes import FEWEST_OUTPUTS, LENGTHS, Dimensions, space_of
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.convolutions import convolve_transposed
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.rounding import float_sums, of_kernel_type
from crosslane.ops.workload import Workload, workload_at
from crosslane.support.vocabulary import OUTLIERS


def _filled(sizes: Sequence[int]) -> Sizes:
    width, height, planes, batches, *_ = *sizes, 1
    return width, height, planes, batches


def _output_sizes(kernel: Sizes, image: Sizes, stride: int, sides: int) -> Sizes:
    lengths = [(image[side] - 1) * stride + kernel[side] for side in range(sides)]
    return _filled([*lengths, kernel[sides], image[sides + 1]])


def _op(name: str, sides: int, dimensions: Dimensions) -> Op:
    def expect(call: Call, _: Arithmetic) -> Numbers:
        kernel, image = (one.reshape(one.shape[-sides - 2 :]) for one in map(array_of, call.inputs))
        stride = int(call.parameters[0])
        values = convolve_transposed(kernel, image, stride)
        magnitudes = convolve_transposed(np.abs(kernel), np.abs(image), stride)
        sums = float_sums(values, magnitudes, kernel[:, 0].size, kernel, image)
        return of_kernel_type(sums, call.type)

    def sizes(call: Call) -> Sizes:
        kernel, image = map(shape_of, call.inputs)
        return _output_sizes(kernel, image, int(call.parameters[0]), sides)

    def work(call: Call) -> int:
        kernel, image = map(shape_of, call.inputs)
        return math.prod(kernel) * math.prod(image) // image[sides]

    def axes(call: Call, _: int) -> Iterator[Axis]:
        kernel, image = map(shape_of, call.inputs)
        yield across("images", {1: sides + 1}, image[sides + 1])
        yield across("output channels", {0: sides}, kernel[sides])
        for side, word in enumerate(("width", "height")[:sides]):
            yield across(word, {1: side}, image[side])
            yield across(f"kernel's {word}", {0: side}, kernel[side])
        yield across("channels", {0: sides + 1, 1: sides}, image[sides])

    def shapes_at(point: Point) -> tuple[Sizes, Sizes, Sizes]:
        taps, place = (map(int, str(point[key]).split("x")) for key in ("kernel", "image"))
        kernel = _filled([*taps, point["m"], point["k"]])
        image = _filled([*place, point["k"], point.get("n", 1)])
        return kernel, image, _output_sizes(kernel, image, point["stride"], sides)

    def work_at(point: Point) -> int:
        kernel, image, _ = shapes_at(point)
        return math.prod(kernel) * math.prod(image) // image[sides]

    def is_legal(point: Point) -> bool:
        # Each dot product runs over the channels alone, so units never outgrow a half.
        return math.prod(shapes_at(point)[2]) >= FEWEST_OUTPUTS

    def space(info: OfferedType) -> Space:
        def recipe(source: InputSource, point: Point) -> Made:
            kernel, image, output = shapes_at(point)
            weights, pixels = (factors.factor(source, point["data"], s) for s in (kernel, image))
            if info.name == "f16":  # ggml may round the image to the kernel's type
                pixels = factors.as_halves(pixels)
            kernels = tensor_of("kernel", info.name, weights)
            return (kernels, tensor_of("image", "f32", pixels, point["view"])), output_of(output)

        shared = {
            "k": LENGTHS,
            "m": ((2, 3), (1, 7)),
            "stride": (1, (2, 3, 8)),
            "view": ("packed", "padded"),
            "data": factors.data_for(info),
        }
        return space_of(
            name,
            info,
            {**shared, **dimensions},
            recipe,
            parameters=lambda point: [point["stride"]],
            work=work_at,
            limit=40_000,
            is_legal=is_legal,
        )

    def cases(info: OfferedType) -> Iterator[Case]:
        size = "x".join("3" * sides)
        point = {"k": 64, "m": 2, "stride": 1, "view": "packed", "kernel": size, "image": size}
        if info.name == "f16":
            yield space(info).case({**point, "data": OUTLIERS}, OUTLIERS)

    def workloads(info: OfferedType) -> Iterator[Workload]:
        if sides == 1:
            yield workload_at(name, info, space(info), k=128, m=4, kernel=4, image=8, stride=2)

    return Op(
        name,
        cases,
        expect,
        workloads,
        lambda info: [space(info)],
        axes=axes,
        work=work,
        oracle_work=lambda call: 1000 * math.prod(shape_of(call.inputs[0])[:sides]),
        relies_on=lambda use: [f"vec_dot/{use.type}"],
        **shaped_by(sizes),
    )


OPS = (
    _op("conv_transpose_1d", 1, {"kernel": ((2, 3), (1, 4, 16)), "image": ((2, 3), (1, 5, 13))}),
    _op(
        "conv_transpose_2d",
        2,
        {
            "kernel": (("2x2", "3x2"), ("1x1", "3x3", "1x4")),
            "image": (("2x2", "3x2"), ("1x1", "4x5")),
            "n": (1, (2, 3)),
        },
    ),
)
