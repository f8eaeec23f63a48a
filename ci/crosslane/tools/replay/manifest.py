"""bundle.json, and the checks that it must pass. docs/replay.md describes each field."""

import re
from collections.abc import Iterator
from typing import TypedDict

from crosslane.arch import ARCHITECTURES
from crosslane.formats.blocks import FORMATS
from crosslane.guest.protocol import constant
from crosslane.results.schema import Environment, Failure
from crosslane.subjects import SUBJECTS

FORMAT = "crosslane-bundle"
VERSION = 1
MAX_ELEMENTS = 2**24

_WORD = re.compile(r"[\w -]{0,23}", re.A)
_CPU = re.compile(r"\w[\w.,=+-]{0,1000}", re.A)


class TensorEntry(TypedDict):
    name: str
    type: str
    rows: int
    elements: int
    row_bytes: int
    gap: int


class CallEntry(TypedDict):
    op: str
    type: str
    inputs: list[TensorEntry]
    output: TensorEntry
    parameters: list[float]
    path: str
    threads: int
    guard: str
    slack: dict[str, int]


class TargetEntry(TypedDict):
    name: str
    arch: str
    cpu: str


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


def manifest_problems(manifest: Manifest) -> Iterator[str]:
    """Of one whose fields have the right types."""
    target, call = manifest["target"], manifest["call"]
    if target["arch"] not in ARCHITECTURES:
        yield f"its architecture {target['arch'][:50]!r} is unknown"
    if not _CPU.fullmatch(target["cpu"]):
        yield f"{target['cpu'][:200]!r} is no CPU string"
    if manifest["subject"] not in SUBJECTS:
        yield f"its subject {manifest['subject'][:50]!r} is unknown"
    tensors = [*call["inputs"], call["output"]]
    words = [call["op"], call["type"], call["path"]]
    for word in words + [word for tensor in tensors for word in (tensor["name"], tensor["type"])]:
        if not _WORD.fullmatch(word):
            yield f"{word[:50]!r} is no name of an operation, a tensor or a type"
    if not 2 <= len(tensors) <= constant("MAX_TENSORS"):
        yield "its call has too few or too many tensors"
    if not 1 <= call["threads"] <= constant("MAX_THREADS") or call["guard"] not in ("start", "end"):
        yield "its thread count or its guard is out of range"
    parameters = call["parameters"]
    if len(parameters) > constant("MAX_PARAMETERS") or not all(abs(p) < 2**53 for p in parameters):
        yield "its parameters are out of range"
    margins = [*call["slack"].values(), *(tensor["gap"] for tensor in tensors)]
    if not all(0 <= margin <= constant("MAX_SLACK") for margin in margins):
        yield "a slack or a gap is out of range"
    yield from (f"the shape of {t['name']} is impossible" for t in tensors if not _is_possible(t))
    if sum(tensor["rows"] * tensor["elements"] for tensor in tensors) > MAX_ELEMENTS:
        yield f"its tensors are oversized: the limit is {MAX_ELEMENTS:,} elements"
    if sum(t["rows"] * (t["row_bytes"] + t["gap"]) for t in tensors) > 8 * MAX_ELEMENTS:
        yield "its tensors are oversized"


def _is_possible(tensor: TensorEntry) -> bool:
    sizes = tensor["rows"], tensor["elements"], tensor["row_bytes"]
    return all(size > 0 and size is not True for size in sizes)


def fits_its_format(tensor: TensorEntry) -> bool:
    known = FORMATS.get(tensor["type"])
    if known is None:
        return False
    blocks, rest = divmod(tensor["elements"], known.block)
    return (blocks * known.size, rest) == (tensor["row_bytes"], 0)
