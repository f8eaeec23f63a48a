"""Judge a graph from the tree's own tests: by an oracle if one fits, or by the portable build."""

import functools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from crosslane.audit.accumulator import with_accumulator
from crosslane.audit.judge import Outcome, judge
from crosslane.audit.memo import CaseMemo
from crosslane.guest.session import Guest
from crosslane.ops.call import Arithmetic, Call, Ending, Reply
from crosslane.ops.graphs.cases import GraphAnswer
from crosslane.ops.graphs.spread import RUNS, Spread
from crosslane.ops.oracle.expectation import Expectation, Expectations, Numbers, each_of
from crosslane.ops.registry import expect, op_of
from crosslane.support.vocabulary import PASSES, Symptom, Verdict

PORTABLE = "portable"  # in a record, for what stood in for an oracle
REFUSED_STRIDES = "ggml refuses such strides"
_NO_NUMBERS = "the graph gives no finite value"
_MEMORY = "outputs", "work", "scratch"
_ASSERTS = "Assertion `"


def run_graph(
    guest: Guest, call: Call, answer: GraphAnswer, order: str, recall: CaseMemo
) -> tuple[Reply, Outcome]:
    if refusal := _refusal(call, answer):
        return Reply(Ending.UNSUPPORTED), Outcome(Verdict.UNSUPPORTED, detail=refusal)
    reply = guest.call(call, order=order)
    if reply.ending is not Ending.DONE:
        return reply, judge(call, reply)
    said = replace(reply, arithmetic=_arithmetic(guest, reply, answer))
    recall = replace(recall, key=f"{recall.key} {answer.portable.identity}")
    return reply, recall.outcome(said, lambda: _judge_output(answer, said.arithmetic, said.output))


@functools.lru_cache(maxsize=8)  # most targets and variations give the same bytes
def _judge_output(answer: GraphAnswer, arithmetic: Arithmetic, output: bytes) -> Outcome:
    reply, twin = Reply(Ending.DONE, output, arithmetic), answer.twin
    if twin and (expected := _expected(twin, arithmetic)):
        outcome = judge(twin, reply, expected)
        if twin.more_outputs:  # the graph has them in one
            outcome = replace(outcome, wrong=None, output=0)
        if outcome.verdict is not Verdict.UNSUPPORTED:
            return _assertion(answer) or outcome
    return replace(_by_portable_build(answer.plain, reply, answer), judged_by=PORTABLE)


def _refusal(call: Call, answer: GraphAnswer) -> str:
    """An operation says what it does not take with an assert, and the portable build has all on."""
    if answer.graph.may_be_illegal and answer.spread.reply.ending is not Ending.DONE:
        return "the tree refuses a graph that its own tests do not have"
    has_other_strides = call.inputs[0].data.tobytes() != answer.plain.inputs[0].data.tobytes()
    return REFUSED_STRIDES if has_other_strides and not call.path and _aborts(answer, call) else ""


@functools.lru_cache(maxsize=1)
def _aborts(answer: GraphAnswer, call: Call) -> bool:
    reply = answer.portable(call)
    return reply.ending is Ending.SIGNAL and judge(call, reply).symptom is Symptom.ABORT


def _assertion(answer: GraphAnswer) -> Outcome | None:
    reply = answer.spread.reply
    if reply.ending is Ending.SIGNAL and _ASSERTS in reply.text:
        return Outcome(Verdict.CRASH, Symptom.FAILED_ASSERT, judge(answer.plain, reply).detail)
    return None


def _arithmetic(guest: Guest, reply: Reply, answer: GraphAnswer) -> Arithmetic:
    """What the runner would have declared for the twin."""
    if not (twin := answer.twin):
        return reply.arithmetic
    info = guest.description.types[twin.type]
    has_table = "quick" in twin.op and twin.type == "f32" and "quick-gelu-table" in info.offers
    activation = "f16" if has_table else ""
    if op_of(twin).converts_activations:
        activation = info.activation
    said = replace(reply.arithmetic, activation=activation)
    return with_accumulator(guest, twin, replace(reply, arithmetic=said)).arithmetic


@functools.lru_cache(maxsize=4)
def _expected(twin: Call, arithmetic: Arithmetic) -> Expectations | None:
    with suppress(ValueError, LookupError):  # an oracle knows only the shapes of its own cases
        expected = expect(twin, arithmetic)
        sizes = (one.values.size for one in each_of(expected) if isinstance(one, Numbers))
        if 4 * sum(sizes) in (0, twin.output_bytes):
            return expected
    return None


def _by_portable_build(call: Call, reply: Reply, answer: GraphAnswer) -> Outcome:
    right = answer.spread.reply
    if right.ending is not Ending.DONE:
        detail = f"in the portable build: {judge(call, right).detail}"
        return _assertion(answer) or Outcome(Verdict.UNSUPPORTED, detail=detail, is_weak=True)
    if unwritten := _unwritten(answer):
        return unwritten
    outcome = near(call, reply, right.output, answer.spread)
    if outcome.failed:
        return replace(outcome, detail=f"unlike the portable build: {outcome.detail}")
    if not answer.graph.is_exact and not np.isfinite(np.frombuffer(right.output, "<f4")).any():
        return Outcome(Verdict.UNSUPPORTED, detail=_NO_NUMBERS)
    return outcome


def near(call: Call, reply: Reply, output: bytes, spread: Spread) -> Outcome:
    """Whether the reply is that other output, within the bounds of the spread."""
    reply = replace(reply, arithmetic=replace(reply.arithmetic, flushes=False))
    for runs in RUNS:
        with np.errstate(all="ignore"):
            expected = spread.around(output, runs)
        outcome = judge(
            call, reply, tuple(map(_unbounded_as_given, expected, call.split(reply.output)))
        )
        if outcome.verdict in PASSES or outcome.verdict is Verdict.UNSUPPORTED:
            break
    return outcome


def _unbounded_as_given(expected: Expectation, output: bytes) -> Expectation:
    """At the edge of an overflow, a finite result is as right as an infinite one."""
    if not isinstance(expected, Numbers) or not (is_free := np.isinf(expected.bounds)).any():
        return expected
    return replace(
        expected, values=np.where(is_free, np.frombuffer(output, "<f4"), expected.values)
    )


@functools.lru_cache(maxsize=1)
def _unwritten(answer: GraphAnswer) -> Outcome | None:
    """All builds would agree on memory that none of them writes."""
    call, output = answer.plain, answer.spread.reply.output
    if b"\xff\xff" not in output and b"\0\0\x80\xbf" not in output and b"\xff\x7f" not in output:
        return None
    again = answer.portable(call, zeroed=_MEMORY)
    if again.ending is not Ending.DONE or again.output == output:
        return None
    detail = "some of the output is never written, or comes from memory that is not"
    return Outcome(Verdict.MISMATCH, Symptom.UNWRITTEN, detail)


def with_fixed_answer(guest: Guest, call: Call) -> Call:
    """The same call, which can then be judged without the portable build."""
    if not isinstance(answer := call.answer, GraphAnswer):
        return call
    reply = guest.call(answer.plain)
    expected = each_of(answer(reply.arithmetic))
    if (
        answer.twin
        and reply.output
        and not run_graph(guest, answer.plain, answer, "", CaseMemo())[1].judged_by
    ):
        parts = each_of(_expected(answer.twin, _arithmetic(guest, reply, answer)) or expected)
        numbers = [one for one in parts if isinstance(one, Numbers)]
        values = [one.values.ravel() for one in numbers]
        bounds = [np.broadcast_to(one.bounds, one.values.shape).ravel() for one in numbers]
        expected = (Numbers(np.concatenate(values), np.concatenate(bounds)),) if numbers else parts
    elif answer.spread.reply.ending is Ending.DONE and _unwritten(answer):
        zeroed = answer.portable(answer.plain, zeroed=_MEMORY).output
        expected = tuple(map(_any_number_for_nan, expected, call.split(zeroed)))
    return replace(call, answer=lambda _: expected)


def _any_number_for_nan(expected: Expectation, zeroed: bytes) -> Expectation:
    if not isinstance(expected, Numbers):
        return expected
    is_unknown = np.isnan(expected.values) & ~np.isnan(np.frombuffer(zeroed, "<f4"))
    return Numbers(
        np.where(is_unknown, 0, expected.values), np.where(is_unknown, 1e38, expected.bounds)
    )
