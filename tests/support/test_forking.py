"""Work that is shared among forked processes."""

import os
import select
import signal

import pytest

from crosslane.support.forking import WorkerError, shared_out


@pytest.mark.parametrize("workers", [1, 3])
def test_each_item_is_done_once(workers):
    def work(items):
        yield from items

    assert sorted(shared_out(range(5000), work, workers)) == list(range(5000))


@pytest.mark.parametrize(
    ("harm", "words"),
    [(lambda: {}["planted"], "planted"), (lambda: signal.raise_signal(signal.SIGKILL), "killed")],
)
def test_the_loss_of_a_worker_is_an_error_after_the_others_have_done_the_rest(harm, words):
    def work(items):
        yield from (harm() if item == 3 else item for item in items)

    done = []
    with pytest.raises(WorkerError, match=words):
        done.extend(shared_out(range(50), work, 2))
    assert {*range(50)} - {*done} == {3}


def test_a_worker_keeps_no_pipe_of_its_parent_open():
    def work(items):
        for _ in items:
            yield None
            signal.pause()

    reading, writing = os.pipe()
    results = shared_out(range(2), work, 2)
    next(results), next(results)
    os.close(writing)
    assert select.select([reading], [], [], 0)[0] and not os.read(reading, 1)
    results.close()
    os.close(reading)
