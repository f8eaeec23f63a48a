"""Run a case on the guests that have it, and write down what happened."""

from collections.abc import Iterable, Iterator

import numpy as np

from crosslane.audit.drawing import CodecError, build_call
from crosslane.audit.judge import Outcome, judge, output_digest
from crosslane.audit.memo import Memo
from crosslane.audit.trial import CaseTrial
from crosslane.config.functions.entries import type_name
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Output, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.declared.outputs import as_text
from crosslane.results.schema import CaseRecord, Failure
from crosslane.support.vocabulary import Symptom, Verdict

WRONG_ELEMENTS_KEPT = 16


def run_case(
    case: Case, seed: int, guests: Iterable[tuple[str, Guest]], memo: Memo | None = None
) -> Iterator[tuple[str, CaseRecord]]:
    trial = None
    for target, guest in guests:
        try:
            # A type that only the subject knows is decoded by each target's own build.
            if trial is None or not case.info.is_decodable:
                call = memo.call(case, guest) if memo else build_call(case, seed, guest)
                trial = CaseTrial(call, memo.recall(case, call) if memo else None)
        except CodecError as error:
            yield target, _record(case, error.call, error.reply, judge(error.call, error.reply))
            continue
        reply, outcome = trial.run(guest)
        record = _record(case, trial.call, reply, outcome)
        record["input_digest"] = trial.call.input_digest
        if portable := trial.portable:
            is_alike = portable.output == reply.output
            record["portable_digest"] = (
                record["digest"] if is_alike else output_digest(trial.call, portable)
            )
        if case.declared and reply is portable and outcome.failed:
            record["failure"]["reference"] = type_name(case.declared.reference)
        yield target, record


def _record(case: Case, call: Call, reply: Reply, outcome: Outcome) -> CaseRecord:
    record: CaseRecord = {
        "id": case.id,
        "op": case.op,
        "type": case.info.name,
        "shape": case.shape,
        "verdict": outcome.verdict,
        "bound_used": _rounded(outcome.bound_used),
        "ulps": _rounded(outcome.ulps),
        "input_digest": None,
        "digest": output_digest(call, reply),
    }
    if reply.arithmetic.activation:
        record["activation"] = reply.arithmetic.activation
    if reply.arithmetic.accumulator:
        record["accumulator"] = reply.arithmetic.accumulator
    if reply.layout:
        record["layout"] = reply.layout
    if outcome.judged_by:
        record["oracle"] = outcome.judged_by
    elif not case.info.is_decodable and not call.answer:
        record["oracle"] = "subject"
    if len(case.operations) > 1:
        record["steps"] = list(case.operations)
    if outcome.verdict is Verdict.UNSUPPORTED:
        record["reason"] = outcome.detail
    if outcome.is_weak:
        record["weakness"] = outcome.detail
    if outcome.failed:
        record["failure"] = describe_failure(call, outcome)
    return record


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.3g}")


def describe_failure(call: Call, outcome: Outcome) -> Failure:
    failure: Failure = {"symptom": str(outcome.symptom), "detail": outcome.detail}
    if outcome.wrong is not None and outcome.expected is not None and outcome.actual is not None:
        output = call.outputs[outcome.output]
        indices = np.flatnonzero(outcome.wrong)
        failure["elements"], failure["wrong_count"] = outcome.wrong.size, len(indices)
        failure["wrong"] = [
            {
                "index": int(index),
                "expected": element_text(call, output, outcome.expected[index]),
                "actual": element_text(call, output, outcome.actual[index]),
            }
            for index in indices[:WRONG_ELEMENTS_KEPT]
        ]
    if call.declared and outcome.would_hold:
        failure["would_hold"] = outcome.would_hold
        failure["tolerance"] = dict(call.declared.tolerance)
    return failure


def element_text(call: Call, output: Output, element: object) -> str:
    if call.declared:
        return as_text(element, output.type)
    return format(element, ".9g" if output.type == "f32" else "#04x")


def failed_check(call: Call, reply: Reply) -> Failure | None:
    """What only a build with its asserts on and its locals watched would stop for."""
    if reply.ending is Ending.BAD_ADDRESS and "local variable" in reply.text:
        return {"symptom": Symptom.LOCAL_OVERRUN, "detail": reply.text}
    if reply.ending is Ending.SIGNAL and (outcome := judge(call, reply)).symptom is Symptom.ABORT:
        return {"symptom": Symptom.FAILED_ASSERT, "detail": outcome.detail}
    return None


def is_added_check(failure: Failure) -> bool:
    """Whether a build for users would have gone on. It keeps the calls of `abort`."""
    return failure["symptom"] == Symptom.LOCAL_OVERRUN or "Assertion `" in failure["detail"]


def first_wrong(call: Call, outcome: Outcome) -> str:
    if not (wrong := describe_failure(call, outcome).get("wrong")):
        return outcome.detail
    one = wrong[0]
    return f"{outcome.detail}; at index {one['index']}, {one['expected']} became {one['actual']}"
