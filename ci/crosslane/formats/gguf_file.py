"""The settings and the table of tensors in a GGUF file.

`gguf.GGUFReader` makes several arrays for each string, which takes many seconds for a real
vocabulary, and it trusts every count and type. This reader steps over the arrays instead.
"""

import math
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFValueType

from crosslane.formats.blocks import FORMATS

# In a whole file. Arrays within arrays count as keys.
_LIMITS = {"keys": 100_000, "strings": 4_000_000, "tensors": 100_000}
MAX_NESTING = 8
MAX_DIMENSIONS = 4
_MAX_NAME_BYTES = 256  # what is kept of a name
_DEFAULT_ALIGNMENT = 32
_SCALAR_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_U32, _U64 = struct.Struct("<I"), struct.Struct("<Q")
_INTEGERS = {
    kind: struct.Struct(f"<{code}")
    for kind, code in zip((0, 1, 2, 3, 4, 5, 10, 11), "BbHhIiQq", strict=True)
}

Setting = int | str


class MalformedError(Exception):
    pass


@dataclass(frozen=True)
class StoredTensor:
    name: str
    type: str
    block: int  # 0 for a type that `gguf` does not know
    size: int
    shape: tuple[int, ...]  # the length of a row comes first
    start: int

    @property
    def rows(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def row_bytes(self) -> int:
        return self.shape[0] // self.block * self.size if self.block else 0


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self.position = 0
        self._left = dict(_LIMITS)

    def skip(self, size: int) -> int:
        start, self.position = self.position, self.position + size
        if self.position > len(self._data):
            raise MalformedError(f"truncated: it ends inside its header, at byte {len(self._data)}")
        return start

    def number(self, form: struct.Struct) -> int:
        return int(form.unpack_from(self._data, self.skip(form.size))[0])

    def name(self) -> str:
        start = self.skip(self.number(_U64))
        end = min(self.position, start + _MAX_NAME_BYTES)
        return self._data[start:end].decode(errors="replace")

    def allow(self, count: int, what: str) -> range:
        self._left[what] -= count
        if self._left[what] < 0:
            raise MalformedError(
                f"it claims {count:,} {what}, and a file may have {_LIMITS[what]:,} in all"
            )
        return range(count)

    def skip_values(self, kind: int, count: int = 1, depth: int = 0) -> None:
        if kind in _SCALAR_BYTES:
            self.skip(count * _SCALAR_BYTES[kind])
        elif kind == GGUFValueType.STRING:
            for _ in self.allow(count, "strings"):
                self.skip(self.number(_U64))
        elif kind != GGUFValueType.ARRAY:
            raise MalformedError(f"its metadata has a value of the unknown type {kind}")
        elif depth == MAX_NESTING:
            raise MalformedError(f"its metadata is nested deeper than {MAX_NESTING} levels")
        else:
            for _ in self.allow(count, "keys") if depth else range(count):
                self.skip_values(self.number(_U32), self.number(_U64), depth + 1)


def read_header(data: mmap.mmap) -> tuple[dict[str, Setting], list[StoredTensor]]:
    """The whole numbers and texts of the metadata, and the tensors, which must lie in the file."""
    cursor = _Cursor(data)
    if not b"GGUF".startswith(data[:4]):
        raise MalformedError("not a GGUF file: it does not start with 'GGUF'")
    cursor.skip(4)
    version = cursor.number(_U32)
    if version and version % 2**24 == 0:
        raise MalformedError("it is big-endian, and every target is little-endian")
    if version not in (2, 3):
        raise MalformedError(f"it has GGUF version {version}; versions 2 and 3 can be read")
    tensors = cursor.allow(cursor.number(_U64), "tensors")
    settings = dict(_read_settings(cursor))
    alignment = int(settings.get("general.alignment", _DEFAULT_ALIGNMENT))
    listed = [_read_entry(cursor) for _ in tensors]
    base = cursor.position + -cursor.position % alignment
    for tensor in listed:
        end = base + tensor.start + tensor.rows * tensor.row_bytes
        if end > len(data):
            raise MalformedError(
                f"truncated: it has {len(data):,} bytes, and tensor {tensor.name!r} needs {end:,}"
            )
    return settings, [replace(tensor, start=base + tensor.start) for tensor in listed]


def _read_settings(cursor: _Cursor) -> Iterator[tuple[str, Setting]]:
    for _ in cursor.allow(cursor.number(_U64), "keys"):
        key, kind = cursor.name(), cursor.number(_U32)
        if key == "general.alignment":
            if kind != GGUFValueType.UINT32 or (alignment := cursor.number(_U32)).bit_count() != 1:
                raise MalformedError("general.alignment is not a 32-bit power of two")
            yield key, alignment
        elif kind in _INTEGERS:
            yield key, cursor.number(_INTEGERS[kind])
        elif kind == GGUFValueType.STRING:
            yield key, cursor.name()
        else:
            cursor.skip_values(kind)


def _read_entry(cursor: _Cursor) -> StoredTensor:
    name, dimensions = cursor.name(), cursor.number(_U32)
    if dimensions > MAX_DIMENSIONS:
        raise MalformedError(f"tensor {name!r} has {dimensions} dimensions, not {MAX_DIMENSIONS}")
    shape = tuple(cursor.number(_U64) for _ in range(dimensions)) or (1,)
    kind, block, size = _describe_type(cursor.number(_U32))
    if block and shape[0] % block:
        raise MalformedError(f"tensor {name!r} has rows of {shape[0]}, not whole {kind} blocks")
    return StoredTensor(name, kind, block, size, shape, cursor.number(_U64))


def _describe_type(number: int) -> tuple[str, int, int]:
    try:
        kind = GGMLQuantizationType(number)
    except ValueError:
        return f"type {number}", 0, 0
    name = kind.name.lower().replace("_k", "_K")
    known = FORMATS.get(name)  # `gguf` has the wrong size for q8_1
    return (name, known.block, known.size) if known else (name, *GGML_QUANT_SIZES[kind])
