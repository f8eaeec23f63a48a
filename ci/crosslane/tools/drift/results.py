"""The shape of drift.json. A figure that is not finite, or was not reached, is null."""

from typing import TypedDict

FILE_NAME = "drift.json"


class Scores(TypedDict):
    perplexity: float | None  # exp of the mean surprise
    standard_error: float | None  # the perplexity times that mean's standard error
    kl_divergence: float | None  # the mean KL(reference || this), in nats
    top1_agreement: float | None  # the share of tokens with the same likeliest successor
    # For each of `layers`, the RMS difference as a share of the output's RMS.
    layer_errors: list[float | None]


class FirstDifference(TypedDict):
    """The first product with other bits. Its input was the same, so its kernel is the cause."""

    layer: str
    step: int  # 0 for the text, and n for the nth token of the continuation
    kernel: str
    error: float | None  # as in `layer_errors`


class DriftRow(Scores):
    """Compared with the reference, which is the first portable path."""

    target: str
    path: str
    ran_on: str  # another target where the run is shared
    digest: str | None  # of all logits, the continuation's included
    first_difference: FirstDifference | None
    continuation: str | None  # the generated text
    failure: str | None  # what went wrong, and in which layer


class QuantizationLoss(Scores):
    """Compared with the f32 weights."""

    type: str
    computed_by: str  # "host", with f32 activations, or "kernels", on the reference path
    bits_per_weight: float
    weight_error: float | None  # the RMS error, as a share of the weights' RMS


class Drift(TypedDict):
    schema: int
    generator: str
    subject: str
    origin: str  # the folder and the revision
    same_bits: bool
    model: str
    type: str
    tokens: int
    text: str
    environments: dict[str, dict[str, str | None]]
    reference: str | None  # the target that ran it
    layers: list[str]
    rows: list[DriftRow]
    absent: list[dict[str, str]]  # the `target`, `path` and `reason` of each that did not run
    losses: list[QuantizationLoss]


def label(row: DriftRow) -> str:
    return f"{row['target']} {row['path']}"
