"""Run Ninja in an engine, and read what it knows of a build."""

import os
import posixpath
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePosixPath

from crosslane.support.background import stop_if_abandoned, usable_cores
from crosslane.support.errors import BuildError
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import Finished

LOGS = ("build/.ninja_log", "build/.ninja_deps")
_PROGRESS = re.compile(r"\[(\d+)/(\d+)\]")
_COMPILING = re.compile(r"@compiling (.*)\n")
_WITH_A_PATH = ("-MT", "-MF", "-o", "-c")
_MESSAGE_LINES = 60
# One build keeps about four cores busy. More at once would only take memory.
BUILDS_AT_ONCE = max(usable_cores() // 4, 1)
_compiling = threading.Semaphore(BUILDS_AT_ONCE)

# Into a pipe Ninja names a step only when it has ended, so the running compilers are looked up.
# The trap keeps the shell there until Ninja has passed a signal on to them.
_WATCHED_NINJA = r"""
cd "$0" || exit
while sleep 1 >/dev/null 2>&1; do
  echo @compiling "$(for process in /proc/[0-9]*; do
    [ "$process/cwd" -ef . ] && grep -zoE '[^/ ]+/[^/ ]+\.(c|cc|cpp|cxx)$' "$process/cmdline"
  done | sort -zu | tr '\0\n' '  ')"
done 2>/dev/null &
trap : INT TERM
NINJA_STATUS='[%f/%t] ' ninja "$@"
status=$?
kill $! 2>/dev/null
exit $status
"""


@dataclass(frozen=True)
class Step:
    """How an output was last made. Paths in the folder are relative to it, and others absolute."""

    command: str  # a hash
    inputs: frozenset[str]
    finished: int  # the output's time then, in nanoseconds


def run_ninja(
    engine: Engine, build: PurePosixPath, title: str, words: Sequence[str], launcher: Sequence[str]
) -> None:
    with ExitStack() as turn:
        turn.enter_context(_compiling)
        finished = _run_watched(
            engine, title, [*launcher, "sh", "-c", _WATCHED_NINJA, str(build), *words], turn.close
        )
    if finished.status:
        raise BuildError(_compiler_message(_COMPILING.sub("", finished.text) + finished.stderr))


def _run_watched(
    engine: Engine, title: str, command: Sequence[str], let_next_start: Callable[[], None]
) -> Finished:
    with progress_bar(title) as bar:
        stop_if_abandoned()

        def follow(line: str) -> None:
            stop_if_abandoned()
            if step := _PROGRESS.match(line):
                bar.move_to(int(step[1]), int(step[2]))
            elif running := _COMPILING.match(line):
                names = running[1].split()
                bar.describe(f"compiling {' and '.join(names[:3])}" if names else "")
                if len(names) == 1 and usable_cores() > 1:  # down to its last file
                    let_next_start()

        return engine.run(command, on_line=follow)


def recorded_steps(engine: Engine, folder: PurePosixPath) -> dict[str, Step]:
    """Those whose tool listed the files that it read, as a compiler does."""
    records = re.findall(
        r"(?m)^(.+): #deps \d+, deps mtime (\d+) .*\n((?:    .*\n)*)", tool(engine, folder, "deps")
    )
    log = os.fsdecode(engine.run(["cat", str(folder / LOGS[0])]).stdout)
    commands = dict(re.findall(r"(?m)^\d+\t\d+\t\d+\t(.*)\t(\w+)$", log))
    declared = _declared_inputs(engine, folder, [output for output, _, _ in records])
    return {
        _name(folder, output): Step(
            commands.get(output, ""),
            declared.get(output, frozenset())
            | {_name(folder, line[4:]) for line in read.splitlines()},
            int(finished),
        )
        for output, finished, read in records
    }


def read_by_cmake(engine: Engine, folder: PurePosixPath) -> frozenset[str]:
    return _declared_inputs(engine, folder, ["build.ninja"]).get("build.ninja", frozenset())


def inputs_behind(engine: Engine, folder: PurePosixPath, goal: str) -> set[str]:
    """All that went into the goal. The folder may hold what other goals were made from too."""
    outputs = re.findall(r"(?m)^(.+): \S+$", tool(engine, folder, "targets", "all"))
    inputs = {
        _name(folder, output): names
        for output, names in _declared_inputs(engine, folder, outputs).items()
    }
    inputs |= {name: step.inputs for name, step in recorded_steps(engine, folder).items()}
    found: set[str] = set()
    waiting = {_name(folder, goal)}
    while waiting:
        found |= waiting
        waiting = {name for output in waiting for name in inputs.get(output, ())} - found
    return found


def commands_behind(engine: Engine, folder: PurePosixPath, goal: str) -> str:
    return tool(engine, folder, "commands", goal)


def _declared_inputs(
    engine: Engine, folder: PurePosixPath, outputs: Sequence[str]
) -> dict[str, frozenset[str]]:
    """What build.ninja says that each output is made from."""
    listing = tool(engine, folder, "query", *outputs)
    return {
        output: frozenset(
            _name(folder, line[4:].removeprefix("| "))
            for line in inputs.splitlines()
            if not line.startswith("    || ")
        )
        for output, inputs in re.findall(r"(?m)^(\S.*):\n  input: .*\n((?:    .*\n)*)", listing)
    }


def set_times(engine: Engine, folder: PurePosixPath, seconds: int) -> None:
    """Give all files one time, so that Ninja makes only what is missing or has a new command."""
    touch = ["touch", "--no-dereference", f"--date=@{seconds}"]
    engine.check(["find", str(folder), "!", "-type", "d", "-exec", *touch, "{}", "+"])
    # If CMake's own files looked newer, Ninja would run it again and again.
    read = read_by_cmake(engine, folder)
    times = engine.run(["stat", "-Lc%Y", *(path for path in read if path.startswith("/"))]).text
    if (newest := max(map(int, times.split()), default=0)) >= seconds:
        engine.check(["touch", f"--date=@{newest + 1}", str(folder / "build/build.ninja")])
    tool(engine, folder, "restat")


def without_files(words: Sequence[str]) -> list[str]:
    """A compiler's or linker's command without its source and its outputs."""
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if word not in (*_WITH_A_PATH, "-MD")
        and previous not in _WITH_A_PATH
        and "--dependency-file" not in word
    ]


def tool(engine: Engine, folder: PurePosixPath, *arguments: str) -> str:
    return os.fsdecode(engine.run(["ninja", "-C", str(folder / "build"), "-t", *arguments]).stdout)


def _name(folder: PurePosixPath, path: str) -> str:
    whole = path if path.startswith("/") else f"{folder}/build/{path}"
    return posixpath.normpath(whole).removeprefix(f"{folder}/")


def _compiler_message(log: str) -> str:
    """Ninja's output from its first failure on, without the command lines and its own remarks."""
    lines = log[max(log.find("FAILED:"), 0) :].strip().splitlines()
    kept = [
        line
        for previous, line in zip(["", *lines], lines, strict=False)
        if not (_PROGRESS.match(line) or line.startswith(("FAILED:", "ninja: build stopped")))
        and not previous.startswith("FAILED:")
    ]
    # Warnings may come first, and must not crowd out the error.
    first_error = next((index for index, line in enumerate(kept) if "error" in line), 0)
    return "\n".join(kept[max(first_error - 5, 0) :][:_MESSAGE_LINES])
