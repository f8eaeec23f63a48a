"""One run of a call, with everything that is known of it afterwards."""

from dataclasses import dataclass

import numpy as np

from crosslane.audit.outcome import Outcome
from crosslane.audit.trial import Trial
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.oracle.expectation import LegalBytes, Numbers
from crosslane.ops.registry import OPS, expect

_TRIES_WITH_THREADS = 5


@dataclass(frozen=True)
class Attempt:
    call: Call
    reply: Reply
    outcome: Outcome
    is_portable: bool = False  # the reply is the portable tier's, since that one failed

    @property
    def expected(self) -> bytes:
        """In the output's type; empty if the oracle has no answer."""
        if self.outcome.expected is not None:
            return self._encoded(self.outcome.expected)
        is_declared = self.reply.arithmetic.activation or not OPS[self.call.op].converts_activations
        match expect(self.call, self.reply.arithmetic) if is_declared else None:
            case Numbers(values):
                return self._encoded(values)
            case LegalBytes(alternatives):
                is_legal = self.reply.ending is Ending.DONE
                return self.reply.output if is_legal else alternatives[0].tobytes()
        return b""

    def _encoded(self, values: object) -> bytes:
        with np.errstate(all="ignore"):
            return np.asarray(values, "<f4" if self.call.output.type == "f32" else "u1").tobytes()


def attempt(guest: Guest, call: Call) -> Attempt:
    trial = Trial(call)
    reply, outcome = trial.run(guest)
    return Attempt(call, reply, outcome, reply is trial.portable)


def provoke(guest: Guest, call: Call) -> Attempt:
    """A race needs luck, so a call with threads has to pass several times."""
    for _ in range(_TRIES_WITH_THREADS if call.threads > 1 else 1):
        tried = attempt(guest, call)
        if tried.outcome.failed:
            break
    return tried
