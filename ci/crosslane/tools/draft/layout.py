"""Where a library's other files lie, as seen from its headers, and how it may be built."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from more_itertools import first, map_reduce, unique_everseen

from crosslane.change.source import read_source
from crosslane.config.functions.build import BUILD_FILES
from crosslane.subjects.declared.sources import CPP, HEADERS, SOURCES, included_by
from crosslane.subjects.snapshot import home_of, read_tree
from crosslane.tools.draft.suffixes import needs_of_path, needs_of_switch

_NO_LIBRARY = re.compile(
    r"(.*/)?((unit_?)?tests?|bench\w*|examples?|docs?|fuzz\w*|build|reports|apps|tools)"
)
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]')
_STANDARD = {
    "stddef.h": "size_t|ptrdiff_t|NULL",
    "stdint.h": r"u?int(\d+|ptr)_t|U?INT\d+_M(AX|IN)",
    "stdbool.h": "bool|true|false",
    "stdio.h": "FILE|f?printf",
    "stdlib.h": "abs|malloc|calloc|free|abort",
    "string.h": "mem(cpy|set|move|cmp)|strlen",
    "limits.h": "(U?(CHAR|SHRT|INT|LONG)|SCHAR)_M(AX|IN)",
    "float.h": r"(FLT|DBL)_\w+",
    "math.h": "M_PI|INFINITY|NAN|(sqrt|fabs|l?rint|round|floor|ceil|exp|log|pow|sin|cos|atan2?)f?",
}
_DEFINED = re.compile(
    r"(?m)^(?!static|[ \t])[\w \t*]*?\b(\w+)\s*(?:\([^;{}]{0,2000}\)\s*\{|(?:\[.*\])?\s*=)"
)
_DECLARED = re.compile(r"(?m)^(?![ \t]*(?:#|return\b))(?:\w[\w \t*()]*[\s*])?(\w+)\s*\(")
_LEVELS = 4  # above a header, where its project is looked for
Needs = frozenset[str]


@dataclass(frozen=True)
class Build:
    """The part of a functions file that comes before the functions."""

    headers: tuple[Path, ...]
    folders: tuple[Path, ...]
    language: str = "c"
    project: tuple[str, Path] | None = None  # its key in the file, and its path
    sources: tuple[Path, ...] = ()
    early: tuple[Path, ...] = ()  # those that were put first
    standard: tuple[str, ...] = ()  # headers of the C library, which the others take for granted
    switches: dict[str, Needs] = field(default_factory=dict)  # macros, and where they are defined

    def lines(self, folder: Path) -> Iterator[str]:
        def named(path: Path) -> str:
            return json.dumps(os.path.relpath(path, folder))

        yield f"language: {self.language}"
        if self.project:
            yield f"{self.project[0]}: {named(self.project[1])}"
        yield f"include_dirs: [{', '.join(map(named, self.folders))}]"
        yield from ("headers:", *(f"  - <{one}>" for one in self.standard))
        yield from (f"  - {named(one)}" for one in self.headers)
        if self.sources:
            yield "sources:"
        for path in self.sources:
            needs = ", ".join(needs_of_path(path))
            yield (
                f"  - {{path: {named(path)}, needs: [{needs}]}}" if needs else f"  - {named(path)}"
            )
        by_needs = map_reduce(sorted(self.switches), self.switches.get, lambda name: f"{name}: 1")
        if everywhere := by_needs.pop(frozenset(), None):
            yield f"defines: {{{', '.join(everywhere)}}}"
        if by_needs:
            yield "when:"
        for own, macros in by_needs.items():
            needs = ", ".join(sorted(own or ()))
            yield f"  - {{needs: [{needs}], defines: {{{', '.join(macros)}}}}}"


@dataclass(frozen=True)
class LibraryLayout:
    headers: Sequence[Path]

    @cached_property
    def _projects(self) -> list[tuple[str, Path]]:
        """The nearest folder above the headers that has any."""
        common = Path(os.path.commonpath([one.parent for one in self.headers]))
        home = home_of(common)
        for folder in [common, *common.parents][: _LEVELS + 1]:
            found = [
                (system, folder)
                for system, name in BUILD_FILES.items()
                if (folder / name).is_file()
                and re.search(rb"(?im)^\s*project\s*\(", (folder / name).read_bytes())
            ]
            listed = (at / "compile_commands.json" for at in (folder, folder / "build"))
            if found := found + [("commands", one) for one in listed if one.is_file()][:1]:
                return found
            if folder in (home, Path.cwd()):
                break
        return []

    @cached_property
    def top(self) -> Path:
        if folder := first((path for key, path in self._projects if key in BUILD_FILES), None):
            return folder
        common, here = Path(os.path.commonpath([one.parent for one in self.headers])), Path.cwd()
        if include := first(
            (at for at in [common, *common.parents][:3] if at.name == "include"), None
        ):
            return include.parent
        is_near = common.is_relative_to(here) and len(common.parts) - len(here.parts) < 3
        return here if is_near else common

    @cached_property
    def _files(self) -> dict[Path, bytes]:
        def is_wanted(name: str) -> bool:
            is_code = name.endswith((*SOURCES, *HEADERS))
            return not _NO_LIBRARY.fullmatch(name) and (is_code or (self.top / name).is_dir())

        tree = sorted(read_tree(self.top, "", is_wanted).items())
        return {self.top / name[1:]: content for name, content in tree}

    def _folders_for(self, files: Sequence[Path]) -> tuple[Path, ...]:
        """Those in which all that they include is found."""
        folders = [*dict.fromkeys(one.parent for one in self.headers)]
        by_name = map_reduce(self._files, lambda path: path.name)
        while True:
            lacking = (
                (name, other)
                for path, content in included_by(list(files), folders).items()
                for name in map(os.fsdecode, _INCLUDE.findall(content))
                if not any((at / name).is_file() for at in (path.parent, *folders))
                for other in by_name.get(name.rpartition("/")[2], ())
                if other.as_posix().endswith(f"/{name}")
                and ("/" in name or f'"{name}"'.encode() in content or name not in _STANDARD)
            )
            if not (found := first(lacking, None)):
                return tuple(folders)
            folders.append(found[1].parents[found[0].count("/")])

    @cached_property
    def plain(self) -> Build:
        """Of the headers alone."""
        kinds = [path.suffix in CPP for path in self._files if path.suffix in (".c", *CPP)]
        is_cpp = any(one.suffix in CPP for one in self.headers) or 2 * sum(kinds) > len(kinds)
        return Build(tuple(self.headers), self._folders_for(self.headers), "c++" if is_cpp else "c")

    @cached_property
    def included(self) -> dict[Path, bytes]:
        return included_by(list(self.headers), list(self.plain.folders))

    def written(self, headers: Iterable[Path]) -> list[str]:
        """The functions that their text seems to declare, under whatever condition."""
        texts = (read_source("a.h", self.included[one]).text for one in headers)
        return [name for text in texts for name in _DECLARED.findall(text)]

    def with_definition(self, build: Build, name: str) -> Build | None:
        """With a header that defines the name, before the others."""
        standard = first((h for h, names in _STANDARD.items() if re.fullmatch(names, name)), None)
        if standard and standard not in build.standard:
            return replace(build, standard=(*build.standard, standard))
        defines = rf"(?m)^\s*#\s*define\s+{name}\b|(typedef[^;]*|\}})\s*\b{name}\s*;"
        defines += rf"|^[\w \t*]*\b{name}\s*\([^;]*\{{"
        headers = (
            p for p, text in self._files.items() if p.suffix in HEADERS and name.encode() in text
        )
        header = first((p for p in headers if re.search(defines.encode(), self._files[p])), None)
        if not header or header in build.early:
            return None
        given = header, *(one for one in build.headers if one != header)
        return replace(
            build, headers=given, early=(*build.early, header), folders=self._folders_for(given)
        )

    def with_projects(self, build: Build) -> list[Build]:
        return [replace(build, project=one) for one in self._projects]

    def with_sources(self, build: Build, symbols: Collection[str]) -> Build:
        """With those that define the symbols, or that define what those use."""
        defined, used = {}, {}
        for path, content in self._files.items():
            if path.name.endswith(SOURCES):
                text = read_source(path.name, content).text
                used[path] = set(re.findall(r"\w+", text))
                # In C a definition has a body. Assembly names a function only where it defines it.
                is_assembly = path.suffix in (".S", ".s", ".asm")
                defined[path] = (
                    used[path] & {*symbols} if is_assembly else {*_DEFINED.findall(text)}
                )
        library = [path for path in defined if "main" not in defined[path]]
        chosen = [path for path in library if not used[path].isdisjoint(symbols)]
        chosen = [path for path in chosen if not defined[path].isdisjoint(symbols)] or chosen
        for path in chosen:
            lacking = used[path].difference(*(defined[one] for one in chosen))
            chosen += (one for one in library if one not in chosen and defined[one] & lacking)
        sources = tuple(sorted(chosen))
        return replace(build, sources=sources, folders=self._folders_for([*self.headers, *sources]))

    @cached_property
    def switches(self) -> dict[str, Needs]:
        """The macros that its headers ask for and never define, and that are named after a CPU."""
        sources = [read_source("a.h", content) for content in self.included.values()]
        directives = [one for source in sources for one in source.directives]
        conditions = " ".join(one.text for one in directives if one.name in ("if", "ifdef", "elif"))
        asked = set(re.findall(r"\b[A-Z]\w+", conditions)) - {one.macro for one in directives}
        named = {macro: needs_of_switch(macro) for macro in asked}
        return {macro: needs for macro, needs in named.items() if needs is not None}

    def constants_of(self, type_name: str) -> dict[str, Path]:
        """The library's constants of a struct's type, each with a header that declares it."""
        pattern = rf"\bextern\s+const\s+(?:struct\s+)?{re.escape(type_name)}\s+(\w+)\s*;".encode()
        headers = {**self.included, **{p: t for p, t in self._files.items() if p.suffix in HEADERS}}
        found = (
            (name.decode(), path) for path in headers for name in re.findall(pattern, headers[path])
        )
        return dict(unique_everseen(found, key=lambda one: one[0]))
