"""A call and its reply -> a verdict. The suites, shrinking, replay and mutation all use this."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.formats.blocks import Reals
from crosslane.ops.call import Call, Ending, Output, Reply, Tensor
from crosslane.ops.declared.outputs import canonical
from crosslane.ops.oracle.activations import POISON
from crosslane.ops.oracle.expectation import (
    Expectation,
    Expectations,
    LegalBytes,
    Numbers,
    Undefined,
    each_of,
)
from crosslane.ops.oracle.flushing import FLUSHING, with_flushed_results
from crosslane.ops.registry import expect
from crosslane.support.files import digest
from crosslane.support.vocabulary import FAILURES, PASSES, Symptom, Verdict

TOOTHLESS = "the bound is so wide that a zeroed, negated or shifted output would pass"
_VOID = "the subject's own quantizer and dequantizer give only zeros, or no numbers"
_WORST_FIRST = Verdict.MISMATCH, Verdict.UNSUPPORTED, Verdict.WITHIN, Verdict.EXACT
# Linux's numbers, which the host need not share.
_SIGNALS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_SIGNAL_SYMPTOMS = {"SIGILL": Symptom.ILLEGAL_INSTRUCTION, "SIGABRT": Symptom.ABORT}
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Outcome:
    """What the judge says of one call."""

    verdict: Verdict
    symptom: Symptom | None = None
    detail: str = ""
    bound_used: float | None = None
    ulps: float | None = None
    # Of a mismatch, flat: the elements of f32 or of a declared buffer, or else bytes.
    wrong: Mask | None = None
    expected: NDArray[Any] | None = None
    actual: NDArray[Any] | None = None
    output: int = 0  # which of the call's outputs those are of
    would_hold: dict[str, float] | None = None  # for a near miss of a declared tolerance
    is_weak: bool = False  # a wrong answer need not have failed
    judged_by: str = ""  # if not by an oracle

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES


def judge(call: Call, reply: Reply, expectation: Expectations | None = None) -> Outcome:
    """Each output is judged alone. A call passes only if all of them do."""
    if reply.ending is not Ending.DONE:
        return _judge_ending(call, reply)
    outcome = _judge_outputs(call, reply, each_of(expectation or expect(call, reply.arithmetic)))
    if not (outcome.failed and reply.arithmetic.flushes) or outcome.symptom is Symptom.OVERFLOW:
        return outcome
    flushing = each_of(expect(call, replace(reply.arithmetic, accumulator=FLUSHING)))
    with np.errstate(all="ignore"):
        allowed = tuple(map(with_flushed_results, flushing, call.split(reply.output)))
    second = _judge_outputs(call, reply, allowed)
    return replace(second, verdict=Verdict.WITHIN) if second.verdict in PASSES else second


def _judge_outputs(call: Call, reply: Reply, expected: tuple[Expectation, ...]) -> Outcome:
    outcomes = [
        _of_output(call, index, _judge_output(*pair))
        for index, pair in enumerate(zip(expected, call.split(reply.output), strict=True))
    ]
    worst = min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.verdict))
    if worst.verdict not in PASSES:
        return worst
    if any(map(_is_void, call.inputs)):
        return Outcome(Verdict.UNSUPPORTED, detail=_VOID)
    bound_used = max(outcome.bound_used or 0.0 for outcome in outcomes)
    return Outcome(worst.verdict, bound_used=bound_used, ulps=max(o.ulps or 0.0 for o in outcomes))


def _is_void(tensor: Tensor) -> bool:
    """Whether the subject's own decoding leaves nothing to tell a right kernel by."""
    values = tensor.decoded
    return values is not None and not (values.any() and np.isfinite(values).all())


def _judge_ending(call: Call, reply: Reply) -> Outcome:
    """The verdict on a call that gave no output."""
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
        case Ending.STACK_OVERRUN | Ending.BAD_ADDRESS:
            return Outcome(Verdict.CRASH, Symptom[reply.ending.name], reply.text)
        case Ending.BROKEN_ABI:
            return Outcome(Verdict.MISMATCH, Symptom.BROKEN_ABI, reply.text)
        case Ending.BY_LUCK:
            reason = f"{reply.kernel or 'it'} relies on an estimate that QEMU works out exactly"
            return Outcome(Verdict.UNSUPPORTED, detail=reason, is_weak=True)
        case Ending.NO_STAND_IN:
            return Outcome(Verdict.UNSUPPORTED, detail=reply.text, is_weak=True)
        case Ending.WRONG_CHOICE:
            return Outcome(Verdict.MISMATCH, Symptom.WRONG_CHOICE, reply.text)
        case Ending.SHARED_WORK:
            detail = "two threads write the same part of the work buffer, with no barrier between"
            return Outcome(Verdict.MISMATCH, Symptom.RACE, detail)
        case Ending.UNDEFINED:
            return Outcome(Verdict.MISMATCH, Symptom.UNDEFINED, reply.text)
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


def _judge_output(expectation: Expectation, output: bytes) -> Outcome:
    match expectation:
        case Undefined(reason):
            return Outcome(Verdict.UNSUPPORTED, detail=reason)
        case Numbers():
            with np.errstate(all="ignore"):
                return _judge_numbers(expectation, output)
        case LegalBytes():
            return _judge_bytes(expectation, output)


def _of_output(call: Call, index: int, outcome: Outcome) -> Outcome:
    if not call.more_outputs:
        return outcome
    detail = f"in the {call.outputs[index].name}: {outcome.detail}"
    return replace(outcome, detail=detail, output=index)


def _canonical(output: Output, content: bytes) -> bytes:
    """NaN payloads are no contract."""
    if output.type != "f32":
        return content
    values = np.frombuffer(content, "<f4")
    return np.where(np.isnan(values), np.float32("nan"), values).tobytes()


def canonical_output(call: Call, content: bytes) -> bytes:
    if call.declared:
        return canonical(call, content)
    return b"".join(map(_canonical, call.outputs, call.split(content)))


def output_digest(call: Call, reply: Reply) -> str | None:
    return digest(canonical_output(call, reply.output)) if reply.ending is Ending.DONE else None


def judge_bits(call: Call, reply: Reply, portable: Reply) -> Outcome | None:
    """A mismatch if the tuned kernel's output is not the portable one's, bit for bit."""
    if portable.ending is not Ending.DONE:
        return None
    sides = [call.split(canonical_output(call, side.output)) for side in (reply, portable)]
    for index, (output, ours, theirs) in enumerate(zip(call.outputs, *sides, strict=True)):
        if ours == theirs:
            continue
        actual, expected = np.frombuffer(ours, output.unit), np.frombuffer(theirs, output.unit)
        wrong = actual.view(f"u{actual.itemsize}") != expected.view(f"u{actual.itemsize}")
        if output.type == "f32":
            actual, expected = actual.astype(float), expected.astype(float)
        detail = "inside the bound, but not the bits of the portable tier on one thread"
        outcome = Outcome(
            Verdict.MISMATCH, Symptom.BITS_DIFFER, detail, None, None, wrong, expected, actual
        )
        return _of_output(call, index, outcome)
    return None


def has_moved(call: Call, before: Reply, now: Reply, leeway: float = 0) -> bool:
    """Whether two outputs, right or not, are further apart than the oracle's bound.

    A wrong value may also move by the share `leeway` of the largest error.
    """
    sides = each_of(expect(call, now.arithmetic)), call.split(before.output), call.split(now.output)
    for expectation, old, new in zip(*sides, strict=True):
        if isinstance(expectation, Numbers):
            was, actual = (np.frombuffer(one, "<f4").astype(np.float64) for one in (old, new))
            with np.errstate(all="ignore"):
                errors = np.abs(was - expectation.values.ravel())
                more = leeway * errors[np.isfinite(errors)].max(initial=0)
                bounds = expectation.bounds.ravel() + more * _deviations(expectation, was)[1]
                if _deviations(replace(expectation, values=was, bounds=bounds), actual)[1].any():
                    return True
        elif isinstance(expectation, LegalBytes) and old != new:
            return True
    return False


def was_as_wrong(call: Call, before: Reply, now: Reply) -> bool:
    """Whether the wrong values were about as wrong before, by the bounds that hold now.

    The other values tell how much of the former error was only rounding.
    """
    sides = each_of(expect(call, now.arithmetic)), call.split(before.output), call.split(now.output)
    for numbers, old, new in zip(*sides, strict=True):
        if not isinstance(numbers, Numbers):
            return False
        with np.errstate(all="ignore"):
            (_, was_wrong, was), (_, wrong, shares) = (
                _deviations(numbers, np.frombuffer(one, "<f4").astype(np.float64))
                for one in (old, new)
            )
        if np.isinf(np.frombuffer(old, "<f4")).any():  # an overflow would excuse any error
            return False
        rounding = was[~wrong & np.isfinite(was)].max(initial=1)
        is_worse = ~(shares[wrong] <= 1.5 * was[wrong] + rounding)
        if is_worse.any() or 2 * was_wrong[wrong].sum() < wrong.sum():
            return False
    return True


def _deviations(numbers: Numbers, actual: Reals) -> tuple[Mask, Mask, Reals]:
    """Which outputs are the right float, which are wrong, and each one's share of its bound."""
    values, bounds = numbers.values.ravel(), numbers.bounds.ravel()
    rounded = values.astype(np.float32)
    equal = (actual == rounded) | (np.isnan(actual) & np.isnan(values))
    is_flipped = (actual == 0) & equal & (np.signbit(actual) != np.signbit(rounded))
    is_flipped &= numbers.has_signed_zeros
    error = np.where(equal & ~np.isfinite(rounded), 0, np.abs(actual - values))
    shares = np.where(error == 0, 0, error / bounds)
    if numbers.group > 1:
        shares = np.sqrt(np.mean(shares.reshape(-1, numbers.group) ** 2, 1)).repeat(numbers.group)
    is_right = equal | ((shares <= 1) & np.isfinite(values))
    return equal & ~is_flipped, ~is_right | is_flipped, shares


def admits_a_wrong_answer(numbers: Numbers) -> bool:
    """Whether the bounds would pass a zeroed, negated or shifted output that is wrong."""
    right = numbers.values.ravel().astype(np.float32).astype(np.float64)
    # One output that is clear of zero and of its neighbour settles it, and there nearly always is.
    first, bound = right[0], 4 * numbers.bounds.flat[0] * numbers.group
    if abs(first) > bound and (right.size == 1 or abs(first - right[-1]) > bound):
        return False
    # Zeros are the same when negated or shifted, so they are held against ones.
    answers = (np.zeros_like(right), -right, np.roll(right, 1)) if right.any() else (right + 1,)
    for answer in answers:
        equal, wrong, _ = _deviations(numbers, answer)
        if not equal.all() and not wrong.any():
            return True
    return False


def _judge_numbers(numbers: Numbers, output: bytes) -> Outcome:
    actual = np.frombuffer(output, "<f4").astype(np.float64)
    values = numbers.values.ravel()
    rounded = values.astype(np.float32)
    unwritten = np.frombuffer(output, "<u4") == POISON * 0x01010101
    equal, wrong, shares = _deviations(numbers, actual)
    ulps = np.abs(actual - rounded)[rounded != 0] / np.spacing(np.abs(rounded[rounded != 0]))
    bound_used = float(shares[np.isfinite(shares)].max(initial=0))
    worst_ulps = float(ulps[np.isfinite(ulps)].max(initial=0))
    if not wrong.any():
        if admits_a_wrong_answer(numbers):
            return Outcome(Verdict.UNSUPPORTED, detail=TOOTHLESS)
        verdict = Verdict.EXACT if equal.all() else Verdict.WITHIN
        return Outcome(verdict, bound_used=bound_used, ulps=worst_ulps)
    symptom = Symptom.UNWRITTEN if unwritten[wrong].all() else Symptom.WRONG_VALUE
    # An error past a bound of zero, or a NaN, is no share of anything.
    share = bound_used if np.isfinite(shares[wrong]).all() else None
    detail = f"{wrong.sum()} of {wrong.size} values are wrong"
    if numbers.group > 1 and share:
        detail = f"loses {share:.3g} times as much as it may, in {wrong.sum()} values"
    if not (actual[wrong].any() or rounded[wrong].any()):
        share, detail = None, f"{wrong.sum()} of {wrong.size} values are zeros of the wrong sign"
    is_lost = np.isfinite(values) & ~np.isfinite(actual) & ~unwritten
    if numbers.may_overflow and is_lost[wrong].all():
        symptom = Symptom.OVERFLOW
        detail = f"{wrong.sum()} of {wrong.size} values overflow a sum that is kept in f16"
    distance = worst_ulps if np.isfinite(actual[wrong]).all() else None
    return Outcome(Verdict.MISMATCH, symptom, detail, share, distance, wrong, values, actual)


def _judge_bytes(legal: LegalBytes, output: bytes) -> Outcome:
    actual = np.frombuffer(output, np.uint8).reshape(-1, legal.block_size)
    alternatives = np.stack([choice.reshape(actual.shape) for choice in legal.alternatives])
    nearest = (alternatives != actual).sum(axis=-1).argmin(axis=0)
    expected = alternatives[nearest, np.arange(len(actual))].ravel()
    wrong = expected != actual.ravel()
    if not wrong.any():
        verdict = Verdict.WITHIN if nearest.any() else Verdict.EXACT
        return Outcome(verdict, bound_used=0, ulps=0)
    # A single byte may equal the poison by chance.
    is_unwritten = wrong.sum() > 1 and (actual.ravel()[wrong] == POISON).all()
    symptom = Symptom.UNWRITTEN if is_unwritten else Symptom.WRONG_VALUE
    detail = f"{wrong.sum()} of {wrong.size} bytes are wrong"
    return Outcome(Verdict.MISMATCH, symptom, detail, None, None, wrong, expected, actual.ravel())
