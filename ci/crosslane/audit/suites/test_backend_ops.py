"""backend-ops: matrix products and the other operations of a graph."""

from crosslane.audit.suites import test_quantize_fns
from crosslane.audit.suites.plan import Item
from crosslane.audit.suites.worker import Worker


def covers(op: str) -> bool:
    return not test_quantize_fns.covers(op)


def test_backend_ops(item: Item, worker: Worker) -> None:
    worker.check(item)
