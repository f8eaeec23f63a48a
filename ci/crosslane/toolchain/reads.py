"""Which of its sources a build read. CMake and Ninja say, since a name tells nothing."""

import fnmatch
import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import TypedDict

from more_itertools import first

from crosslane.toolchain import ninja
from crosslane.toolchain.engines import Engine

# CMake lists the files that it runs or fills in. Only its trace shows those that it merely opens.
TRACE = "build/file-commands.jsonl"
_TRACED = '"cmd":"(file|execute_process|try_compile|aux_source_directory)"'
_PLACE = r'"file":"([^"\]|\\.)*",("\w*frame":[0-9]+,)*"line":[0-9]+(,"line_end":[0-9]+)?'
_OPENS = re.compile(r"READ|STRINGS|COPY|COPY_FILE|MD5|SHA\w+")
_ASSEMBLED = re.compile(rb'\.(?:incbin|include)\s*\\?"([^"\\\n]+)')


class Reads(TypedDict):
    """By their path below src/."""

    files: list[str]
    patterns: list[str]  # CMake would have taken any file that matches one


def would_take(reads: Reads, name: str) -> bool:
    return any(
        fnmatch.fnmatchcase(name, pattern.replace("**/", "*"))
        for pattern in reads["patterns"]
        if "**/" in pattern or pattern.count("/") == name.count("/")
    )


def trace_options(folder: PurePosixPath) -> list[str]:
    """A trace turns on warnings about CMake's own modules, which would bury an error."""
    to_file = f"--trace-redirect={folder / TRACE}.whole"
    return ["--trace-expand", "--trace-format=json-v1", to_file, "-Wno-dev"]


def trim_trace(engine: Engine, folder: PurePosixPath) -> None:
    script = 'grep -aE "$1" "$0.whole" > "$0"; '
    script += 'grep -aoE "$2" "$0.whole" | sed -E "$3" | grep -aF "$4" '
    script += '| sort -u > "$0.lines"; rm -f "$0.whole"; '
    script += 'find "${0%/*}" -maxdepth 1 -name meson.lines -exec cat {} + >> "$0.lines"'
    words = _TRACED, _PLACE, 's/"(frame|global_frame)":[0-9]+,//g', f"{folder}/src/"
    engine.check(["sh", "-c", script, str(folder / TRACE), *words])


def evaluated_lines(engine: Engine, folder: PurePosixPath) -> dict[str, set[int]]:
    """Those of the commands that CMake or Meson ran, by the file's path below src/."""
    found: dict[str, set[int]] = defaultdict(set)
    listing = os.fsdecode(engine.check(["cat", str(folder / f"{TRACE}.lines")]).stdout)
    for step in (json.loads(f"{{{line}}}") for line in listing.splitlines()):
        name = _joined(folder, "", step["file"]).removeprefix("src/")
        found[name].update(range(step["line"], step.get("line_end", step["line"]) + 1))
    return found


def reads_of(engine: Engine, folder: PurePosixPath, files: Mapping[str, bytes], goal: str) -> Reads:
    """To configure the folder and to make the goal. Headers are known once it has been made."""
    sources = {f"src/{name}": content for name, content in files.items()}
    read = ninja.inputs_behind(engine, folder, goal) | ninja.read_by_cmake(engine, folder)
    opened, patterns = _traced(engine, folder, sources)
    # A custom command need not declare the script that it runs.
    top, commands = re.escape(f"{folder}/"), ninja.commands_behind(engine, folder, goal)
    paths = re.findall(rf'"{top}([^"]+)"|{top}([^\s"\';]+)', commands)
    named = {posixpath.normpath(quoted or plain) for quoted, plain in paths}
    read = (read | opened | named) & sources.keys()
    waiting = list(read)
    while waiting:  # an assembler lists nothing, and searches the folders that its command names
        name = waiting.pop()
        for path in map(os.fsdecode, _ASSEMBLED.findall(sources[name])):
            places = {_joined(folder, base, path) for base in (posixpath.dirname(name), *named)}
            waiting += (found := (places & sources.keys()) - read)
            read |= found
    return Reads(files=_below_src(read), patterns=_below_src(patterns))


def _traced(
    engine: Engine, folder: PurePosixPath, sources: Collection[str]
) -> tuple[set[str], set[str]]:
    """The files that CMake opened, and the patterns that it searched by."""
    opened, patterns = set(), set()
    for script, command, words in _trace(engine, folder):
        # A relative path starts at the folder that includes the script, as a rule one above it.
        bases = [str(parent) for parent in PurePosixPath(script).parents]
        if command == "aux_source_directory":
            patterns.add(_joined(folder, bases[0], f"{words[0]}/*.c*"))
        elif command == "file" and words[0].startswith("GLOB"):
            depth = "**" if words[0] == "GLOB_RECURSE" else ""
            globs = (posixpath.split(word) for word in words[2:] if "*" in word)
            patterns |= {_joined(folder, bases[0], posixpath.join(at, depth, x)) for at, x in globs}
        elif command != "file" or _OPENS.fullmatch(words[0]):
            for word in words:
                places = (_joined(folder, base, word) for base in bases)
                opened.add(first((place for place in places if place in sources), ""))
    return opened, patterns


def _trace(engine: Engine, folder: PurePosixPath) -> Iterator[tuple[str, str, list[str]]]:
    for line in os.fsdecode(engine.check(["cat", str(folder / TRACE)]).stdout).split("\n")[:-1]:
        step = json.loads(line, strict=False)
        words = [word for argument in step["args"] for word in argument.split(";")]
        if (script := _joined(folder, "", step["file"])).startswith("src/") and words:
            yield script, step["cmd"], words


def _joined(folder: PurePosixPath, base: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(base, path)).removeprefix(f"{folder}/")


def _below_src(names: Collection[str]) -> list[str]:
    return sorted(name.removeprefix("src/") for name in names if name.startswith("src/"))
