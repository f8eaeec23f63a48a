"""Run one call on one or more guests, working out its right answer only once."""

import functools
from dataclasses import replace

import numpy as np

from crosslane.audit.accumulator import with_accumulator
from crosslane.audit.graph_trial import run_graph
from crosslane.audit.judge import Outcome, judge, judge_bits, output_digest
from crosslane.audit.memo import CaseMemo
from crosslane.audit.races import with_races
from crosslane.audit.reference import judge_reference, run_beside_reference
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.graphs.cases import GraphAnswer
from crosslane.ops.oracle.activations import POISON
from crosslane.ops.registry import expect, op_of
from crosslane.support.vocabulary import PASSES, Symptom


class CaseTrial:
    def __init__(self, call: Call, recall: CaseMemo | None = None) -> None:
        self.call = call
        self._expected = functools.cache(functools.partial(expect, call))
        self._recall = recall or CaseMemo()
        self._references = recall.references if recall else None
        # The last run of the portable tier or of the reference, on whichever guest.
        self.portable: Reply | None = None

    def run(self, guest: Guest) -> tuple[Reply, Outcome]:
        free = self._run(guest, self.call)
        if self.call.threads == 1 or not guest.description.takes_turns:
            return free
        return with_races(guest, self.call, free, functools.partial(self._run, guest))

    def _run(self, guest: Guest, call: Call, order: str = "") -> tuple[Reply, Outcome]:
        """Judge by the oracle and, if the subject promises the same bits, by its portable tier.

        `call` is the trial's, perhaps with other threads.
        """
        if call.declared:
            reply, self.portable, outcome = run_beside_reference(guest, call, self._references)
            return reply, outcome
        if isinstance(call.answer, GraphAnswer):
            return run_graph(guest, call, call.answer, order, self._recall)
        reply = with_accumulator(guest, call, guest.call(call, order=order))
        outcome = _if_written(guest, call, reply, self._judge(reply))
        if not guest.description.same_bits or outcome.failed or reply.ending is not Ending.DONE:
            return reply, outcome
        # Matching the portable run of another guest is as good as matching this one's, and cheaper.
        if self.portable is None or self._digest(self.portable) != self._digest(reply):
            self.portable = guest.call(plainest(self.call), portable=True)
            if (by_oracle := self._judge(self.portable)).failed:
                detail = f"in the portable tier: {by_oracle.detail}"
                return self.portable, replace(by_oracle, detail=detail)
            return reply, judge_bits(self.call, reply, self.portable) or outcome
        return reply, outcome

    def _digest(self, reply: Reply) -> str | None:
        return output_digest(self.call, reply)

    def _judge(self, reply: Reply) -> Outcome:
        if reply.ending is not Ending.DONE:
            return judge(self.call, reply)
        return self._recall.outcome(
            reply, lambda: judge(self.call, reply, self._expected(reply.arithmetic))
        )


def _if_written(guest: Guest, call: Call, reply: Reply, outcome: Outcome) -> Outcome:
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


def judge_alone(guest: Guest, call: Call, reply: Reply, *, portable: bool) -> Outcome:
    """Without a look at the bits of the portable tier."""
    if not call.declared:
        return judge(call, with_accumulator(guest, call, reply))
    return judge_reference(call, reply) if portable else CaseTrial(call).run(guest)[1]


def plainest(call: Call) -> Call:
    """Neither threads nor repacking may change a bit, so the comparison has neither."""
    return replace(call, threads=1, op=op_of(call).same_bits_as or call.op)


def both_sides(guest: Guest, call: Call) -> list[tuple[Call, bool]]:
    """The calls that judge a case, each with whether it is of the portable tier or reference."""
    if call.declared:
        return [(call, False), (call, True)]
    if guest.description.same_bits:
        return [(call, False), (plainest(call), True)]
    return [(call, False)]
