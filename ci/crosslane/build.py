"""Subject + target -> a static runner."""

import os
from dataclasses import dataclass
from pathlib import Path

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
    options = cross_options(compiler, target.arch, ["-g"]) | {"SUBJECT": subject.name}
    options |= subject.cmake_options(target)
    recipe = recipe_key(engine, compiler, options)
    sources = {name: digest(content) for name, content in subject.build_files.items()}
    path = cache_dir() / "runners" / f"{engine.name}-{digest_of([recipe, sources])}"
    runner = Runner(path, engine.version(options["CMAKE_C_COMPILER"]), options)
    if path.exists():
        os.utime(path)
        return runner

    slot = f"{workspace}-{subject.name}-{target.arch}-{recipe}"
    folder = engine.work / slot
    with locked(f"{engine.name}-{slot}"):
        if not path.exists():
            mirror(engine, subject.build_files, folder)
            title = f"Building {subject.name} for {target.name}"
            try:
                configure_project(engine, folder / "src/native/runner", folder / "build", options)
                build_project(engine, folder / "build", title)
            except BuildError as error:
                message = error.cause.replace(f"{folder}/src/{subject.name}", str(subject.folder))
                raise BuildError(f"{subject.name} does not compile:\n{message}") from error
            binary = engine.check(["cat", str(folder / "build/runner")]).stdout
            write_whole(path, binary, mode=0o777)
            _forget_old_runners(path.parent)
    return runner


def _forget_old_runners(folder: Path) -> None:
    with locked("runners"):
        runners = [(path.stat(), path) for path in folder.glob("[!.]*")]
        total = 0
        for status, path in sorted(runners, key=lambda runner: -runner[0].st_mtime):
            total += status.st_size
            if total > MAX_CACHED_RUNNER_BYTES:
                path.unlink()
