"""The CMake that a functions file stands for. It makes `functions`, given SOURCES, NEEDS, FLAGS."""

import re
from collections.abc import Collection, Iterable, Iterator

from crosslane.config.functions.build import BuildPart, Project
from crosslane.subjects.declared.generated import Generator, copy_prefix
from crosslane.subjects.declared.sources import ASSEMBLY, CPP, NASM
from crosslane.support.paths import native_dir

NO_TARGET = "the project has no such target"


def _quoted(words: Iterable[str]) -> str:
    """None of them has a $, a ; or a backslash of the user's."""
    return " ".join('"{}"'.format(word.replace('"', '\\"')) for word in words)


def _in_sources(paths: Iterable[str]) -> str:
    return _quoted(f"${{SOURCES}}/{path}" for path in paths)


def _piece(name: str) -> str:
    """A file of native/runner/functions, with the scripts that it names. repro.c has no others."""

    def read(file: str) -> str:
        return (native_dir() / "runner/functions" / file).read_text("utf-8")

    return re.sub(r"@([\w.]+)@", lambda found: f"[==[\n{read(found[1])}]==]", read(name)).rstrip()


def _where(needs: Collection[str], body: list[str]) -> list[str]:
    if not (needs and body):
        return body
    condition = " AND ".join(f'"{need}" IN_LIST NEEDS' for need in sorted(needs))
    return [f"if({condition})", *(f"  {one}" for one in body), "endif()"]


def uses_nasm(generator: Generator) -> bool:
    names = generator.sources.files if generator.file.project else generator.compiled
    return any(name.endswith(NASM) for name in names)


def library_cmake(generator: Generator, copies: str = "${SOURCES}") -> str:
    """`copies` is the folder that has the generator's."""
    file, compiled = generator.file, generator.compiled
    project = file.project
    lines = [
        f"set(UNITS {' '.join(generator.units.values())})",
        'set(CMAKE_ASM_FLAGS "${CMAKE_C_FLAGS}")',
    ]
    if project or generator.is_cpp or any(one.endswith(CPP) for one in compiled):
        lines.append("enable_language(CXX)")
    is_meson = project is not None and project.system == "meson"
    # NASM comes last, or ASM would take its files.
    if is_meson or any(one.endswith(ASSEMBLY) for one in compiled):
        lines.append("enable_language(ASM)")
    if uses_nasm(generator):
        lines.append(_piece("nasm.cmake"))
    lines += [
        "add_library(functions INTERFACE)",
        "target_link_libraries(functions INTERFACE m)",
        'list(TRANSFORM NEEDS PREPEND "-DXL_HAS_" OUTPUT_VARIABLE has)',
        "target_compile_options(functions INTERFACE ${has})",
        "add_compile_options(${FLAGS})",
    ]
    if file.packages:
        lines.append(_piece("packages.cmake"))
    parts = [line for part in file.parts for line in _where(part.needs, _part(generator, part))]
    parts.append("add_compile_options(-g)")  # which tells the subject's code from libc's
    if not project:
        lines += parts
    elif is_meson:  # it has no place for another's flags
        lines += [*_project(generator, project), *parts]
    else:
        lines += [*parts, *_project(generator, project)]
    if any(group.sources for group in file.groups):
        lines.append(_piece("copies.cmake"))
    return "\n".join([*lines, *_copies(generator, copies), ""])


def _part(generator: Generator, part: BuildPart) -> list[str]:
    places = generator.sources.places
    sources = _in_sources(places[one] for one in part.sources)
    folders = _in_sources(places[one] for one in part.include_dirs)
    forced = [f"-include${{SOURCES}}/{places[one]}" for one in part.forced]
    shared, own = ([], forced) if part.is_for_sources else (forced, [])
    options = _quoted([*part.flags, *(f"-D{one}" for one in part.defines), *shared])
    flags = _quoted([*part.source_flags, *own])
    commands = {
        f"target_sources(functions INTERFACE {sources})": sources,
        f"set_property(SOURCE {sources} APPEND PROPERTY COMPILE_OPTIONS {flags})": flags,
        f"target_include_directories(functions INTERFACE {folders})": folders,
        f"add_compile_options({options})": options,
    }
    return [command for command, words in commands.items() if words]


def _project(generator: Generator, project: Project) -> Iterator[str]:
    path = _in_sources([generator.sources.places[project.path]])
    yield f"get_filename_component(XL_PROJECT {path} ABSOLUTE)"
    yield f'set(XL_TARGET "{project.target.text() if project.target else ""}")'
    yield f"set(XL_OPTIONS {_quoted(f'{name}={value}' for name, value in project.options.items())})"
    yield f'set(XL_NO_TARGET "{NO_TARGET}")'
    yield _piece(f"{project.system}_project.cmake")


def _copies(generator: Generator, folder: str) -> Iterator[str]:
    for group in (one for one in generator.file.groups if one.sources):
        for side in group.sides:
            names = _quoted(
                f"{folder}/{generator.copy_name(group, side, one)}" for one in group.sources
            )
            flags = _quoted([*side.flags, *(f"-D{one}" for one in side.defines)])
            command = f"xl_add_copy({copy_prefix(group, side)} FILES {names} OPTIONS {flags})"
            yield from _where(side.needs, [command])
