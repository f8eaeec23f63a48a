"""The shape of drift.json. A figure that is not finite, or was not reached, is null."""

from typing import TypedDict

FILE_NAME = "drift.json"


class Scores(TypedDict):
    perplexity: float | None
    standard_error: float | None
    kl_divergence: float | None
    top1_agreement: float | None
    layer_errors: list[float | None]  # in the order of `layers`


class FirstDifference(TypedDict):
    layer: str
    step: int  # 0 for the text, and n for the nth token of the continuation
    kernel: str
    error: float | None


class DriftRow(Scores):
    """Compared with the reference, which is the first portable path."""

    target: str
    path: str
    ran_on: str
    digest: str | None
    first_difference: FirstDifference | None
    continuation: str | None
    failure: str | None


class QuantizationLoss(Scores):
    """Compared with the f32 weights."""

    type: str
    computed_by: str  # "host", with f32 activations, or "kernels", on the reference path
    bits_per_weight: float
    weight_error: float | None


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
    absent: list[dict[str, str]]
    losses: list[QuantizationLoss]


def label(row: DriftRow) -> str:
    return f"{row['target']} {row['path']}"
