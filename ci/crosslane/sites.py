"""Where a runner runs. hardware.py has the sites without QEMU."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crosslane.engines import Engine
from crosslane.engines.process import Launch
from crosslane.matrix import Target


class Site(Protocol):
    @property
    def emulated(self) -> bool: ...

    def admit(self, target: Target) -> None:
        """Raise GuestError, before anything is built, if the target's runner could not start."""

    def launch(self, runner: Path, target: Target) -> Launch: ...

    def cpu(self, target: Target) -> str: ...

    def emulator(self, target: Target) -> str | None:
        """QEMU's version, if it is used."""


@dataclass(frozen=True)
class Emulator:
    """QEMU user mode, in the engine's sandbox."""

    engine: Engine
    emulated: bool = True

    def admit(self, target: Target) -> None:
        """QEMU has every architecture."""

    def launch(self, runner: Path, target: Target) -> Launch:
        return self.engine.sandbox([target.qemu, "-cpu", target.cpu, self.engine.stage(runner)])

    def cpu(self, target: Target) -> str:
        return target.cpu

    def emulator(self, target: Target) -> str | None:
        return self.engine.version(target.qemu)
