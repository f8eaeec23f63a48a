"""Plain and depthwise convolutions. The inputs are the kernel and the image.

In a case, k counts the input channels, m the output channels, and n the images.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import Sizes, array_of, output_of, shaped_by, tensor_of
from crosslane.ops.axis import Axis, across
from crosslane.ops.call import Arithmetic, Call, shape_of
from crosslane.ops.cases import factors
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.classes import FEWEST_OUTPUTS, Dimensions, space_of
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.oracle.convolutions import convolve, convolved_length
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.oracle.rounding import float_sums, of_kernel_type
from crosslane.ops.workload import Workload, workload_at
from crosslane.support.vocabulary import OUTLIERS

_SIDES = "width", "height", "depth"
# Strides, paddings and dilations, each by width, height and depth.
_STEPS = {
    "plain": ((1, 1, 1), (0, 0, 0), (1, 1, 1)),
    "padded": ((1, 1, 1), (1, 1, 1), (1, 1, 1)),
    "strided": ((2, 3, 4), (1, 0, 2), (1, 1, 1)),
    "dilated": ((1, 2, 1), (3, 1, 0), (4, 3, 2)),
}


@dataclass(frozen=True)
class _Convolution:
    """ggml has four dimensions, so in 3-D the channels share one with the batch."""

    name: str
    sides: int
    dimensions: Dimensions
    is_depthwise: bool = False

    def steps(self, call: Call) -> list[list[int]]:
        given = [int(one) for one in call.parameters]
        return [given[start : start + self.sides] for start in range(0, 3 * self.sides, self.sides)]

    def channels(self, call: Call) -> int:
        return int(call.parameters[-1]) if self.sides == 3 else shape_of(call.inputs[1])[2]

    def counts(self, call: Call) -> tuple[int, int]:
        """Of output channels, and of images."""
        shared = self.channels(call) if self.sides == 3 else 1
        return shape_of(call.inputs[0])[3] // shared, shape_of(call.inputs[1])[3] // shared

    def sizes(self, call: Call) -> Sizes:
        kernel, image = map(shape_of, call.inputs)
        lengths = map(convolved_length, image, kernel, *self.steps(call))
        return _folded([*lengths, *self.counts(call)])

    def work(self, call: Call) -> int:
        terms = call.inputs[0].rows * call.inputs[0].elements // self.counts(call)[0]
        return math.prod(self.sizes(call)) * terms

    def oracle_work(self, call: Call) -> int:
        """A padding takes memory, and each tap takes a step in Python."""
        kernel, image = map(shape_of, call.inputs)
        margins = (
            1 + 2 * abs(pad) // at for at, pad in zip(image, self.steps(call)[1], strict=False)
        )
        return 4 * math.prod(image) * math.prod(margins) + 1000 * math.prod(kernel[: self.sides])

    def expect(self, call: Call, _: Arithmetic) -> Numbers:
        kernel, image = (
            array.reshape(count, -1, *array.shape[-self.sides :])
            for array, count in zip(map(array_of, call.inputs), self.counts(call), strict=True)
        )

        def apply(kernel: Reals, image: Reals) -> Reals:
            strides, paddings, dilations = (one[::-1] for one in self.steps(call))
            is_depthwise = self.is_depthwise
            return convolve(kernel, image, strides, paddings, dilations, is_depthwise=is_depthwise)

        magnitudes = apply(np.abs(kernel), np.abs(image))
        sums = float_sums(apply(kernel, image), magnitudes, kernel[0].size, kernel, image)
        return of_kernel_type(sums, call.type)

    def axes(self, call: Call, _: int) -> Iterator[Axis]:
        kernel, image = map(shape_of, call.inputs)
        outputs, images = self.counts(call)
        yield across("images", {1: 3}, images)
        if self.is_depthwise:
            yield across("channels", {0: 3, 1: 2}, outputs)
        else:
            yield across("output channels", {0: 3}, outputs)
        if self.sides == 2 and not self.is_depthwise:
            yield across("channels", {0: 2, 1: 2}, image[2])
        for side, (_, padding, dilation) in enumerate(zip(*self.steps(call), strict=True)):
            # ggml tells where an image's channels lie only if it is wider than 1.
            fewest = max(dilation * (kernel[side] - 1) + 1 - 2 * padding, 1 if side else 2)
            yield across(_SIDES[side], {1: side}, image[side], fewest)

    def shapes_at(self, point: Point) -> tuple[list[int], list[int], list[int]]:
        """Of the kernel, the image and the output, before they are folded."""
        taps, place = ([int(n) for n in point[key].split("x")] for key in ("kernel", "image"))
        lengths = map(convolved_length, place, taps, *_STEPS[point["steps"]])
        inner, outer = (1, point["k"]) if self.is_depthwise else (point["k"], point["m"])
        return (
            [*taps, inner, outer],
            [*place, point["k"], point["n"]],
            [*lengths, outer, point["n"]],
        )

    def parameters_at(self, point: Point) -> list[int]:
        steps = [step for one in _STEPS[point["steps"]] for step in one[: self.sides]]
        return [*steps, point["k"]] if self.sides == 3 else steps

    def recipe(self, source: InputSource, info: OfferedType, point: Point) -> Made:
        kernel, image, output = map(_folded, self.shapes_at(point))
        weights, pixels = (factors.factor(source, point["data"], one) for one in (kernel, image))
        if info.name == "f16":  # ggml may round the image to the kernel's type
            pixels = factors.as_halves(pixels)
        layout = point["view"]
        is_by_channel = layout == "channels"
        inputs = (
            tensor_of(
                "kernel", info.name, weights, "channel-kernel" if is_by_channel else "packed"
            ),
            tensor_of("image", "f32", pixels, layout),
        )
        return inputs, output_of(output, layout=layout if is_by_channel else "packed")

    def space(self, info: OfferedType) -> Space:
        def work(point: Point) -> int:
            kernel, _, output = self.shapes_at(point)
            return math.prod(kernel[:-1]) * math.prod(output)

        def is_legal(point: Point) -> bool:
            kernel, _, output = self.shapes_at(point)
            is_in_range = point["data"] != "units" or math.prod(kernel[:-1]) <= factors.MOST_UNITS
            return min(output) > 0 and math.prod(output) >= FEWEST_OUTPUTS and is_in_range

        data = factors.DATA if self.is_depthwise else factors.data_for(info)
        return space_of(
            self.name,
            info,
            {**self.dimensions, "n": (1, (2, 3)), "steps": tuple(_STEPS), "data": data},
            lambda source, point: self.recipe(source, info, point),
            parameters=self.parameters_at,
            work=work,
            limit=40_000,
            is_legal=is_legal,
            # The others run mul_mat's code, and each call has a work buffer of 16 MiB to check.
            covers_pairs=self.is_depthwise,
        )

    def op(
        self,
        cases: Callable[[OfferedType], Iterator[Case]],
        workloads: Callable[[OfferedType], Iterator[Workload]] = lambda _: iter(()),
    ) -> Op:
        return Op(
            self.name,
            cases,
            self.expect,
            workloads,
            lambda info: [self.space(info)],
            axes=self.axes,
            work=self.work,
            oracle_work=self.oracle_work,
            relies_on=lambda use: (
                [] if self.is_depthwise else [f"vec_dot/{use.type}", f"mul_mat/{use.type}"]
            ),
            **shaped_by(self.sizes),
        )


def _folded(sizes: list[int]) -> Sizes:
    return sizes[0], sizes[1], sizes[2], math.prod(sizes[3:])


_CHANNELS: Dimensions = {
    "k": ((8, 16), (1, 3), range(5, 40, 2)),
    "m": ((4, 8), (1, 3), range(5, 20)),
    "view": ("packed", ("padded", "permuted")),
}
_KERNELS = (("3x3", "2x2"), "1x1", ("5x1", "2x3", "7x7"))
_IMAGES = (("4x4", "5x3"), ("9x1", "7x8", "2x9"))
_PLAIN = _Convolution("conv_2d", 2, {**_CHANNELS, "kernel": _KERNELS, "image": _IMAGES})
_SOLID = _Convolution(
    "conv_3d",
    3,
    {
        **_CHANNELS,
        "kernel": (("2x2x2", "3x3x3"), "1x1x1", ("3x2x1", "1x2x3")),
        "image": (("3x3x3", "4x3x2"), ("5x4x3", "2x5x4")),
    },
)
_DEPTHWISE = _Convolution(
    "conv_2d_dw",
    2,
    {
        "k": (range(16, 65, 16), range(2, 8), range(9, 70, 2), (96, 144, 320)),
        "kernel": _KERNELS,
        "image": _IMAGES,
        "view": ("channels", "packed"),
    },
    is_depthwise=True,
)


def _cases(kind: _Convolution, info: OfferedType, kernel: str, image: str) -> Iterator[Case]:
    """All sides differ in size and in their steps, so none can be taken for another."""
    point = {"k": 3, "m": 2, "n": 2, "kernel": kernel, "image": image, "view": "packed"}
    for steps in ("strided", "dilated") if info.name == "f32" else ():
        yield kind.space(info).case({**point, "steps": steps, "data": "exact"}, "uneven")
    if info.name == "f16":
        large = {"k": 64, "steps": "plain", "data": OUTLIERS}
        yield kind.space(info).case(point | large, OUTLIERS)


def _plain_cases(info: OfferedType) -> Iterator[Case]:
    yield from _cases(_PLAIN, info, "2x3", "7x8")
    if info.name == "f32":  # patches that fill more than 16 MiB, which ggml takes in two rounds
        point = {"k": 8, "m": 1, "n": 1, "kernel": "16x16", "image": "61x60", "steps": "plain"}
        more = {"view": "packed", "data": "exact", "threads": 2}
        yield _PLAIN.space(info).case(point | more, "two-rounds")


def _depthwise_cases(info: OfferedType) -> Iterator[Case]:
    point = {"k": 32, "n": 1, "kernel": "3x3", "image": "7x8", "steps": "plain", "data": OUTLIERS}
    if info.name == "f16":
        space = _DEPTHWISE.space(info)
        yield from (space.case({**point, "view": one}, OUTLIERS) for one in ("channels", "packed"))


def _workloads(info: OfferedType) -> Iterator[Workload]:
    if info.name == "f32":
        space = _DEPTHWISE.space(info)
        yield workload_at("conv_2d_dw", info, space, k=96, kernel="3x3", image="7x8")


OPS = (
    _PLAIN.op(_plain_cases),
    _SOLID.op(lambda info: _cases(_SOLID, info, "2x3x4", "4x7x9")),
    _DEPTHWISE.op(_depthwise_cases, _workloads),
)
