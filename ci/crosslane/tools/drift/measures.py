"""One run of the model, and the figures that compare it with another."""

import math
from dataclasses import dataclass

import numpy as np

from crosslane.formats.blocks import Floats, Reals
from crosslane.support.files import digest
from crosslane.tools.drift.gpt2 import LOGITS, Decoder, Gpt2, Multiply
from crosslane.tools.drift.passage import Passage


@dataclass(frozen=True)
class Trace:
    # The output of each matrix product: first for the passage, then for each token fed back.
    steps: list[dict[str, Floats]]
    continuation: list[int]

    @property
    def logits(self) -> Floats:
        return self.steps[0][LOGITS]

    @property
    def digest(self) -> str:
        return digest(*(step[LOGITS].tobytes() for step in self.steps))

    @property
    def first_not_finite(self) -> str | None:
        outputs = (output for step in self.steps for output in step.items())
        return next((name for name, values in outputs if not np.isfinite(values).all()), None)


def run_model(model: Gpt2, multiply: Multiply, passage: Passage) -> Trace:
    trace = Trace([], [])

    def recorded(name: str, x: Floats) -> Floats:
        values = multiply(name, x)
        # NaN payloads are no contract.
        trace.steps[-1][name] = np.where(np.isnan(values), np.float32("nan"), values)
        return trace.steps[-1][name]

    decoder = Decoder(model, recorded)
    for _ in range(max(passage.continuation, 1)):
        trace.steps.append({})
        logits = decoder.logits(trace.continuation[-1:] or passage.tokens)
        if passage.continuation:
            trace.continuation.append(int(logits[-1].argmax()))
    return trace


def finite(value: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return float(value) if math.isfinite(value) else None


def _log_probabilities(logits: Floats) -> Reals:
    shifted = logits.astype(np.float64) - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


@np.errstate(all="ignore")
def perplexity(logits: Floats, followers: list[int]) -> tuple[float | None, float | None]:
    """And its standard error: that of the mean surprise, carried through the exponential."""
    surprises = np.array(
        [-_log_probabilities(row)[token] for row, token in zip(logits, followers, strict=True)]
    )
    value = np.exp(surprises.mean())
    if len(surprises) == 1:
        return finite(value), None
    return finite(value), finite(value * surprises.std(ddof=1) / np.sqrt(len(surprises)))


@np.errstate(all="ignore")
def kl_divergence(reference: Floats, logits: Floats) -> float | None:
    """KL(reference || logits) in nats, as a mean over the tokens."""
    pairs = zip(map(_log_probabilities, reference), map(_log_probabilities, logits), strict=True)
    return finite(np.maximum(np.mean([(np.exp(p) * (p - q)).sum() for p, q in pairs]), 0))


def top1_agreement(reference: Floats, logits: Floats) -> float:
    return float(np.mean(reference.argmax(axis=1) == logits.argmax(axis=1)))


@np.errstate(all="ignore")
def relative_error(reference: Floats, values: Floats) -> float | None:
    """The root mean square of the difference, as a share of the reference's."""
    error = np.square(np.subtract(values, reference, dtype=np.float64)).sum()
    return finite(error and np.sqrt(error / np.square(reference, dtype=np.float64).sum()))


def layer_errors(reference: Trace, trace: Trace) -> list[float | None]:
    return [relative_error(reference.steps[0][name], own) for name, own in trace.steps[0].items()]


def first_difference(reference: Trace, trace: Trace) -> tuple[int, str] | None:
    """The step and the layer. Up to there both runs had the same input, so its kernel differs."""
    for index, (expected, step) in enumerate(zip(reference.steps, trace.steps, strict=True)):
        for name, values in step.items():
            if values.tobytes() != expected[name].tobytes():
                return index, name
    return None
