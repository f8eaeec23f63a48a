"""The `crosslane` command."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from types import ModuleType

from crosslane import __version__
from crosslane.support.errors import FatalError, InternalError, Status
from crosslane.support.search_paths import leave_out_working_folder
from crosslane.support.streams import guard_streams

# Each is a module of crosslane.cli.commands, imported only when it is asked for.
COMMANDS = {
    "test": "build the kernels for some targets, and judge them there",
    "review": "say whether a change is right, line by line, or that it was not tested",
    "list": "list the targets",
    "doctor": "say what is missing, and how to mend it",
    "init": "write a workflow, and a matrix file with the known failures",
    "report": "merge the results of shards and targets",
    "repro": "replay a failure bundle",
    "ctest": "cross-build a CMake project and run its own tests",
    "run": "run one program on a target's CPU",
    "compare": "say what a change costs on each target",
    "bench": "measure each kernel: portable, tuned and ggml's",
    "mutate": "plant faults in the kernels and count how many the suites catch",
    "coverage": "list the ISA-specific lines that no case executes",
    "drift": "run a language model on each target and compare its logits",
}


def parse(arguments: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    parser = argparse.ArgumentParser(
        prog="crosslane", description="Test quantized SIMD kernels on CPUs that you do not own."
    )
    parser.add_argument("--version", action="version", version=f"crosslane {__version__}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {
        name: choices.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, purpose in COMMANDS.items()
    }
    name = parser.parse_args(arguments[:1]).command
    command = importlib.import_module(f"crosslane.cli.commands.{name}")
    command.add_arguments(parsers[name])
    own, rest = list(arguments[1:]), []
    if parsers[name].get_default("rest") is not None and "--" in own:  # it hands the rest on
        own, rest = own[: own.index("--")], own[own.index("--") + 1 :]
    return command, parsers[name].parse_intermixed_args(own, argparse.Namespace(rest=rest))


def main(arguments: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are for the guests
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    guard_streams()
    try:
        leave_out_working_folder()
        return _run(arguments)
    except Exception as error:
        print(f"crosslane: {InternalError(error)}", file=sys.stderr)
        return InternalError.status


def _run(arguments: Sequence[str] | None) -> int:
    from crosslane.support.console import say  # here, since an installation may lack what it needs

    try:
        command, parsed = parse(sys.argv[1:] if arguments is None else arguments)
        # A run makes millions of small objects, and hardly any cycles.
        gc.freeze()
        gc.set_threshold(100_000)
        return int(command.run(parsed))
    except FatalError as error:
        say(f"crosslane: {error.cause}", "bold red")
        if error.next_step:
            say(error.next_step, None)
        return error.status
    except OSError as error:
        say(f"crosslane: {error}", "bold red")
        return Status.BROKEN_ENVIRONMENT
    except KeyboardInterrupt:
        say("crosslane: interrupted", "bold red")
        return Status.INTERRUPTED
