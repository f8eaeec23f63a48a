"""The verdict on a call that gave no output."""

import re

from crosslane.audit.outcome import Outcome
from crosslane.ops.call import Call, Ending, Reply
from crosslane.support.vocabulary import Symptom, Verdict

# Linux's numbers, which the host need not share.
_SIGNALS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_SIGNAL_SYMPTOMS = {"SIGILL": Symptom.ILLEGAL_INSTRUCTION, "SIGABRT": Symptom.ABORT}


def judge_ending(call: Call, reply: Reply) -> Outcome:
    match reply.ending:
        case Ending.UNSUPPORTED:
            return Outcome(Verdict.UNSUPPORTED, detail=reply.text)
        case Ending.REFUSED:
            return Outcome(Verdict.MISMATCH, Symptom.REFUSED, f"refused a legal call: {reply.text}")
        case Ending.TIMEOUT:
            return Outcome(Verdict.TIMEOUT, Symptom.HANG, "did not return")
        case Ending.BAD_READ:
            return Outcome(Verdict.CRASH, Symptom.BAD_READ, f"reads {_place(call, reply)}")
        case Ending.BAD_WRITE:
            return Outcome(Verdict.CRASH, Symptom.BAD_WRITE, f"writes {_place(call, reply)}")
        case Ending.CLOBBERED | Ending.FLOAT_MODE:
            detail = f"{reply.kernel or 'the kernel'} does not restore {reply.text}"
            return Outcome(Verdict.MISMATCH, Symptom[reply.ending.name], detail)
        case Ending.STATIC_WRITE:
            # GCC numbers the statics of a function.
            variable = re.sub(r"\.\d+$", "", reply.text) or "data"
            detail = f"every call writes through the static {variable}, which all threads share"
            return Outcome(Verdict.MISMATCH, Symptom.STATIC_WRITE, detail)
    name = _SIGNALS.get(reply.signal, f"signal {reply.signal}" if reply.signal else "exit")
    detail = f"{name}: {reply.text}" if reply.text else name
    return Outcome(Verdict.CRASH, _SIGNAL_SYMPTOMS.get(name, Symptom.CRASH), detail)


def _place(call: Call, reply: Reply) -> str:
    if reply.fault_offset < 0:
        return f"before the {reply.fault_buffer}"
    if reply.fault_offset >= reply.fault_extent:
        return f"past the {reply.fault_buffer}"
    if reply.fault_buffer in (output.name for output in call.outputs):
        return f"between the rows of the {reply.fault_buffer}"
    return f"into the {reply.fault_buffer}, an input"
