"""What a call finds where nothing was promised: in registers, on the stack, around its inputs."""

import hashlib
from typing import NamedTuple

from crosslane.ops.call import Call

_EVERY_BYTE = 0x0101010101010101
# In every float format, a NaN survives a product with zero, and a huge number survives a maximum.
_NAN, _HUGE, _LEAST = 0x7FFF7FFF7FFF7FFF, 0x7F7B7F7B7F7B7F7B, 0x8084808480848084
_ALL_ONES = 0xFF * _EVERY_BYTE
_SAMPLE = 256  # bytes of each input


class Junk(NamedTuple):
    """native/runner/protocol.h describes each."""

    unset: int
    junk: int
    padding: int


# The lowest bits of the junk are RISC-V's vxsat and vxrm.
_BY_GUARD = {
    "end": Junk(_NAN, 0xD1B54A32D192ED05, _ALL_ONES),
    "start": Junk(_HUGE, 0x5EE8A7C3694B1A76, _ALL_ONES),
}


def junk_for(call: Call, *, portable: bool) -> Junk:
    """It follows from the call alone, so that a replay meets the same.

    A declared function may hold any type, and its reference must not share a variant's luck.
    """
    if not call.declared:
        return _BY_GUARD[call.guard]
    starts = (tensor.data[0, :_SAMPLE].tobytes() for tensor in call.inputs)
    drawn = hashlib.sha256(b"".join([bytes([portable]), call.guard.encode(), *starts])).digest()
    junk, unset, padding = (int.from_bytes(drawn[at : at + 8]) for at in (0, 8, 16))
    paddings = _ALL_ONES, _ALL_ONES, _HUGE, 0xFBFBFBFBFBFBFBFB, 0, padding, padding
    unsets = _NAN, _HUGE, _LEAST, unset
    return Junk(unsets[drawn[24] % len(unsets)], junk, paddings[drawn[25] % len(paddings)])
