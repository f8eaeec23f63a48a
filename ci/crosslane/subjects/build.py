"""Subject + target -> a static runner."""

import functools
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from more_itertools import interleave_longest, map_reduce

from crosslane.config.matrix import Compiler, Target
from crosslane.subjects import Subject
from crosslane.subjects.notes import UNLISTED, json_note, notes_version, with_notes
from crosslane.support.background import in_background
from crosslane.support.errors import BuildError, InputError, UntriedError
from crosslane.support.files import digest, digest_of
from crosslane.support.paths import cache_dir
from crosslane.support.vocabulary import SUBSTITUTE
from crosslane.toolchain.build_folder import BuildFolder, open_build_folder
from crosslane.toolchain.cache import drop_oldest, find_cached, keep_cached, require_writable_cache
from crosslane.toolchain.cmake import cross_options, recipe_key, toolchain_key
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.additions import SIMDE
from crosslane.toolchain.machine_code import MachineCode, unlisted_code
from crosslane.toolchain.ninja import BUILDS_AT_ONCE
from crosslane.toolchain.reads import Reads, reads_of

MAX_CACHED_RUNNER_BYTES = 2 * 2**30
# The protector sees an overrun inside a stack frame, which no guard page can.
_FLAGS = ("-g", "-fstack-protector-strong")
_READS = DiskCache("reads", megabytes=64)  # which sources each runner was built from


@dataclass(frozen=True)
class Runner:
    """Its debug information names sources by their keys in `Subject.build_files`."""

    path: Path
    compiler: str
    options: dict[str, str]
    reads: Reads


def build_runner(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler, workspace: str = "shared"
) -> Runner:
    """Targets with equal options share a runner, and all copies of a subject share a build folder.

    Another `workspace` has build folders of its own, so it neither waits for nor disturbs others.
    """
    options, recipe = _recipe(engine, subject, target, compiler)
    sources = {name: digest(content) for name, content in subject.build_files.items()}
    sources |= {name: f"{sources[name]}*" for name in subject.executable & sources.keys()}
    key = cache_dir() / "runners" / f"{engine.name}-{digest_of([recipe, sources, notes_version()])}"
    require_writable_cache()
    if (path := find_cached(key)) and (reads := _READS.get(key.name)):
        os.utime(path)
    else:
        with built_folder(engine, subject, target, compiler, workspace) as folder:
            path = keep_cached(key, _noted_runner(engine, subject, target, folder / "build"))
            _READS.put(key.name, reads := reads_of(engine, folder, subject.build_files, "runner"))
        drop_oldest(path.parent, MAX_CACHED_RUNNER_BYTES, path)
    return Runner(path, engine.version(options["CMAKE_C_COMPILER"]), options, reads)


def _noted_runner(engine: Engine, subject: Subject, target: Target, build: PurePosixPath) -> bytes:
    def read(name: str) -> bytes:
        return engine.check(["cat", str(build / name)]).stdout

    def objdump(*options: str) -> str:
        return engine.check([target.arch.tool("objdump"), *options, str(build / "runner")]).text

    runner = read("runner")
    unlisted = unlisted_code(runner, os.fsdecode(read("runner.map")), subject.files)
    code = MachineCode(runner, target.arch, objdump, unlisted)
    return with_notes(runner, [json_note(UNLISTED, unlisted), *subject.notes(code, read, target)])


@contextmanager
def building(
    engine: Engine, subject: Subject, targets: Sequence[Target], compiler: Compiler
) -> Iterator[dict[str, Future[Runner]]]:
    """Each target's runner, made in the background. CMake runs for one while another compiles."""
    recipes = {
        one.name: one.name
        if subject.why_not_on(one)
        else _recipe(engine, subject, one, compiler)[1]
        for one in targets
    }
    firsts = {recipes[target.name]: target for target in reversed(targets)}
    # Builds that overlap cannot share objects, so those of one architecture are kept apart.
    by_arch = map_reduce(dict.fromkeys(recipes.values()), lambda recipe: firsts[recipe].arch)
    order = list(interleave_longest(*by_arch.values()))
    tasks = [functools.partial(build_runner, engine, subject, firsts[r], compiler) for r in order]
    with in_background(tasks, threads=BUILDS_AT_ONCE + 1) as futures:
        yield {name: futures[order.index(recipe)] for name, recipe in recipes.items()}


@contextmanager
def built_folder(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler, workspace: str = "shared"
) -> Iterator[PurePosixPath]:
    """The folder in the engine whose src/ and build/ hold this subject, while it is held."""
    options, recipe = _recipe(engine, subject, target, compiler)
    slot = f"{workspace}-{subject.name}-{target.arch}-{recipe}"
    toolchain = toolchain_key(engine, compiler, target.arch)
    with open_build_folder(engine, slot, toolchain=toolchain) as folder:

        def make(goal: str) -> bytes:
            folder.build(f"Checking the {goal} for {target.name}", [goal])
            return engine.check(["cat", str(folder.path / "build" / goal)]).stdout

        with subject.explaining(target):
            try:
                folder.configure(subject.build_files, "native/runner", options, subject.executable)
                subject.check(make)
                folder.build(f"Building {subject.name} for {target.name}")
            except BuildError as error:
                _refuse_what_ninja_misreads(subject, error)
                sources = f"{folder.path}/src/{subject.name}"
                message = error.cause.replace(sources, str(subject.folder))
                if doubt := _doubt(options, message):
                    raise UntriedError(
                        f"{subject.name} cannot be built {doubt}:\n{message}"
                    ) from error
                raise BuildError(f"{subject.name} does not compile:\n{message}") from error
        yield folder.path


def _doubt(options: Mapping[str, str], message: str) -> str:
    """Why a build error need not be the subject's."""
    if "but not with stand-ins" in message:  # as native/runner/soft/compile.sh says
        return "with stand-ins"
    if SUBSTITUTE in options and re.search("(?i)kleidiai|kai_", message):
        return f"with {options[SUBSTITUTE]}"
    return ""


def _refuse_what_ninja_misreads(subject: Subject, error: BuildError) -> None:
    """CMake cannot escape a | for it. Such a name does no harm until a build lists the file."""
    for name in subject.files:
        if "|" in name and "ninja: error" in error.cause:
            path = subject.folder / name.partition("/")[2]
            raise InputError(f"A build cannot take the '|' in {path}", "Rename it.") from error


@contextmanager
def configured_folder(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler
) -> Iterator[BuildFolder]:
    """One in which nothing is built, so that it neither waits for a build nor disturbs one."""
    options, recipe = _recipe(engine, subject, target, compiler)
    with open_build_folder(engine, f"configured-{subject.name}-{target.arch}-{recipe}") as folder:
        folder.configure(subject.build_files, "native/runner", options, subject.executable)
        yield folder


def own_options(engine: Engine, subject: Subject, target: Target) -> dict[str, str]:
    """With those that name what the build takes from outside, which is fetched if need be."""
    options = {**subject.cmake_options(target), **subject.outside_sources(engine, target)}
    if target.is_soft:
        simde = engine.addition(SIMDE)
        options["STAND_INS"] = ";".join(target.stand_ins)
        options |= {"SIMDE": posixpath.dirname(simde.path), "SIMDE_VERSION": simde.version}
    return options


def _recipe(
    engine: Engine, subject: Subject, target: Target, compiler: Compiler
) -> tuple[dict[str, str], str]:
    if reason := subject.why_not_on(target):
        raise BuildError(f"Not built for {target.name}: {reason}")
    options = cross_options(compiler, target.arch, _FLAGS) | {"SUBJECT": subject.name}
    if subject.adapter != subject.name:
        options["ADAPTER"] = subject.adapter
    if subject.is_sanitized:
        options["SANITIZE"] = "ON"
    if subject.watches_locals:
        options["WATCH_LOCALS"] = "ON"
    options |= own_options(engine, subject, target)
    return options, recipe_key(engine, compiler, options)
