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
from crosslane.cli.commands.site_options import add_site, placement, site_of, with_machine_code
from crosslane.config.matrix import Target, load_matrix
from crosslane.guest.cpu_check import require_cpu
from crosslane.guest.hardware import Hardware
from crosslane.guest.sites import qemu_of
from crosslane.support.errors import InputError
from crosslane.support.files import write_whole
from crosslane.toolchain.engines.process import Process
from crosslane.toolchain.one_file import compile_file
from crosslane.tools.ctest import guest_environment

_SOURCES = (".c", ".cc", ".cpp")
_WITH_ITS_STATUS = ["sh", "-c", '"$@"; exit $?', "sh"]  # ssh would report any signal as 255


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] TARGET -- PROGRAM [ARGUMENT ...]"
    parser.epilog = (
        "PROGRAM is an executable for the target, or one C or C++ file. It runs in the sandbox "
        "or on the board, where it can read the files that its arguments name. "
        "crosslane exits as it does."
    )
    parser.set_defaults(rest=[])
    parser.add_argument("target", metavar="TARGET")
    options.add_toolchain(parser)
    add_site(parser)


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


def _forward_input(process: Process) -> None:
    with suppress(OSError, ValueError):
        while data := os.read(0, 2**16):
            process.send(data)
    process.close_input()


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    compiler = matrix.compiler(arguments.compiler)
    target, *others = with_machine_code(matrix.select([arguments.target]), [arguments.target])
    if others or not arguments.rest:
        raise InputError("Name one target and a program: crosslane run TARGET -- PROGRAM ...")
    program, words = Path(arguments.rest[0]), arguments.rest[1:]
    if not program.is_file():
        raise InputError(f"{program}: no such file")
    if program.suffix not in _SOURCES:
        _check_executable(program, target)

    with (
        options.engine_of(arguments, compiler) as engine,
        site_of(arguments, engine) as sent_to,
        tempfile.TemporaryDirectory() as folder,
    ):
        engine.provide(target.arch)
        if isinstance(site := placement(engine, sent_to)(target), Hardware):
            require_cpu(engine, site, target, compiler)
            stage, start, launcher = site.stage, site.command, _WITH_ITS_STATUS
        else:
            stage, start = engine.stage, engine.sandbox
            launcher = [*guest_environment(target), qemu_of(engine, target)]
        is_source = program.suffix in _SOURCES
        binary = (
            compile_file(engine, program, target, compiler) if is_source else program.read_bytes()
        )
        executable = Path(folder, program.stem if is_source else program.name)
        write_whole(executable, binary, mode=0o777)
        words = [stage(Path(word)) if os.path.isfile(word) else word for word in words]  # noqa: PTH113
        with start([*launcher, stage(executable), *words]).start(sys.stderr.buffer) as process:
            threading.Thread(target=_forward_input, args=(process,), daemon=True).start()
            while data := os.read(process.stdout.fileno(), 2**16):
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            status = process.wait()
    return 128 - status if status < 0 else status
