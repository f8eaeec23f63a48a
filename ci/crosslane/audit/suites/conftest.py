from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from crosslane.audit.suites.plan import Plan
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


@pytest.fixture(scope="session")
def worker(pytestconfig: pytest.Config) -> Iterator[Worker]:
    with ExitStack() as cleanup:
        yield Worker(pytestconfig.stash[_PLAN], Path(pytestconfig.option.plan_folder), cleanup)
