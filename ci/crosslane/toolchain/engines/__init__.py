"""Engines run commands in the toolchain. They know nothing of kernels or targets."""

from crosslane.arch import Arch
from crosslane.support.console import say
from crosslane.toolchain.engines.base import Engine
from crosslane.toolchain.engines.docker import DockerEngine
from crosslane.toolchain.engines.docker_host import docker_problem
from crosslane.toolchain.engines.host import HostEngine
from crosslane.toolchain.engines.rootfs import RootfsEngine

__all__ = ["ENGINES", "Engine", "choose_engine", "is_fetched"]

ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (DockerEngine, RootfsEngine, HostEngine)
}


def is_fetched(name: str | None, arch: Arch | None = None, *, llvm: bool = False) -> bool:
    """Whether the engine that `choose_engine` would give has these tools. It fetches nothing."""
    name = name or ("rootfs" if docker_problem() else "docker")
    return ENGINES[name].is_fetched(arch, llvm=llvm)


def choose_engine(name: str | None, *, llvm: bool = False) -> Engine:
    """An engine to enter with `with`. `llvm` adds clang, llvm-mca and gdb to its toolchain."""
    reason = ""
    if name is None:
        problem = docker_problem()
        name, reason = ("rootfs", " (no Docker engine answers)") if problem else ("docker", "")
        if problem and problem.host.setting:
            say(f"Warning: {problem.cause}", "yellow")
    say(f"Engine: {name}{reason}")
    return ENGINES[name](llvm=llvm)
