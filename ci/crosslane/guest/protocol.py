"""Calls and replies as bytes. The structs are declared once, in native/runner/protocol.h.

The host holds everything in little-endian form. This is the one place that converts for a guest.
"""

import functools
import re
import struct
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from cffi import FFI

from crosslane.arch import ARCHITECTURES, GENERIC
from crosslane.config.functions.elements import ELEMENTS
from crosslane.formats.blocks import FORMATS, Bytes
from crosslane.formats.byte_order import ByteOrder, in_byte_order, reversal
from crosslane.guest.junk import Junk, junk_for
from crosslane.ops.call import (
    MATRIX,
    Arithmetic,
    Call,
    Ending,
    Output,
    Reply,
    Tensor,
    shape_of,
    strides_of,
)
from crosslane.ops.description import Description
from crosslane.ops.registry import OPS
from crosslane.support.paths import native_dir

WALL_TO_CPU_TIME = 20
_VERSION_1_PARAMETERS = 8
PRESETS_SINCE = 3  # the version whose requests have presets and junk


@functools.cache
def _declarations() -> tuple[Any, Any]:
    ffi = FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (native_dir() / "runner/protocol.h").read_text()))
    return ffi, ffi.dlopen(None)


@functools.cache
def constant(name: str) -> int:
    return int(getattr(_declarations()[1], f"XL_{name}"))


@functools.cache
def response_size() -> int:
    return int(_declarations()[0].sizeof("xl_response"))


def is_spoken(version: int) -> bool:
    return 1 <= version <= constant("VERSION")


@functools.cache
def _reversal(name: str) -> Any:
    ffi, _ = _declarations()
    numbers = []
    for _, field in ffi.typeof(name).fields:
        size = ffi.sizeof(field.type.item if field.type.kind == "array" else field.type)
        numbers += [(field.offset + at, size) for at in range(0, ffi.sizeof(field.type), size)]
    return reversal(ffi.sizeof(name), numbers)


def _guest_struct(name: str, data: bytes, order: ByteOrder) -> bytes:
    return data if order == "little" else bytes(np.frombuffer(data, np.uint8)[_reversal(name)])


def guest_rows(tensor: Tensor | Output, data: Bytes, order: ByteOrder, tile: int = 1) -> Bytes:
    """To the guest's form, or back. A type that only the subject knows stays as it was made."""
    if order == "big" and (element := ELEMENTS.get(tensor.type)):
        return np.ascontiguousarray(data).view(f"u{element.bytes}").byteswap().view(np.uint8)
    row = FORMATS.get(tensor.type)
    is_known = row is not None and tensor.row_bytes * row.block == tensor.elements * row.size
    return in_byte_order(tensor.type, data, order, tile) if is_known else data


def convert_outputs(call: Call, payload: bytes, order: ByteOrder) -> bytes:
    """To the guest's form, or back."""
    if order == "little" or not payload:
        return payload
    tile = OPS[call.op].output_tile if call.op in OPS else 1
    parts = (np.frombuffer(part, np.uint8) for part in call.split(payload))
    return b"".join(
        guest_rows(*pair, order, tile).tobytes() for pair in zip(call.outputs, parts, strict=True)
    )


def _pack(name: str, order: ByteOrder, /, **fields: object) -> bytes:
    ffi, _ = _declarations()
    return _guest_struct(name, bytes(ffi.buffer(ffi.new(f"{name} *", fields))), order)


def _spec(
    version: int, order: ByteOrder, tensor: Tensor | Output, role: int, slot: int, slack: int
) -> bytes:
    sizes = tensor.rows, tensor.elements, tensor.row_bytes, tensor.gap
    return _spec_of(
        version, order, (tensor.type, *sizes, tensor.view, tensor.name), role, slot, slack
    )


@functools.lru_cache(maxsize=4096)  # packing takes longer than a small call
def _spec_of(
    version: int, order: ByteOrder, fields: tuple[Any, ...], role: int, slot: int, slack: int
) -> bytes:
    tensor = Output(*fields)
    name, kind, strides = tensor.name.encode(), tensor.type.encode(), strides_of(tensor)
    if version == 1:
        matrix = tensor.rows, tensor.elements, tensor.row_bytes, strides[1]
        return struct.pack("<24s24s7I", name, kind, role, slot, *matrix, slack)
    layout = {"shape": shape_of(tensor), "strides": strides, "row_bytes": tensor.row_bytes}
    return _pack(
        "xl_tensor_spec", order, name=name, type=kind, role=role, slot=slot, slack=slack, **layout
    )


def _header_of_version_1(call: Call, header: bytes) -> bytes:
    """It ends after fewer parameters."""
    has_views = any(tensor.view != MATRIX for tensor in call.tensors)
    if has_views or call.more_outputs or len(call.parameters) > _VERSION_1_PARAMETERS:
        raise ValueError("protocol version 1 cannot express this call")
    return header[: -8 * (constant("MAX_PARAMETERS") - _VERSION_1_PARAMETERS)]


def encode_request(
    call: Call,
    *,
    version: int | None = None,
    order: ByteOrder = "little",
    portable: bool = False,
    bare: bool = False,
    cold: bool = False,
    flags: Collection[str] = (),
    preset: bytes | None = None,
    junk: Junk | None = None,
    repeat: int = 1,
    cpu_seconds: float = 10,
    slots: Mapping[Tensor, int] = {},
    already_resident: frozenset[Tensor] = frozenset(),
) -> bytes:
    version = version or constant("VERSION")
    bare = bare and version > 1  # version 1 takes any option to mean the portable tier
    milliseconds = min(int(1000 * cpu_seconds), 10**8)
    tensor_names = {tensor.name for tensor in call.tensors}
    op, path = (
        ("function", call.declared.entry(call.type)) if call.declared else (call.op, call.path)
    )
    options = {"PORTABLE": portable, "BARE": bare, "COLD": cold, "PRESET": preset is not None}
    options |= dict.fromkeys(flags, True)
    header = _pack(
        "xl_request",
        order,
        magic=constant("MAGIC"),
        version=version,
        op=op.encode(),
        path=path.encode(),
        tensor_count=len(call.tensors),
        placement=constant(f"GUARD_{call.guard.upper()}"),
        scratch_slack=max([0, *(call.slack[name] for name in call.slack.keys() - tensor_names)]),
        threads=call.threads,
        options=sum(constant(name) for name, is_on in options.items() if is_on),
        repeat=repeat,
        cpu_milliseconds=milliseconds,
        wall_milliseconds=WALL_TO_CPU_TIME * milliseconds,
        parameters=call.parameters,
        **(junk or junk_for(call, portable=portable))._asdict(),
    )
    if version < PRESETS_SINCE:
        header = header[: -8 * len(Junk._fields)]
    if version == 1:
        header = _header_of_version_1(call, header)
    sent = [tensor for tensor in call.inputs if tensor not in already_resident]
    places = [("INPUT" if one in sent else "RESIDENT", slots.get(one, 0)) for one in call.inputs]
    places += [("OUTPUT", 0)] * len(call.outputs)
    specs = (
        _spec(version, order, tensor, constant(role), slot, call.slack.get(tensor.name, 0))
        for tensor, (role, slot) in zip(call.tensors, places, strict=True)
    )
    rows = (guest_rows(tensor, tensor.data, order).tobytes() for tensor in sent)
    return b"".join([header, *specs, *rows, convert_outputs(call, preset or b"", order)])


class Response:
    """The fixed part of a response. Raises ValueError for bytes that are not one."""

    def __init__(self, data: bytes) -> None:
        is_big = data[:4] == constant("MAGIC").to_bytes(4, "big")
        self.order: ByteOrder = "big" if is_big else "little"
        self._data = _guest_struct("xl_response", data, self.order)
        self._fields = _declarations()[0].from_buffer("xl_response *", self._data)
        self.version: int = self._fields.version
        if self._fields.magic != constant("MAGIC") or not is_spoken(self.version):
            raise ValueError(f"it speaks no protocol version up to {constant('VERSION')}")
        self.ending = Ending(self._fields.status)
        self.payload_bytes: int = self._fields.payload_bytes
        self.restarted = bool(self._fields.restarted)

    def _text(self, name: str) -> str:
        text: bytes = _declarations()[0].string(getattr(self._fields, name))
        return text.decode(errors="replace").strip()

    def reply(self, payload: bytes, preset: bytes, said: Description) -> Reply:
        arch = ARCHITECTURES.get(said.arch)
        flushes = arch is not None and arch.flushes_subnormals and said.tier != GENERIC
        return Reply(
            ending=self.ending,
            output=payload,
            preset=preset,
            arithmetic=Arithmetic(
                self._text("activation"), self._text("accumulator"), said.same_bits, flushes=flushes
            ),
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
