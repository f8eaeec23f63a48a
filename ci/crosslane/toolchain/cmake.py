"""The options of a CMake cross-build, and which builds can share a folder."""

import re
from collections.abc import Mapping, Sequence

from crosslane.arch import ARCHITECTURES, Arch
from crosslane.config.matrix import Compiler
from crosslane.support.files import digest_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import core_architectures

_COMPILING_PACKAGES = re.compile(
    r"(gcc|g\+\+)-\d+-(?!cross-base-).*|binutils-.*-gnu\w*|libc6-dev(-.*-cross)?"
    r"|libstdc\+\+-\d+-dev.*|cmake"
)
_CLANG_PACKAGES = re.compile(r"(clang|lld)-\d+")


def needs_llvm(compiler: Compiler) -> bool:
    return "clang" in compiler.c


def compiling_packages(engine: Engine, compiler: Compiler, arch: Arch) -> dict[str, str]:
    """The versions that decide what a build produces. Fetching another compiler changes none."""
    engine.provide(arch)
    others = set(ARCHITECTURES.values()) - {arch, *core_architectures()}
    return {
        name: version
        for name, version in sorted(engine.packages().items())
        if not any(other.triple in name or name in other.packages for other in others)
        if _COMPILING_PACKAGES.fullmatch(name)
        or (needs_llvm(compiler) and _CLANG_PACKAGES.fullmatch(name))
    }


def cross_options(compiler: Compiler, arch: Arch, flags: Sequence[str] = ()) -> dict[str, str]:
    compiler = compiler.for_arch(arch)
    all_flags = " ".join([*compiler.flags, *flags])
    return {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": arch.cmake_processor,
        "CMAKE_C_COMPILER": compiler.c,
        "CMAKE_CXX_COMPILER": compiler.cxx,
        "CMAKE_C_FLAGS": all_flags,
        "CMAKE_CXX_FLAGS": all_flags,
        "CMAKE_EXE_LINKER_FLAGS": " ".join([*compiler.link_flags, "-static"]),
    }


def toolchain_key(engine: Engine, compiler: Compiler, arch: Arch) -> str:
    """With equal keys, a command makes the same object from the same sources."""
    packages = compiling_packages(engine, compiler, arch)  # which fetches the compiler
    return digest_of([engine.version(compiler.for_arch(arch).c), packages])


def recipe_key(engine: Engine, compiler: Compiler, options: Mapping[str, str]) -> str:
    """Builds with equal keys can share a build folder."""
    by_processor = {arch.cmake_processor: arch for arch in ARCHITECTURES.values()}
    packages = compiling_packages(engine, compiler, by_processor[options["CMAKE_SYSTEM_PROCESSOR"]])
    return digest_of([options, engine.version(options["CMAKE_C_COMPILER"]), packages])
