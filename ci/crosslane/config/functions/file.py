"""Read a functions file."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from crosslane.config.functions.build import (
    BUILD_FILES,
    BuildPart,
    Project,
    packages_in,
    parts_in,
    project_in,
)
from crosslane.config.functions.commands import parts_from_commands
from crosslane.config.functions.entries import Declared, Symbol, read_functions, read_symbol
from crosslane.config.functions.groups import Group, read_group
from crosslane.config.functions.values import listed, needs_in
from crosslane.config.yaml_file import Value, parse_yaml, read_text
from crosslane.support.errors import InputError

VERSION = 1
FILE_NAME = "functions.yaml"
_MAX_BYTES = 2**20
_BUILD_KEYS = "include_dirs", "headers", "sources", "defines", "flags", "commands"
_OTHER_KEYS = "version", "when", *BUILD_FILES, "packages", "tools", "language", "setup", "groups"


@dataclass(frozen=True)
class FunctionsFile:
    path: Path
    parts: tuple[BuildPart, ...]
    functions: tuple[Declared, ...]
    project: Project | None
    language: str  # of the headers, or empty
    setup: Symbol | None  # runs once, before any call
    groups: tuple[Group, ...]
    packages: tuple[Value, ...]  # for each target
    tools: tuple[Value, ...]  # packages for the machine that builds
    commands: tuple[Value, ...]  # the compile_commands.json files that some parts came from

    def completed(self, files: Collection[bytes]) -> "FunctionsFile":
        return replace(self, functions=tuple(one.completed(files) for one in self.functions))


def load_functions(path: Path) -> FunctionsFile:
    return parse_functions(path, read_text(path, _MAX_BYTES))


def parse_functions(path: Path, text: str, *, may_be_empty: bool = False) -> FunctionsFile:
    try:
        top = parse_yaml(path, text)
    except InputError as error:
        advice = 'Put each argument in quotes, like ["in u8 data[n]", "size n"].'
        raise InputError(error.cause, advice) if "flow sequence" in error.cause else error from None
    fields = top.fields(("functions",), (*_BUILD_KEYS, *_OTHER_KEYS))
    if "version" in fields and fields["version"].number() != VERSION:
        fields["version"].refuse(f"version {fields['version'].text()} is unknown", "Write 1.")
    conditional = [entry.fields(("needs",), _BUILD_KEYS) for entry in listed(fields, "when")]
    parts: list[BuildPart] = []
    commands = []
    for own in fields, *conditional:
        parts += parts_in(own, needs_in(own))
        for value in listed(own, "commands"):
            parts += parts_from_commands(value, needs_in(own))
            commands.append(value)
    if not any(part.headers for part in parts):
        top.refuse("the file names no header", "Add `headers:`, with those of the prototypes.")
    named = fields["groups"].entries() if "groups" in fields else {}
    groups = {name: read_group(name, value) for name, value in named.items()}
    is_empty = may_be_empty and not fields["functions"].entries()
    return FunctionsFile(
        path,
        tuple(parts),
        () if is_empty else read_functions(fields["functions"], groups),
        project_in(fields),
        fields["language"].choice(("c", "c++"), "language") if "language" in fields else "",
        read_symbol(fields["setup"]) if "setup" in fields else None,
        tuple(groups.values()),
        packages_in(fields, "packages"),
        packages_in(fields, "tools"),
        tuple(commands),
    )
