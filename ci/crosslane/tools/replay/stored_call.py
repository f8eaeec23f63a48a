"""A call as an entry of the manifest and one member for each input."""

from dataclasses import asdict
from typing import cast

import numpy as np

from crosslane.ops.call import Arithmetic, Call, Output, Tensor
from crosslane.ops.registry import OPS, expect, work_of
from crosslane.tools.replay.archive import Archive
from crosslane.tools.replay.manifest import CallEntry, TensorEntry, fits_its_format

MAX_WORK = 2**25
# What the oracle raises when a call, or what a runner declares of it, makes no sense.
NONSENSE = (
    ArithmeticError,
    AssertionError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
)


def store_call(call: Call) -> tuple[CallEntry, dict[str, bytes]]:
    inputs: list[TensorEntry] = []
    members = {}
    for index, tensor in enumerate(call.inputs):
        inputs.append(
            {
                "name": tensor.name,
                "type": tensor.type,
                "rows": tensor.rows,
                "elements": tensor.elements,
                "row_bytes": tensor.data.shape[1],
                "gap": tensor.gap,
            }
        )
        members[f"inputs/{index}.bin"] = tensor.data.tobytes()
        if tensor.decoded is not None:
            members[f"inputs/{index}.decoded.bin"] = tensor.decoded.astype("<f4").tobytes()
    entry: CallEntry = {
        "op": call.op,
        "type": call.type,
        "inputs": inputs,
        "output": cast(TensorEntry, {"name": "output", **asdict(call.output)}),
        "parameters": list(call.parameters),
        "path": call.path,
        "threads": call.threads,
        "guard": call.guard,
        "slack": dict(call.slack),
    }
    return entry, members


def load_call(archive: Archive, entry: CallEntry) -> Call:
    out = entry["output"]
    call = Call(
        op=entry["op"],
        type=entry["type"],
        inputs=tuple(_load_tensor(archive, *numbered) for numbered in enumerate(entry["inputs"])),
        output=Output(out["type"], out["rows"], out["elements"], out["row_bytes"], out["gap"]),
        parameters=tuple(entry["parameters"]),
        path=entry["path"],
        threads=entry["threads"],
        guard=entry["guard"],
        slack=entry["slack"],
    )
    try:
        if OPS[call.op].output_shape(call) != (out["rows"], out["elements"]) or not fits_its_format(
            out
        ):
            archive.refuse("the shape of its output does not follow from its inputs")
        if _is_oversized(call):
            archive.refuse("its call is oversized")
        expect(call, Arithmetic(activation="f32"))
    except NONSENSE as error:
        archive.refuse(f"its call is no {call.op} that crosslane can judge ({error!r})")
    return call


def _is_oversized(call: Call) -> bool:
    """Small inputs can still ask much of the oracle: by broadcasting, or by their parameters."""
    tensors: list[Tensor | Output] = [*call.inputs, call.output]
    if max(t.rows for t in tensors) * max(t.elements for t in tensors) > MAX_WORK:
        return True
    return max(work_of(call), OPS[call.op].oracle_work(call)) > MAX_WORK


def _load_tensor(archive: Archive, index: int, entry: TensorEntry) -> Tensor:
    def exactly(name: str, size: int) -> bytes:
        content = archive.read(name, size)
        if len(content) < size:
            archive.refuse(f"{name} is truncated: {len(content):,} of {size:,} bytes")
        return content

    rows, decoded = entry["rows"], None
    data = np.frombuffer(exactly(f"inputs/{index}.bin", rows * entry["row_bytes"]), np.uint8)
    if (name := f"inputs/{index}.decoded.bin") in archive.sizes:
        values = np.frombuffer(exactly(name, 4 * rows * entry["elements"]), np.float32)
        decoded = values.reshape(rows, -1)
    elif not fits_its_format(entry):
        archive.refuse(f"the shape of {entry['name']} does not fit the type {entry['type']}")
    data = data.reshape(rows, -1)
    return Tensor(entry["name"], entry["type"], data, entry["elements"], entry["gap"], decoded)
