"""Calls and replies as bytes. The structs are declared once, in native/runner/protocol.h."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from cffi import FFI

from crosslane.ops.call import Arithmetic, Call, Ending, Reply, Tensor
from crosslane.support.paths import native_dir

WALL_TO_CPU_TIME = 20


@functools.cache
def _declarations() -> tuple[Any, Any]:
    ffi = FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (native_dir() / "runner/protocol.h").read_text()))
    return ffi, ffi.dlopen(None)


def constant(name: str) -> int:
    return int(getattr(_declarations()[1], f"XL_{name}"))


def response_size() -> int:
    return int(_declarations()[0].sizeof("xl_response"))


def _pack(struct: str, **fields: object) -> bytes:
    ffi, _ = _declarations()
    return bytes(ffi.buffer(ffi.new(f"{struct} *", fields)))


def encode_request(
    call: Call,
    *,
    portable: bool = False,
    bare: bool = False,
    repeat: int = 1,
    cpu_seconds: float = 10,
    slots: Mapping[Tensor, int] = {},
    already_resident: frozenset[Tensor] = frozenset(),
) -> bytes:
    def spec(name: str, kind: str, role: str, slot: int, *shape: int, gap: int) -> bytes:
        rows, row_bytes, elements = shape
        return _pack(
            "xl_tensor_spec",
            name=name.encode(),
            type=kind.encode(),
            role=constant(role),
            slot=slot,
            rows=rows,
            row_elements=elements,
            row_bytes=row_bytes,
            stride=row_bytes + gap,
            slack=call.slack.get(name, 0),
        )

    milliseconds = min(int(1000 * cpu_seconds), 10**8)
    tensor_names = {tensor.name for tensor in call.inputs} | {"output"}
    header = _pack(
        "xl_request",
        magic=constant("MAGIC"),
        version=constant("VERSION"),
        op=call.op.encode(),
        path=call.path.encode(),
        tensor_count=len(call.inputs) + 1,
        placement=constant(f"GUARD_{call.guard.upper()}"),
        scratch_slack=max([0, *(call.slack[name] for name in call.slack.keys() - tensor_names)]),
        threads=call.threads,
        options=portable * constant("PORTABLE") | bare * constant("BARE"),
        repeat=repeat,
        cpu_milliseconds=milliseconds,
        wall_milliseconds=WALL_TO_CPU_TIME * milliseconds,
        parameters=call.parameters,
    )
    specs, payloads = [], []
    for tensor in call.inputs:
        role = "RESIDENT" if tensor in already_resident else "INPUT"
        shape = *tensor.data.shape, tensor.elements
        specs.append(
            spec(tensor.name, tensor.type, role, slots.get(tensor, 0), *shape, gap=tensor.gap)
        )
        if role == "INPUT":
            payloads.append(tensor.data.tobytes())
    out = call.output
    shape = out.rows, out.row_bytes, out.elements
    specs.append(spec("output", out.type, "OUTPUT", 0, *shape, gap=out.gap))
    return b"".join([header, *specs, *payloads])


class Response:
    """The fixed part of a response. Raises ValueError for bytes that are not one."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._fields = _declarations()[0].from_buffer("xl_response *", data)
        if (self._fields.magic, self._fields.version) != (constant("MAGIC"), constant("VERSION")):
            raise ValueError(f"it does not speak protocol version {constant('VERSION')}")
        self.ending = Ending(self._fields.status)
        self.payload_bytes: int = self._fields.payload_bytes
        self.restarted = bool(self._fields.restarted)

    def _text(self, name: str) -> str:
        text: bytes = _declarations()[0].string(getattr(self._fields, name))
        return text.decode(errors="replace").strip()

    def reply(self, payload: bytes, same_bits: bool) -> Reply:
        return Reply(
            ending=self.ending,
            output=payload,
            arithmetic=Arithmetic(self._text("activation"), self._text("accumulator"), same_bits),
            text=self._text("text"),
            layout=self._text("layout"),
            kernel=self._text("kernel"),
            entry=self._fields.entry,
            nanoseconds=self._fields.nanoseconds,
            signal=self._fields.signal,
            fault_pc=self._fields.fault_pc,
            fault_buffer=self._text("fault_buffer"),
            fault_offset=self._fields.fault_offset,
            fault_extent=self._fields.fault_extent,
        )
