"""Cross-build a CMake project in an engine, incrementally."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from crosslane.engines import Engine
from crosslane.errors import BuildError
from crosslane.files import digest_of
from crosslane.matrix import Compiler
from crosslane.progress import progress_bar

_COMPILING_PACKAGES = re.compile(
    r"(gcc|g\+\+)-\d+-.*|binutils-.*-gnu|libc6-dev(-.*-cross)?|libstdc\+\+-\d+-dev.*|cmake"
)
_CLANG_PACKAGES = re.compile(r"(clang|lld)-\d+")
_NINJA_PROGRESS = re.compile(r"\[(\d+)/(\d+)\]")
_MESSAGE_LINES = 60


def needs_llvm(compiler: Compiler) -> bool:
    return "clang" in compiler.c


def compiling_packages(engine: Engine, compiler: Compiler) -> dict[str, str]:
    """The versions that decide what a build produces."""
    return {
        name: version
        for name, version in sorted(engine.packages().items())
        if _COMPILING_PACKAGES.fullmatch(name)
        or (needs_llvm(compiler) and _CLANG_PACKAGES.fullmatch(name))
    }


def cross_options(compiler: Compiler, arch: str, flags: Sequence[str] = ()) -> dict[str, str]:
    compiler = compiler.for_arch(arch)
    all_flags = " ".join([*compiler.flags, *flags])
    return {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": arch,
        "CMAKE_C_COMPILER": compiler.c,
        "CMAKE_CXX_COMPILER": compiler.cxx,
        "CMAKE_C_FLAGS": all_flags,
        "CMAKE_CXX_FLAGS": all_flags,
        "CMAKE_EXE_LINKER_FLAGS": " ".join([*compiler.link_flags, "-static"]),
    }


def recipe_key(engine: Engine, compiler: Compiler, options: Mapping[str, str]) -> str:
    """Builds with equal keys can share a build folder."""
    version = engine.version(options["CMAKE_C_COMPILER"])
    return digest_of([options, version, compiling_packages(engine, compiler)])


def configure_project(
    engine: Engine,
    source: PurePosixPath,
    build: PurePosixPath,
    options: Mapping[str, str],
    launcher: Sequence[str] = (),
) -> None:
    """Once only: from then on, Ninja runs CMake when it is needed."""
    configured = str(build / "configured")
    if engine.run(["test", "-e", configured]).status == 0:
        return
    engine.check(["rm", "-rf", str(build)])
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    configure = [*launcher, "cmake", "-GNinja", "--no-warn-unused-cli", *definitions]
    finished = engine.run([*configure, "-S", str(source), "-B", str(build)])
    if finished.status:
        raise BuildError(finished.stderr.strip())
    engine.check(["touch", configured])


def build_project(
    engine: Engine,
    build: PurePosixPath,
    title: str,
    goals: Sequence[str] = (),
    launcher: Sequence[str] = (),
) -> None:
    with progress_bar(title) as bar:

        def follow(line: str) -> None:
            if step := _NINJA_PROGRESS.match(line):
                bar.move_to(int(step[1]), int(step[2]))

        finished = engine.run([*launcher, "ninja", "-C", str(build), *goals], on_line=follow)
    if finished.status:
        raise BuildError(_compiler_message(finished.log))


def _compiler_message(log: str) -> str:
    """Ninja's output from its first failure on, without the command lines and its own remarks."""
    lines = log[max(log.find("FAILED:"), 0) :].splitlines()
    kept = [
        line
        for previous, line in zip(["", *lines], lines, strict=False)
        if not (_NINJA_PROGRESS.match(line) or line.startswith(("FAILED:", "ninja: build stopped")))
        and not previous.startswith("FAILED:")
    ]
    # Warnings may come first, and must not crowd out the error.
    first_error = next((index for index, line in enumerate(kept) if "error" in line), 0)
    return "\n".join(kept[max(first_error - 5, 0) :][:_MESSAGE_LINES])
