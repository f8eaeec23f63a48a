"""A call of a declared function.

Its inputs are the buffers that it reads, then one tensor with a word for each scalar. Its outputs
are the buffers that it writes, then what it returns.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.elements import ELEMENTS, Element
from crosslane.config.functions.signature import RETURNED, SCALARS, Function
from crosslane.config.functions.sizes import Sizes, least, nearest
from crosslane.ops.call import Call, Output, Tensor
from crosslane.ops.declared.values import Raw, dtype_of, numbers_of

_SHOWN = 8  # of the values of a buffer


@dataclass(frozen=True)
class CallValues:
    """All that makes a call."""

    scalars: Mapping[str, Any]  # with the sizes
    buffers: Mapping[str, Raw]
    guard: str = "end"
    offsets: Mapping[str, int] = field(default_factory=dict)  # in bytes, from the guard page


def _word(one: Argument) -> np.dtype[Any]:
    if one.element.is_float:
        return np.dtype("<f8")
    return np.dtype("<i8" if one.element.least else "<u8")


def _output(name: str, element: Element, count: int) -> Output:
    return Output(element.name, 1, count, count * element.bytes, name=name)


def make_call(function: Function, variant: str, given: CallValues) -> Call:
    def tensor(name: str, type_name: str, content: bytes, count: int) -> Tensor:
        return Tensor(name, type_name, np.frombuffer(content, np.uint8)[None], count)

    scalars, raws = given.scalars, given.buffers
    words = b"".join(np.array(scalars[one.name], _word(one)).tobytes() for one in function.scalars)
    inputs = [
        tensor(one.name, one.element.name, raws[one.name].tobytes(), len(raws[one.name]))
        for one in function.inputs
    ]
    inputs.append(tensor(SCALARS, "u64", words, len(function.scalars)))
    result = function.result
    outputs = [_output(one.name, one.element, one.count(scalars)) for one in function.outputs]
    if result.is_compared:
        outputs.append(_output(RETURNED, result.element, result.count))

    def slack(one: Argument) -> int:
        """A buffer ends short of its guard page if that is what keeps it aligned."""
        origin = one.origin_bytes(scalars)
        beyond = one.count(scalars) * one.element.bytes - origin if given.guard == "end" else origin
        return given.offsets.get(one.name, 0) + -beyond % one.align

    slacks = {name: found for name, one in function.buffers.items() if (found := slack(one))}
    return Call(
        function.name,
        variant,
        tuple(inputs),
        outputs[0],
        guard=given.guard,
        slack=slacks,
        more_outputs=tuple(outputs[1:]),
        declared=function,
    )


def unguarded_inputs(function: Function) -> Iterator[str]:
    """Those that can end short of their alignment, where no guard page can lie."""
    start = least(function)
    tried = [
        start,
        *({**start, size.name: start[size.name] + size.step} for size in function.sizes),
    ]
    legal = [sizes for one in tried if (sizes := nearest(function, one)) is not None]
    for one in function.buffers.values():
        ends = (one.count(sizes) * one.element.bytes - one.origin_bytes(sizes) for sizes in legal)
        if one.is_read and any(end % one.align for end in ends):
            yield f"up to {one.align - one.element.bytes} bytes past {one.name} in {function.name}"


def function_of(call: Call) -> Function:
    assert call.declared, f"{call.op} is no declared function"
    return call.declared


def scalars_of(call: Call) -> dict[str, Any]:
    words = call.inputs[-1].data.reshape(-1, 8)
    pairs = zip(function_of(call).scalars, words, strict=True)
    return {one.name: word.view(_word(one)).item() for one, word in pairs}


def sizes_of(call: Call) -> Sizes:
    sizes = {one.name for one in function_of(call).parsed if one.role is Role.SIZE}
    return {name: value for name, value in scalars_of(call).items() if name in sizes}


def given_of(call: Call) -> CallValues:
    function = function_of(call)
    pairs = zip(function.inputs, call.inputs, strict=False)
    buffers = {one.name: tensor.data[0].view(dtype_of(one.element)) for one, tensor in pairs}
    aligns = {name: one.align for name, one in function.buffers.items()}
    offsets = {name: slack // aligns[name] * aligns[name] for name, slack in call.slack.items()}
    return CallValues(scalars_of(call), buffers, call.guard, offsets)


def _describe_buffer(tensor: Tensor) -> str:
    element = ELEMENTS[tensor.type]
    numbers = numbers_of(element, tensor.data[0].view(dtype_of(element))[:_SHOWN]).tolist()
    shown = [format(one, ".9g" if element.is_float else "d") for one in numbers]
    if tensor.elements > _SHOWN:
        shown.append("...")
    return f"{tensor.name} {tensor.type}[{tensor.elements}] = {{{', '.join(shown)}}}"


def _describe_scalars(function: Function, scalars: Mapping[str, Any]) -> Iterator[str]:
    for one in function.declared:
        if value := one.describe(scalars):
            yield f"{one.name} = {value}"


def describe_call(call: Call) -> str:
    """Like `n = 2, a bf16[2] = {0.5, 1}`."""
    function = function_of(call)
    named = {one.name for one in function.declared}
    buffers = (one for one in call.inputs[:-1] if one.elements or one.name in named)
    offsets = given_of(call).offsets
    moved = (f"{name} at offset {at}" for name, at in offsets.items() if at)
    scalars = _describe_scalars(function, scalars_of(call))
    return ", ".join([*scalars, *map(_describe_buffer, buffers), *moved])
