"""Where a runner runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crosslane.engines import Engine
from crosslane.engines.process import Launch
from crosslane.matrix import Target


class Site(Protocol):
    @property
    def emulated(self) -> bool: ...

    def launch(self, runner: Path, target: Target) -> Launch: ...

    def cpu(self, target: Target) -> str: ...

    def emulator(self, target: Target) -> str | None:
        """QEMU's version, if it is used."""


@dataclass(frozen=True)
class Emulator:
    """QEMU user mode, in the engine's sandbox."""

    engine: Engine
    emulated: bool = True

    def launch(self, runner: Path, target: Target) -> Launch:
        return self.engine.sandbox([target.qemu, "-cpu", target.cpu, self.engine.stage(runner)])

    def cpu(self, target: Target) -> str:
        return target.cpu

    def emulator(self, target: Target) -> str | None:
        return self.engine.version(target.qemu)
