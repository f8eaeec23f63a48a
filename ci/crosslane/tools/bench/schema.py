"""The shape of bench.json."""

from typing import NotRequired, TypedDict

from crosslane.tools.cost.figures import Figures
from crosslane.tools.cost.timing import Interval
from crosslane.tools.model.prediction import Prediction

GENERIC, TUNED, GGML, GGML_UNPACKED = "generic", "tuned", "ggml", "ggml_without_repack"
TIME = "nanoseconds"


class BenchRow(TypedDict):
    """A small workload."""

    target: str
    workload: str
    op: str
    type: str
    shape: dict[str, int]
    metric: str  # nanoseconds, instructions or weighted_instructions
    # The cost in that metric. None where a side lacks the kernel, or gives a wrong result.
    generic: float | None
    tuned: float | None
    ggml: float | None
    ggml_without_repack: float | None
    ggml_over_tuned: Interval | None  # of real time, round by round
    sides: dict[str, Figures]


class LayerSide(TypedDict):
    path: str  # its fastest
    nanoseconds: Interval


class LayerRow(TypedDict):
    """A product of a model's size, in real time."""

    target: str
    workload: str
    type: str
    layer: str
    shape: dict[str, int]
    weight_bytes: int
    threads: int
    sides: dict[str, LayerSide]
    problem: str | None  # why the library's result is wrong
    peer: str | None  # the fastest other side
    peer_over_tuned: Interval | None  # round by round


class BenchTarget(TypedDict):
    compiler: str
    qemu: str
    core_model: str
    timed_on: str | None  # the real CPU, if there are times
    model: NotRequired[Prediction]


class BenchResults(TypedDict):
    schema: int
    generator: str
    subject: str
    origins: dict[str, str]  # each subject's folder and revision
    targets: dict[str, BenchTarget]
    rows: list[BenchRow]
    layers: list[LayerRow]
