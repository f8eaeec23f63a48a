"""What the judge says of one call."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosslane.support.vocabulary import FAILURES, Symptom, Verdict


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    symptom: Symptom | None = None
    detail: str = ""
    bound_used: float | None = None
    ulps: float | None = None
    # Of a mismatch, flat: f32 elements, or bytes for other outputs.
    wrong: NDArray[np.bool_] | None = None
    expected: NDArray[np.float64] | NDArray[np.uint8] | None = None
    actual: NDArray[np.float64] | NDArray[np.uint8] | None = None
    output: int = 0  # which of the call's outputs those are of

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES
