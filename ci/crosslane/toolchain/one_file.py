"""Compile one C or C++ file into a static program for a target."""

from pathlib import Path

from crosslane.config.matrix import Compiler, Target
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish


def compile_file(engine: Engine, source: Path, target: Target, compiler: Compiler) -> bytes:
    engine.provide(target.arch)
    tools = compiler.for_arch(target.arch)
    flags = ["-O2", "-g", "-static", *tools.flags, *target.flags, *tools.link_flags]
    staged = engine.stage(source)
    command = [tools.c if source.suffix == ".c" else tools.cxx, *flags, staged, "-lm"]
    to_stdout = 'out=$(mktemp) && "$@" -o "$out" && cat "$out" && rm "$out"'
    built = finish(engine.sandbox(["sh", "-c", to_stdout, "sh", *command]))
    if built.status:
        raise BuildError(built.stderr.replace(staged, str(source)))
    return built.stdout
