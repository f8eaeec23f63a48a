import threading
import time

import pytest

from crosslane.support import background
from crosslane.support.background import in_background, in_waves, stop_if_abandoned


@pytest.mark.parametrize("is_idle", [True, False])
def test_what_is_done_comes_early_only_if_a_core_is_idle(monkeypatch, is_idle):
    looks, release = [], threading.Event()

    def idle_seconds():
        looks.append(None)
        if len(looks) > 8:
            release.set()
        return len(looks) * is_idle

    monkeypatch.setattr(background, "WATCH_SECONDS", 0.01)
    monkeypatch.setattr(background, "idle_seconds", idle_seconds)
    with in_background([lambda: 1, release.wait], threads=1) as (quick, slow):
        assert quick.result() == 1
        waves = list(in_waves({"slow": slow, "quick": quick}))
    assert waves == ([["quick"], ["slow"]] if is_idle else [["slow", "quick"]])


def test_leaving_interrupts_the_work_and_starts_no_more():
    started, steps = threading.Event(), []

    def endless():
        try:
            while True:
                started.set()
                stop_if_abandoned()
                time.sleep(0.01)
        finally:
            steps.append("tidied up")

    with in_background([endless, lambda: steps.append("next")], threads=1):
        started.wait()
    assert steps == ["tidied up"]
