"""results.json, and reading it back. `Results` is the whole file, and every field is here.

Fields that this release does not know are kept.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgspec

from crosslane.subjects import SUBJECTS, Subject
from crosslane.support.errors import InputError
from crosslane.support.vocabulary import PASSES, Shape, Verdict, declared_sizes

SCHEMA = 1
FILE_NAME = "results.json"
MAX_BYTES = 512 * 2**20
_SIGNATURE = {"schema": SCHEMA, "generator": "crosslane"}  # first, to mark the file as a report
_MAX_SHARDS = 9999
_SIZES = ("k", "blocks", "m", "n", "threads")
_VERDICTS = frozenset(Verdict)
_UNSUPPORTED = Verdict.UNSUPPORTED
_FAILED = _VERDICTS - PASSES - {_UNSUPPORTED}


class WrongElement(TypedDict):
    index: int
    expected: str
    actual: str


class CodePlace(TypedDict):
    """The line of a fault, or the definition of the kernel that gave a wrong output."""

    function: str
    file: str  # starts with the subject's name, which stands for its folder
    line: int
    caller: NotRequired[str]  # the kernel that was asked, if it left its work to that function


class Failure(TypedDict):
    symptom: str  # one of vocabulary.Symptom
    detail: str
    elements: NotRequired[int]  # in the output; bytes, if it is not f32
    wrong_count: NotRequired[int]
    wrong: NotRequired[list[WrongElement]]  # the first few
    notes: NotRequired[list[str]]  # from rerunning the smallest case of a finding
    code: NotRequired[CodePlace]  # likewise
    shrunk: NotRequired[str]  # the call in that bundle, of a declared function
    reference: NotRequired[str]  # its symbol, if it is a declared function's reference that fails
    tolerance: NotRequired[dict[str, str]]  # the declared one, if the output only just misses it
    would_hold: NotRequired[dict[str, float]]  # then by how much: results/near_miss.py
    has_moved: NotRequired[bool]  # it fails only since its output is not the base's
    bundle: NotRequired[str]  # relative to results.json


class Executed(TypedDict):
    """From the trace of a fast-path case, without the quantizer of a product's activations."""

    function: str  # the busiest
    instructions: int
    marks: dict[str, int]  # how many of them are vector, 256-bit, sdot and smmla instructions
    path: str  # the most telling of those marks, or "scalar"


class CaseRecord(TypedDict):
    id: str  # operation-type-family[shape]; with the seed, it decides the input
    op: str
    type: str
    shape: dict[str, int | str]
    verdict: str  # one of vocabulary.Verdict
    bound_used: float | None  # the worst error as a share of its bound, if that is finite
    ulps: float | None  # the worst error; None if a wrong output is not finite
    input_digest: str | None
    # Of the output's bytes, with all NaNs made equal; None without an output. It is compared
    # between targets only where `input_digest` is the same.
    digest: str | None
    portable_digest: NotRequired[str | None]  # of the portable tier's or the reference's output
    activation: NotRequired[str]  # the type that a matrix product converts its activations to
    accumulator: NotRequired[str]  # f16 or f32, as a probe found it, in a product of halves
    layout: NotRequired[str]  # into which the weights were repacked
    # "subject" if the subject's own dequantizer decoded the weights. For a graph that no oracle
    # judged, "portable", or "base" if it was held against the base's output too.
    oracle: NotRequired[str]
    steps: NotRequired[list[str]]  # the operations of a graph that has several
    reason: NotRequired[str]  # why it is unsupported
    weakness: NotRequired[str]  # why a wrong answer need not have failed
    executed: NotRequired[Executed]
    used: NotRequired[str]  # the need whose instructions a variant was seen to run
    failure: NotRequired[Failure]  # also of a known failure


class Environment(TypedDict):
    engine: str
    compiler: str
    qemu: str | None  # None on real hardware
    cpu: str
    vlen: int  # in bits
    arch: NotRequired[str]
    features: NotRequired[list[str]]  # those that the guest found in its CPU
    tier: NotRequired[str]  # the one that the subject chose
    extensions: NotRequired[list[str]]  # the features that the subject's code uses
    stand_ins: NotRequired[list[str]]  # the features whose source ran, and not their machine code
    options: NotRequired[dict[str, str]]  # CMake's
    packages: NotRequired[dict[str, str]]  # the versions of those that decide what is built
    runner: NotRequired[str]  # a digest of the binary


class Loss(TypedDict):
    """Something that the baseline tested, and this run does not."""

    kernel: str  # with its path
    cause: str
    cases: list[str]
    accepted: bool


class TargetResults(TypedDict):
    environment: Environment
    cases: list[CaseRecord]
    selected: NotRequired[int]  # the cases that -k chose, in all shards together
    untestable_types: NotRequired[list[str]]  # those that nothing can decode
    untested: NotRequired[list[str]]  # kernels that the subject offers, and that have no cases
    untested_operations: NotRequired[list[str]]  # those in its sources that have no cases
    unrun_variants: NotRequired[dict[str, str]]  # declared kernels that it cannot run, and needs
    unguarded: NotRequired[list[str]]  # inputs whose alignment leaves room before the guard page
    lost: NotRequired[list[Loss]]
    accepted_outputs: NotRequired[list[str]]  # ids whose outputs are not the base's, by leave
    error: NotRequired[str]  # why the target did not run, or did not finish
    fixed: NotRequired[list[str]]  # ids that fail in the baseline and pass here


class KnownEntry(TypedDict):
    target: str
    kernel: str
    symptom: str
    when: list[str]
    # Families, or ids without their kernel. known.py has the rules.
    cases: NotRequired[list[str]]
    except_cases: NotRequired[list[str]]
    seed: NotRequired[int]
    on_other_seeds: NotRequired[list[str]]


class Unrun(TypedDict):
    """Lines that differ from the baseline's, and that no judged case ran."""

    file: str
    lines: list[int]


class Results(TypedDict):
    schema: int
    generator: str
    subject: str
    seed: int
    same_bits: bool  # whether the subject promises them on every target
    revision: str | None
    folder: NotRequired[str]  # of the sources; after a merge, all of them
    uncommitted: NotRequired[bool]  # whether the sources differ from the revision
    source_digest: str
    expression: str  # of -k
    shard: list[int]  # which, and of how many
    arguments: list[str]  # those that a rerun needs beside the target and -k
    known_failures: list[KnownEntry]
    targets: dict[str, TargetResults]
    left_out: NotRequired[dict[str, str]]  # why, for each chosen target that needs other hardware
    out_of_reach: NotRequired[list[str]]  # the parts of the subject that no target can run
    graph_remarks: NotRequired[list[str]]  # on the graphs of the tree's tests that are left out
    graph_errors: NotRequired[list[str]]  # what kept those from being judged
    unrun_changes: NotRequired[list[Unrun]]
    parts: NotRequired[int]  # how many results were merged into these


def subject_of(results: Results) -> type[Subject]:
    """A subject of a later release is taken to promise nothing."""
    return SUBJECTS.get(results["subject"], Subject)


def cases_of(results: Results) -> Iterator[tuple[str, CaseRecord]]:
    """Each with its target."""
    return ((target, case) for target, run in results["targets"].items() for case in run["cases"])


def kernel_of(case: CaseRecord) -> str:
    """The one that is at fault, if that is a reference."""
    if "failure" in case and "reference" in case["failure"]:
        return f"{case['op']}/{case['failure']['reference']}"
    return f"{case['op']}/{case['type']}"


def route_name(op: str, type_name: str, shape: Shape) -> str:
    """A kernel, and which of its paths a case takes."""
    path = shape.get("path") or (f"{shape['act']} activations" if "act" in shape else "")
    return f"{op}/{type_name}" + (f" ({path})" if path else "")


def route_of(case: CaseRecord) -> str:
    return route_name(case["op"], case["type"], case["shape"])


def dump_results(results: Results) -> bytes:
    signed = _SIGNATURE | dict(results) | _SIGNATURE
    try:
        return msgspec.json.format(msgspec.json.encode(signed), indent=0) + b"\n"
    except UnicodeError:  # a file's name need not be Unicode
        return json.dumps(signed, allow_nan=False).encode() + b"\n"


def load_results(path: Path) -> Results:
    """From the file, or from the folder that holds it."""
    path = path / FILE_NAME if path.is_dir() else path
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
        loaded = _parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except OverflowError as error:
        raise InputError(f"{path}: has a figure that is no number: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: truncated, or not JSON ({error})") from error
    if isinstance(loaded, dict) and loaded.get("schema", SCHEMA) != SCHEMA:
        raise InputError(f"{path}: schema {loaded['schema']!r} is unknown", "Upgrade crosslane.")
    if problem := next(_nonsense(loaded), None):
        raise InputError(f"{path}: not results of crosslane: {problem[:500]}")
    results: Results = loaded  # and not what msgspec made of it, which lacks the unknown fields
    return results


def _parse(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeError):  # this slower one takes names that are not Unicode
        return json.loads(content, parse_float=_finite, parse_constant=_finite)


def _finite(text: str) -> float:
    if abs(number := float(text)) < math.inf:
        return number
    raise OverflowError(text[:50])


def _nonsense(results: Results) -> Iterator[str]:
    """Where it departs from its types, or else holds what no run writes."""
    try:
        msgspec.convert(results, Results)
    except (msgspec.ValidationError, UnicodeError) as error:
        yield str(error)
        return
    shard = results["shard"]
    if len(shard) != 2 or not 1 <= shard[0] <= shard[1] <= _MAX_SHARDS:
        yield f"{shard} is no shard"
    if not results["targets"]:
        yield "it has no target"
    for target, case in cases_of(results):
        if problem := _case_problem(case):
            yield f"{case['id']} on {target} {problem}"


def _case_problem(case: CaseRecord) -> str | None:
    verdict, shape = case["verdict"], case["shape"]
    if verdict not in _VERDICTS:
        return f"has the unknown verdict '{verdict}'"
    has_failed, is_unsupported = verdict in _FAILED, verdict == _UNSUPPORTED
    if ("failure" in case) != has_failed or (is_unsupported and "reason" not in case):
        return "has a verdict that does not agree with its record"
    if has_failed and "k" not in shape and "blocks" not in shape:
        return "has no length in its shape"
    if str in map(type, map(shape.get, (*_SIZES, *declared_sizes(shape)))):
        return "has a size that is no number"
    return None
