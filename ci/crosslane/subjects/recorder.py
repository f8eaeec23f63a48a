"""Have a ggml tree's own tests build their graphs, and keep what native/recorder/ writes down."""

import functools
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosslane.arch import PORTABLE_ARCH
from crosslane.config.matrix import Compiler
from crosslane.subjects.snapshot import read_tree
from crosslane.support.errors import BuildError
from crosslane.support.files import digest, digest_of
from crosslane.support.paths import native_dir
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options, recipe_key, toolchain_key
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import finish
from crosslane.toolchain.engines.process import Launch

# libm would otherwise round by the CPU that it finds.
_SAME_LIBM = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2"
_OPTIONS = {
    "BUILD_SHARED_LIBS": "OFF",
    "GGML_CCACHE": "OFF",
    "GGML_CPU": "OFF",
    "GGML_OPENMP": "OFF",
    "CMAKE_C_FLAGS_RELEASE": "-O0",
    "CMAKE_CXX_FLAGS_RELEASE": "-O0",
}
_CACHE = DiskCache("recordings", megabytes=512)  # recorders, and what they printed


@functools.cache
def _needs_qemu(engine: Engine) -> bool:
    return finish(engine.sandbox(["uname", "-m"])).text.strip() != PORTABLE_ARCH.name


def portable_launch(engine: Engine, program: Path, *arguments: str) -> Launch:
    """In the sandbox, of a program that any x86-64 can run."""
    qemu = [PORTABLE_ARCH.qemu] if _needs_qemu(engine) else []
    return engine.sandbox(["env", _SAME_LIBM, *qemu, engine.stage(program), *arguments])


@dataclass(frozen=True, eq=False)
class Recorder:
    """Its methods raise a BuildError if the tests do not compile, or do not run."""

    engine: Engine
    compiler: Compiler
    sources: Mapping[str, bytes]  # the tests, and ggml without its backends

    @functools.cached_property
    def _files(self) -> dict[str, bytes]:
        return dict(self.sources) | read_tree(native_dir() / "recorder", "native/recorder")

    @functools.cached_property
    def key(self) -> str:
        toolchain = toolchain_key(self.engine, self.compiler, PORTABLE_ARCH)
        return digest_of(
            [toolchain, _OPTIONS, {name: digest(text) for name, text in self._files.items()}]
        )

    def graphs(self) -> list[bytes]:
        return self._lines(self.key, self._run)

    def contents(self, tests: Sequence[int]) -> list[bytes]:
        numbers = " ".join(map(str, tests)).encode()
        key = digest(self.key.encode(), numbers)
        return self._lines(key, lambda: self._run("contents", stdin=numbers)) if tests else []

    @staticmethod
    def _lines(key: str, record: Callable[[], bytes]) -> list[bytes]:
        """A test may print too."""
        kept = _CACHE.file(f"{key}.lines", lambda: zlib.compress(record(), 1))
        lines = zlib.decompress(kept.read_bytes()).split(b"\n")
        return [line[1:] for line in lines if line.startswith(b"@")]

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        launch = portable_launch(
            self.engine, _CACHE.file(f"{self.key}.run", self._build), *arguments
        )
        finished = finish(launch, stdin=stdin)
        if finished.status:
            raise BuildError(finished.stderr.strip()[-500:] or f"exit status {finished.status}")
        return finished.stdout

    def _build(self) -> bytes:
        engine, options = self.engine, cross_options(self.compiler, PORTABLE_ARCH) | _OPTIONS
        slot = f"recorder-{recipe_key(engine, self.compiler, options)}"
        toolchain = toolchain_key(engine, self.compiler, PORTABLE_ARCH)
        with open_build_folder(engine, slot, toolchain=toolchain) as folder:
            folder.configure(self._files, "native/recorder", options)
            folder.build("Building the tree's own tests")
            return engine.check(["cat", str(folder.path / "build/recorder")]).stdout
