"""Starts a gdb inside the sandbox, and QEMU's stub for it unless the runner is to run natively.

It runs in a gdb of its own, since that is the only Python in the toolchain. The terminal that the
user's gdb sees is made in here too, so that nothing in the sandbox ever holds the real one.
"""

import json
import os
import pty
import signal
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

_CTRL_C = b"\x03"


def _is_running(pid: int) -> bool:
    states = (
        stat.read_text().rpartition(") ")[2] for stat in Path(f"/proc/{pid}").glob("task/*/stat")
    )
    return any(state.startswith("R") for state in states)


def _on_a_terminal(command: list[str], size: list[int], qemu: int | None) -> None:
    def keys(descriptor: int) -> bytes:
        typed = os.read(descriptor, 1024)
        if not typed:  # the user is gone
            raise KeyboardInterrupt
        # QEMU does not listen to gdb while the guest runs, but it reports a signal.
        if qemu and _CTRL_C in typed and _is_running(qemu):
            os.kill(qemu, signal.SIGTRAP)
            return b"\0"  # sets readline's mark; no bytes at all would end the input
        return typed

    sized = 'stty cols "$1" rows "$2"; shift 2; TERM=dumb exec "$@"'
    pty.spawn(["sh", "-c", sized, "sh", *map(str, size), *command], stdin_read=keys)


@contextmanager
def _stub(emulator: list[str], runner: str) -> Iterator[int]:
    """QEMU's process id, once it listens."""
    with Path("request").open("rb") as request:
        command = [*emulator, "-g", "stub", runner, "--direct"]
        qemu = subprocess.Popen(command, stdin=request, stdout=subprocess.DEVNULL)
    try:
        while qemu.poll() is None and not Path("stub").exists():
            time.sleep(0.01)
        yield qemu.pid
    finally:
        qemu.kill()
        qemu.wait()


def main() -> None:
    runner = os.environ["RUNNER"]
    with tempfile.TemporaryDirectory() as folder, tarfile.open(os.environ["SESSION"]) as archive:
        os.chdir(folder)
        Path("sources").mkdir()
        archive.extractall(filter="data")
        session = json.loads(Path("session.json").read_text())
        command = ["gdb-multiarch", *session["options"], runner]
        with _stub(session["qemu"], runner) if session["qemu"] else nullcontext() as qemu:
            if session["terminal"]:
                _on_a_terminal(command, session["terminal"], qemu)
            else:
                subprocess.run(command, stderr=subprocess.STDOUT, check=False)


if __name__ == "__main__":
    main()
