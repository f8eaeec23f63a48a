"""Judge a variant of a declared function by the output of its reference."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.audit.judge import Outcome, judge
from crosslane.config.functions.arguments import ELEMENTS, Element
from crosslane.config.functions.signature import RETURNED
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.declared.calls import function_of, given_of
from crosslane.ops.declared.outputs import bounds, counted_outputs
from crosslane.ops.declared.values import numbers_of, smallest_normal, spacing
from crosslane.ops.oracle.activations import POISON
from crosslane.results.near_miss import TIMES, advice
from crosslane.support.vocabulary import PASSES, Symptom, Verdict

_TOOTHLESS = "the tolerance is so wide that an output of zeros would pass"
_FLUSHED = "this CPU's vector instructions take subnormal floats for zero"
# Beyond these, an error is more than another order of roundings would make.
_NEAR_TIMES, _NEAR_ULPS, _NEAR_SHARE = 32, 1024, 2.0**-12


def judge_reference(call: Call, reply: Reply) -> Outcome:
    """Nothing says whether its output is right, but it must keep the rules of any call."""
    if reply.ending is Ending.DONE:
        return Outcome(Verdict.EXACT, bound_used=0, ulps=0)
    outcome = judge(call, reply)
    detail = f"the reference {function_of(call).reference} itself fails: {outcome.detail}"
    return replace(outcome, detail=detail)


def judge_variant(call: Call, reply: Reply, reference: Reply) -> Outcome:
    if reply.ending is not Ending.DONE:
        return judge(call, reply)
    expected = counted_outputs(call, reference.output)
    with np.errstate(all="ignore"):
        if reply.output == reference.output:
            outcome = Outcome(Verdict.EXACT, bound_used=0, ulps=0)
        else:
            actual = counted_outputs(call, reply.output, by=reference.output)
            outcome = _worst(
                [_judge(call, reply, *one) for one in enumerate(zip(expected, actual, strict=True))]
            )
        if outcome.failed and reply.arithmetic.flushes and _has_subnormals(call, expected):
            return Outcome(Verdict.UNSUPPORTED, detail=_FLUSHED)
        if outcome.verdict is Verdict.WITHIN and _admits_zeros(call, expected):
            return Outcome(Verdict.UNSUPPORTED, detail=_TOOTHLESS)
    return outcome


def _worst(outcomes: list[Outcome]) -> Outcome:
    if failed := [one for one in outcomes if one.verdict not in PASSES]:
        far = [one for one in failed if not one.would_hold]
        if far:
            return far[0]
        needs = [one.would_hold or {} for one in failed]
        merged = {kind: max(one.get(kind, 0) for one in needs) for one in needs for kind in one}
        return replace(failed[0], would_hold=merged)
    is_exact = all(one.verdict is Verdict.EXACT for one in outcomes)
    return Outcome(
        Verdict.EXACT if is_exact else Verdict.WITHIN,
        bound_used=max(one.bound_used or 0 for one in outcomes),
        ulps=max(one.ulps or 0 for one in outcomes),
    )


def _judge(call: Call, reply: Reply, index: int, sides: tuple[NDArray[Any], ...]) -> Outcome:
    (right, actual), output = sides, call.outputs[index]
    element, wrong = ELEMENTS[output.type], right != actual
    share = ulps = would_hold = None
    if element.is_float:
        wrong &= ~(np.isnan(right) & np.isnan(actual))
    if not wrong.any():
        return Outcome(Verdict.EXACT)
    if element.is_float:
        errors = np.where(wrong, np.abs(actual - right), 0)
        allowed = bounds(call, index, right)
        wrong &= ~(errors <= allowed)
        share = _largest(np.where(errors == 0, 0, errors / allowed))
        ulps = _largest(errors / spacing(element, right))
        if not wrong.any():
            return Outcome(Verdict.WITHIN, bound_used=share, ulps=ulps)
        would_hold = _near_miss(call, element, right, _largest(errors - allowed), share, ulps)
    raw = np.frombuffer(call.split(reply.output)[index], np.uint8).reshape(-1, element.bytes)
    unset = raw[: len(wrong)][wrong]
    # One integer may be all ones by chance, and a function always returns something.
    is_telling = (len(unset) > 1 or element.is_float) and output.name != RETURNED
    is_unwritten = is_telling and (unset == POISON).all()
    detail = (
        f"{wrong.sum():,} of {wrong.size:,} values of {output.name} differ from the reference's"
    )
    if wrong.size == 1:
        detail = f"{'the ' * (output.name == RETURNED)}{output.name} differs from the reference's"
    if would_hold:
        detail += f"; {advice(dict(function_of(call).tolerance), [would_hold])}"
    symptom = Symptom.UNWRITTEN if is_unwritten else Symptom.WRONG_VALUE
    found = Outcome(Verdict.MISMATCH, symptom, detail, share, ulps, wrong, right, actual, index)
    return replace(found, would_hold=would_hold)


def _largest(figures: NDArray[np.float64]) -> float | None:
    return float(figures.max()) if np.isfinite(figures).all() else None


def _floats(call: Call) -> list[tuple[float, NDArray[np.float64]]]:
    """Each input of floats, after the smallest normal number of its type."""
    given, floats = (
        given_of(call),
        (one for one in function_of(call).inputs if one.element.is_float),
    )
    return [
        (smallest_normal(o.element), numbers_of(o.element, given.buffers[o.name])) for o in floats
    ]


def _near_miss(
    call: Call,
    element: Element,
    right: NDArray[Any],
    excess: float | None,
    share: float | None,
    ulps: float | None,
) -> dict[str, float] | None:
    if excess is None or ulps is None:
        return None
    if share is not None and share <= _NEAR_TIMES:
        return {TIMES: share}
    if ulps <= min(_NEAR_ULPS, 2 ** (element.precision // 2)):
        return {"ulps": ulps}
    # Terms that cancel leave an error that is small beside them, and not beside their sum.
    parts = (np.abs(one[np.isfinite(one)]) for one in (right, *(v for _, v in _floats(call))))
    scale = max(part.max(initial=0) for part in parts)
    return {"absolute": excess} if excess <= _NEAR_SHARE * scale else None


def _admits_zeros(call: Call, expected: list[NDArray[Any]]) -> bool:
    """Then a result that is not exact proves nothing."""
    floats = [(at, one) for at, one in enumerate(expected) if one.dtype.kind == "f"]
    is_within = all((np.abs(one) <= bounds(call, at, one)).all() for at, one in floats)
    return is_within and any(one.any() for _, one in floats)


def _has_subnormals(call: Call, expected: list[NDArray[Any]]) -> bool:
    types = (ELEMENTS[output.type] for output in call.outputs)
    outputs = [(smallest_normal(t), v) for t, v in zip(types, expected, strict=True) if t.is_float]
    return any(((v != 0) & (np.abs(v) < least)).any() for least, v in (*_floats(call), *outputs))
