"""A call's tensors and its right answer, as C."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from more_itertools import constrained_batches
from numpy.typing import NDArray

from crosslane.arch import Arch
from crosslane.formats.blocks import Bytes
from crosslane.guest.protocol import guest_rows
from crosslane.ops.call import Call, Output, Tensor, shape_of, strides_of
from crosslane.ops.oracle.activations import POISON
from crosslane.ops.oracle.expectation import LegalBytes, Numbers
from crosslane.ops.registry import op_of

GAP = -1  # the bound of what lies between the rows of an output
_WIDTH = 96
_READABLE = {"f32": ("float", "<f4"), "i32": ("int32_t", "<i4"), "i64": ("int64_t", "<i8")}


@dataclass(frozen=True)
class Placed:
    initializer: str  # of an xl_tensor
    array: str  # the name of an input's data


def identifier(tensor: Tensor | Output, what: str) -> str:
    return f"{re.sub(r'[^0-9A-Za-z]', '_', tensor.name)}_{what}"


def _offsets(tensor: Tensor | Output) -> NDArray[np.intp]:
    """Where each byte of its rows lies in memory."""
    shape, strides = shape_of(tensor), strides_of(tensor)
    pieces = shape[0] if strides[0] else 1
    axes = [
        np.arange(size) * stride for size, stride in zip((pieces, *shape[1:]), strides, strict=True)
    ]
    return np.ravel(sum(np.ix_(*axes[::-1], np.arange(tensor.row_bytes // pieces))))


def has_gaps(tensor: Tensor | Output) -> bool:
    offsets = _offsets(tensor)
    return bool(offsets.max(initial=-1) >= offsets.size)


def _in_memory(
    tensor: Tensor | Output, rows: NDArray[Any], gap: float, unit: int = 1
) -> NDArray[Any]:
    """Each item of `rows` stands for `unit` bytes."""
    places = _offsets(tensor)[::unit] // unit
    image = np.full(places.max() + 1, gap, rows.dtype)
    image[places] = rows.ravel()
    return image


def placed(call: Call, tensor: Tensor | Output) -> Placed:
    shape, strides, offsets = shape_of(tensor), strides_of(tensor), _offsets(tensor)
    size, is_packed = offsets.max(initial=-1) + 1, (offsets == np.arange(offsets.size)).all()
    lines = (
        f'{{{{"{tensor.name}", "{tensor.type}", .shape = {braces(shape)}, '
        f".strides = {braces(strides)},",
        f" .row_bytes = {tensor.row_bytes}, .is_packed = {str(is_packed).lower()}}},",
        f".elements = {shape[0]}, .rows = {shape[1]}, .stride = {strides[1]}, "
        f".buffer = {{allocate({size}, {call.slack.get(tensor.name, 0)}), {size}}}}}",
    )
    array = identifier(tensor, f"{call.inputs.index(tensor)}") if isinstance(tensor, Tensor) else ""
    return Placed("\n         ".join(lines), array)


def input_array(tensor: Tensor, name: str, arch: Arch) -> str:
    """Numbers where C can spell every one, and else bytes."""
    if tensor.type in _READABLE:
        kind, unit = _READABLE[tensor.type]
        values = _in_memory(tensor, tensor.data, POISON)
        is_aligned = not any(stride % np.dtype(unit).itemsize for stride in strides_of(tensor))
        if is_aligned and not np.isnan(np.frombuffer(tensor.data.tobytes(), unit)).any():
            return array(kind, name, values.view(unit))
    image = _in_memory(tensor, guest_rows(tensor, tensor.data, arch.byte_order), POISON)
    return f"// {tensor.type}, as the bytes lie in memory\n{array('uint8_t', name, image)}"


def number_arrays(output: Output, numbers: Numbers) -> Iterator[str]:
    for what, items, gap in ("expected", numbers.values, 0), ("bound", numbers.bounds, GAP):
        reals = np.broadcast_to(items, numbers.values.shape).astype(np.float64)
        yield array("double", identifier(output, what), _in_memory(output, reals, gap, 4))


def legal_array(call: Call, output: Output, legal: LegalBytes, arch: Arch) -> tuple[str, int]:
    """And how many outputs it holds."""

    def image(choice: Bytes) -> bytes:
        rows = choice.reshape(output.rows, -1)
        rows = guest_rows(output, rows, arch.byte_order, op_of(call).output_tile)
        return _in_memory(output, rows, POISON).tobytes()

    images = dict.fromkeys(map(image, legal.alternatives))
    joined = np.frombuffer(b"".join(images), np.uint8)
    return array("uint8_t", identifier(output, "legal"), joined), len(images)


def literal(number: object) -> str:
    if isinstance(number, np.uint8):
        return f"{number:#04x}"
    if isinstance(number, np.int64) and number == np.iinfo(np.int64).min:
        return "INT64_MIN"
    text = str(number)
    if isinstance(number, np.float32):
        text += "f"
    elif isinstance(number, np.uint64):
        text += "u"
    return re.sub("nanf?", "NAN", re.sub("inff?", "INFINITY", text))


def braces(numbers: Any) -> str:
    return f"{{{', '.join(map(literal, numbers))}}}"


def array(kind: str, name: str, items: NDArray[Any]) -> str:
    """Runs of zeros, which shrinking leaves, are left to the compiler."""
    words, expected = [], 0
    if len(items) > 16 and items.tobytes() == items[:1].tobytes() * len(items):
        return f"static const {kind} {name}[] = {{[0 ... {len(items) - 1}] = {literal(items[0])}}};"
    for start in range(0, len(items), 16):
        if any((some := items[start : start + 16]).tobytes()):
            first, *rest = map(literal, some)
            words += [f"[{start}]={first}" if start != expected else first, *rest]
            expected = start + 16
    head = f"static const {kind} {name}[{len(items)}] = {{"
    if not len(items):
        return f"{head}}};"
    if len(words) < 4:
        return f"{head}{', '.join(words) or 0}}};"
    lines = constrained_batches(words, _WIDTH, get_len=lambda word: len(word) + 2)
    return "\n".join([head, *(f"    {', '.join(line)}," for line in lines), "};"])
