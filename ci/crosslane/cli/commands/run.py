"""crosslane run"""

import argparse
import os
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE

from crosslane.arch import ARCHITECTURES
from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import emulated_targets
from crosslane.config.matrix import Compiler, Target, load_matrix
from crosslane.support.errors import BuildError, InputError
from crosslane.support.files import write_whole
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.engines.process import Process
from crosslane.tools.ctest import guest_environment

_SOURCES = (".c", ".cc", ".cpp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] TARGET -- PROGRAM [ARGUMENT ...]"
    parser.epilog = (
        "PROGRAM is an executable for the target, or one C or C++ file. It runs in the sandbox, "
        "where it can read the files that its arguments name. crosslane exits as it does."
    )
    parser.set_defaults(rest=[])
    parser.add_argument("target", metavar="TARGET")
    options.add_toolchain(parser)


def _check_executable(program: Path, target: Target) -> None:
    try:
        with program.open("rb") as file:
            elf = ELFFile(file)
    except ELFError as error:
        raise InputError(f"{program} is neither a Linux executable nor a C or C++ file") from error
    known = {(one.elf_machine, one.byte_order == "little"): one for one in ARCHITECTURES.values()}
    machine = ENUM_E_MACHINE.get(elf["e_machine"], 0), elf.little_endian
    if (arch := known.get(machine, elf["e_machine"])) != target.arch:
        raise InputError(f"{program} is built for {arch}, and {target.name} is {target.arch}")


def _compile(engine: Engine, source: Path, target: Target, compiler: Compiler) -> bytes:
    tools = compiler.for_arch(target.arch)
    flags = ["-O2", "-g", "-static", *tools.flags, *target.flags, *tools.link_flags]
    staged = engine.stage(source)
    command = [tools.c if source.suffix == ".c" else tools.cxx, *flags, staged, "-lm"]
    to_stdout = 'out=$(mktemp) && "$@" -o "$out" && cat "$out" && rm "$out"'
    built = finish(engine.sandbox(["sh", "-c", to_stdout, "sh", *command]))
    if built.status:
        raise BuildError(built.stderr.replace(staged, str(source)))
    return built.stdout


def _forward_input(process: Process) -> None:
    with suppress(OSError, ValueError):
        while data := os.read(0, 2**16):
            process.send(data)
    process.close_input()


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    compiler = matrix.compiler(arguments.compiler)
    target, *others = emulated_targets(matrix, [arguments.target])
    if others or not arguments.rest:
        raise InputError("Name one target and a program: crosslane run TARGET -- PROGRAM ...")
    program, words = Path(arguments.rest[0]), arguments.rest[1:]
    if not program.is_file():
        raise InputError(f"{program}: no such file")
    if program.suffix not in _SOURCES:
        _check_executable(program, target)

    with options.engine_of(arguments, compiler) as engine, tempfile.TemporaryDirectory() as folder:
        engine.provide(target.arch)
        is_source = program.suffix in _SOURCES
        binary = _compile(engine, program, target, compiler) if is_source else program.read_bytes()
        executable = Path(folder, program.stem if is_source else program.name)
        write_whole(executable, binary, mode=0o777)
        words = [engine.stage(Path(word)) if os.path.isfile(word) else word for word in words]  # noqa: PTH113
        command = [*guest_environment(target), target.arch.qemu, engine.stage(executable), *words]
        with engine.sandbox(command).start(sys.stderr.buffer) as process:
            threading.Thread(target=_forward_input, args=(process,), daemon=True).start()
            while data := os.read(process.stdout.fileno(), 2**16):
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            status = process.wait()
    return 128 - status if status < 0 else status
