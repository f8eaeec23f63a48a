"""One call of a kernel and its reply, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from crosslane.formats.blocks import FORMATS, Bytes, Floats, as_bytes, decode
from crosslane.support.files import digest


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

    @staticmethod
    def of(name: str, type_name: str, data: Bytes, gap: int = 0) -> "Tensor":
        row = FORMATS[type_name]
        return Tensor(name, type_name, data, data.shape[1] // row.size * row.block, gap)

    @staticmethod
    def floats(name: str, values: object, gap: int = 0) -> "Tensor":
        return Tensor.of(name, "f32", as_bytes(np.asarray(values, np.float32)), gap)

    @property
    def rows(self) -> int:
        return len(self.data)

    def values(self) -> Floats:
        return decode(self.type, self.data) if self.decoded is None else self.decoded


@dataclass(frozen=True)
class Output:
    type: str
    rows: int
    elements: int
    row_bytes: int
    gap: int = 0

    @staticmethod
    def of(type_name: str, rows: int, elements: int, gap: int = 0) -> "Output":
        row = FORMATS[type_name]
        return Output(type_name, rows, elements, elements // row.block * row.size, gap)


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

    @property
    def input_digest(self) -> str:
        header = [(tensor.type, tensor.data.shape) for tensor in self.inputs], self.parameters
        return digest(repr(header).encode(), *(tensor.data.tobytes() for tensor in self.inputs))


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


@dataclass(frozen=True)
class Arithmetic:
    """What the adapter declares of a kernel, which decides what is legal."""

    activation: str = ""
    accumulator: str = ""
    same_bits: bool = False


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
