"""The runner that a replay uses: the bundle's own, or one built from the current sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.arch import ARCHITECTURES, Arch
from crosslane.config.matrix import Compiler, Matrix, Target
from crosslane.guest.protocol import is_spoken
from crosslane.ops.call import Call
from crosslane.subjects import SUBJECTS, Subject
from crosslane.subjects.build import build_runner
from crosslane.support.errors import InputError
from crosslane.support.files import digest, write_whole
from crosslane.toolchain.cmake import compiling_packages
from crosslane.toolchain.engines import Engine
from crosslane.tools.replay.bundle import Bundle


@dataclass(frozen=True)
class Program:
    path: Path
    arch: Arch
    cpu: str
    sources: Mapping[str, bytes]
    build: Mapping[str, object]  # how it was made, if it was made here
    features: Sequence[str]

    def qemu(self, engine: Engine) -> list[str]:
        return [engine.qemu(self.arch, self.features), "-cpu", self.cpu]


def unpack_program(bundle: Bundle, scratch: Path) -> Program:
    if not is_spoken(bundle.manifest["protocol"]):
        raise InputError(
            f"The runner in {bundle.label} speaks another protocol version than this crosslane",
            "Use the crosslane that wrote it, or --rebuild.",
        )
    path = scratch / digest(bundle.runner) / "runner"
    if not path.exists():
        write_whole(path, bundle.runner, mode=0o755)
    target, features = bundle.manifest["target"], bundle.manifest["environment"].get("features", [])
    return Program(path, ARCHITECTURES[target["arch"]], target["cpu"], bundle.sources, {}, features)


@dataclass(frozen=True)
class Rebuild:
    """A bundle only picks a target and a compiler by name. Its own flags could run anything."""

    subject: Subject
    target: Target
    compiler: Compiler

    @staticmethod
    def of(bundle: Bundle, matrix: Matrix, subject: Subject | None, compiler: str) -> "Rebuild":
        manifest = bundle.manifest
        subject = subject or _subject_here(manifest["subject"])
        if subject.name != manifest["subject"]:
            kind = SUBJECTS[manifest["subject"]]
            advice = f"Use --{kind.option} {kind.metavar}."
            raise InputError(f"{bundle.label} is of another subject", advice)
        name = manifest["target"]["name"]
        if not (targets := matrix.matching(name)):
            raise InputError(
                f"{matrix.path} has no target {name[:100]!r}",
                "Give the matrix file of the recorded run with --matrix.",
            )
        subject = replace(
            subject, is_sanitized="SANITIZE" in manifest["environment"].get("options", {})
        )
        compiler = compiler or manifest["compiler"][:100]
        return Rebuild(subject, targets[0], matrix.compiler(compiler))

    def program(self, engine: Engine, call: Call) -> Program:
        runner = build_runner(engine, self.subject, self.target, self.compiler)
        build = {
            "compiler": runner.compiler,
            "options": runner.options,
            "packages": compiling_packages(engine, self.compiler, self.target.arch),
            "revision": self.subject.revision,
            "sources": self.subject.source_digest,
        }
        target, sources = self.target, self.subject.build_files
        cpu = target.cpu_for(call.guard, call.path)
        return Program(runner.path, target.arch, cpu, sources, build, target.features)


def _subject_here(name: str) -> Subject:
    kind = SUBJECTS[name]
    folder = kind.find(Path.cwd()) or kind.default_folder()
    if not folder:
        raise InputError(
            f"--rebuild needs {kind.title} to build", f"Add --{kind.option} {kind.metavar}."
        )
    return kind.load(folder)
