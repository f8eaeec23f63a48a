"""quantize-fns: quantizer bytes, round trips, dequantization and dot products."""

from crosslane.audit.suites.plan import Item
from crosslane.audit.suites.worker import Worker


def covers(op: str) -> bool:
    return op in ("quantize", "round_trip", "dequantize", "vec_dot")


def test_quantize_fns(item: Item, worker: Worker) -> None:
    worker.check(item)
