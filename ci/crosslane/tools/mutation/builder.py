"""A private copy of a finished build, in which one object is recompiled and the runner relinked."""

import re
import shlex
import threading
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from crosslane.arch import Arch
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects import Subject
from crosslane.subjects.build import built_folder
from crosslane.support.errors import BuildError
from crosslane.support.files import digest_of
from crosslane.toolchain.cache import blaming_the_machine
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import Finished
from crosslane.toolchain.ninja import without_files
from crosslane.tools.mutation.machine_code import fingerprint, has_static_variables
from crosslane.tools.mutation.pruning import LARGE_BYTES, prunable, pruned
from crosslane.tools.mutation.syntax import Compilation

# Reading the intrinsics' header is most of a small file's compile time.
_USES_BEFORE_PRECOMPILING = 5
_QUICK = ("-g0", "-Wno-error")
_DIAGNOSTIC = re.compile(r":\d+: (internal compiler )?error: |: Error: ")
_ABANDONED_AFTER_DAYS = 2


class CompileError(BuildError):
    """The compiler refused the source. Any other failure is one of the machine, and no verdict."""


@dataclass(frozen=True)
class _Unit:
    command: Sequence[str]  # the compiler and its flags
    built_object: str
    is_cpp: bool


class MutantBuilder:
    """Any thread may use it. Each gets sources of its own to edit."""

    def __init__(
        self, engine: Engine, subject: Subject, arch: Arch, original: str, root: PurePosixPath
    ) -> None:
        self._engine, self._subject, self._arch, self.root = engine, subject, arch, root
        self._lock = threading.Lock()
        self._uses: Counter[str] = Counter()
        self._thread = threading.local()
        self._compilations: dict[str, Compilation] = {}
        self._fingerprints: dict[object, str] = {}
        self._prunable: dict[str, dict[str, int]] = {}
        self._header_flags: dict[str, list[str]] = {}
        self._units: dict[str, _Unit] = {}
        listing = self.check(["ninja", "-t", "commands", "runner"]).text
        # The object of a source outside its project has the whole path in its name, and keeps it.
        listing = re.sub(rf"(?<!\.dir){re.escape(original)}", lambda _: str(root), listing)
        commands = [shlex.split(line) for line in listing.splitlines()]
        for words in (words for words in commands if "-c" in words):
            source, built = (words[words.index(flag) + 1] for flag in ("-c", "-o"))
            name = source.removeprefix(f"{root}/src/")
            self._units[name] = _Unit(without_files(words), built, not source.endswith(".c"))
        # CMake puts the link command between two shell no-ops.
        self._link = without_files([word for word in commands[-1] if word not in (":", "&&")])

    def run(self, argv: Sequence[str], stdin: bytes = b"") -> Finished:
        return self._engine.run(["env", "-C", str(self.root / "build"), *argv], stdin=stdin)

    def check(self, argv: Sequence[str], stdin: bytes = b"") -> Finished:
        finished = self.run(argv, stdin)
        if finished.status:
            with blaming_the_machine(self._engine.name, self._engine.work):
                log = finished.log[-2000:]
                raise BuildError(f"`{argv[0]}` failed in a copy of the build:\n{log}")
        return finished

    def compilation(self, unit: str) -> Compilation:
        if unit not in self._compilations:
            found, sources = self._units[unit], self.root / "src"
            output = self.check([*found.command, "-E", "-fdirectives-only", f"{sources}/{unit}"])
            parsed = Compilation.parse(output.stdout, str(sources), is_cpp=found.is_cpp)
            self._compilations[unit] = parsed
        return self._compilations[unit]

    @contextmanager
    def edited(self, files: Mapping[str, bytes]) -> Iterator[None]:
        """Within this block, this thread compiles these contents."""
        if getattr(self._thread, "edits", None) != files:
            self._thread.edits, self._thread.objects, self._thread.warnings = files, {}, ""
        try:
            self._write(files)
            yield
        finally:
            self._write({name: self._subject.files[name] for name in files})

    def compile(self, unit: str, entered: Set[str] | None = None) -> str | None:
        """The path of the new object, or None if its code is the build's own.

        If only the `entered` functions will run, the object may lack the others.
        """
        kept = None if entered is None else self.kept_functions(unit, entered)
        objects: dict[object, str | None] = self._thread.objects
        if (unit, kept) not in objects:
            before = self._unmutated_fingerprint(unit, kept)
            path = self._compile_on_bench(unit, kept, self._thread.edits)
            objects[unit, kept] = None if self._fingerprint(path) == before else path
        return objects[unit, kept]

    def kept_functions(self, unit: str, entered: Set[str]) -> frozenset[str] | None:
        """None if the whole unit is compiled. Two copies of a static variable would disagree."""
        found, source = self._units[unit], self._subject.files.get(unit, b"")
        if unit not in self._prunable:
            is_large = found.is_cpp and len(source) > LARGE_BYTES
            is_fit = is_large and not has_static_variables(self._read(found.built_object))
            self._prunable[unit] = prunable(self.compilation(unit), unit, source) if is_fit else {}
        if not self._prunable[unit]:
            return None
        # A C++ symbol holds its function's name after that name's length.
        symbols = " ".join(entered)
        names = self._prunable[unit]
        return frozenset(one for one in names if one in entered or f"{len(one)}{one}" in symbols)

    @property
    def warnings(self) -> str:
        """What the compiler has said of this thread's last edit."""
        return str(self._thread.warnings)

    def link(self, objects: Sequence[str], program: Sequence[str] | None = None) -> bytes:
        """The runner, or another `program`, with these objects in place of the built ones."""
        linker, *words = self._link
        if program is not None:
            words = [word for word in words if not word.endswith((".o", "@wrapped.options"))]
        path = str(self._bench() / "program")
        # The linker takes nothing from an archive for a name that it has already.
        # If it needs the built object after all, for a pruned function, the first definitions win.
        self.check([linker, *(program or ()), *objects, *words, "-Wl,-z,muldefs", "-s", "-o", path])
        return self._read(path)

    def _read(self, path: str) -> bytes:
        return self.check(["cat", path]).stdout

    def _bench(self) -> PurePosixPath:
        if not hasattr(self._thread, "bench"):
            bench = self.root / f"bench-{uuid.uuid4().hex}"
            self.check(["mkdir", str(bench)])
            self.check(["cp", "-a", str(self.root / "src"), str(bench)])
            self._thread.bench = bench
        return PurePosixPath(self._thread.bench)

    def _write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self.check(["dd", f"of={self._bench() / 'src' / name}"], content)

    def _compile(self, unit: str, sources: PurePosixPath, flags: Sequence[str]) -> str:
        command = self._units[unit].command
        command = [word.replace(f"{self.root}/src", str(sources)) for word in command]
        path = str(self._bench() / f"{digest_of(unit)}-{PurePosixPath(unit).name}.o")
        finished = self.run([*command, *flags, *_QUICK, "-c", str(sources / unit), "-o", path])
        self._thread.warnings = getattr(self._thread, "warnings", "") + finished.stderr
        if finished.status:
            is_refusal = _DIAGNOSTIC.search(finished.stderr)
            with blaming_the_machine(self._engine.name, self._engine.work):
                raise (CompileError if is_refusal else BuildError)(finished.log[-2000:])
        return path

    def _compile_on_bench(
        self, unit: str, kept: frozenset[str] | None, files: Mapping[str, bytes]
    ) -> str:
        if kept is None:
            return self._compile(unit, self._bench() / "src", self._precompiled_header(unit))
        original = self._subject.files[unit]
        whole = {unit: original, **files}
        try:
            self._write(whole | {unit: pruned(original, whole[unit], self._prunable[unit], kept)})
            return self._compile(unit, self._bench() / "src", [])
        finally:
            self._write({unit: original, **self._thread.edits})

    def _fingerprint(self, path: str) -> str:
        return fingerprint(self._read(path))

    def _unmutated_fingerprint(self, unit: str, kept: frozenset[str] | None) -> str:
        if (unit, kept) not in self._fingerprints:
            path = self._units[unit].built_object
            if kept is not None:
                originals = {name: self._subject.files[name] for name in self._thread.edits}
                path = self._compile_on_bench(unit, kept, originals)
            self._fingerprints[unit, kept] = self._fingerprint(path)
        return self._fingerprints[unit, kept]

    def _precompiled_header(self, unit: str) -> list[str]:
        """Flags that speed a compilation up. They are tried once, and must change no code."""
        found = self._units[unit]
        key = digest_of(found.command)
        with self._lock:
            self._uses[key] += 1
            is_due = self._uses[key] == _USES_BEFORE_PRECOMPILING
        if is_due and self._arch.precompiled and "clang" not in found.command[0]:
            with suppress(BuildError):
                self._header_flags[key] = self._precompile(unit, self.root / f"{key}.h")
        return self._header_flags.get(key, [])

    def _precompile(self, unit: str, header: PurePosixPath) -> list[str]:
        self.check(["dd", f"of={header}"], f"#include <{self._arch.precompiled}>\n".encode())
        language = "c++-header" if self._units[unit].is_cpp else "c-header"
        self.check([*self._units[unit].command, *_QUICK, "-x", language, str(header)])
        flags = ["-include", str(header)]
        tried = self._fingerprint(self._compile(unit, self.root / "src", flags))
        return flags if tried == self._unmutated_fingerprint(unit, None) else []


@contextmanager
def open_builder(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler
) -> Iterator[MutantBuilder]:
    root = engine.work / f"mutants-{uuid.uuid4().hex}"
    try:
        with built_folder(engine, subject, target, compiler) as folder:
            engine.check(["cp", "-a", str(folder), str(root)])
            engine.check(["touch", str(root)])
        # Only a run that was killed leaves its copy behind.
        old = ["-maxdepth", "1", "-name", "mutants-*", "-mtime", f"+{_ABANDONED_AFTER_DAYS}"]
        engine.run(["find", str(engine.work), *old, "-exec", "rm", "-rf", "{}", "+"])
        yield MutantBuilder(engine, subject, target.arch, str(folder), root)
    finally:
        engine.run(["rm", "-rf", str(root)])
