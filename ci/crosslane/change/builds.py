"""What one side's build would compile, as CMake and the real preprocessor say. Nothing is built."""

import io
import os
import re
import shlex
import tarfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from posixpath import basename
from typing import TypedDict

from more_itertools import map_reduce

from crosslane.change import nasm
from crosslane.change.source import Source, read_source
from crosslane.config.matrix import Compiler, Target
from crosslane.subjects import Subject
from crosslane.subjects.build import configured_folder, own_options
from crosslane.support.background import usable_cores
from crosslane.support.errors import BuildError
from crosslane.support.files import digest, digest_of, tar_of
from crosslane.support.paths import own_version
from crosslane.toolchain import ninja
from crosslane.toolchain.cmake import toolchain_key
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.reads import evaluated_lines, reads_of

IN_A_COPY = 'cd "$(mktemp -d)" && trap "rm -rf $PWD" EXIT && tar -xmof - && '
# Moving a line or a file changes no code. With asserts on, theirs is compiled too.
_PINNED = "-D__LINE__=1", '-D__FILE__=""', '-D__DATE__=""', '-D__TIME__=""', "-UNDEBUG"
_GENERATED = (
    'cd "$0" && find build -name CMakeFiles -prune -o -type f -size -8M ! -name ".ninja*" '
    '! -name "*.ninja" ! -name "*.cmake" ! -name "*.json*" ! -name CMakeCache.txt -print0'
    " | xargs -0r grep -IlZ '' | tar --null -T - -cf -"
)
_ORDERED = re.compile(r"(?m)^(cmake_object_order_depends_target_\S+): phony$")
_OBJECT = re.compile(r"(?m)^.* -o \S*CMakeFiles/(\S+)\.o -c ")
_ASSEMBLED = re.compile(r'\.(?:incbin|include)\s*\\?"([^"\\\n]+)')
_CACHE = DiskCache("builds", megabytes=128)


@dataclass(frozen=True, eq=False)
class Configuration:
    """Targets that share one build."""

    compiler: Compiler
    targets: tuple[Target, ...]


def configurations(
    subject: Subject, targets: Iterable[Target], compiler: Compiler
) -> list[Configuration]:
    alike = map_reduce(
        targets,
        lambda one: (one.arch, digest_of([dict(subject.cmake_options(one)), one.stand_ins])),
    )
    return [Configuration(compiler, tuple(group)) for group in alike.values()]


class BuildPlan(TypedDict):
    """Files are named by their keys in `Subject.files`, or else start with build/."""

    units: dict[str, list[list[str]]]  # for each source, its commands without their files
    other_steps: list[str]  # such as linking
    variant_objects: dict[str, list[str]]  # on a ladder, the -m flags of those that are not built
    generated: dict[str, str]
    evaluated: dict[str, list[int]]  # the lines of each CMake file that ran
    opened: dict[str, str]  # all that CMake and its scripts read, with digests


def plan_of(engine: Engine, subject: Subject, configuration: Configuration) -> BuildPlan:
    """Raises a BuildError if CMake fails."""
    target, compiler, files = configuration.targets[0], configuration.compiler, subject.build_files
    recipe = toolchain_key(engine, compiler, target.arch), repr(compiler), target.arch.name
    scripts = [digest(files[name]) for name in sorted(files) if not read_source(name, b"").is_code]
    key = digest_of(
        [own_version(), recipe, own_options(engine, subject, target), sorted(files), scripts]
    )
    plan: BuildPlan | None = _CACHE.get(key)
    if not plan or any(digest(files[name]) != was for name, was in plan["opened"].items()):
        _CACHE.put(key, plan := _configure(engine, subject, configuration))
    return plan


def _configure(engine: Engine, subject: Subject, configuration: Configuration) -> BuildPlan:
    files, target = subject.build_files, configuration.targets[0]
    with configured_folder(engine, subject, target, configuration.compiler) as folder:
        root = f"{folder.path}/"
        goals = _ORDERED.findall(ninja.tool(engine, folder.path, "targets", "all"))
        # The runner's own wait for the subject's libraries.
        if goals := [one for one in goals if not one.endswith(("_runner", "_prototypes"))]:
            folder.build(f"Generating sources for {target.name}", goals)
        steps = ninja.commands_behind(engine, folder.path, "runner").replace(root, "").splitlines()
        unbuilt = (
            ninja.commands_behind(engine, folder.path, "all_variants") if target.ladder else ""
        )
        generated = _unpacked(engine.check(["sh", "-c", _GENERATED, root]).stdout)
        read = reads_of(engine, folder.path, files, "runner")["files"]
        evaluated = evaluated_lines(engine, folder.path)
    units, others = defaultdict(list), []
    for step in steps:
        words = shlex.split(step) if " -c " in step and "&&" not in step else []
        source = words[words.index("-c") + 1].removeprefix("src/") if words else ""
        if source in subject.files or source.startswith("build/"):
            units[source].append(ninja.without_files(words))
        else:
            others.append(step)
    return BuildPlan(
        units=dict(units),
        other_steps=others,
        variant_objects={
            found[1]: re.findall(r" (-m(?!tune)\S+)", found[0])
            for found in _OBJECT.finditer(unbuilt)
        },
        generated={name: text.decode("latin-1") for name, text in generated.items()},
        evaluated={name: sorted(lines) for name, lines in evaluated.items() if name in files},
        opened={n: digest(files[n]) for n in read if n not in units and n in subject.files},
    )


def _unpacked(archive: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {one.name: file.read() for one in tar if (file := tar.extractfile(one))}


def sources_of(subject: Subject) -> dict[str, Source]:
    return {name: read_source(name, content) for name, content in sorted(subject.files.items())}


def readers(sources: Iterable[Source], files: Collection[str]) -> set[str]:
    """These files and all that may include them. It goes by name, and so errs only towards more."""
    includers: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for one in (one for one in source.as_code.directives if one.name.startswith("include")):
            is_named = one.text.startswith(('"', "'", "<"))  # a macro may name any file
            includers[basename(one.text.strip("\"'<>")) if is_named else ""].add(source.name)
        for path in assembled_in(source):
            includers[path].add(source.name)
    reached: set[str] = set()
    waiting = set(files)
    while waiting:
        reached |= waiting
        names = ["", *map(basename, waiting)]
        waiting = {path for name in names for path in includers[name]} - reached
    return reached


def assembled_in(source: Source) -> set[str]:
    """The last names of the files that it has the assembler read."""
    return set(map(basename, _ASSEMBLED.findall(source.as_code.text)))


def preprocessed(
    engine: Engine, subject: Subject, plan: BuildPlan, units: Collection[str]
) -> dict[str, bytes]:
    """With a definition in each branch that is kept. Raises a BuildError with the first error."""
    names = sorted(units)
    if not names:
        return {}
    sources = sources_of(subject)
    marked = {name: source.marked for name, source in sources.items()}
    members, steps = {f"src/{name}": text for name, text in marked.items()}, []
    for number, name in enumerate(names):
        path, command = name if name.startswith("build/") else f"src/{name}", plan["units"][name][0]
        if name.endswith(".asm"):
            members[unit := f"unit{number}.asm"] = nasm.asking_unit(path, sources)
            steps.append(nasm.asking_step(command, unit, f"out/{number}"))
            continue
        # With debug information, GCC would name the temporary folder.
        command = [*command, *_PINNED, "-g0", "-w", "-E", "-dD", path]
        # The compiler passes plain assembly by.
        steps.append(
            f"{shlex.join(['cat', path] if name.endswith('.s') else command)} > out/{number}"
        )
    said = dict(zip(names, run_in_a_copy(engine, subject, plan, steps, members), strict=True))
    return said | {n: nasm.as_preprocessed(said[n], sources) for n in names if n.endswith(".asm")}


def run_in_a_copy(
    engine: Engine,
    subject: Subject,
    plan: BuildPlan,
    steps: Sequence[str],
    more: Mapping[str, bytes],
) -> list[bytes]:
    """Each step writes the file with its number in out/. `more` has further or other files."""
    members = {f"src/{name}": text for name, text in subject.build_files.items()}
    members |= {name: text.encode("latin-1") for name, text in plan["generated"].items()}
    members |= {f"steps/{number}": os.fsencode(step) for number, step in enumerate(steps)}
    script = f"mkdir out && ls steps/* | xargs -n1 -P{usable_cores()} sh && tar -cf - out"
    finished = engine.run(["sh", "-c", IN_A_COPY + script], stdin=tar_of({**members, **more}))
    if finished.status:
        raise BuildError(finished.stderr.replace("src/", "", 1).strip()[:2000])
    outputs = _unpacked(finished.stdout)
    return [outputs[f"out/{number}"] for number in range(len(steps))]
