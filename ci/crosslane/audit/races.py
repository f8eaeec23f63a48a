"""Run a call with its threads in a fixed order too, and tell a race from any other fault."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from crosslane.audit.judge import Outcome, output_digest
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.support.vocabulary import Symptom, Verdict

ORDERS = "rising", "falling"
_SHARED = {
    "work": "the work buffer",
    "scratch": "the result of an earlier step",
    "outputs": "the output",
}
_SAMPLE = 64  # bytes

Judged = tuple[Reply, Outcome]
Judge = Callable[..., Judged]  # takes a call, and the options of `Guest.call`


def with_races(guest: Guest, call: Call, free: Judged, run: Judge) -> Judged:
    """`free` is from threads that ran as they liked. Half of all calls get each order first."""
    reply, outcome = free
    if outcome.verdict is Verdict.UNSUPPORTED and not reply.output:
        return free
    checksum = zlib.crc32(call.inputs[-1].data[0, :_SAMPLE].tobytes())
    orders = ORDERS if checksum % 2 else ORDERS[::-1]
    if not outcome.failed:
        ordered = guest.call(call, order=orders[0])
        if (ordered.ending, ordered.output) == (reply.ending, reply.output):
            return free
    tried = {order: run(call, order=order) for order in orders}
    failed = next((order for order in orders if tried[order][1].failed), "")
    if not (failed or outcome.failed):
        return free
    reply, outcome = tried[failed] if failed else free
    if reply.ending is Ending.SHARED_WORK:
        return reply, outcome
    results = {(one.ending, output_digest(call, one)) for one, _ in tried.values()}
    if (failed and len(results) == 1) or run(replace(call, threads=1))[1].failed:
        return free if free[1].failed else (reply, outcome)
    detail = "threads disturb each other while they run side by side: they share some memory"
    if failed:
        detail = (
            f"a barrier is missing: one thread can use {_shared_data(guest, call, failed, reply)} "
            "before another is done with it"
        )
    return reply, replace(outcome, verdict=Verdict.MISMATCH, symptom=Symptom.RACE, detail=detail)


def _shared_data(guest: Guest, call: Call, order: str, reply: Reply) -> str:
    """If a thread reads what nobody has written yet, the result depends on what was there."""
    for memory, name in _SHARED.items():
        again = guest.call(call, order=order, zeroed=(memory,))
        if (again.ending, again.output) != (reply.ending, reply.output):
            return name
    return "shared data, such as the work buffer or the counter of chunks,"
