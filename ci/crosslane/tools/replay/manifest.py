"""bundle.json, and the checks that it must pass. docs/replay.md describes each field."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta, Struct

from crosslane.guest.protocol import constant
from crosslane.results.schema import Environment, Failure

FORMAT = "crosslane-bundle"
VERSION = 2  # added what has a default below, so version 1 reads the same way

_Word = Annotated[str, Meta(pattern=r"(?a)\A[\w -]{0,23}\Z")]
_Size = Annotated[int, Meta(gt=0)]
_Margin = Annotated[int, Meta(ge=0, le=constant("MAX_SLACK"))]
_EXACT = Meta(gt=-(2**53), lt=2**53)
_Parameter = Annotated[int, _EXACT] | Annotated[float, _EXACT]


class ViewEntry(Struct, frozen=True):
    planes: tuple[_Size, _Size] = (1, 1)
    order: tuple[int, int, int, int] = (0, 1, 2, 3)
    element_gap: _Margin = 0
    plane_gaps: tuple[_Margin, _Margin] = (0, 0)


class TensorEntry(Struct):
    name: _Word
    type: _Word
    rows: _Size
    elements: _Size
    row_bytes: _Size
    gap: _Margin
    view: ViewEntry = ViewEntry()


class CallEntry(Struct):
    op: _Word
    type: _Word
    inputs: Annotated[tuple[TensorEntry, ...], Meta(min_length=1)]
    output: TensorEntry
    parameters: Annotated[tuple[_Parameter, ...], Meta(max_length=constant("MAX_PARAMETERS"))]
    path: _Word
    threads: Annotated[int, Meta(ge=1, le=constant("MAX_THREADS"))]
    guard: Literal["start", "end"]
    slack: dict[str, _Margin]
    more_outputs: tuple[TensorEntry, ...] = ()


class TargetEntry(TypedDict):
    name: str
    arch: str
    cpu: Annotated[str, Meta(pattern=r"(?a)\A\w[\w.,=+-]{0,1000}\Z")]


class Manifest(TypedDict):
    format: str
    version: int
    name: str  # of the file, as it was written
    protocol: int
    subject: str
    revision: str | None
    source_digest: str
    case: str  # before shrinking
    seed: int
    target: TargetEntry
    compiler: str  # its name in the matrix
    environment: Environment
    failure: Failure
    call: CallEntry
