"""backend-ops: matrix products and the other operations of a graph."""

from crosslane.suites import test_quantize_fns
from crosslane.suites.plan import Item
from crosslane.suites.worker import Worker


def covers(op: str) -> bool:
    return not test_quantize_fns.covers(op)


def test_backend_ops(item: Item, worker: Worker) -> None:
    worker.check(item)
