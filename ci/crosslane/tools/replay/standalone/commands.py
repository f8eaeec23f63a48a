"""The shell commands that build and run repro.c, with the options of the run that failed."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

from crosslane.subjects import Subject

FOLDER = "repro-build"
_WIDTH = 96
_RUNNERS_OWN = re.compile(
    "SUBJECT|ADAPTER|TIER|STAND_INS|SUBSTITUTE|SIMDE.*|KLEIDIAI_.*|PACKAGES.*|TRIPLE|TOOLS|\\w+_VERSION"
)


def commands(project: Iterable[str], options: Mapping[str, str], qemu: list[str]) -> str:
    """`project` has the lines of CMake that make the program `repro`."""
    settings = [
        f"-D{name}={value}" for name, value in options.items() if not _RUNNERS_OWN.fullmatch(name)
    ]
    configure = ["cmake", "-S", FOLDER, "-B", f"{FOLDER}/out", '-DSOURCES="${SOURCES:?}"']
    return "\n".join(
        [
            f"mkdir -p {FOLDER} && cat > {FOLDER}/CMakeLists.txt <<'EOF'",
            "cmake_minimum_required(VERSION 3.20)",
            "project(repro C)",
            *project,
            "EOF",
            _wrapped([*configure, *map(shlex.quote, settings)]),
            f'cmake --build {FOLDER}/out -j "$(nproc)"',
            shlex.join([*qemu, f"{FOLDER}/out/repro"]),
        ]
    )


def adapter_lines(subject: Subject, cmake: str) -> Iterator[str]:
    """`cmake` is the adapter's subject.cmake. A subject need not build as a project of its own."""
    yield from ("add_executable(repro ../repro.c)", "target_link_libraries(repro PRIVATE m)")
    for line in cmake.splitlines():
        if line.startswith("add_subdirectory("):
            yield 'add_subdirectory("${SOURCES}" subject EXCLUDE_FROM_ALL)'
        elif line.strip() and not line.lstrip().startswith("#"):
            line = line.replace(f"../../{subject.name}/", "${SOURCES}/")
            yield re.sub(r"\brunner\b", "repro", line)
        if line.startswith("target_link_libraries(runner"):
            return


def _wrapped(words: list[str]) -> str:
    lines = [words[0]]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < _WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(f"    {word}")
    return " \\\n".join(lines)
