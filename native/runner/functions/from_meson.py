"""Configure a Meson project, and write the commands that compile its library as CMake."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mesonbuild import mesonmain
from mesonbuild.interpreterbase import InterpreterBase

SOURCE, BUILD = map(Path, sys.argv[1:3])
TARGET, NO_TARGET, CPU, ORDER, CC, CXX, AR, FLAGS, LINK_FLAGS, *OPTIONS = sys.argv[3:]
CODE = ".c", ".cc", ".cpp", ".cxx", ".S", ".s", ".asm"


def cross_file() -> str:
    family = {"ppc64le": "ppc64", "armv7l": "arm"}.get(CPU, CPU)
    return f"""
[binaries]
c = {[CC, *FLAGS.split()]}
cpp = {[CXX, *FLAGS.split()]}
ar = {AR!r}
pkg-config = 'pkgconf'
[built-in options]
c_link_args = {LINK_FLAGS.split()}
cpp_link_args = {LINK_FLAGS.split()}
[properties]
needs_exe_wrapper = true
[host_machine]
system = 'linux'
cpu_family = {family!r}
cpu = {CPU!r}
endian = {ORDER.partition("_")[0].lower()!r}
"""


def configure() -> set[tuple[str, int]]:
    """Returns the lines that Meson evaluated."""
    evaluated, evaluate = set(), InterpreterBase.evaluate_statement

    def noting(interpreter: Any, node: Any) -> Any:
        evaluated.add((node.filename, node.lineno))
        return evaluate(interpreter, node)

    InterpreterBase.evaluate_statement = noting
    BUILD.mkdir(exist_ok=True)
    (BUILD / "cross.ini").write_text(cross_file())
    options = ["buildtype=release", "default_library=static", "wrap_mode=nodownload", *OPTIONS]
    words = ["setup", f"--cross-file={BUILD}/cross.ini", *(f"-D{one}" for one in options)]
    with contextlib.redirect_stdout(said := io.StringIO()):
        status = mesonmain.run([*words, str(BUILD), str(SOURCE)], shutil.which("meson"))
    if status:
        sys.exit("\n".join(said.getvalue().splitlines()[-12:]))
    return evaluated


def ninja(*words: str) -> str:
    return subprocess.check_output(["ninja", "-C", BUILD, *words], text=True)


def told(kind: str) -> Any:
    return json.loads((BUILD / f"meson-info/intro-{kind}.json").read_text())


def goals() -> list[str]:
    libraries = [one for one in told("targets") if one["type"] == "static library"]
    installed = [one for one in libraries if one["installed"]]
    chosen = (
        [one for one in libraries if one["name"] == TARGET] if TARGET else installed or libraries
    )
    if not chosen:
        sys.exit(f"{NO_TARGET}: {', '.join(one['name'] for one in libraries)}")
    return [os.path.relpath(one["filename"][0], BUILD) for one in chosen]


def whole(path: str) -> str:
    return os.path.normpath(BUILD / path)


def flags_of(command: str) -> Iterator[str]:
    """Without its files and its warnings."""
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-MQ", "-MF", "-o", "-f"):
            next(words)
        elif folder := re.fullmatch(r"(-I|-isystem|-iquote|-include|-idirafter|-i)(.*)", word):
            yield ("-I" if folder[1] == "-i" else folder[1]) + whole(folder[2] or next(words))
        elif word.startswith("-") and not re.fullmatch(r"-c|-MD|-W(?![ap],).*|-fdiag.*", word):
            yield word


def quoted(words: Iterable[object]) -> str:
    return " ".join(f"[=[{word}]=]" for word in words)


def as_cmake(steps: list[Any]) -> Iterator[str]:
    counts = Counter(whole(one["file"]) for one in steps)
    shared = []
    for step in steps:
        path, flags = whole(step["file"]), list(flags_of(step["command"]))
        if counts[path] > 1:  # each use gets a unit of its own
            unit = BUILD / f"use-{Path(step['output']).parent.name}-{Path(path).name}"
            unit.write_text(f'{"%" if path.endswith(".asm") else "#"}include "{path}"\n')
            path = str(unit)
        yield f"target_sources(from_meson PRIVATE {quoted([path])})"
        yield f"set_property(SOURCE {quoted([path])} PROPERTY COMPILE_OPTIONS {quoted(flags)})"
        if path.endswith(CODE[:4]):
            shared.append([one for one in flags if one.startswith(("-I", "-D"))])
    common = [flag for some in shared[:1] for flag in some if all(flag in one for one in shared)]
    yield f"target_compile_options(functions INTERFACE {quoted(common)})"


def main() -> None:
    evaluated, wanted = configure(), goals()
    inputs = set(ninja("-t", "inputs", *wanted).splitlines())
    steps = [one for one in json.loads(ninja("-t", "compdb")) if one["output"] in inputs]
    compiled = [one for one in steps if one["output"].endswith((".o", ".obj"))]
    made = [
        one for one in steps if one["command"] and not one["output"].endswith((".o", ".obj", ".a"))
    ]
    if made:
        ninja(*(one["output"] for one in made))
    used = ninja("-t", "inputs", *(one["output"] for one in made)).splitlines() if made else []
    read = [*told("buildsystem_files"), *map(whole, used)]
    own = [one for one in read if Path(one).is_relative_to(SOURCE) and Path(one).is_file()]
    lines = [*as_cmake([one for one in compiled if one["file"].endswith(CODE)])]
    lines.append(f"set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS {quoted(own)})")
    (BUILD / "sources.cmake").write_text("\n".join([*lines, ""]))
    places = (json.dumps({"file": whole(f), "line": n})[1:-1] for f, n in sorted(evaluated))
    (BUILD.parent / "meson.lines").write_text("".join(f"{one}\n" for one in places))
    for leaving in [
        *BUILD.glob("meson-*"),
        *BUILD.glob("*ninja*"),
        BUILD / "compile_commands.json",
    ]:
        shutil.rmtree(leaving) if leaving.is_dir() else leaving.unlink(missing_ok=True)


main()
