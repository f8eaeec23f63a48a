"""The outputs of a declared function that count, and how far each may be from the reference's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.elements import COMPLEX, ELEMENTS
from crosslane.config.functions.signature import INTEGERS, RESULT, RETURNED
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.call import Call
from crosslane.ops.declared.calls import function_of, sizes_of
from crosslane.ops.declared.values import dtype_of, numbers_of, spacing

NULL = -(2**63)  # as an offset


def _whole(call: Call, content: bytes) -> list[NDArray[Any]]:
    elements = (ELEMENTS[output.type] for output in call.outputs)
    pairs = zip(elements, call.split(content), strict=True)
    return [numbers_of(element, np.frombuffer(part, dtype_of(element))) for element, part in pairs]


def _columns(one: Argument, sizes: Sizes) -> tuple[NDArray[np.int64], int]:
    """How far each element lies past the end of its row, and how long the padding is."""
    assert one.padding
    parts = one.padding.start, one.padding.stride, one.padding.row, one.padding.length
    start, stride, row, length = (part.value(sizes) for part in parts)
    places = np.arange(one.count(sizes)) - start
    return np.where(places < 0, length, places % max(stride, 1) - row), length


def padding_mask(one: Argument, sizes: Sizes) -> NDArray[np.bool_]:
    """The elements that a variant may write as it likes."""
    columns, length = _columns(one, sizes)
    return np.asarray((columns >= 0) & (columns < length))


def buffer_at(call: Call, index: int) -> Argument | None:
    """Of that output. None for the return value."""
    outputs = function_of(call).outputs
    return outputs[index] if index < len(outputs) else None


def counted_outputs(call: Call, content: bytes, by: bytes | None = None) -> list[NDArray[Any]]:
    """Without scratch, and what lies past a `valid` count. Padding is zeros.

    Those counts are taken from `by`.
    """
    function, outputs = function_of(call), _whole(call, content)
    for index, one in enumerate(function.outputs):
        if one.padding and one.pad_length(sizes_of(call)):
            outputs[index] = np.where(padding_mask(one, sizes_of(call)), 0, outputs[index])
        if one.role is Role.SCRATCH:
            outputs[index] = outputs[index][:0]
        elif one.valid:
            named = zip(call.outputs, _whole(call, by or content), strict=True)
            said = {out.name: int(v[0]) for out, v in named if v.size == 1 and v.dtype.kind != "f"}
            try:
                count = one.valid.value({RESULT: said.get(RETURNED, 0), **said, **sizes_of(call)})
            except ArithmeticError:
                continue
            outputs[index] = outputs[index][: max(count, 0)]
    return outputs


def canonical(call: Call, content: bytes) -> bytes:
    """The payload of a NaN is no contract."""
    parts = counted_outputs(call, content) if content else []
    plain = (np.where(np.isnan(p), np.nan, p) if p.dtype.kind == "f" else p for p in parts)
    return b"".join(part.tobytes() for part in plain)


def _is_complex(call: Call, index: int) -> bool:
    own = buffer_at(call, index)
    return own.is_complex if own else function_of(call).returns in COMPLEX


def bounds(call: Call, index: int, right: NDArray[Any]) -> NDArray[np.float64]:
    """No tolerance covers an input, a gap between rows, a lone integer or what is not finite."""
    own = buffer_at(call, index)
    allowed = _tolerated(call, index, right)
    is_lone = not (own and own.length) and not ELEMENTS[call.outputs[index].type].is_float
    if is_lone or (own and own.has_writable_pad):
        return np.zeros(right.shape)
    if own and own.padding and allowed.any():
        return np.where(_columns(own, sizes_of(call))[0][: len(right)] < 0, allowed, 0)
    return allowed


def _tolerated(call: Call, index: int, right: NDArray[Any]) -> NDArray[np.float64]:
    terms, output = function_of(call).tolerance_at(sizes_of(call)), call.outputs[index]
    if not ELEMENTS[output.type].is_float:
        return np.full(right.shape, terms.get(INTEGERS, 0), np.float64)
    finite = np.where(np.isfinite(right), right, 0)
    if _is_complex(call, index) and not len(finite) % 2:  # one part may cancel
        finite = np.repeat(np.hypot(finite[::2], finite[1::2]), 2)
    total = terms.get("absolute", 0) + terms.get("relative", 0) * np.abs(finite)
    if "ulps" in terms:
        total = total + terms["ulps"] * spacing(ELEMENTS[output.type], finite)
    return np.where(np.isfinite(right), total, 0)


def as_text(number: Any, type_name: str) -> str:
    if ELEMENTS[type_name].is_float:
        return format(number, ".17g" if ELEMENTS[type_name].bytes == 8 else ".9g")
    return "NULL" if int(number) == NULL else str(number)
