"""quantize-fns: quantizer bytes, round trips, dequantization and dot products."""

from crosslane.audit.suites.plan import Item
from crosslane.audit.suites.worker import Worker
from crosslane.ops.op import Suite

SUITE = Suite.QUANTIZE_FNS


def test_quantize_fns(item: Item, worker: Worker) -> None:
    worker.check(item)
