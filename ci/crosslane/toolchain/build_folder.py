"""A lasting CMake build, in which content alone decides what is made again.

A ledger holds the digest of every file, and for each object a digest of all that went into it.
Whatever the ledger does not vouch for is deleted before Ninja runs, and Ninja sees no times.
So a wrong clock, a restored cache or a killed build cannot leave old code in a program.

- An edited source or header outdates the objects that read it.
- A new file outdates those that could now find it, in place of a header or by `__has_include`.
- A change to any other file, or to the list of files, runs CMake with an empty cache. Only the
  objects whose command has changed are then compiled.
- A damaged file is made again, with what was made from it.

After any change, all that is no object is made again too. A build that fails or is interrupted
keeps its finished objects. One that is killed outright cannot record them.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from posixpath import basename

from more_itertools import map_reduce

from crosslane.support.errors import BuildError, ToolchainError
from crosslane.support.files import digest, digest_of, locked
from crosslane.support.progress import progress_bar
from crosslane.toolchain import ninja, reads
from crosslane.toolchain.cache import blaming_the_machine, require_writable_cache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.mirror import mirror, remove, send, survey
from crosslane.toolchain.ninja_plan import PLAN, NinjaPlan
from crosslane.toolchain.object_store import InputsKey, ObjectStore, StoredObject

_LEDGER = "ledger.json"
_OBJECTS = (".o", ".gch", ".pch")
_CODE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".S", ".s", ".asm")
# Files that decide what is compiled, but that a compiler does not list as read.
_UNLISTED = re.compile(rb'(?:__has_include\s*\(|\.incbin|\.include)\s*\\?["<]([^"\\>\n]+)')


@dataclass
class _Ledger:
    files: dict[str, str] = field(default_factory=dict)  # contents, but for objects
    configured: list[str] = field(default_factory=list)  # those that CMake wrote
    objects: dict[str, str] = field(default_factory=dict)


class BuildFolder:
    """`path` holds src/ and build/."""

    def __init__(
        self, engine: Engine, path: PurePosixPath, launcher: Sequence[str], toolchain: str | None
    ) -> None:
        self._engine, self.path, self._launcher = engine, path, launcher
        self._store = ObjectStore(engine, path, toolchain) if toolchain else None

    def configure(
        self,
        files: Mapping[str, bytes],
        project: str,
        options: Mapping[str, str],
        executable: Collection[str] = (),
    ) -> None:
        """Bring the sources in, and delete all that was not made from just these."""
        self._contents = survey(self._engine, self.path).contents
        now = int(self._engine.check(["date", "+%s%N"]).text)
        ledger = self._ledger = self._read_ledger()
        self._unlisted = {
            f"src/{name}": {basename(os.fsdecode(path)) for path in _UNLISTED.findall(content)}
            for name, content in files.items()
            if name.endswith(_CODE)
        }
        self._sizes = {f"src/{name}": len(content) for name, content in files.items()}
        self._contents = mirror(self._engine, files, self.path, self._contents, executable)

        present = self._plain_files()
        built = {name for name in present if name.startswith("build/")} - {*ledger.configured}
        sources = {name for name in present if name.startswith("src/")}
        known = {*ledger.files, *sources}
        changed = {name for name in known if present.get(name) != ledger.files.get(name)}
        if self._needs_cmake(ledger, changed):
            self._run_cmake(project, options)
            ledger.configured = [name for name in self._plain_files() if name.startswith("build/")]
            built = set()
        # Linking is cheap, so any change has all but the objects made again.
        self._delete(built if changed else built - {*ledger.files})

        steps = ninja.recorded_steps(self._engine, self.path)
        if not steps:  # a damaged log can make Ninja abort
            self._delete({*ninja.LOGS})
        while stale := {
            name
            for name, key in self._object_keys(steps).items()
            if not key or key != ledger.objects.get(name)
        }:
            self._delete(stale | built)
        self._record(steps, self._contents)
        # Ninja forgets the headers of an object that is newer than its record.
        finished = [step.finished for name, step in steps.items() if name in self._contents]
        ninja.set_times(self._engine, self.path, min([now, *finished]) // 10**9 - 2)

    def build(self, title: str, goals: Sequence[str] = ()) -> None:
        plan = NinjaPlan(self._engine, self.path, self._sizes)
        shared = self._take_shared_objects(plan)
        unshared = {name: plan.commands[name] for name in plan.commands.keys() - shared}
        try:
            arguments = ["-f", PLAN, *goals]
            ninja.run_ninja(self._engine, self.path / "build", title, arguments, self._launcher)
        except BaseException:  # Ctrl-C too, so that the finished objects are kept
            with suppress(ToolchainError):  # it would hide why the build stopped
                self._record_build(unshared, is_whole=False)
            raise
        self._record_build(unshared, is_whole=True)

    def _take_shared_objects(self, plan: NinjaPlan) -> set[str]:
        """Returns the objects that the store has, whether or not they were needed."""
        stored: dict[str, StoredObject] = {}
        given: set[str] = set()
        if self._store:
            stored, due = self._store.find(plan.commands, self._inputs_key()), plan.due()
            offered = {name: stored[name] for name in due & stored.keys()}
            given = {name for name in offered if self._contents.get(name) == offered[name].content}
            # So that no object of another command is left to be stored under the present one.
            self._delete(due - given)
            given |= self._store.fetch({name: offered[name] for name in offered.keys() - given})
            stored = {name: stored[name] for name in stored.keys() - (due - given)}
        plan.write({name: stored[name].inputs for name in given})
        return {*stored}

    def _record_build(self, unshared: Mapping[str, str], *, is_whole: bool) -> None:
        found = survey(self._engine, self.path)
        steps = ninja.recorded_steps(self._engine, self.path)
        # A step that failed or was interrupted may have left half of its output.
        sound = {
            name
            for name, content in found.contents.items()
            if is_whole
            or content == self._contents.get(name)
            or (name in steps and found.times[name] == steps[name].finished)
        }
        self._contents = found.contents
        self._record(steps, sound)
        if self._store:
            new = {name: unshared[name] for name in unshared.keys() & sound & steps.keys()}
            inputs = {name: steps[name].inputs for name in new}
            self._store.keep(new, inputs, self._contents, self._inputs_key())

    def _plain_files(self) -> dict[str, str]:
        return {
            name: content
            for name, content in self._contents.items()
            if name.startswith(("src/", "build/")) and not (_is_object(name) or name in ninja.LOGS)
        }

    def _needs_cmake(self, ledger: _Ledger, changed: set[str]) -> bool:
        if f"{reads.TRACE}.lines" not in ledger.configured or changed & {*ledger.configured}:
            return True
        sources = {name for name in changed if name.startswith("src/")}
        edited = {name for name in sources if name in ledger.files and name in self._contents}
        read = ninja.read_by_cmake(self._engine, self.path)
        return any(
            name not in edited or name in read or not name.endswith(_CODE) for name in sources
        )

    def _run_cmake(self, project: str, options: Mapping[str, str]) -> None:
        """From nothing, since CMake's cache would keep an option's old default."""
        self._delete({name for name in self._plain_files() if name.startswith("build/")})
        folders = ["-S", str(self.path / "src" / project), "-B", str(self.path / "build")]
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        cmake = [*self._launcher, "cmake", "-GNinja", "--no-warn-unused-cli"]
        cmake += reads.trace_options(self.path)
        self._engine.check(["mkdir", "-p", str(self.path / "build")])
        with progress_bar("Running CMake"):
            finished = self._engine.run([*cmake, *definitions, *folders])
        if finished.status:
            raise BuildError(finished.stderr.strip())
        reads.trim_trace(self._engine, self.path)
        self._contents = survey(self._engine, self.path).contents

    def _delete(self, names: set[str]) -> None:
        remove(self._engine, self.path, names & {*self._contents})
        self._contents = {name: mark for name, mark in self._contents.items() if name not in names}

    def _object_keys(self, steps: Mapping[str, ninja.Step]) -> dict[str, str]:
        """Empty for an object of which Ninja has no record."""
        keys = dict.fromkeys(filter(_is_object, self._contents), "")
        by_basename = map_reduce(self._contents, basename)
        for name in keys.keys() & steps.keys():
            contents, namesakes = self._seen_through(steps[name].inputs, by_basename)
            contents[name] = self._contents[name]
            keys[name] = digest_of([steps[name].command, contents, namesakes])
        return keys

    def _inputs_key(self) -> InputsKey:
        by_basename = map_reduce(self._contents, basename)
        return lambda inputs: digest_of([sorted(inputs), *self._seen_through(inputs, by_basename)])

    def _seen_through(
        self, inputs: Collection[str], by_basename: Mapping[str, list[str]]
    ) -> tuple[dict[str, str | None], list[str]]:
        """The contents of what a compiler read, and the files that could hide any of it."""
        unlisted = {base for path in inputs for base in self._unlisted.get(path, ())}
        read = {path for path in inputs if not path.startswith("/")}
        read |= {path for base in unlisted for path in by_basename.get(base, ())}
        namesakes = {other for path in inputs for other in by_basename.get(basename(path), ())}
        return {path: self._contents.get(path) for path in read}, sorted(namesakes)

    def _read_ledger(self) -> _Ledger:
        stored = self._engine.run(["cat", str(self.path / _LEDGER)]).stdout
        check, _, text = stored.partition(b"\n")
        return _Ledger(**json.loads(text)) if check == digest(text).encode() else _Ledger()

    def _record(self, steps: Mapping[str, ninja.Step], sound: Collection[str]) -> None:
        ledger = _Ledger(
            {name: content for name, content in self._plain_files().items() if name in sound},
            self._ledger.configured,
            {name: key for name, key in self._object_keys(steps).items() if name in sound},
        )
        text = json.dumps(asdict(ledger)).encode()
        send(self._engine, self.path, {f"{_LEDGER}.new": digest(text).encode() + b"\n" + text})
        self._engine.check(["mv", str(self.path / f"{_LEDGER}.new"), str(self.path / _LEDGER)])


@contextmanager
def open_build_folder(
    engine: Engine, slot: str, launcher: Sequence[str] = (), toolchain: str | None = None
) -> Iterator[BuildFolder]:
    """Other runs wait until the block ends. `launcher` starts the commands of CMake and Ninja.

    Folders that give the same `toolchain` share their objects, which must not name the folder.
    """
    require_writable_cache(to_build=True)
    with locked(f"{engine.name}-{slot}"), blaming_the_machine(engine.name, engine.work):
        yield BuildFolder(engine, engine.work / slot, launcher, toolchain)


def _is_object(name: str) -> bool:
    return name.startswith("build/") and ".dir/" in name and name.endswith(_OBJECTS)
