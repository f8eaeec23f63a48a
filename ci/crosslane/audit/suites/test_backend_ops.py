"""backend-ops: matrix products and the other operations of a graph."""

from crosslane.audit.suites.plan import Item
from crosslane.audit.suites.worker import Worker
from crosslane.ops.op import Suite

SUITE = Suite.BACKEND_OPS


def test_backend_ops(item: Item, worker: Worker) -> None:
    worker.check(item)
