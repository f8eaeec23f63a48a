"""Which instructions each case is the first to execute, in a runner that is otherwise as usual.

QEMU lists a block only when it translates it, so this costs next to nothing.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import emulated_launch
from crosslane.ops.call import Call, Output, Tensor
from crosslane.support.errors import GuestError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.process import Launch
from crosslane.trace.binary import MachineFunction

START = ""  # stands for a case, and has what ran while the subject started
Executed = dict[str, list[int]]  # addresses, by case

_MARK = b"@mark "
_MAX_FILTER_BYTES = 100_000  # Linux takes no longer argument
_LOG_SECONDS = 120


def watched_launch(
    engine: Engine, target: Target, runner: Path, functions: Iterable[MachineFunction]
) -> Launch:
    """A block is noted if it starts in one of the functions."""
    ordered = sorted(functions, key=lambda one: one.start)
    ranges = [range(one.start, one.start + one.size) for one in ordered] or [range(1)]
    listed = ",".join(f"{one.start:#x}+{len(one)}" for one in ranges)
    if len(listed) > _MAX_FILTER_BYTES:
        listed = f"{ranges[0].start:#x}..{max(one.stop for one in ranges):#x}"
    # The runner takes standard error for the subject's last words, so QEMU opens it once more.
    options = "-d", "in_asm", "-D", "/dev/stderr", "-dfilter", listed
    return emulated_launch(engine, target, runner, *options)


class ReachLog:
    """`executed` is whole after the `with` block."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._names: list[str] = []
        self._cleanup = ExitStack()
        self.executed: Executed = {}

    def __enter__(self) -> Self:
        reading, writing = os.pipe()
        reader = threading.Thread(target=self._read, args=(reading,), daemon=True)
        reader.start()
        with self._cleanup:
            self._cleanup.callback(self._wait_for, reader)
            log = self._cleanup.enter_context(os.fdopen(writing, "wb"))
            self.guest = self._cleanup.enter_context(Guest(self._launch, log))
            self.credit(START)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def credit(self, name: str, *, forget: bool = False) -> None:
        """Give it what ran since the last credit. After `forget`, all code counts as new again."""
        self._names.append(name)
        nothing = Tensor.floats("nothing", [[0]])
        parameters = len(self._names) - 1, forget
        mark = Call("mark", "f32", (nothing,), Output.of("f32", 1, 1), parameters)
        for guest in self.guest.running:
            guest.call(mark, cpu_seconds=_LOG_SECONDS)

    def take(self) -> list[tuple[str, list[int]]]:
        """What the log has told so far, which then leaves `executed`."""
        return [(name, self.executed.pop(name)) for name in list(self.executed)]

    def _read(self, descriptor: int) -> None:
        addresses: list[int] = []
        with os.fdopen(descriptor, "rb") as log:
            for line in log:
                if line.startswith(b"0x") and b":" in line:
                    addresses.append(int(line.partition(b":")[0], 16))
                elif line.startswith(_MARK) and addresses:
                    name = self._names[int(line.removeprefix(_MARK))]
                    self.executed[name] = self.executed.get(name, []) + addresses
                    addresses = []

    @staticmethod
    def _wait_for(reader: threading.Thread) -> None:
        reader.join(_LOG_SECONDS)
        if reader.is_alive():
            raise GuestError("QEMU's log did not end")
