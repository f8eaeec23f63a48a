"""bundle.json, and the checks that it must pass."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta, Struct

from crosslane.config.functions.signature import Function
from crosslane.guest.protocol import constant
from crosslane.ops.call import Output, Word
from crosslane.results.schema import Environment, Failure

FORMAT = "crosslane-bundle"
# Version 2 added views and more outputs, and 3 the graphs of a tree's tests, with their answers.
VERSION = 3

_Slack = Annotated[int, Meta(ge=0, le=constant("MAX_SLACK"))]
_Name = Annotated[str, Meta(pattern=r"(?a)\A[\w -]{0,510}\Z")]  # a Word, unless it is declared
_EXACT = Meta(gt=-(2**53), lt=2**53)
_Parameter = Annotated[int, _EXACT] | Annotated[float, _EXACT]


class CallEntry(Struct):
    """The shrunk call.

    A tensor has a `name`, a `type`, its `rows`, the `elements` and `row_bytes` of a row, the `gap`
    between rows in memory, and a `view` (see View).
    """

    op: _Name
    type: _Name
    inputs: Annotated[tuple[Output, ...], Meta(min_length=1)]  # their data are members
    output: Output
    parameters: Annotated[tuple[_Parameter, ...], Meta(max_length=constant("MAX_PARAMETERS"))]
    path: Word
    threads: Annotated[int, Meta(ge=1, le=constant("MAX_THREADS"))]
    guard: Literal["start", "end"]  # the end of each buffer that touches a guard page
    slack: dict[str, _Slack]  # bytes between a named buffer and that page
    more_outputs: tuple[Output, ...] = ()
    declared: Function | None = None  # the declaration, for a declared function


class TargetEntry(TypedDict):
    name: str
    arch: str
    cpu: Annotated[str, Meta(pattern=r"(?a)\A\w[\w.,=+-]{0,1000}\Z")]  # for QEMU's -cpu
    needs: NotRequired[list[str]]  # the features that only a real CPU has


class Manifest(TypedDict):
    format: str
    version: int
    name: str  # of the file, as it was written
    protocol: int  # the version that its runner speaks
    subject: str  # as in results.json, like the revision, the digest and the seed
    revision: str | None
    source_digest: str
    case: str  # the id, before shrinking
    seed: int
    target: TargetEntry
    compiler: str  # its name in the matrix
    environment: Environment  # its `runner` is the first 16 hex digits of that member's SHA-256
    failure: Failure  # of the shrunk call
    call: CallEntry
