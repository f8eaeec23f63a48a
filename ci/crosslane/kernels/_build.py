"""Builds the library for this machine, once for each state of its sources."""

import json
import os
import platform
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from crosslane.support.errors import BuildError, ToolchainError
from crosslane.support.files import digest, digest_of, locked
from crosslane.support.paths import cache_dir
from crosslane.support.progress import progress_bar
from crosslane.toolchain import cache

if TYPE_CHECKING:
    from crosslane.toolchain.engines import Engine

Sources = Mapping[str, bytes]

_HOST_COMPILERS = ("cc", "gcc", "clang")
_SHARED = ("-fPIC", "-fno-semantic-interposition")
# The toolchain's C library may be newer than this machine's, so its symbol versions are left out.
_ANY_GLIBC = ("-nodefaultlibs", "-lc_nonshared", "-lgcc")
_INSTALL_A_COMPILER = "Install a C compiler (on Debian: `sudo apt-get install gcc`), or set CC."


@dataclass(frozen=True)
class _Compiler:
    engine: "Engine"
    command: Sequence[str]
    libraries: Sequence[str]

    def run(self, *arguments: str | PurePosixPath) -> None:
        finished = self.engine.run([*self.command, *map(str, arguments)])
        if finished.status:
            raise BuildError(f"The kernel library does not compile:\n{finished.log}")


def read_sources(native: Path) -> Sources:
    files = [*native.glob("include/*.h"), *native.glob("kernels/**/*.[ch]")]
    files.append(native / "kernels" / "tiers.json")
    return {file.relative_to(native).as_posix(): file.read_bytes() for file in sorted(files)}


def shared_library(sources: Sources) -> Path:
    """The library's file in the cache."""
    contents = {name: digest(content) for name, content in sources.items()}
    host = platform.system(), platform.machine(), os.environ.get("CC", "")
    key = digest_of([contents, host, _SHARED, _ANY_GLIBC])
    library = cache_dir() / "kernels" / f"libcrosslane_kernels-{key}.so"
    if found := cache.find_cached(library):
        return found
    cache.require_writable_cache(to_build=True)
    with locked("kernels"):
        return cache.find_cached(library) or cache.keep_cached(library, _build(sources))


def _choose_compiler() -> _Compiler:
    from crosslane.toolchain import engines  # slow to import, and needed only for a build

    chosen = shlex.split(os.environ.get("CC", ""))
    if chosen and not shutil.which(chosen[0]):
        raise ToolchainError(f"CC names `{chosen[0]}`, which is not found.", "Unset or mend CC.")
    if command := chosen or [name for name in _HOST_COMPILERS if shutil.which(name)][:1]:
        return _Compiler(engines.engine_class("host")(), command, ["-pthread"])
    if platform.libc_ver()[0] != "glibc":
        raise ToolchainError("There is no C compiler on PATH.", _INSTALL_A_COMPILER)
    gcc = f"{platform.machine()}-linux-gnu-gcc"
    return _Compiler(engines.choose_engine(None), [gcc], _ANY_GLIBC)


def _parts(sources: Sources) -> Iterator[tuple[list[str], list[str]]]:
    """The files and the flags of each tier for this machine, and then of the common code."""

    def files_in(folder: str) -> list[str]:
        return [name for name in sources if re.fullmatch(rf"{folder}/[^/]+\.c", name)]

    recipe = json.loads(sources["kernels/tiers.json"])
    definitions = []
    for name, tier in recipe["tiers"].items():
        folder = f"kernels/{tier['folder']}"
        if re.match(tier["processors"], platform.machine()) and f"{folder}/install.c" in sources:
            definitions.append(f"-DCL_HAVE_{name.upper()}")
            yield files_in(folder), recipe["flags"] + tier["flags"]
    yield files_in("kernels"), recipe["flags"] + definitions


def _build(sources: Sources) -> bytes:
    from crosslane.toolchain.mirror import send  # it imports the engines too

    compiler = _choose_compiler()
    units = [(file, flags) for files, flags in _parts(sources) for file in files]
    with (
        compiler.engine as engine,
        cache.blaming_the_machine(engine.name, engine.work),
        progress_bar("Building the kernels", len(units)) as bar,
    ):
        folder = engine.work / "host-kernels"
        engine.check(["rm", "-rf", str(folder)])
        send(engine, folder, sources)
        includes = [f"-I{folder / 'include'}", f"-I{folder / 'kernels'}"]
        objects = [folder / f"{file}.o" for file, _ in units]
        for (file, flags), output in zip(units, objects, strict=True):
            bar.describe(f"compiling {file}")
            compiler.run("-c", *flags, *_SHARED, *includes, folder / file, "-o", output)
            bar.advance()
        library = folder / "library.so"
        compiler.run("-shared", *objects, *compiler.libraries, "-o", library)
        return engine.check(["cat", str(library)]).stdout
