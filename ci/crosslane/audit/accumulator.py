"""Find out what a product of halves sums in, by asking it."""

from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import Floats, encode
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply, Tensor
from crosslane.ops.oracle.products import ROUNDED_TO_BF16
from crosslane.ops.registry import op_of

_FACTOR = 256.0  # its square is the first power of two that a half cannot hold


def with_accumulator(guest: Guest, call: Call, reply: Reply) -> Reply:
    """The probe has the call's shape, since that may choose the kernel.

    Only an overflow earns the wider bound of an f16 accumulator. Any other wrong answer to the
    probe leaves the kernel held to f32, as is a subject that promises the same bits everywhere.
    """
    if (own_probe := op_of(call).probe) and reply.ending is Ending.DONE:
        found = own_probe(call, reply.arithmetic, lambda other: guest.call(other).output)
        return replace(reply, arithmetic=found)
    activation = reply.arithmetic.activation
    is_of_halves = call.type == "f16" and activation in ("f16", "f32")
    if not is_of_halves or reply.ending is not Ending.DONE or guest.description.same_bits:
        return reply
    accumulator, whole = reply.arithmetic.accumulator, call.inputs[0].elements * _FACTOR**2
    if activation == "f16":
        overflowed = np.isposinf(sums := _sums(guest, call, _FACTOR))
        accumulator = "f16" if overflowed.any() and (sums[~overflowed] == whole).all() else "f32"
    may_round = "may-round-to-bf16" in guest.description.types["f16"].offers
    if may_round and accumulator != "f16" and whole in _sums(guest, call, _FACTOR + 0.5):
        accumulator = ROUNDED_TO_BF16
    return replace(reply, arithmetic=replace(reply.arithmetic, accumulator=accumulator))


def _sums(guest: Guest, call: Call, factor: float) -> Floats:
    factors = [_filled(tensor, factor) for tensor in call.inputs[:2]]
    probe = guest.call(replace(call, inputs=(*factors, *call.inputs[2:])))
    return np.frombuffer(call.split(probe.output)[0], "<f4")


def _filled(tensor: Tensor, factor: float) -> Tensor:
    data = encode(tensor.type, np.full((tensor.rows, tensor.elements), factor))
    return replace(tensor, data=data, resident=False)
