"""Starts QEMU's gdb stub and a gdb that is attached to it, inside the sandbox.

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
from pathlib import Path

_CTRL_C = b"\x03"
_BEFORE_LOADING = ("set auto-load off", "set debuginfod enabled off", "set style enabled off")
_ON_INTERNAL_ERROR = ("quit no", "corefile no", "backtrace off")


def _gdb_command(runner: str, functions: list[str]) -> list[str]:
    commands = ["set confirm off", "set pagination off", "directory sources"]
    # A failed assertion of gdb's ends the command that met it, and not the session.
    commands += [f"maint set internal-error {step}" for step in _ON_INTERNAL_ERROR]
    commands += ["source setup.py"] * Path("setup.py").exists()
    commands += ["handle SIGTRAP stop nopass", "target remote stub"]
    commands += [f"break {name}" for name in functions] + ["continue"] * bool(functions)
    options = [f"--init-eval-command={command}" for command in _BEFORE_LOADING]
    options += [f"--eval-command={command}" for command in commands]
    return ["gdb-multiarch", "-nx", "-q", *options, runner]


def _is_running(pid: int) -> bool:
    states = (
        stat.read_text().rpartition(") ")[2] for stat in Path(f"/proc/{pid}").glob("task/*/stat")
    )
    return any(state.startswith("R") for state in states)


def _on_a_terminal(command: list[str], size: list[int], qemu: int) -> None:
    def keys(descriptor: int) -> bytes:
        typed = os.read(descriptor, 1024)
        if not typed:  # the user is gone
            raise KeyboardInterrupt
        # QEMU does not listen to gdb while the guest runs, but it reports a signal.
        if _CTRL_C in typed and _is_running(qemu):
            os.kill(qemu, signal.SIGTRAP)
            return b"\0"  # sets readline's mark; no bytes at all would end the input
        return typed

    sized = 'stty cols "$1" rows "$2"; shift 2; TERM=dumb exec "$@"'
    pty.spawn(["sh", "-c", sized, "sh", *map(str, size), *command], stdin_read=keys)


def main() -> None:
    runner = os.environ["RUNNER"]
    with tempfile.TemporaryDirectory() as folder, tarfile.open(os.environ["SESSION"]) as archive:
        os.chdir(folder)
        Path("sources").mkdir()
        archive.extractall(filter="data")
        session = json.loads(Path("session.json").read_text())
        with Path("request").open("rb") as request:
            stub = [*session["qemu"], "-g", "stub", runner, "--direct"]
            qemu = subprocess.Popen(stub, stdin=request, stdout=subprocess.DEVNULL)
        try:
            while qemu.poll() is None and not Path("stub").exists():
                time.sleep(0.01)
            command = _gdb_command(runner, session["functions"])
            if session["terminal"]:
                _on_a_terminal(command, session["terminal"], qemu.pid)
            else:
                subprocess.run(command, stderr=subprocess.STDOUT, check=False)
        finally:
            qemu.kill()
            qemu.wait()


if __name__ == "__main__":
    main()
