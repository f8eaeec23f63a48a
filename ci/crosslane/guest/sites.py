"""Where a runner runs. hardware.py has the sites without QEMU."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from crosslane.arch import FEATURES
from crosslane.config.matrix import Place, Target
from crosslane.support.errors import GuestError, InputError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.additions import QEMU_VERSION
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.engines.process import Launch

EMULATED = "--emulated"  # tells a runner to make up for what QEMU lets pass
_REFUSED_CPU = re.compile(r"Property .* not found|unable to find CPU model.*")


class Site(Protocol):
    @property
    def emulated(self) -> bool: ...

    @property
    def can_inspect(self) -> bool:
        """Whether it can trace a runner, and stop it in a debugger."""

    def admit(self, target: Target) -> None:
        """Raise GuestError, before anything is built, if the target's runner could not start."""

    def launch(self, runner: Path, target: Target) -> Launch: ...

    def cpu(self, target: Target) -> str: ...

    def emulator(self, target: Target) -> str | None:
        """QEMU's version, if it is used."""


Placement = Callable[[Target], Site]


def require_qemu(target: Target) -> None:
    if Place.QEMU not in target.runs_on:
        raise InputError(
            f"This command needs QEMU, and {target.name} runs only on hardware",
            f"Name another target. `crosslane test {target.name}` tests this one.",
        )


def qemu_of(engine: Engine, target: Target) -> str:
    return engine.qemu(target.arch, target.features)


def emulated_launch(engine: Engine, target: Target, runner: Path, *options: str) -> Launch:
    """`options` are for QEMU."""
    qemu, program = qemu_of(engine, target), (engine.stage(runner), EMULATED)

    def on(cpu: str) -> Launch:
        return engine.sandbox([qemu, "-cpu", cpu, *options, *program])

    return replace(on(target.cpu), others={key: on(cpu) for key, cpu in target.other_cpus.items()})


@dataclass(frozen=True)
class Emulator:
    """QEMU user mode, in the engine's sandbox."""

    engine: Engine
    emulated = can_inspect = True

    def admit(self, target: Target) -> None:
        """A QEMU that is too old is refused: a lesser CPU would be another target."""
        require_qemu(target)
        qemu = qemu_of(self.engine, target)
        if self.engine.pins_versions:
            return
        version = self.engine.version(qemu)
        # QEMU makes the CPU before it looks at the program.
        tries = (
            finish(self.engine.sandbox([qemu, "-cpu", cpu, os.devnull]))
            for cpu in (target.cpu, *target.other_cpus.values())
        )
        refusals, *of_others = (_REFUSED_CPU.findall(tried.stderr) for tried in tries)
        if number := re.search(r"version (\d+)", version):
            refusals += [
                f"it does not tell programs of {name} before QEMU {FEATURES[name].first_qemu}"
                for name in target.features
                if int(number[1]) < FEATURES[name].first_qemu
            ]
        if refusals := refusals or next(filter(None, of_others), []):
            wanted = max([QEMU_VERSION, *(FEATURES[name].first_qemu for name in target.features)])
            raise GuestError(
                f"{version} cannot be this target's CPU: {refusals[0]}",
                f"Use --engine rootfs or --engine docker, which bring QEMU {wanted}, "
                f"or put QEMU {wanted} first on PATH.",
            )

    def launch(self, runner: Path, target: Target) -> Launch:
        require_qemu(target)
        return emulated_launch(self.engine, target, runner)

    def cpu(self, target: Target) -> str:
        return target.cpu

    def emulator(self, target: Target) -> str | None:
        return self.engine.version(qemu_of(self.engine, target))
