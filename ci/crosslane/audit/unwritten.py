"""Tell an output that a kernel wrote from one that only happens to hold the right answer."""

from dataclasses import replace

import numpy as np

from crosslane.audit.judge import Outcome, judge
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Reply
from crosslane.ops.oracle.activations import POISON
from crosslane.support.vocabulary import PASSES, Symptom


def if_written(guest: Guest, call: Call, reply: Reply, outcome: Outcome) -> Outcome:
    """An output starts as bytes of all ones, and a NaN or a block's byte may rightly be that.

    A pass that has any stands only if the call also passes on an output of zeros.
    """
    if outcome.verdict not in PASSES:
        return outcome
    doubtful = [
        (np.frombuffer(part, np.uint8).reshape(-1, np.dtype(one.unit).itemsize) == POISON).all(1)
        for one, part in zip(call.outputs, call.split(reply.output), strict=True)
    ]
    if not any(mask.any() for mask in doubtful):
        return outcome
    again = guest.call(call, preset=bytes(call.output_bytes))
    if again.output == reply.output:
        return outcome
    second = judge(call, replace(again, arithmetic=reply.arithmetic))
    if second.wrong is not None and doubtful[second.output][second.wrong].all():
        return replace(second, symptom=Symptom.UNWRITTEN)
    return second if second.failed else outcome
