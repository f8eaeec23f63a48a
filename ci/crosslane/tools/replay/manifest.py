"""bundle.json, and the checks that it must pass. docs/replay.md describes each field."""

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
    op: _Name
    type: _Name
    inputs: Annotated[tuple[Output, ...], Meta(min_length=1)]  # their data are members
    output: Output
    parameters: Annotated[tuple[_Parameter, ...], Meta(max_length=constant("MAX_PARAMETERS"))]
    path: Word
    threads: Annotated[int, Meta(ge=1, le=constant("MAX_THREADS"))]
    guard: Literal["start", "end"]
    slack: dict[str, _Slack]
    more_outputs: tuple[Output, ...] = ()
    declared: Function | None = None


class TargetEntry(TypedDict):
    name: str
    arch: str
    cpu: Annotated[str, Meta(pattern=r"(?a)\A\w[\w.,=+-]{0,1000}\Z")]
    needs: NotRequired[list[str]]  # the features that only a real CPU has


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
