"""A pytest plugin that deals the tests into parts of about equal time, and can bound that time."""

import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

TIMES = Path(__file__).parents[1] / "data/slow_times.txt"
UNLISTED_SECONDS = 4
OUT_OF_TIME = "no time was left for it"


def pytest_addoption(parser):
    parser.addoption("--part", default="1/1", metavar="I/N", help="run one of N parts")
    parser.addoption("--until", type=float, metavar="UNIX_TIME", help="then skip what is left")


def listed_seconds():
    seconds = Counter()
    for taken, name in re.findall(r"(?m)^([\d.]+)s \w+ +([^@\n]+)", TIMES.read_text()):
        seconds[name] += float(taken)
    return seconds


def deal(seconds, count):
    """The part of each test. The longest goes first, to the part that has least."""
    loads, parts = [0] * count, {}
    for name in sorted(seconds, key=seconds.get, reverse=True):
        parts[name] = loads.index(min(loads))
        loads[parts[name]] += seconds[name]
    return parts


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    yield  # to -m and -k, so that the parts share only what is to run
    part = re.fullmatch(r"(\d+)/(\d+)", config.getoption("part"))
    if not part or not 1 <= int(part[1]) <= int(part[2]):
        raise pytest.UsageError("Write --part like 2/4, from 1/4 on")
    listed = listed_seconds()
    # xdist appends a test's group to its name.
    seconds = {one: listed.get(one.nodeid.partition("@")[0], UNLISTED_SECONDS) for one in items}
    parts = deal(seconds, int(part[2]))
    items[:] = [one for one in items if parts[one] == int(part[1]) - 1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    until = item.config.getoption("until")
    if until is None:
        return (yield)
    if (left := until - time.time()) <= 0:
        pytest.skip(OUT_OF_TIME)
    signal.signal(signal.SIGALRM, lambda *_: pytest.skip(f"{item.name}: {OUT_OF_TIME}"))
    signal.setitimer(signal.ITIMER_REAL, left)
    try:
        return (yield)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


pytest_runtest_call = pytest_runtest_setup
