from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from crosslane.audit.suites.plan import Item, Plan
from crosslane.audit.suites.worker import Worker
from crosslane.ops.registry import op_of

_PLAN = pytest.StashKey[Plan]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--plan-folder", required=True)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    if _PLAN not in config.stash:
        config.stash[_PLAN] = Plan.load(Path(config.option.plan_folder))
    plan = config.stash[_PLAN]
    items = [item for item in plan.items if op_of(item.cases[0][0]).suite is metafunc.module.SUITE]
    metafunc.parametrize("item", items, ids=[item.name for item in items])


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """At the end, the slowest would keep one core busy while the others wait."""

    def is_quick(test: pytest.Function) -> bool:
        item = test.callspec.params["item"]
        return not (isinstance(item, Item) and item.cases[0][0].starts_slowly)

    items.sort(key=is_quick)


@pytest.fixture(scope="session")
def worker(pytestconfig: pytest.Config) -> Iterator[Worker]:
    with ExitStack() as cleanup:
        yield Worker(pytestconfig.stash[_PLAN], Path(pytestconfig.option.plan_folder), cleanup)
