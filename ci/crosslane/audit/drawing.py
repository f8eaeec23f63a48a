"""A case -> its call. The subject encodes and decodes the types that only it knows."""

import numpy as np

from crosslane.audit.judge import admits_a_wrong_answer
from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.guest.session import Guest
from crosslane.ops.call import Arithmetic, Call, Ending, Reply
from crosslane.ops.cases.case import Case, SubjectCodec
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.registry import expect, op_of

_DRAWS = 6


class CodecError(Exception):
    """The subject failed while it encoded or decoded a type that only it knows."""

    def __init__(self, call: Call, reply: Reply) -> None:
        self.call, self.reply = call, reply


def build_call(case: Case, seed: int, guest: Guest) -> Call:
    return drawn_call(case, seed, codec_of(guest))


def codec_of(guest: Guest) -> SubjectCodec:
    def codec(call: Call) -> bytes:
        reply = guest.call(call)
        if reply.ending is not Ending.DONE:
            raise CodecError(call, reply)
        return reply.output

    return codec


def drawn_call(case: Case, seed: int, codec: SubjectCodec) -> Call:
    draws = (case.build(seed, codec, draw) for draw in range(_DRAWS))
    return next(filter(_has_telling_answer, draws), None) or case.build(seed, codec)


def _has_telling_answer(call: Call) -> bool:
    """Two results of alike rows can agree by chance, and then nothing could tell them swapped."""
    first = call.inputs[0]
    if (
        call.answer
        or call.output_bytes != 8
        or first.type not in FLOAT_TYPES
        or op_of(call).converts_activations
    ):
        return True
    expected = expect(call, Arithmetic())
    with np.errstate(all="ignore"):
        return not (isinstance(expected, Numbers) and admits_a_wrong_answer(expected))
