"""Which branches of which files a build keeps. The real preprocessor says, and nothing is built.

It is given the files' directives alone. So its answers stay true, and cached, while code is edited.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from posixpath import basename
from typing import TypedDict

from more_itertools import map_reduce

from crosslane.config.matrix import Compiler, Target
from crosslane.subjects import Subject
from crosslane.subjects.build import configured_folder
from crosslane.support.files import digest, digest_of, tar_of
from crosslane.toolchain.cmake import toolchain_key
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import Finished
from crosslane.toolchain.ninja import without_files
from crosslane.toolchain.shelf import Shelf
from crosslane.tools.lines.source import Directive, Source, read_source

# For each file that is read, the branches that it keeps. Two units may see a header differently.
Views = dict[str, set[frozenset[int]]]

_KEPT = re.compile(r"XL_KEPT (\d+) (\d+)")
_IN_A_COPY = 'cd "$(mktemp -d)" && trap "rm -rf $PWD" EXIT && tar -xmof - && '
_GENERATED = 'cd "$0" && find build -type f -name "*.h" -o -type f -name "*.hpp"'
_SHELF = Shelf("configurations", keep=1000)


class _Commands(TypedDict):
    units: list[tuple[str, list[str]]]  # each source, and its command without the files
    generated: dict[str, str]  # the headers that CMake wrote


@dataclass(frozen=True, eq=False)
class Configuration:
    """Targets that share one build."""

    compiler: Compiler
    targets: tuple[Target, ...]


def configurations(
    subject: Subject, targets: Iterable[Target], compiler: Compiler
) -> list[Configuration]:
    alike = map_reduce(targets, lambda one: (one.arch, digest_of(dict(subject.cmake_options(one)))))
    return [Configuration(compiler, tuple(group)) for group in alike.values()]


def sources_of(subject: Subject) -> dict[str, Source]:
    return {name: read_source(name, content) for name, content in sorted(subject.files.items())}


def readers(sources: Iterable[Source], files: Collection[str]) -> set[str]:
    """These files and all that may include them. It goes by name, and so errs only towards more."""
    includers: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for one in (one for one in source.directives if one.name.startswith("include")):
            is_named = one.text.startswith(('"', "<"))  # a macro may name any file
            includers[basename(one.text.strip('"<>')) if is_named else ""].add(source.name)
    reached: set[str] = set()
    waiting = set(files)
    while waiting:
        reached |= waiting
        names = ["", *map(basename, waiting)]
        waiting = {path for name in names for path in includers[name]} - reached
    return reached


class Preprocessor:
    def __init__(self, engine: Engine, subject: Subject, configuration: Configuration) -> None:
        self._engine, self._subject, self.sources = engine, subject, sources_of(subject)
        self._target, self._compiler = configuration.targets[0], configuration.compiler
        build_files = {
            name: "" if read_source(name, content).is_code else digest(content)
            for name, content in subject.build_files.items()
            if name in subject.files or name.endswith((".txt", ".cmake"))
        }
        options = repr(self._compiler), dict(subject.cmake_options(self._target))
        toolchain = toolchain_key(engine, self._compiler, self._target.arch)
        self._key = digest_of([toolchain, self._target.arch.name, options, build_files])
        self._commands: _Commands = _SHELF.remember(self._key, self._configure)

    def _configure(self) -> _Commands:
        with configured_folder(self._engine, self._subject, self._target, self._compiler) as folder:
            root = f"{folder.path}/"
            listing = self._engine.check(["ninja", "-C", f"{root}build", "-t", "commands"]).text
            headers = self._engine.check(["sh", "-c", _GENERATED, root]).text.splitlines()
            generated = {name: self._engine.check(["cat", root + name]).text for name in headers}
        commands = [shlex.split(line.replace(root, "")) for line in listing.splitlines()]
        units = [
            (words[words.index("-c") + 1].removeprefix("src/"), without_files(words))
            for words in commands
            if "-c" in words
        ]
        return {"units": [one for one in units if one[0] in self.sources], "generated": generated}

    def _units_reading(self, files: Collection[str]) -> list[tuple[str, list[str]]]:
        reached = readers(self.sources.values(), files)
        return [unit for unit in self._commands["units"] if unit[0] in reached]

    def views(self, files: Collection[str]) -> Views:
        """Of all that is read by the units which read one of these files."""
        if not (units := self._units_reading(files)):
            return {}
        names = list(self.sources)
        skeletons = {
            name: source.skeleton.replace("XL_KEPT {}", f"XL_KEPT {number}").encode("latin-1")
            if source.is_code
            else source.content
            for number, (name, source) in enumerate(self.sources.items())
        }

        def preprocess() -> list[list[tuple[str, str]]]:
            steps = (
                f"{shlex.join([*command, '-w', '-E', '-P', f'src/{name}'])} | grep XL_KEPT; echo @"
                for name, command in units
            )
            outputs = self._in_a_copy(skeletons, steps).text.split("@")[:-1]
            return [_KEPT.findall(output) for output in outputs]

        views: Views = defaultdict(set)
        key = digest_of([self._key, units, digest(*skeletons.values())])
        for markers in _SHELF.remember(key, preprocess):
            kept = map_reduce(markers, lambda one: names[int(one[0])], lambda one: int(one[1]))
            for name, branches in kept.items() if not kept.keys().isdisjoint(files) else ():
                views[name].add(frozenset(branches))
        return dict(views)

    def first_error(self, files: Collection[str]) -> str:
        """Of the compiler's front end, in the units that may read these files."""
        if not (units := self._units_reading(files)):
            return ""
        steps = [
            f"{shlex.join([*command, '-w', '-fsyntax-only', f'src/{name}'])} || exit"
            for name, command in units
        ]

        def check() -> str:
            finished = self._in_a_copy(self._subject.files, steps)
            errors = re.findall(r"(?m)^(?:src/)?(.*\berror\b.*)", finished.stderr)
            return next(iter(errors), finished.log[-500:]) if finished.status else ""

        return _SHELF.remember(digest_of([self._key, steps, self._subject.source_digest]), check)

    def _in_a_copy(self, files: Mapping[str, bytes], steps: Iterable[str]) -> Finished:
        members = {f"src/{name}": content for name, content in files.items()}
        members |= {name: text.encode() for name, text in self._commands["generated"].items()}
        members["steps"] = "\n".join(steps).encode()
        return self._engine.run(["sh", "-c", f"{_IN_A_COPY}sh steps"], stdin=tar_of(members))


def hiding_conditions(source: Source, line: int, views: Sequence[Views]) -> tuple[Directive, ...]:
    """Of the outermost branch around it that no build keeps; none if no build reads the file."""
    kept = {branch for one in views for view in one.get(source.name, ()) for branch in view}
    hiding = (branch for branch in source.nesting(line) if kept and branch not in kept)
    return source.branches[next(hiding, 0)].conditions


def conditions_of(source: Source, line: int) -> str:
    """The text of the conditions that must hold for a line, and not of those that must fail."""
    own = (source.branches[branch].conditions[-1] for branch in source.nesting(line))
    wanted = " ".join(one.text for one in own if not one.name.endswith("ndef"))
    return re.sub(r"!\s*defined\s*\(?\s*\w+", "", wanted)
