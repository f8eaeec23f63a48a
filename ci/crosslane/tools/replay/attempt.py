"""One run of a call, with everything that is known of it afterwards."""

from dataclasses import dataclass

import numpy as np

from crosslane.audit.judge import Outcome
from crosslane.audit.trial import CaseTrial
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.oracle.expectation import Expectation, LegalBytes, Numbers, each_of
from crosslane.ops.registry import expect, op_of

_TRIES_WITH_THREADS = 5


@dataclass(frozen=True)
class Attempt:
    call: Call
    reply: Reply
    outcome: Outcome
    is_portable: bool = False  # the reply is the portable tier's, since that one failed
    reference: Reply | None = None  # of a declared function

    @property
    def expected(self) -> bytes:
        """In the form of a reply; empty if the oracle has no answer."""
        if self.call.declared:
            return self.reference.output if self.reference else b""
        if op_of(self.call).converts_activations and not self.reply.arithmetic.activation:
            return b""
        expectations = each_of(expect(self.call, self.reply.arithmetic))
        with np.errstate(all="ignore"):
            parts = [self._expected(*numbered) for numbered in enumerate(expectations)]
        return b"".join(parts) if all(parts) else b""

    def _expected(self, index: int, expectation: Expectation) -> bytes:
        if self.outcome.expected is not None and self.outcome.output == index:
            return self.outcome.expected.astype(self.call.outputs[index].unit).tobytes()
        match expectation:
            case Numbers(values):
                return values.astype("<f4").tobytes()
            case LegalBytes(alternatives):
                is_legal = not self.outcome.failed and self.reply.ending is Ending.DONE
                actual = self.call.split(self.reply.output)[index]
                return actual if is_legal else alternatives[0].tobytes()
        return b""


def attempt(guest: Guest, call: Call) -> Attempt:
    trial = CaseTrial(call)
    reply, outcome = trial.run(guest)
    reference = trial.portable if call.declared else None
    return Attempt(call, reply, outcome, reply is trial.portable, reference)


def provoke(guest: Guest, call: Call) -> Attempt:
    """A race needs luck, so a call with threads has to pass several times."""
    for _ in range(_TRIES_WITH_THREADS if call.threads > 1 else 1):
        tried = attempt(guest, call)
        if tried.outcome.failed:
            break
    return tried
