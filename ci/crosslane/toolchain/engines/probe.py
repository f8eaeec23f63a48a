"""Show that a toolchain works, by using it."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from crosslane.support.errors import ToolchainError
from crosslane.support.files import write_whole
from crosslane.toolchain.engines.base import Engine, finish

_TOOLS = "cmake", "ninja", "tar", "xargs"
# Both C and C++. The loop becomes vector code wherever the flags allow it.
_PROGRAM = b"""
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __cplusplus
#include <new>
#endif
int32_t values[1000];
int main(int count, char **words) {
    int32_t sum = 0;
    for (int i = 0; i < 1000 * count; i++) sum += values[i] += i;
    printf("%d %.0f", sum, cbrt(27.0 * count));
}
"""
_ANSWER = "499500 3"


def try_tools(engine: Engine) -> None:
    for tool in _TOOLS:
        engine.version(tool)


@contextmanager
def compiled(engine: Engine, compiler: Sequence[str], language: str = "c") -> Iterator[Path]:
    """A small static program, made by this command."""
    script = 'trap \'rm -f "$0"\' EXIT; "$@" -o "$0" && cat "$0"'
    output = str(engine.work / f"probe-{uuid.uuid4().hex}")
    command = [*compiler, "-O3", "-static", "-x", language, "-", "-lm"]
    made = engine.run(["sh", "-c", script, output, *command], stdin=_PROGRAM)
    if made.status:
        raise ToolchainError(f"`{compiler[0]}` does not work: {made.stderr.strip()[-600:]}")
    with tempfile.TemporaryDirectory(prefix="crosslane-") as folder:
        write_whole(Path(folder, "probe"), made.stdout, mode=0o777)
        yield Path(folder, "probe")


def try_program(engine: Engine, emulator: Sequence[str], program: Path) -> None:
    ran = finish(engine.sandbox([*emulator, engine.stage(program)]))
    if ran.status or ran.text != _ANSWER:
        said = ran.log[-600:] or f"exit status {ran.status}"
        raise ToolchainError(f"`{emulator[0]}` does not run a small program: {said}")
