"""A call as an entry of the manifest and one member for each input."""

import math
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
from msgspec.structs import asdict

from crosslane.config.functions.signature import MAX_BYTES, Function
from crosslane.config.functions.sizes import nearest
from crosslane.formats.blocks import FORMATS, Bytes
from crosslane.guest.protocol import constant
from crosslane.ops.call import Arithmetic, Call, Output, Tensor, shape_of, strides_of
from crosslane.ops.declared.calls import given_of, make_call, sizes_of
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers, Undefined, each_of
from crosslane.ops.registry import expect, op_of, work_of
from crosslane.support.vocabulary import GRAPH
from crosslane.tools.replay.archive import Archive
from crosslane.tools.replay.manifest import CallEntry

MAX_ELEMENTS = 2**24
MAX_WORK = 2**25
_MAX_GRAPH_WORK = 2**28
# What the oracle raises when a call, or what a runner declares of it, makes no sense.
NONSENSE = ArithmeticError, AssertionError, LookupError, NotImplementedError, TypeError, ValueError


def store_call(call: Call) -> tuple[CallEntry, dict[str, bytes]]:
    members = {}
    for index, tensor in enumerate(call.inputs):
        members[f"inputs/{index}.bin"] = tensor.data.tobytes()
        if tensor.decoded is not None:
            members[f"inputs/{index}.decoded.bin"] = tensor.decoded.astype("<f4").tobytes()
    for index, right in enumerate(each_of(call.answer(Arithmetic())) if call.answer else ()):
        if isinstance(right, Numbers):
            both = np.stack([right.values.ravel(), right.bounds.ravel()])
            members[f"answer/{index}.numbers.bin"] = both.astype("<f8").tobytes()
        elif isinstance(right, LegalBytes):
            members[f"answer/{index}.bytes.bin"] = right.alternatives[0].tobytes()
    return msgspec.convert(call, CallEntry, from_attributes=True), members


def load_call(archive: Archive, entry: CallEntry) -> Call:
    if entry.declared:
        return _load_declared(archive, entry, entry.declared)
    if max(len(entry.op), len(entry.type)) >= constant("NAME_BYTES"):
        archive.refuse("the name of its operation or type is too long")
    for problem in _problems([*entry.inputs, entry.output, *entry.more_outputs]):
        archive.refuse(problem)
    if entry.op == GRAPH:
        return _load_graph(archive, entry)
    inputs = tuple(_load_tensor(archive, *numbered) for numbered in enumerate(entry.inputs))
    call = replace(Call(**asdict(entry)), inputs=inputs)
    try:
        shapes = [(output.rows, output.elements) for output in call.outputs]
        if op_of(call).output_shapes(call) != shapes or not all(map(_fits_format, call.outputs)):
            archive.refuse("the shape of its output does not follow from its inputs")
        if _is_oversized(call):
            archive.refuse("its call is oversized")
        expect(call, Arithmetic(activation="f32"))
    except NONSENSE as error:
        archive.refuse(f"its call is no {call.op} that crosslane can judge ({error!r})")
    return call


def _load_graph(archive: Archive, entry: CallEntry) -> Call:
    """Only the runner reads the graph, and the answer is the stored one."""
    outputs = entry.output, *entry.more_outputs
    if len(entry.parameters) != 1 or not 0 < entry.parameters[0] <= _MAX_GRAPH_WORK:
        archive.refuse("its call is oversized")
    if any(one.type == "f32" and not _fits_format(one) for one in outputs):
        archive.refuse("the shape of its output is impossible")
    expected = tuple(_load_answer(archive, *numbered) for numbered in enumerate(outputs))
    inputs = _plain_inputs(archive, entry)
    return replace(Call(**asdict(entry)), inputs=inputs, answer=lambda _: expected)


def _load_answer(archive: Archive, index: int, output: Output) -> Expectation:
    size = output.rows * output.row_bytes
    if (name := f"answer/{index}.numbers.bin") in archive.sizes and output.type == "f32":
        values, bounds = np.frombuffer(_exactly(archive, name, 4 * size), "<f8").reshape(2, -1)
        return Numbers(values, bounds)
    if (name := f"answer/{index}.bytes.bin") in archive.sizes:
        return LegalBytes(
            (np.frombuffer(_exactly(archive, name, size), np.uint8),), output.row_bytes
        )
    return Undefined("the call no longer crashes, but the bundle holds no right output")


def _plain_inputs(archive: Archive, entry: CallEntry) -> tuple[Tensor, ...]:
    return tuple(
        Tensor(one.name, one.type, _rows(archive, at, one), one.elements, one.gap, view=one.view)
        for at, one in enumerate(entry.inputs)
    )


def _load_declared(archive: Archive, entry: CallEntry, function: Function) -> Call:
    """It must be the very call that its declaration makes of its scalars and buffers."""
    if sum(one.rows * one.row_bytes for one in entry.inputs) > 2 * MAX_BYTES:
        archive.refuse("its tensors are oversized")
    try:
        function.check()
        stored = replace(Call(**asdict(entry)), inputs=_plain_inputs(archive, entry))
        if nearest(function, sizes := sizes_of(stored)) != sizes:
            archive.refuse("its sizes are not among the declared ones")
        call = make_call(function, entry.type, given := given_of(stored))
        counts = [(len(given.buffers[one.name]), one.count(sizes)) for one in function.inputs]
        if store_call(call)[0] != entry or any(found != due for found, due in counts):
            archive.refuse("its tensors do not follow from its declaration")
    except NONSENSE as error:
        archive.refuse(f"its call does not fit its declaration ({error!r})")
    return call


def _problems(tensors: list[Output]) -> Iterator[str]:
    if len(tensors) > constant("MAX_TENSORS"):
        yield "its call has too many tensors"
    extent = 0
    for one in tensors:
        if not (one.elements and one.row_bytes):
            yield f"{one.name} is empty"
        splits_blocks = one.view.splits_rows and one.row_bytes % one.elements
        is_ordered = sorted(one.view.order) == [0, 1, 2, 3]
        if splits_blocks or not is_ordered or one.rows % math.prod(one.view.planes):
            yield f"the shape of {one.name} is impossible"
        extent += max(map(math.prod, zip(shape_of(one), strides_of(one), strict=True)))
    if sum(one.rows * one.elements for one in tensors) > MAX_ELEMENTS:
        yield f"its tensors are oversized: the limit is {MAX_ELEMENTS:,} elements"
    if extent > 8 * MAX_ELEMENTS:
        yield "its tensors are oversized"


def _fits_format(tensor: Output) -> bool:
    known = FORMATS.get(tensor.type)
    if known is None:
        return False
    is_whole = not (tensor.elements % known.block or tensor.rows % known.interleaved)
    return is_whole and known.row_bytes(tensor.elements) == tensor.row_bytes


def _is_oversized(call: Call) -> bool:
    """Small inputs can still ask much of the oracle: by broadcasting, or by their parameters."""
    if max(t.rows for t in call.tensors) * max(t.elements for t in call.tensors) > MAX_WORK:
        return True
    return max(work_of(call), op_of(call).oracle_work(call)) > MAX_WORK


def _exactly(archive: Archive, name: str, size: int) -> bytes:
    content = archive.read(name, size)
    if len(content) < size:
        archive.refuse(f"{name} is truncated: {len(content):,} of {size:,} bytes")
    return content


def _rows(archive: Archive, index: int, entry: Output) -> Bytes:
    content = _exactly(archive, f"inputs/{index}.bin", entry.rows * entry.row_bytes)
    return np.frombuffer(content, np.uint8).reshape(entry.rows, entry.row_bytes)


def _load_tensor(archive: Archive, index: int, entry: Output) -> Tensor:
    rows, decoded, data = entry.rows, None, _rows(archive, index, entry)
    if (name := f"inputs/{index}.decoded.bin") in archive.sizes:
        values = np.frombuffer(_exactly(archive, name, 4 * rows * entry.elements), np.float32)
        decoded = values.reshape(rows, -1)
    elif not _fits_format(entry):
        archive.refuse(f"the shape of {entry.name} does not fit the type {entry.type}")
    view = entry.view
    return Tensor(entry.name, entry.type, data, entry.elements, entry.gap, decoded, view=view)
