"""crosslane doctor"""

import argparse
import functools
import platform
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.config.matrix import Compiler, Matrix, Place, Target, load_matrix
from crosslane.guest.sites import Emulator, qemu_of
from crosslane.support.console import show
from crosslane.support.errors import FatalError, Status
from crosslane.support.files import lock_file
from crosslane.support.paths import cache_dir
from crosslane.support.progress import progress_bar
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine, engine_class
from crosslane.toolchain.engines.additions import NEWER_QEMU
from crosslane.toolchain.engines.base import (
    core_architectures,
    listed_packages,
    needs_newer_qemu,
    package_groups,
)
from crosslane.toolchain.engines.debian import bubblewrap, find_tool
from crosslane.toolchain.engines.docker_host import docker_problem
from crosslane.toolchain.engines.docker_image import existing_image
from crosslane.toolchain.engines.probe import compiled, try_program, try_tools
from crosslane.toolchain.engines.rootfs import bubblewrap_problem, existing_root

_ROOM_NEEDED = 3 * 2**30
_NOT_TRIED = "not tried: runs only on hardware, whose CPU `crosslane test` checks"
_NO_COMPILER = "not tried: the compiler is not there yet; a run on the target fetches it"
_NO_QEMU = "not tried: needs a newer QEMU, which a run on the target fetches or asks for"
_FIRST_USE = "not fetched yet; the first `crosslane test` fetches it"


@dataclass(frozen=True)
class Check:
    subject: str
    state: str
    remedy: str = ""  # empty if all is well
    is_fetched: bool = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_toolchain(parser)


def _cache() -> Check:
    remedy = "export CROSSLANE_CACHE=<a writable folder with 3 GiB free>"
    try:
        free = shutil.disk_usage(cache_dir()).free
        lock_file("doctor").touch()
    except OSError as error:
        return Check("cache", str(error), remedy)
    is_enough = free >= _ROOM_NEEDED or existing_root(("core",))
    return Check(
        "cache", f"{cache_dir()}, {free / 2**30:.1f} GiB free", "" if is_enough else remedy
    )


def _docker(groups: Sequence[str]) -> Check:
    problem = docker_problem()
    if problem is None:
        image = existing_image(groups)
        return Check("docker", f"answers; image {image or _FIRST_USE}", is_fetched=bool(image))
    if problem.host.setting:
        return Check("docker", problem.cause, problem.next_step)
    if "Permission" in problem.reason:
        return Check("docker", "its socket is closed to you", "sudo usermod -aG docker $USER")
    if platform.system() != "Linux":
        return Check("docker", "no engine answers", "open -a Docker  # or: colima start")
    start = "systemctl start docker" if shutil.which("dockerd") else "apt-get install docker.io"
    return Check("docker", "no engine answers", f"sudo {start}")


def _rootfs(groups: Sequence[str]) -> Check:
    root = existing_root(groups)
    has_bwrap = shutil.which("bwrap") or find_tool("usr/bin/bwrap")
    if not (root and has_bwrap) and not shutil.which("apt-get"):
        return Check("rootfs", "needs apt-get (Debian or Ubuntu)", "crosslane test --engine docker")
    try:
        if has_bwrap and (problem := bubblewrap_problem(bubblewrap())):
            raise problem
    except FatalError as error:
        return Check("rootfs", error.cause, error.next_step)
    return Check("rootfs", f"toolchain {root or _FIRST_USE}", is_fetched=bool(root))


def _host(matrix: Matrix, compiler: Compiler, groups: Sequence[str]) -> Check:
    programs = {"cmake", "ninja", "tar", "xargs"}
    for target in (one for one in matrix.targets.values() if one.arch in core_architectures()):
        programs.add(compiler.for_arch(target.arch).c)
        if Place.QEMU in target.runs_on:
            programs.add(target.arch.qemu)
    if missing := sorted(program for program in programs if not shutil.which(program)):
        install = f"sudo apt-get install {' '.join(listed_packages(groups))}  # on Debian 13"
        return Check("host", f"not on PATH: {', '.join(missing)}", install)
    return Check("host", "the tools are on PATH")


def _checks(matrix: Matrix, compiler: Compiler) -> Iterator[Check]:
    groups = package_groups(llvm=needs_llvm(compiler))
    yield Check("matrix", f"{matrix.path}, {len(matrix.targets)} targets")
    yield (cache := _cache())
    yield from (_docker(groups), _host(matrix, compiler, groups))
    if not cache.remedy:
        yield _rootfs(groups)


def _why_not_tried(engine: Engine, target: Target, compiler: Compiler) -> str:
    """Nothing is fetched for a trial."""
    llvm = needs_llvm(compiler)
    if Place.QEMU not in target.runs_on:
        return _NOT_TRIED
    if target.arch not in core_architectures() and not engine.is_fetched(target.arch, llvm=llvm):
        return (
            _NO_COMPILER if engine.pins_versions else f"not tried: needs {target.arch.packages[0]}"
        )
    if needs_newer_qemu(target.features):
        return "" if engine.pins_versions and engine.is_fetched(NEWER_QEMU, llvm=llvm) else _NO_QEMU
    return ""


def _trials(engine: Engine, matrix: Matrix, compiler: Compiler) -> Iterator[Check]:
    """Compile a program with each target's flags, and run it on the target's CPU."""
    outcomes: dict[tuple[str, str], list[str]] = defaultdict(list)
    with ExitStack() as programs:

        @functools.cache
        def program(language: str, *command: str) -> Path:
            return programs.enter_context(compiled(engine, command, language))

        try_tools(engine)
        for target in matrix.select(["*"]):
            if reason := _why_not_tried(engine, target, compiler):
                outcomes[reason, ""].append(target.name)
                continue
            own = compiler.for_arch(target.arch)
            flags = *own.flags, *own.link_flags
            cpu_flags = () if target.is_soft else target.flags
            try:
                Emulator(engine).admit(target)
                for one in (
                    program("c", own.c, *flags, *cpu_flags),
                    program("c++", own.cxx, *flags),
                ):
                    try_program(engine, [qemu_of(engine, target), "-cpu", target.cpu], one)
                outcome = "compiled and ran a program", ""
            except FatalError as error:
                mend = f"Check its cpu and flags in {matrix.path}. Or else: {engine.remedy()}"
                outcome = error.cause, _next_step(error, mend)
            outcomes[outcome].append(target.name)
    for (state, remedy), names in outcomes.items():
        yield Check("targets", f"{', '.join(names)}: {state}", remedy)


def _try_out(name: str, matrix: Matrix, compiler: Compiler) -> list[Check]:
    engine = engine_class(name)(llvm=needs_llvm(compiler))
    try:
        with engine, progress_bar("Trying each target"):
            return list(_trials(engine, matrix, compiler))
    except FatalError as error:
        return [Check("tools", error.cause, _next_step(error, engine.remedy()))]


def _next_step(error: FatalError, otherwise: str) -> str:
    """The error's own, unless that is to run this very command."""
    return otherwise if "crosslane doctor" in error.next_step else error.next_step or otherwise


def _show(check: Check, *, is_needed: bool) -> None:
    mark = "ok" if not check.remedy else "MISSING" if is_needed else "optional"
    show(f"{mark:<9}{check.subject:<8}{check.state}")
    if check.remedy:
        show(f"{'':<17}mend: {check.remedy}", "dim")


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    compiler = matrix.compiler(arguments.compiler)
    checks = {one.subject: one for one in _checks(matrix, compiler)}
    engine = arguments.engine or ("rootfs" if checks["docker"].remedy else "docker")
    for check in checks.values():
        _show(check, is_needed=check.subject in ("cache", engine))
    if not checks["cache"].remedy and not checks[engine].remedy:
        if not checks[engine].is_fetched:
            show(
                f"\nNothing was run: the toolchain of the {engine} engine is {_FIRST_USE}.", "bold"
            )
            return Status.PASSED
        trials = _try_out(engine, matrix, compiler)
        for trial in trials:
            _show(trial, is_needed=True)
        if not any(trial.remedy for trial in trials):
            show(f"\nReady, with the {engine} engine.", "bold green")
            return Status.PASSED
    show(f"\nThe {engine} engine is not ready.", "bold red")
    return Status.BROKEN_ENVIRONMENT
