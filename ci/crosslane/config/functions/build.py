"""What a functions file says of the build."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from more_itertools import peekable

from crosslane.config.functions.values import (
    FLAG,
    Fields,
    defines_in,
    listed,
    matching,
    needs_in,
    settings,
)
from crosslane.config.yaml_file import Value

# Each build system, and the file by which its project is known.
BUILD_FILES = {"cmake": "CMakeLists.txt", "meson": "meson.build"}
_TARGET = r"(?a)[\w.+-]{1,100}(::[\w.+-]{1,100})?"
_OPTION = r"(?a)\w[\w.:-]{0,99}"
_PACKAGE = r"[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]"


@dataclass(frozen=True)
class BuildPart:
    """What is built on the targets that have its needs. Paths are as they were written."""

    needs: frozenset[str] = frozenset()
    include_dirs: tuple[Value, ...] = ()
    headers: tuple[Value, ...] = ()
    sources: tuple[Value, ...] = ()
    defines: tuple[str, ...] = ()  # each as NAME=VALUE
    flags: tuple[str, ...] = ()
    source_flags: tuple[str, ...] = ()  # for these sources alone
    forced: tuple[Value, ...] = ()  # the headers after -include
    is_for_sources: bool = False  # it has nothing for any other unit


@dataclass(frozen=True)
class Project:
    system: str
    path: Value
    target: Value | None  # or else all its static libraries
    options: Mapping[str, str]


def flags_in(fields: Fields) -> tuple[tuple[str, ...], tuple[Value, ...]]:
    """Without the headers that they force, and then those."""
    flags, forced, items = [], [], peekable(listed(fields, "flags"))
    for item in items:
        word, _, header = item.text().partition(" ")
        if word == "-include" and (header or items):
            forced.append(item.with_text(header) if header else next(items))
        else:
            flags.append(matching(item, FLAG, "single flag"))
    return tuple(flags), tuple(forced)


def _matches(source: Value) -> tuple[Value, ...]:
    """A * stands for any part of a file's name."""
    folder, _, name = source.text().replace("\\", "/").rpartition("/")
    if "*" not in name:
        return (source,)
    paths = (source.path.parent / folder).glob("*")
    names = sorted(one.name for one in paths if fnmatchcase(one.name, name) and one.name[0] != ".")
    if not names:
        source.refuse(f"no file matches '{source.text()}'", "Paths are relative to this file.")
    return tuple(source.with_text(posixpath.join(folder, one)) for one in names)


def parts_in(fields: Fields, needs: frozenset[str]) -> Iterator[BuildPart]:
    sources, (flags, forced) = listed(fields, "sources"), flags_in(fields)
    yield BuildPart(
        needs,
        listed(fields, "include_dirs"),
        listed(fields, "headers"),
        tuple(one for source in sources if not source.is_mapping for one in _matches(source)),
        defines_in(fields),
        flags,
        forced=forced,
    )
    for source in (one for one in sources if one.is_mapping):
        own = source.fields(("path",), ("needs", "flags", "defines"))
        flags, forced = flags_in(own)
        yield BuildPart(
            needs | needs_in(own),
            sources=_matches(own["path"]),
            source_flags=(*flags, *(f"-D{one}" for one in defines_in(own))),
            forced=forced,
            is_for_sources=True,
        )


def project_in(fields: Fields) -> Project | None:
    systems = [one for one in BUILD_FILES if one in fields]
    if not systems:
        return None
    if systems[1:]:
        fields[systems[1]].refuse("the file names two projects", "Keep one.")
    value = fields[systems[0]]
    own = value.fields(("path",), ("target", "options")) if value.is_mapping else {"path": value}
    if "target" in own:
        matching(own["target"], _TARGET, "name of a target")
    return Project(
        systems[0], own["path"], own.get("target"), settings(own.get("options"), _OPTION)
    )


def packages_in(fields: Fields, key: str) -> tuple[Value, ...]:
    for item in listed(fields, key):
        matching(item, _PACKAGE, "name of a Debian package")
    return listed(fields, key)
