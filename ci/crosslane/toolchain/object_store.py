"""Objects that all build folders of an engine share, found by what went into them.

So a file that several targets compile alike is compiled once, and an undone edit costs nothing.
Each command has a folder. It holds the lists of files that the command was seen to read, and an
object for each content of those files. Every name ends in a digest of the file, which is checked.
"""

import json
import os
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from more_itertools import chunked

from crosslane.support.files import digest, digest_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.mirror import remove, send

STORE = "objects"  # in the engine's work folder
MAX_BYTES = 2**30  # past it, those that were used longest ago go
_COPY = """
while [ $# -gt 0 ]; do
  mkdir -p "${2%/*}" && cp "$1" "$2.$0" && mv "$2.$0" "$2" || rm -f "$2.$0"
  shift 2
done
"""

# A digest of all that a compiler which reads these files would find in the build folder.
InputsKey = Callable[[Collection[str]], str]


@dataclass(frozen=True)
class StoredObject:
    path: str  # in the store
    inputs: frozenset[str]

    @property
    def content(self) -> str:
        return self.path.rpartition("-")[2]


class ObjectStore:
    """As one build folder sees it. Its commands must leave no trace of the folder in an object."""

    def __init__(self, engine: Engine, folder: PurePosixPath, toolchain: str) -> None:
        self._engine, self._folder, self._toolchain = engine, folder, toolchain
        self._root = engine.work / STORE

    def find(self, commands: Mapping[str, str], key_of: InputsKey) -> dict[str, StoredObject]:
        """Takes and returns them by the object's name in the build folder."""
        caches = {self._cache(command): name for name, command in commands.items()}
        if not caches:
            return {}
        paths = self._run("find", *caches, "-type", "f", "!", "-name", "*.*").split()
        objects = {path.rpartition("-")[0]: path for path in paths}
        lists = [path for path in paths if "/reads-" in path]
        if not lists:
            return {}
        self._run("touch", "--no-create", *lists)  # or they would go before their objects
        found = {}
        for line in self._run("grep", "-aH", "", *lists).split("\n"):
            path, _, text = line.partition(":")
            if path.endswith(f"/reads-{digest(os.fsencode(text))}"):
                cache, inputs = path.partition("/")[0], frozenset(json.loads(text))
                if stored := objects.get(f"{cache}/{key_of(inputs)}"):
                    found[caches[cache]] = StoredObject(stored, inputs)
        return found

    def fetch(self, wanted: Mapping[str, StoredObject]) -> set[str]:
        """Copy them into the build folder, and return those that came whole."""
        if not wanted:
            return set()
        places = {str(self._folder / name): name for name in wanted}
        self._copy({place: wanted[name].path for place, name in places.items()})
        self._run("touch", "--no-create", *(stored.path for stored in wanted.values()))
        sums = self._run("sha256sum", "--zero", *places).split("\0")[:-1]
        contents = {places[line[66:]]: line[:16] for line in sums}
        damaged = {name for name in wanted if contents.get(name) != wanted[name].content}
        remove(self._engine, self._folder, damaged)
        remove(self._engine, self._root, (wanted[name].path for name in damaged))
        return wanted.keys() - damaged

    def keep(
        self,
        commands: Mapping[str, str],
        inputs: Mapping[str, Collection[str]],
        contents: Mapping[str, str],
        key_of: InputsKey,
    ) -> None:
        lists, copies = {}, {}
        for name, command in commands.items():
            cache, text = self._cache(command), json.dumps(sorted(inputs[name])).encode()
            lists[f"{cache}/reads-{digest(text)}"] = text
            copies[f"{cache}/{key_of(inputs[name])}-{contents[name]}"] = str(self._folder / name)
        if copies:
            send(self._engine, self._root, lists)
            self._copy(copies)
            self._forget_the_oldest()

    def _cache(self, command: str) -> str:
        return digest_of([self._toolchain, command.replace(str(self._folder), "")])

    def _copy(self, sources: Mapping[str, str]) -> None:
        pairs = [path for copy, source in sources.items() for path in (source, copy)]
        self._run("sh", "-c", _COPY, uuid.uuid4().hex, *pairs)

    def _forget_the_oldest(self) -> None:
        listing = self._run("find", ".", "-type", "f", "-printf", r"%T@\0%s\0%P\0").split("\0")
        total, old = 0, []
        for _, size, path in sorted(chunked(listing[:-1], 3), key=lambda row: -float(row[0])):
            total += int(size)
            if total > MAX_BYTES:
                old.append(path)
        remove(self._engine, self._root, old)

    def _run(self, *argv: str) -> str:
        """Another run may remove any file at any time, so a failure is only a miss."""
        return os.fsdecode(self._engine.run(["env", "-C", str(self._root), *argv]).stdout)
