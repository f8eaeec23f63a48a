"""ik_llama.cpp's interleaved rows, read back by their own dequantizers."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from crosslane.ops.axis import rows_and_blocks
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.cases import weights
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.conversions import to_floats
from crosslane.ops.description import OfferedType
from crosslane.ops.form import OpForm
from crosslane.ops.oracle.activations import convert
from crosslane.ops.oracle.expectation import Numbers

_PATH = "interleaved"
_ROWS = 8  # a whole number of groups in every layout


def _cases(op: str, info: OfferedType) -> Iterator[Case]:
    for m, blocks in (_ROWS, 1), (3 * _ROWS, 5):
        yield to_floats(op, info, "random", weights.random, blocks * info.block, m, path=_PATH)
    k = 2 * info.block
    yield to_floats(op, info, "extreme", weights.extreme, k, weights.EXTREME_ROWS, path=_PATH)
    yield to_floats(op, info, "bounds", weights.random, k, _ROWS, path=_PATH, guard="start")


def _repacked(call: Call, _: Arithmetic) -> Numbers:
    """Another layout is another format, whose formula may give a zero the other sign."""
    return replace(Numbers.exactly(call.inputs[0].values()), has_signed_zeros=False)


OPS = ()
# `repack` interleaves plain rows first. `dequantize` has the types that are never plain.
VARIANTS = tuple(
    OpForm(
        op,
        offer,
        (_PATH,),
        functools.partial(_cases, op),
        expect,
        functools.partial(rows_and_blocks, step=_ROWS),
    )
    for op, offer, expect in (("repack", "iqk", _repacked), ("dequantize", _PATH, convert))
)
