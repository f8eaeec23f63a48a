"""An architecture's binutils, on files of this machine."""

from pathlib import Path

from crosslane.arch import Arch
from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish


def binutil(engine: Engine, arch: Arch, tool: str, *arguments: str | Path) -> str:
    engine.provide(arch)
    words = [engine.stage(word) if isinstance(word, Path) else word for word in arguments]
    finished = finish(engine.sandbox([arch.tool(tool), *words]))
    if finished.status:
        raise ToolchainError(f"{tool} could not read the runner: {finished.stderr.strip()}")
    return finished.text
