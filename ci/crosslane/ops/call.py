"""One call of a kernel and its reply, as plain data."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from crosslane.config.functions.signature import Function
from crosslane.formats.blocks import FORMATS, Bytes, Floats, as_bytes, decode
from crosslane.ops.oracle.expectation import Expectations
from crosslane.support.files import digest

# The limits are checked where a call is read from a file.
Word = Annotated[str, Meta(pattern=r"(?a)\A[\w -]{0,23}\Z")]
Size = Annotated[int, Meta(gt=0)]
Gap = Annotated[int, Meta(ge=0)]  # in bytes


@dataclass(frozen=True)
class View:
    """How rows make up four dimensions, and how those lie in the guest's memory.

    As in ggml, dimension 0 runs along a row. On the host, rows are always packed and in order.
    """

    planes: tuple[Size, Size] = (1, 1)  # the sizes of dimensions 2 and 3
    order: tuple[int, int, int, int] = (0, 1, 2, 3)  # from the least stride to the greatest
    element_gap: Gap = 0
    plane_gaps: tuple[Gap, Gap] = (0, 0)

    @property
    def splits_rows(self) -> bool:
        return self.order[0] != 0 or self.element_gap > 0


MATRIX = View()


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    type: str
    data: Bytes  # [row, byte]
    elements: int  # in a row
    gap: int = 0  # bytes between rows
    # From the subject's own dequantizer, for a type that the oracle cannot decode.
    decoded: Floats | None = None
    # Stays in the guest after its first use, for as long as this object is passed.
    resident: bool = False
    view: View = MATRIX

    @staticmethod
    def of(name: str, type_name: str, data: Bytes, gap: int = 0) -> "Tensor":
        row = FORMATS[type_name]
        return Tensor(name, type_name, data, row.elements(data.shape[1]), gap)

    @staticmethod
    def floats(name: str, values: object, gap: int = 0) -> "Tensor":
        return Tensor.of(name, "f32", as_bytes(np.asarray(values, np.float32)), gap)

    @property
    def rows(self) -> int:
        return len(self.data)

    @property
    def row_bytes(self) -> int:
        return int(self.data.shape[1])

    def values(self) -> Floats:
        return decode(self.type, self.data) if self.decoded is None else self.decoded


@dataclass(frozen=True)
class Output:
    """All of a tensor but its data."""

    type: Word
    rows: Size
    elements: Gap  # only a declared function's buffer may be empty
    row_bytes: Gap
    gap: Gap = 0
    view: View = MATRIX
    name: Word = "output"

    @staticmethod
    def of(type_name: str, rows: int, elements: int, gap: int = 0) -> "Output":
        row = FORMATS[type_name]
        return Output(type_name, rows, elements, row.row_bytes(elements), gap)

    @property
    def unit(self) -> str:
        """NumPy's type for what is compared: floats, or else bytes."""
        return "<f4" if self.type == "f32" else "u1"


def shape_of(tensor: Tensor | Output) -> tuple[int, int, int, int]:
    return tensor.elements, tensor.rows // math.prod(tensor.view.planes), *tensor.view.planes


def strides_of(tensor: Tensor | Output) -> list[int]:
    """In bytes. The first is 0 if a row lies in one piece, as a row of blocks must."""
    view, shape, strides = tensor.view, shape_of(tensor), [0] * 4
    gaps = view.element_gap, tensor.gap, *view.plane_gaps
    size = tensor.row_bytes // tensor.elements if view.splits_rows else tensor.row_bytes
    for dimension in view.order if view.splits_rows else view.order[1:]:
        strides[dimension] = size + gaps[dimension]
        size = strides[dimension] * shape[dimension]
    return strides


@dataclass(frozen=True, eq=False)
class Call:
    op: str
    type: str
    inputs: tuple[Tensor, ...]
    output: Output
    parameters: tuple[float, ...] = ()
    path: str = ""
    threads: int = 1
    guard: str = "end"  # which end of each buffer touches a guard page: "end" or "start"
    slack: Mapping[str, int] = field(default_factory=dict)  # between a named buffer and its guard
    more_outputs: tuple[Output, ...] = ()  # each with a name of its own
    declared: Function | None = None  # a user's function, of which the type is then a variant
    answer: "Callable[[Arithmetic], Expectations] | None" = None  # if its operation has no oracle

    @property
    def outputs(self) -> tuple[Output, ...]:
        return self.output, *self.more_outputs

    @property
    def tensors(self) -> tuple[Tensor | Output, ...]:
        return *self.inputs, *self.outputs

    @property
    def output_bytes(self) -> int:
        return sum(output.rows * output.row_bytes for output in self.outputs)

    def split(self, content: bytes) -> list[bytes]:
        """The outputs of a reply follow one another."""
        ends = accumulate(output.rows * output.row_bytes for output in self.outputs)
        return [content[start:end] for start, end in pairwise([0, *ends])]

    def of_variant(self, name: str) -> "Call":
        """Of a declared function."""
        other = replace(self, type=name)
        vars(other)["input_digest"] = self.input_digest
        return other

    @functools.cached_property
    def input_digest(self) -> str:
        shapes = [
            (one.type, one.data.shape if one.view.planes == (1, 1) else shape_of(one))
            for one in self.inputs
        ]
        header = repr((shapes, self.parameters)).encode()
        return digest(header, *(tensor.data.tobytes() for tensor in self.inputs))


def inputs_by_name(call: Call) -> dict[str, Tensor]:
    return {tensor.name: tensor for tensor in call.inputs}


class Ending(IntEnum):
    """In the order of protocol.h."""

    DONE = 0
    UNSUPPORTED = 1
    REFUSED = 2
    BAD_READ = 3
    BAD_WRITE = 4
    SIGNAL = 5
    TIMEOUT = 6
    CLOBBERED = 7
    FLOAT_MODE = 8
    STATIC_WRITE = 9
    UNKNOWN = 10
    STACK_OVERRUN = 11
    BAD_ADDRESS = 12
    UNDEFINED = 13
    BROKEN_ABI = 14
    BY_LUCK = 15
    SHARED_WORK = 16
    NO_STAND_IN = 17
    WRONG_CHOICE = 18


@dataclass(frozen=True)
class Arithmetic:
    """What the adapter declares of a kernel, which decides what is legal."""

    activation: str = ""
    accumulator: str = ""
    same_bits: bool = False
    score_accumulator: str = ""  # of attention's dot products
    flushes: bool = False  # its vector instructions take a subnormal float for zero


@dataclass(frozen=True)
class Reply:
    ending: Ending
    output: bytes = b""
    arithmetic: Arithmetic = Arithmetic()
    text: str = ""
    layout: str = ""
    kernel: str = ""
    entry: int = 0
    nanoseconds: int = 0
    signal: int = 0
    fault_pc: int = 0
    fault_buffer: str = ""
    fault_offset: int = 0
    fault_extent: int = 0
    preset: bytes = b""  # what the outputs held before, if the host chose that
