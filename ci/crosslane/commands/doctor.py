"""crosslane doctor"""

import argparse
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from crosslane.commands import options
from crosslane.console import show
from crosslane.engines.base import listed_packages
from crosslane.engines.debian import find_tool
from crosslane.engines.docker_host import docker_problem
from crosslane.engines.docker_image import existing_image
from crosslane.engines.rootfs import bubblewrap_problem, existing_root
from crosslane.errors import Status
from crosslane.files import lock_file
from crosslane.matrix import Compiler, Matrix, load_matrix
from crosslane.paths import cache_dir

_ROOM_NEEDED = 3 * 2**30
_FIRST_USE = "not fetched yet; the first `crosslane test` fetches it"


@dataclass(frozen=True)
class Check:
    subject: str
    state: str
    remedy: str = ""  # empty if all is well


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


def _docker() -> Check:
    problem = docker_problem()
    if problem is None:
        return Check("docker", f"answers; image {existing_image(('core',)) or _FIRST_USE}")
    if problem.host.setting:
        return Check("docker", problem.cause, problem.next_step)
    if "Permission" in problem.reason:
        return Check("docker", "its socket is closed to you", "sudo usermod -aG docker $USER")
    if platform.system() != "Linux":
        return Check("docker", "no engine answers", "open -a Docker  # or: colima start")
    start = "systemctl start docker" if shutil.which("dockerd") else "apt-get install docker.io"
    return Check("docker", "no engine answers", f"sudo {start}")


def _rootfs() -> Check:
    root = existing_root(("core",))
    bwrap = shutil.which("bwrap") or find_tool("usr/bin/bwrap")
    if not (root and bwrap) and not shutil.which("apt-get"):
        return Check("rootfs", "needs apt-get (Debian or Ubuntu)", "crosslane test --engine docker")
    if bwrap and (problem := bubblewrap_problem(str(bwrap))):
        return Check("rootfs", problem.cause, problem.next_step)
    return Check("rootfs", f"toolchain {root or _FIRST_USE}")


def _host(matrix: Matrix, compiler: Compiler) -> Check:
    programs = {"cmake", "ninja", "tar", "xargs"}
    for target in matrix.targets.values():
        programs |= {target.qemu, compiler.for_arch(target.arch).c}
    if missing := sorted(program for program in programs if not shutil.which(program)):
        groups = ("core", "llvm") if compiler.name == "clang" else ("core",)
        install = f"sudo apt-get install {' '.join(listed_packages(groups))}  # on Debian 13"
        return Check("host", f"not on PATH: {', '.join(missing)}", install)
    return Check("host", "the tools are on PATH")


def _checks(matrix: Matrix, compiler: Compiler) -> Iterator[Check]:
    yield Check("matrix", f"{matrix.path}, {len(matrix.targets)} targets")
    yield (cache := _cache())
    yield from (_docker(), _host(matrix, compiler))
    if not cache.remedy:
        yield _rootfs()


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    checks = {one.subject: one for one in _checks(matrix, matrix.compiler(arguments.compiler))}
    engine = arguments.engine or ("rootfs" if checks["docker"].remedy else "docker")
    blocking = [name for name in ("cache", engine) if name not in checks or checks[name].remedy]
    for check in checks.values():
        mark = "MISSING" if check.subject in blocking else "optional" if check.remedy else "ok"
        show(f"{mark:<9}{check.subject:<8}{check.state}")
        if check.remedy:
            show(f"{'':<17}mend: {check.remedy}", "dim")
    if blocking:
        show(f"\nThe {engine} engine is not ready.", "bold red")
        return Status.BROKEN_ENVIRONMENT
    show(f"\nReady, with the {engine} engine.", "bold green")
    return Status.PASSED
