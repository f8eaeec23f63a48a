"""Run the model along several routes at once, each in a guest of its own."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np

from crosslane.audit.judge import judge
from crosslane.formats.blocks import Floats
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Output, Tensor
from crosslane.support.progress import Bar
from crosslane.tools.drift.gpt2 import Gpt2
from crosslane.tools.drift.measures import Trace, run_model
from crosslane.tools.drift.passage import Passage
from crosslane.tools.drift.routes import PORTABLE, REPACKED, Route
from crosslane.tools.drift.weights import padded

MAX_GUESTS = 12  # each holds a copy of the weights


@dataclass
class RouteRun:
    route: Route
    trace: Trace | None = None
    failure: str | None = None
    kernels: list[str] = field(default_factory=list)  # of each product, where the subject says


class _KernelError(Exception):
    pass


class Guests(AbstractContextManager["Guests"]):
    """Leaving its `with` block ends every guest, even in the middle of a product."""

    def __init__(self, model: Gpt2, weights: dict[str, Tensor], passage: Passage, bar: Bar) -> None:
        self._model, self._weights, self._passage, self._bar = model, weights, passage, bar
        # One more than the cores, so that a target's three paths keep two cores busy.
        self._pool = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, MAX_GUESTS))
        self._lock = threading.Lock()
        self._running: set[Guest] = set()
        self._is_closed = False

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            while self._running:
                self._running.pop().__exit__()
        self._pool.shutdown(cancel_futures=True)

    def run(self, routes: list[Route]) -> Iterator[RouteRun]:
        """In the order of the routes."""
        return self._pool.map(self._follow, routes)

    def _follow(self, route: Route) -> RouteRun:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            guest = Guest(route.ready.launch).__enter__()
            self._running.add(guest)
        run = RouteRun(route)
        try:
            run.trace = run_model(
                self._model, lambda name, x: self._multiply(guest, run, name, x), self._passage
            )
            if layer := run.trace.first_not_finite:
                run.failure = f"NaN or infinity in {layer}"
        except _KernelError as error:
            run.failure = str(error)
        finally:
            with self._lock:
                self._running.discard(guest)
                guest.__exit__()
        return run

    def _multiply(self, guest: Guest, run: RouteRun, name: str, x: Floats) -> Floats:
        weights, matrix = self._weights[name], self._model.matrices[name]
        call = Call(
            op="mul_mat_repack" if run.route.path == REPACKED else "mul_mat",
            type=weights.type,
            inputs=(weights, Tensor.floats("activations", padded(x, weights.elements))),
            output=Output.of("f32", len(x), weights.rows),
        )
        reply = guest.call(call, portable=run.route.path == PORTABLE)
        if reply.ending is not Ending.DONE:
            outcome = judge(call, reply)
            raise _KernelError(f"{outcome.symptom or outcome.verdict} in {name}: {outcome.detail}")
        run.kernels.append(reply.kernel or reply.layout)
        self._bar.advance(len(x) * matrix.size)
        return np.frombuffer(reply.output, "<f4").reshape(len(x), -1)[:, : len(matrix)]
