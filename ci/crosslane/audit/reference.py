"""Judge a variant of a declared function by the output of its reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.audit.judge import Outcome, judge
from crosslane.config.functions.arguments import Role
from crosslane.config.functions.elements import ELEMENTS, Element
from crosslane.config.functions.signature import RETURNED
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.declared.calls import function_of, given_of
from crosslane.ops.declared.outputs import bounds, counted_outputs
from crosslane.ops.declared.presets import (
    Mask,
    changed_elements,
    far_from,
    first_contents,
    written_elements,
)
from crosslane.ops.declared.values import numbers_of, smallest_normal, spacing
from crosslane.results.near_miss import TIMES, advice
from crosslane.support.vocabulary import PASSES, Symptom, Verdict

_TOOTHLESS = "the tolerance is so wide that an output of zeros would pass"
_NOTHING = "nothing was compared: the reference wrote no element that counts"
_FLUSHED = "this CPU's vector instructions take subnormal floats for zero"
_GLANCE = 16  # elements, which nearly always settle whether a tolerance has teeth
# Beyond these, an error is more than another order of roundings would make.
_NEAR_TIMES, _NEAR_ULPS, _NEAR_SHARE = 32, 1024, 2.0**-12


def judge_reference(call: Call, reply: Reply) -> Outcome:
    """Nothing says whether its output is right, but it must keep the rules of any call."""
    if reply.ending is Ending.DONE:
        return Outcome(Verdict.EXACT, bound_used=0, ulps=0)
    if not (outcome := judge(call, reply)).failed:
        return outcome
    detail = f"the reference {function_of(call).reference} itself fails: {outcome.detail}"
    return replace(outcome, detail=detail)


def run_beside_reference(
    guest: Guest, call: Call, known: dict[Guest, Reply] | None = None
) -> tuple[Reply, Reply, Outcome]:
    """The replies of the side that the outcome is of, and of the reference.

    The variant's outputs start far from the right ones, so that it cannot pass by writing nothing.
    `known` keeps the reference's replies, for the same call of another variant.
    """
    known = {} if known is None else known
    if not (first := known.get(guest)):
        first = known[guest] = guest.call(call, portable=True, preset=first_contents(call))
    if (own := judge_reference(call, first)).verdict not in PASSES:
        return first, first, own
    reply = guest.call(call, preset=far_from(first.output))
    if reply.ending is not Ending.DONE:
        return reply, first, judge(call, reply)
    if not (outcome := _judge_variant(call, reply, first)).failed:
        return reply, first, outcome
    # The reference may leave some elements alone, and then the variant must too.
    second = guest.call(call, portable=True, preset=reply.preset)
    if (own := judge_reference(call, second)).verdict not in PASSES:
        return second, second, own
    outcome = _judge_variant(call, reply, second, [first, second])
    return reply, second, outcome


def references_differ(call: Call, before: Reply, now: Reply) -> str:
    """How the outputs of two revisions differ by more than the tolerance, if they do."""
    if Ending.DONE is not before.ending or Ending.DONE is not now.ending:
        return ""
    olds = counted_outputs(call, before.output)
    news = counted_outputs(call, now.output, by=before.output)
    masks = zip(changed_elements(call, before), changed_elements(call, now), strict=True)
    for index, (was_written, is_written) in enumerate(masks):
        old, new = olds[index], news[index]
        new = np.where((was_written | is_written)[: len(new)], new, old)
        with np.errstate(all="ignore"):
            outcome = _judge(call, now, index, (old, new))
        if outcome.failed and outcome.wrong is not None:
            at, name = int(outcome.wrong.argmax()), call.outputs[index].name
            return f"{name} is not what the base gave: at {at} it was {old[at]}, and is {new[at]}"
    return ""


def _judge_variant(
    call: Call, reply: Reply, reference: Reply, both_runs: Sequence[Reply] = ()
) -> Outcome:
    expected = counted_outputs(call, reference.output)
    with np.errstate(all="ignore"):
        if reply.output == reference.output:
            outcomes = [Outcome(Verdict.EXACT)] * len(expected)
        else:
            actual = counted_outputs(call, reply.output, by=reference.output)
            masks = written_elements(call, both_runs) if both_runs else [None] * len(expected)
            outcomes = [
                _judge(call, reply, index, sides, masks[index])
                for index, sides in enumerate(zip(expected, actual, strict=True))
            ]
        if (outcome := _worst(outcomes)).failed:
            is_flushed = reply.arithmetic.flushes and _has_subnormals(call, expected)
            return Outcome(Verdict.UNSUPPORTED, detail=_FLUSHED) if is_flushed else outcome
        if both_runs:
            written = written_elements(call, both_runs)
            expected = [one[kept[: len(one)]] for one, kept in zip(expected, written, strict=True)]
        if call.output_bytes > _scratch_bytes(call) and not any(one.size for one in expected):
            return Outcome(Verdict.UNSUPPORTED, detail=_NOTHING, is_weak=True)
        toothless = [at for at, one in enumerate(expected) if _admits_zeros(call, at, one)]
    if any(outcomes[at].verdict is Verdict.WITHIN for at in toothless):
        return Outcome(Verdict.UNSUPPORTED, detail=_TOOTHLESS, is_weak=True)
    return replace(outcome, detail=_TOOTHLESS, is_weak=True) if toothless else outcome


def _scratch_bytes(call: Call) -> int:
    pairs = zip(function_of(call).outputs, call.outputs, strict=False)
    return sum(output.row_bytes for one, output in pairs if one.role is Role.SCRATCH)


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


def _judge(
    call: Call,
    reply: Reply,
    index: int,
    sides: tuple[NDArray[Any], ...],
    written: Mask | None = None,
) -> Outcome:
    """What the reference has not `written` gets no tolerance."""
    (right, actual), output = sides, call.outputs[index]
    element, wrong = ELEMENTS[output.type], right != actual
    share = ulps = would_hold = None
    if element.is_float:
        wrong |= np.signbit(right) != np.signbit(actual)
        wrong &= ~(np.isnan(right) & np.isnan(actual))
    if not wrong.any():
        return Outcome(Verdict.EXACT)
    allowed = bounds(call, index, right)
    if written is not None:
        allowed = allowed * written[: len(right)]
    if element.is_float:
        errors = np.where(wrong, np.abs(actual - right), 0)
        if function_of(call).has_float_tolerance:
            wrong &= ~(errors <= allowed)
        share = _largest(np.where(errors == 0, 0, errors / allowed))
        ulps = _largest(errors / spacing(element, right))
        if not wrong.any():
            return Outcome(Verdict.WITHIN, bound_used=share, ulps=ulps)
        if errors.any():
            would_hold = _near_miss(call, element, right, _largest(errors - allowed), share, ulps)
    elif allowed.any():
        errors = (np.maximum(actual, right) - np.minimum(actual, right)).view(f"u{element.bytes}")
        wrong, share = errors > allowed, _largest(np.where(errors == 0, 0, errors / allowed))
        if not wrong.any():
            return Outcome(Verdict.WITHIN, bound_used=share)
    is_changed = changed_elements(call, reply)[index][: len(wrong)]
    was_read = any(tensor.name == output.name for tensor in call.inputs)
    is_unwritten = not (was_read or output.name == RETURNED or is_changed[wrong].any())
    if wrong.size == 1:
        name = f"the {RETURNED}" if output.name == RETURNED else output.name
        detail = f"{name} differs from the reference's"
    else:
        counts = f"{wrong.sum():,} of {wrong.size:,}"
        detail = f"{counts} values of {output.name} differ from the reference's"
    if (right == actual)[wrong].all():
        detail += " in the sign of zero; `tolerance: {ulps: 0}` would allow that"
    elif would_hold:
        detail += f"; {advice(dict(function_of(call).tolerance), [would_hold])}"
    symptom = Symptom.UNWRITTEN if is_unwritten else Symptom.WRONG_VALUE
    found = Outcome(Verdict.MISMATCH, symptom, detail, share, ulps, wrong, right, actual, index)
    return replace(found, would_hold=would_hold)


def _largest(figures: NDArray[np.float64]) -> float | None:
    return float(figures.max()) if np.isfinite(figures).all() else None


def _floats(call: Call) -> list[tuple[float, NDArray[np.float64]]]:
    """Each input of floats, after the smallest normal number of its type."""
    buffers = given_of(call).buffers
    return [
        (smallest_normal(one.element), numbers_of(one.element, buffers[one.name]))
        for one in function_of(call).inputs
        if one.element.is_float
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


def _admits_zeros(call: Call, index: int, right: NDArray[Any]) -> bool:
    """Then a wrong answer need not fail."""
    if not function_of(call).tolerance or not right.any():
        return False
    parts = right[:_GLANCE], right
    return all(
        (np.abs(part.astype(np.float64)) <= bounds(call, index, part)).all() for part in parts
    )


def _has_subnormals(call: Call, expected: list[NDArray[Any]]) -> bool:
    types = (ELEMENTS[output.type] for output in call.outputs)
    outputs = [(smallest_normal(t), v) for t, v in zip(types, expected, strict=True) if t.is_float]
    return any(((v != 0) & (np.abs(v) < least)).any() for least, v in (*_floats(call), *outputs))
