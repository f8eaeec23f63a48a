"""Engines run commands in the toolchain. They know nothing of kernels or targets."""

import pkgutil
from typing import TYPE_CHECKING

from crosslane.support.console import say
from crosslane.toolchain.engines.base import Engine

if TYPE_CHECKING:
    from crosslane.toolchain.engines.docker_host import NoDockerError

__all__ = ["ENGINES", "Engine", "choose_engine", "engine_class", "is_fetched"]

# Each is loaded when it is needed, since Docker's client takes a while.
ENGINES = {"docker": "DockerEngine", "rootfs": "RootfsEngine", "host": "HostEngine"}


def engine_class(name: str) -> type[Engine]:
    found: type[Engine] = pkgutil.resolve_name(f"{__name__}.{name}:{ENGINES[name]}")
    return found


def _docker_problem() -> "NoDockerError | None":
    from crosslane.toolchain.engines.docker_host import docker_problem

    return docker_problem()


def is_fetched(name: str | None, *, llvm: bool = False) -> bool:
    """Whether the engine that `choose_engine` would give has these tools. It fetches nothing."""
    name = name or ("rootfs" if _docker_problem() else "docker")
    return engine_class(name).is_fetched(llvm=llvm)


def choose_engine(name: str | None, *, llvm: bool = False) -> Engine:
    """An engine to enter with `with`. `llvm` adds clang, llvm-mca and gdb to its toolchain."""
    reason = ""
    if name is None:
        problem = _docker_problem()
        name, reason = ("rootfs", " (no Docker engine answers)") if problem else ("docker", "")
        if problem and problem.host.setting:
            say(f"Warning: {problem.cause}", "yellow")
    say(f"Engine: {name}{reason}")
    return engine_class(name)(llvm=llvm)
