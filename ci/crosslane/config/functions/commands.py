"""Take sources, with their macros and folders, from a compile_commands.json."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from more_itertools import unique_everseen

from crosslane.config.functions.build import BuildPart
from crosslane.config.functions.needs import needs_of_flag
from crosslane.config.functions.values import FLAG, SETTING
from crosslane.config.yaml_file import Value, read_text

_MAX_BYTES = 32 * 2**20
_FOLDERS = "-I", "-isystem", "-iquote", "-idirafter"
_JOINED = re.compile(rf"({'|'.join(_FOLDERS)}|-include|-D|-U)(.*)", re.S)
# What changes the meaning of the code. Warnings, outputs and tuning do not.
_KEPT = re.compile(r"-std=.*|-O.*|-f(?!diagnostics|lto|profile|sanitize|.*prefix-map|elf)[\w=+-]+")
_PROGRAM = re.compile(rb"(?m)^[\w \t]*\bmain\s*\(")


@dataclass
class _Command:
    directory: str
    file: str
    command: str = ""
    arguments: list[str] = field(default_factory=list)


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with its value, whether that was joined to it or not."""
    rest = iter(words)
    for word in rest:
        joined = _JOINED.fullmatch(word)
        yield (joined[1], joined[2] or next(rest, "")) if joined else (word, "")


def _read(value: Value, path: Path) -> list[_Command]:
    if not path.is_file():
        value.refuse(f"there is no file '{value.text()}'", "Configure the project first.")
    try:
        commands = msgspec.json.decode(read_text(path, _MAX_BYTES), type=list[_Command])
        for one in commands:
            one.directory = str(path.parent / one.directory)
            one.file = os.path.normpath(Path(one.directory, one.file))
            one.arguments = one.arguments or shlex.split(one.command)
    except (ValueError, msgspec.DecodeError) as error:
        value.refuse(f"'{value.text()}' is no list of compile commands: {error}")
    return list(unique_everseen(commands, lambda one: one.file))


def parts_from_commands(value: Value, needs: frozenset[str]) -> Iterator[BuildPart]:
    """One for each source that is no program, after one with what the headers need."""
    home = Path(os.path.realpath(value.path.parent))

    def named(directory: str, path: str) -> Value:
        return value.with_text(os.path.relpath(os.path.realpath(Path(directory, path)), home))

    parts, folders, shared = [], {}, None
    for one in _read(value, home / value.text().replace("\\", "/")):
        if not Path(one.file).is_file():
            value.refuse(f"it lists {one.file}, which is not there", "Configure the project again.")
        if _PROGRAM.search(Path(one.file).read_bytes()):
            continue
        flags, forced, own = [], [], set(needs)
        for option, given in _options(one.arguments[1:]):
            path = Path(os.path.normpath(Path(one.directory, given)))
            if option in _FOLDERS:
                if path.is_dir() and not path.is_relative_to("/usr"):  # a target has its own
                    folders[path] = named(one.directory, given)
            elif option == "-include":
                forced.append(
                    named(one.directory, given) if path.is_file() else value.with_text(given)
                )
            elif given and not SETTING.fullmatch(given):
                value.refuse(f"a build cannot take the {option}{given[:200]} of {one.file}")
            elif given or _KEPT.fullmatch(option):
                flags.append(option + given)
            elif FLAG.fullmatch(option) and (wanted := needs_of_flag(option)):
                flags.append(option)
                own |= wanted
        if one.file.endswith((".c", ".cc", ".cpp", ".cxx")):
            defines = {flag[2:] for flag in flags if flag.startswith("-D")}
            shared = defines if shared is None else shared & defines
        parts.append(
            BuildPart(
                frozenset(own),
                sources=(named(one.directory, one.file),),
                source_flags=tuple(flags),
                forced=tuple(forced),
                is_for_sources=True,
            )
        )
    yield BuildPart(needs, include_dirs=(*folders.values(),), defines=(*sorted(shared or ()),))
    yield from parts
