"""The files that a functions file names, and all that they include."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import first

from crosslane.config.functions.build import BUILD_FILES
from crosslane.config.functions.file import FunctionsFile
from crosslane.config.yaml_file import Value
from crosslane.subjects.snapshot import MAX_SOURCE_BYTES, home_of, read_tree
from crosslane.support.errors import InputError

HEADERS = ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl"
CPP = ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"
ASSEMBLY = ".S", ".s"
NASM = (".asm",)
SOURCES = ".c", ".cc", ".cpp", ".cxx", *ASSEMBLY, *NASM
_INCLUDE = re.compile(
    rb'(?m)^[ \t]*(?:[#%][ \t]*include|\.include|\.incbin)[ \t]*(?:["<](.+?)[">]|\w)'
)
_PLAIN_PATH = r"(?a:(\w[\w+-]*/)*\w[\w.+-]*)"
_UNSAFE = re.compile(r'[;$"\\\[\]#|]')  # CMake, Ninja or C would read these as more than a name
_REPORTS = [
    f"{name}.json{end}"
    for name in ("results", "review", "coverage", "compare", "bench", "drift", "mutation")
    for end in ("", ".previous")
]


@dataclass(frozen=True)
class Sources:
    root: Path
    files: dict[str, bytes]  # by their path below the root
    places: Mapping[Value, str]  # the same path, of whatever the functions file names
    foreign: frozenset[Value] = frozenset()  # headers that the build makes, or that a package has

    def header(self, value: Value) -> str:
        return value.text().strip("<>") if value in self.foreign else self.places[value]

    def rooted_at(self, root: Path) -> "Sources":
        below = self.root.relative_to(root)
        files = {(below / name).as_posix(): content for name, content in self.files.items()}
        places = {value: (below / place).as_posix() for value, place in self.places.items()}
        return Sources(root, files, places, self.foreign)

    def holding(self, file: FunctionsFile) -> FunctionsFile:
        """The file without the paths that these sources lack."""

        def held(values: Iterable[Value]) -> tuple[Value, ...]:
            return tuple(value for value in values if value in self.places or value in self.foreign)

        parts = tuple(
            replace(
                part,
                include_dirs=held(part.include_dirs),
                headers=held(part.headers),
                sources=held(part.sources),
                forced=held(part.forced),
            )
            for part in file.parts
            if held(part.sources) or not part.is_for_sources
        )
        has_project = file.project and file.project.path in self.places
        functions = tuple(one for one in file.functions if held(one.headers) == one.headers)
        file = replace(file, functions=functions)
        return replace(file, parts=parts, project=file.project if has_project else None)


def read_sources(
    file: FunctionsFile, moved: tuple[Path, Path] | None = None, *, is_borrowed: bool = False
) -> Sources:
    """`moved` is a former root and its copy, from which the files are then read.

    What the copy lacks has no place: a folder of headers, since git keeps no empty one, or
    anything at all if the file `is_borrowed` from another revision.
    """
    folder = Path(os.path.realpath(file.path.parent))

    def relocated(path: Path) -> Path:
        is_inside = moved and path.is_relative_to(moved[0])
        return moved[1] / path.relative_to(moved[0]) if moved and is_inside else path

    named: dict[Value, Path] = {}

    def locate(
        value: Value, bases: Iterable[Path], exists: Callable[[Path], bool], may_lack: bool
    ) -> Path | None:
        text = value.text().replace("\\", "/")
        paths = [relocated(Path(os.path.normpath(base / text))) for base in bases]
        if found := first(filter(exists, paths), None):
            named[value] = found
        elif not may_lack:
            near = [one.name for path in paths[:10] for one in path.parent.glob("[!.]*")]
            close = difflib.get_close_matches(paths[0].name, near, n=1)
            value.refuse(
                f"there is no {'folder' if exists is Path.is_dir else 'file'} '{text}'",
                f"Did you mean '{close[0]}'?" if close else "Paths are relative to this file.",
            )
        return found

    for value in (value for part in file.parts for value in part.include_dirs):
        locate(value, [folder], Path.is_dir, may_lack=bool(moved))
    searched = list(named.values())
    files: dict[Path, bytes] = {}
    if file.project and (top := locate(file.project.path, [folder], Path.is_dir, is_borrowed)):
        if (top / (build_file := BUILD_FILES[file.project.system])).is_file():
            files = _tree(top, lambda name: not _is_report(top / name))
        elif is_borrowed:
            del named[file.project.path]
        else:
            file.project.path.refuse(f"{top} has no {build_file}")
    in_project = sorted({path.parent for path in files}, key=lambda path: (len(path.parts), path))
    near_headers = [folder, *searched, *in_project]
    headers = [value for part in file.parts for value in part.headers]
    headers += (value for one in file.functions for value in one.headers)
    foreign = frozenset(
        value
        for value in headers
        if _may_be_foreign(value, file, files)
        and not locate(value, near_headers, Path.is_file, may_lack=True)
    )
    forced = [value for part in file.parts for value in part.forced]

    def locate_file(
        value: Value, bases: Iterable[Path], suffixes: tuple[str, ...], may_lack: bool
    ) -> None:
        path = locate(value, bases, Path.is_file, may_lack)
        if path and not path.name.endswith(suffixes):
            value.refuse(f"'{value.text()}' ends in none of {', '.join(suffixes)}")

    for value in *headers, *forced:
        if value not in foreign:
            locate_file(value, near_headers, HEADERS + SOURCES, may_lack=is_borrowed)
    for value in (value for part in file.parts for value in part.sources):
        locate_file(value, [folder], SOURCES, may_lack=is_borrowed)
    for value in (value for group in file.groups for value in group.sources):
        locate_file(value, [folder], SOURCES, may_lack=False)
    folders = {path if path.is_dir() else path.parent for path in named.values()}
    homes = {home_of(one) or one.parent for one in folders}
    for value, path in named.items():
        if path.is_file() and not _is_open(path, homes):
            value.refuse(f"'{value.text()}' is hidden, or a link that leaves its repository")
    _add_included(files, [path for path in named.values() if path.is_file()], searched, homes)

    root = Path(os.path.commonpath([*folders, *(p.parent for p in files), *(moved or ())[1:]]))
    if moved and not root.is_relative_to(home_of(moved[1]) or moved[1]):
        raise InputError(f"{file.path} names files outside {moved[0]}, and only that was copied")
    if not moved and root.is_relative_to(home_of(folder) or folder):
        root = Path(os.path.commonpath([root, folder]))
    places = {value: path.relative_to(root).as_posix() for value, path in named.items()}
    for value, place in places.items():
        if _UNSAFE.search(place):
            value.refuse(f"a build cannot take the path '{place}'", "Rename it, or link to it.")
    by_name = {path.relative_to(root).as_posix(): content for path, content in files.items()}
    return Sources(root, by_name, places, foreign)


def _may_be_foreign(header: Value, file: FunctionsFile, project: Mapping[Path, bytes]) -> bool:
    if re.fullmatch(rf"<{_PLAIN_PATH}>", header.text()):
        return True
    if not re.fullmatch(_PLAIN_PATH, header.text()):
        return False
    name = header.text().rpartition("/")[2].encode()
    return bool(file.packages) or any(name in content for content in project.values())


def _is_report(path: Path) -> bool:
    return path.name in _REPORTS or any((path / name).is_file() for name in _REPORTS)


def _tree(folder: Path, wanted: Callable[[str], bool]) -> dict[Path, bytes]:
    return {folder / name[1:]: content for name, content in read_tree(folder, "", wanted).items()}


def _is_open(path: Path, homes: Iterable[Path]) -> bool:
    """What is read ends up in builds and bundles, so no line may fetch .git/config."""
    real = Path(os.path.realpath(path))
    homes = (Path(os.path.realpath(home)) for home in homes)
    below = (real.relative_to(home).parts for home in homes if real.is_relative_to(home))
    return any(not any(part.startswith(".") for part in parts) for parts in below)


def _add_included(
    files: dict[Path, bytes], waiting: list[Path], searched: list[Path], homes: set[Path]
) -> None:
    """It ignores #if, and so errs only towards more."""
    total, done = sum(map(len, files.values())), set()
    while waiting:
        if (path := waiting.pop()) in done:
            continue
        done.add(path)
        if (total := total + path.stat().st_size) > MAX_SOURCE_BYTES:
            raise InputError(f"The sources are past the limit of {MAX_SOURCE_BYTES >> 20} MiB")
        files[path] = path.read_bytes()
        found = _candidates(files[path], [path.parent, *searched])
        waiting += (one for one in found if one not in done and _is_open(one, homes))


def _candidates(content: bytes, folders: list[Path]) -> Iterator[Path]:
    for name in map(os.fsdecode, dict.fromkeys(_INCLUDE.findall(content))):
        if not name:  # a macro may name any header
            yield from (one for at in folders for one in at.glob("*") if one.suffix in HEADERS)
        elif not name.startswith("/"):
            paths = (Path(os.path.normpath(folder / name)) for folder in folders)
            yield from filter(os.path.isfile, paths)


def included_by(headers: list[Path], searched: list[Path]) -> dict[Path, bytes]:
    """With those headers themselves."""
    files: dict[Path, bytes] = {}
    homes = {home_of(one) or one.parent for one in (*searched, *(path.parent for path in headers))}
    _add_included(files, list(headers), searched, homes)
    return files
