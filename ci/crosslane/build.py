"""Subject + target -> a static runner."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from crosslane.cmake import build_project, configure_project, cross_options, recipe_key
from crosslane.engines import Engine
from crosslane.errors import BuildError
from crosslane.files import digest, digest_of, locked, write_whole
from crosslane.matrix import Compiler, Target
from crosslane.mirror import mirror
from crosslane.paths import cache_dir
from crosslane.subjects import Subject

MAX_CACHED_RUNNER_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Runner:
    """Its debug information names sources by their keys in `Subject.build_files`."""

    path: Path
    compiler: str
    options: dict[str, str]


def build_runner(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler, workspace: str = "shared"
) -> Runner:
    """Targets with equal options share a runner, and all copies of a subject share a build folder.

    Another `workspace` has build folders of its own, so it neither waits for nor disturbs others.
    """
    options, recipe = _recipe(engine, subject, target, compiler)
    sources = {name: digest(content) for name, content in subject.build_files.items()}
    path = cache_dir() / "runners" / f"{engine.name}-{digest_of([recipe, sources])}"
    runner = Runner(path, engine.version(options["CMAKE_C_COMPILER"]), options)
    if path.exists():
        os.utime(path)
        return runner

    with built_folder(engine, subject, target, compiler, workspace) as folder:
        if not path.exists():
            binary = engine.check(["cat", str(folder / "build/runner")]).stdout
            write_whole(path, binary, mode=0o777)
            _forget_old_runners(path.parent)
    return runner


@contextmanager
def built_folder(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler, workspace: str = "shared"
) -> Iterator[PurePosixPath]:
    """The folder in the engine whose src/ and build/ hold this subject, while it is held."""
    options, recipe = _recipe(engine, subject, target, compiler)
    slot = f"{workspace}-{subject.name}-{target.arch}-{recipe}"
    folder = engine.work / slot
    with locked(f"{engine.name}-{slot}"):
        mirror(engine, subject.build_files, folder)
        try:
            configure_project(engine, folder / "src/native/runner", folder / "build", options)
            build_project(engine, folder / "build", f"Building {subject.name} for {target.name}")
        except BuildError as error:
            message = error.cause.replace(f"{folder}/src/{subject.name}", str(subject.folder))
            raise BuildError(f"{subject.name} does not compile:\n{message}") from error
        yield folder


def _recipe(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler
) -> tuple[dict[str, str], str]:
    options = cross_options(compiler, target.arch, ["-g"]) | {"SUBJECT": subject.name}
    options |= subject.cmake_options(target)
    return options, recipe_key(engine, compiler, options)


def _forget_old_runners(folder: Path) -> None:
    with locked("runners"):
        runners = [(path.stat(), path) for path in folder.glob("[!.]*")]
        total = 0
        for status, path in sorted(runners, key=lambda runner: -runner[0].st_mtime):
            total += status.st_size
            if total > MAX_CACHED_RUNNER_BYTES:
                path.unlink()
