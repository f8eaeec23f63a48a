"""CTest runs in the engine, and the programs of its tests on a board.

The engine has no network. So CTest starts a relay in place of each program, which asks this process
to run it there. CTest still judges the output and the status, and keeps its time limits.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from crosslane.config.matrix import Compiler, Target
from crosslane.guest.hardware import Board
from crosslane.support.errors import GuestError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import Finished
from crosslane.toolchain.engines.process import Process

_ASKS = "@crosslane-relay "
RELAY = f"""#!/bin/sh
here=${{0%/*}}
call=$(mktemp -d "$here/calls/XXXXXX") && mkfifo "$call/status" || exit
printf '%s\\0' "$PWD" "$@" >"$call/command"
env -0 >"$call/variables"
exec 3<>"$call/status"
echo "{_ASKS}${{call##*/}}" >"$here/calls/asked"
read -r status <&3
cat "$call/output"
[ "$status" -gt 128 ] && [ "$status" -lt 160 ] && kill "-$((status - 128))" $$
exit "$status"
""".encode()
_WITH_REQUESTS = """
rm -rf "$0" && mkdir "$0" && mkfifo "$0/asked" && env -0 >"$0/variables" || exit
cat 0<>"$0/asked" 2>/dev/null &
trap : INT TERM
"$@"
kill $!
"""
_ANSWER = 'cat >"$0/output" && echo "$1" 1<>"$0/status"'
# The test ends with its connection. A shell reports a signal as a status, which ssh would not.
_ON_THE_BOARD = """
cd "$0" || exit
exec 3<&0
env "$@" </dev/null 2>&1 3<&- &
test=$!
{ cat >/dev/null; kill -9 $test; } <&3 >/dev/null 2>&1 &
wait $test 2>/dev/null
status=$?
kill $! 2>/dev/null
exit $status
"""
# A board's own libraries may be older than the toolchain's. Prints the name of the loader.
_GATHER_LIBRARIES = r"""
rm -rf "$0" && mkdir "$0" || exit
libc=$("$@" -print-file-name=libc.so.6)
loader=$(readelf -l "$libc" | sed -n 's|.*interpreter: .*/\(.*\)]|\1|p')
for name in "$loader" libc.so.6 libm.so.6 libmvec.so.1 libstdc++.so.6 libgcc_s.so.1 \
    libatomic.so.1 libgomp.so.1; do
  cp -L "$("$@" -print-file-name="$name")" "$0" 2>/dev/null
done
echo "$loader"
"""
_LINK_LOST = 255


class BoardTests:
    """`folder` holds src/, build/, and driver/ with the relay."""

    def __init__(
        self, engine: Engine, board: Board, folder: PurePosixPath, target: Target, tools: Compiler
    ) -> None:
        self._engine, self._board, self._folder = engine, board, folder
        self._calls, self._lost = folder / "driver/calls", ""
        self._running: tuple[Process, threading.Thread] | None = None
        tools = tools.for_arch(target.arch)
        gather = ["sh", "-c", _GATHER_LIBRARIES, str(folder / "driver/lib"), tools.c, *tools.flags]
        loader = engine.check(gather).text.strip()
        own = engine.check(["find", str(folder / "build"), "-name", "*.so*", "-printf", r"%h\0"])
        places = [str(folder / "driver/lib"), *sorted({*own.text.split("\0")[:-1]})]
        self._loader = [f"{places[0]}/{loader}", "--library-path", ":".join(places)]
        parts = "--exclude=*.dir", "src", "build", "driver/lib"
        self._remote = board.unpack(engine.check(["tar", "-cC", str(folder), *parts]).stdout)

    def run(self, ctest: Sequence[str], on_line: Callable[[str], None]) -> Finished:
        def follow(line: str) -> None:
            shown, asks, call = line.partition(_ASKS)
            if asks:
                self._end_the_last()
                self._start(self._calls / PurePosixPath(call.strip()).name)
            if shown:
                on_line(shown)

        try:
            command = ["sh", "-c", _WITH_REQUESTS, str(self._calls), *ctest]
            finished = self._engine.run(command, on_line=follow)
        finally:
            self._end_the_last()
        if self._lost:
            raise GuestError(f"The connection to {self._board.machine.name} is lost: {self._lost}")
        return finished

    def _start(self, call: PurePosixPath) -> None:
        def words(path: PurePosixPath) -> list[str]:
            return os.fsdecode(self._engine.check(["cat", str(path)]).stdout).split("\0")[:-1]

        place, *command = words(call / "command")
        inherited = {*words(self._calls / "variables")}
        variables = [one for one in words(call / "variables") if one not in inherited]
        moved = [
            word.replace(str(self._folder), self._remote)
            for word in (place, *variables, *self._loader, *command)
        ]
        errors = tempfile.TemporaryFile()  # noqa: SIM115
        process = self._board.command(["sh", "-c", _ON_THE_BOARD, *moved]).start(errors)

        def answer() -> None:
            with errors:
                output, status = process.stdout.read(), process.wait()
                errors.seek(0)
                if status == _LINK_LOST and not self._board.is_connected():
                    self._lost = errors.read().decode(errors="replace").strip() or "no answer"
            self._engine.run(["sh", "-c", _ANSWER, str(call), str(abs(status))], stdin=output)

        self._running = process, threading.Thread(target=answer, daemon=True)
        self._running[1].start()

    def _end_the_last(self) -> None:
        """It is still running if CTest has given up on it."""
        if self._running:
            process, thread = self._running
            process.close_input()
            thread.join(timeout=30)
            process.close()
            self._running = None
