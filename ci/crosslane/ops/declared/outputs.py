"""The outputs of a declared function that count, and how far each may be from the reference's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.arguments import ELEMENTS, Role
from crosslane.config.functions.signature import RESULT, RETURNED
from crosslane.ops.call import Call
from crosslane.ops.declared.calls import function_of, sizes_of
from crosslane.ops.declared.values import dtype_of, numbers_of, spacing

NULL = -(2**63)  # as an offset


def _whole(call: Call, content: bytes) -> list[NDArray[Any]]:
    elements = (ELEMENTS[output.type] for output in call.outputs)
    pairs = zip(elements, call.split(content), strict=True)
    return [numbers_of(element, np.frombuffer(part, dtype_of(element))) for element, part in pairs]


def counted_outputs(call: Call, content: bytes, by: bytes | None = None) -> list[NDArray[Any]]:
    """Without scratch, and what lies past a `valid` count. Those counts are taken from `by`."""
    function, outputs = function_of(call), _whole(call, content)
    for index, one in enumerate(function.outputs):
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


def bounds(call: Call, index: int, right: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of an output of floats. A value that is not finite must be met exactly."""
    terms = function_of(call).tolerance_at(sizes_of(call))
    finite = np.where(np.isfinite(right), right, 0)
    total = terms.get("absolute", 0) + terms.get("relative", 0) * np.abs(finite)
    if "ulps" in terms:
        total = total + terms["ulps"] * spacing(ELEMENTS[call.outputs[index].type], finite)
    return np.where(np.isfinite(right), total, 0)


def as_text(number: Any, type_name: str) -> str:
    if ELEMENTS[type_name].is_float:
        return format(number, ".17g" if ELEMENTS[type_name].bytes == 8 else ".9g")
    return "NULL" if int(number) == NULL else str(number)
