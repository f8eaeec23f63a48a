"""gdb, in the sandbox or on a board, with the user's input and output relayed to it."""

import codecs
import json
import os
import re
import select
import shutil
import sys
import termios
import tty
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crosslane.audit.trial import plainest
from crosslane.guest.hardware import Board, Hardware
from crosslane.guest.protocol import encode_request
from crosslane.ops.call import Call, Reply
from crosslane.ops.registry import op_of
from crosslane.subjects import SUBJECTS
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import tar_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.engines.process import Launch, Process
from crosslane.tools.replay.attempt import Attempt
from crosslane.tools.replay.program import Program

GDB = "gdb-multiarch"
_STDIN = 0
_BEFORE_LOADING = ("set auto-load off", "set debuginfod enabled off", "set style enabled off")
_ON_INTERNAL_ERROR = ("quit no", "corefile no", "backtrace off")
# The runner and the sources are a stranger's, and must not steer the user's terminal.
_UNSAFE = re.compile("[\x00-\x06\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def debug(
    engine: Engine,
    site: Hardware | None,
    program: Program,
    tried: Attempt,
    scratch: Path,
    protocol: int,
) -> None:
    """Without a site, the runner runs under QEMU."""
    runner = engine.stage(program.path)
    listing = finish(engine.sandbox([program.arch.tool("nm"), runner])).text
    call = plainest(tried.call) if tried.is_portable else tried.call
    functions = kernel_functions(call, tried.reply, parse_symbols(listing))
    say(f"\ngdb stops at {' or '.join(functions) or 'the start: the runner has no symbols'}")

    is_interactive = os.isatty(_STDIN) and sys.stdout.isatty()
    terminal = list(shutil.get_terminal_size()) if is_interactive else None
    members = {f"sources/{name}": content for name, content in program.sources.items()}
    members["request"] = encode_request(
        call, version=protocol, order=program.arch.byte_order, portable=tried.is_portable
    )
    if program.arch.has_sizeless_locals:
        members["setup.py"] = Path(__file__).with_name("gdb_locals.py").read_bytes()
    options = _gdb_options(functions, has_setup="setup.py" in members, is_emulated=not site)
    if isinstance(site, Board):
        launch = _on_a_board(site, program, members, options, terminal)
    else:
        qemu = None if site else program.qemu(engine)
        session = {"qemu": qemu, "options": options, "terminal": terminal}
        members["session.json"] = json.dumps(session).encode()
        (scratch / "session.tar").write_bytes(tar_of(members))
        launch = _in_the_sandbox(engine, runner, scratch / "session.tar")
    with (scratch / "errors").open("w+b") as errors:
        with launch.start(errors) as process, _raw_terminal(is_interactive):
            _relay(process)
        errors.seek(0)
        for line in errors.read(4000).decode(errors="replace").splitlines():
            if "Terminated via GDBstub" not in line:
                say(line, "yellow")


def parse_symbols(listing: str) -> dict[str, int]:
    """The functions in nm's output whose names are plain identifiers, and so no gdb commands."""
    rows = re.findall(r"(?m)^([0-9a-f]+) [tTW] ([A-Za-z_]\w*)$", listing, re.A)
    return {name: int(address, 16) for address, name in rows}


def kernel_functions(call: Call, reply: Reply, symbols: Mapping[str, int]) -> list[str]:
    """Several where the subject chooses at run time; gdb then stops at the one that it takes."""
    if call.threads > 1:  # QEMU's stub can fail when two threads reach a breakpoint together
        return [kind.before_threads for kind in SUBJECTS.values() if kind.before_threads in symbols]
    if at_entry := [
        name for name, address in symbols.items() if address and address == reply.entry
    ]:
        return at_entry[:1]
    for pattern in _patterns(call, reply):
        if names := sorted(filter(re.compile(pattern).fullmatch, symbols)):
            return names
    return []


def _patterns(call: Call, reply: Reply) -> Iterator[str]:
    """From the kernel itself out to the runner's own loop."""
    yield from op_of(call).stops(call, reply)
    yield re.escape(reply.kernel)
    yield from (name.format(op=call.op) for kind in SUBJECTS.values() for name in kind.entry_points)
    yield "xl_measure_begin"


def _gdb_options(functions: list[str], *, has_setup: bool, is_emulated: bool) -> list[str]:
    commands = ["set confirm off", "set pagination off", "directory sources"]
    # A failed assertion of gdb's ends the command that met it, and not the session.
    commands += [f"maint set internal-error {step}" for step in _ON_INTERNAL_ERROR]
    if has_setup:
        commands.append("source setup.py")
    breaks = [f"break {name}" for name in functions]
    if is_emulated:
        commands += ["handle SIGTRAP stop nopass", "target remote stub", *breaks]
        if functions:
            commands.append("continue")
    else:
        commands += ["set args --direct <request >/dev/null", *breaks]
        commands += ["run" if functions else "starti"]
    options = [f"--init-eval-command={command}" for command in _BEFORE_LOADING]
    return ["-nx", "-q", *options, *(f"--eval-command={command}" for command in commands)]


def _in_the_sandbox(engine: Engine, runner: str, session: Path) -> Launch:
    engine.version(GDB)  # or say that it is missing
    script = engine.stage(Path(__file__).with_name("gdb_session.py"))
    variables = f"SESSION={engine.stage(session)}", f"RUNNER={runner}", "HOME=/tmp"
    return engine.sandbox(["env", *variables, GDB, "-nx", "-batch", "-x", script])


def _on_a_board(
    board: Board,
    program: Program,
    members: dict[str, bytes],
    options: list[str],
    size: list[int] | None,
) -> Launch:
    if finish(board.command(["sh", "-c", "command -v gdb"])).status:
        raise ToolchainError(f"{board.machine.name} has no gdb", "Install it there.")
    sized = "stty cols {} rows {}; ".format(*size) if size else ""
    script = (
        f'cd "$0" && mkdir -p sources && {{ {sized}TERM=dumb SHELL=/bin/sh exec gdb "$@" 2>&1; }}'
    )
    words = [board.unpack(tar_of(members)), *options, board.stage(program.path)]
    return board.command(["sh", "-c", script, *words], terminal=bool(size))


@contextmanager
def _raw_terminal(is_interactive: bool) -> Iterator[None]:
    if not is_interactive:
        yield
        return
    settings = termios.tcgetattr(_STDIN)
    try:
        tty.setraw(_STDIN, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(_STDIN, termios.TCSADRAIN, settings)


def _relay(process: Process) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    output = process.stdout.fileno()
    sources = [output, _STDIN]
    while True:
        if output in select.select(sources, [], [])[0]:
            if not (shown := os.read(output, 65536)):
                return
            sys.stdout.write(_UNSAFE.sub("\ufffd", decoder.decode(shown)))
            sys.stdout.flush()
        elif typed := os.read(_STDIN, 4096):
            try:
                process.send(typed)
            except OSError:  # gdb has quit, and its last output is still to come
                sources.remove(_STDIN)
        else:
            sources.remove(_STDIN)
            process.close_input()
