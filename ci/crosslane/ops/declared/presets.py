"""What a declared function's outputs hold before a call, and which elements it wrote."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.elements import ELEMENTS
from crosslane.ops.call import Call, Reply

_PERIOD = 1021
_DRAWS = np.random.default_rng(0).integers(0, 256, (2, _PERIOD), np.uint8)
# In every float format, these bytes make a huge number, and never a NaN.
_HUGE = _DRAWS[0] & 0x80 | 0x70 + _DRAWS[0] % 11
# Whatever else they flip, they flip the top bit of a float's exponent.
_FLIPS = _DRAWS[1] | 0x40
Mask = NDArray[np.bool_]


def _repeated(pattern: NDArray[np.uint8], size: int) -> bytes:
    """It starts elsewhere for each size."""
    start = size % _PERIOD
    return (pattern.tobytes() * (size // _PERIOD + 2))[start : start + size]


def first_contents(call: Call) -> bytes:
    return _repeated(_HUGE, call.output_bytes)


def far_from(outputs: bytes) -> bytes:
    """Every byte differs, and no float stays within a tolerance or a NaN."""
    flips = np.frombuffer(_repeated(_FLIPS, len(outputs)), np.uint8)
    return (np.frombuffer(outputs, np.uint8) ^ flips).tobytes()


def changed_elements(call: Call, reply: Reply) -> list[Mask]:
    """For each output. One that the function also reads starts as that input."""
    inputs = {tensor.name: tensor.data.tobytes() for tensor in call.inputs}
    sides = zip(call.outputs, call.split(reply.preset), call.split(reply.output), strict=True)
    masks = []
    for output, preset, after in sides:
        before, word = inputs.get(output.name, preset), f"u{ELEMENTS[output.type].bytes}"
        masks.append(np.frombuffer(before, word) != np.frombuffer(after, word))
    return masks


def written_elements(call: Call, runs: Sequence[Reply]) -> list[Mask]:
    """From runs with different presets. What a function reads and leaves is a result too."""
    inputs = {tensor.name for tensor in call.inputs}
    changes = zip(call.outputs, *(changed_elements(call, run) for run in runs), strict=True)
    return [np.any(masks, axis=0) | (output.name in inputs) for output, *masks in changes]
