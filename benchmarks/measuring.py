"""The one way to take a time and a peak of memory, and to run a checkout's crosslane."""

import argparse
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
_COMPILERS = "cc1", "cc1plus", "as", "ld", "collect2", "cmake", "ninja"
_FIRST_SAMPLE_SECONDS, _SAMPLE_SECONDS = 0.05, 0.5


class Run(NamedTuple):
    seconds: float
    megabytes: float


def _megabytes() -> float:
    """Of all processes below this one but the compiler's, with shared pages counted once."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.name().rpartition("-")[2] not in _COMPILERS:
                total += child.memory_full_info().pss
    return total / 1e6


def measure(action: Callable[[], object]) -> Run:
    samples, done = [], threading.Event()

    def sample() -> None:
        pause = _FIRST_SAMPLE_SECONDS  # it grows, so that sampling costs a long run little
        while not done.wait(pause):
            samples.append(_megabytes())
            pause = min(1.5 * pause, _SAMPLE_SECONDS)

    sampler = threading.Thread(target=sample)
    start = time.monotonic()
    sampler.start()
    try:
        action()
        seconds = time.monotonic() - start
    finally:
        done.set()
        sampler.join()
    return Run(seconds, max(samples, default=0))


@dataclass(frozen=True)
class Side:
    """One revision of crosslane, at one work."""

    checkout: Path
    folder: Path  # empty at first; commands run here, and so write to its reports/
    given: argparse.Namespace

    def run(
        self,
        name: str,
        *arguments: str | Path,
        worst_status: int = 0,
        cwd: Path | None = None,
        cache: Path | None = None,
    ) -> Run:
        command = [sys.executable, "-P", "-m", "crosslane", name]
        if name != "report":  # in a container, the guests would not be among its children
            command += ["--engine", "rootfs"]
        command += map(str, arguments)
        environment = os.environ | {"PYTHONPATH": str(self.checkout / "ci")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        if cache:
            environment["CROSSLANE_CACHE"] = str(cache)

        def finish() -> None:
            done = subprocess.run(
                command, cwd=cwd or self.folder, env=environment, capture_output=True, text=True
            )
            if not 0 <= done.returncode <= worst_status:
                sys.exit(f"{done.stdout}{done.stderr}{name} ended with status {done.returncode}")

        return measure(finish)

    def warm_runs(self, name: str, *arguments: str | Path, worst_status: int = 0) -> Iterator[Run]:
        """The first run fills the caches, and does not count."""
        self.run(name, *arguments, worst_status=worst_status)
        while True:
            yield self.run(name, *arguments, worst_status=worst_status)
