"""Cross-build any CMake project, and run its own tests on a target's CPU."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from crosslane.config.matrix import Compiler, Place, Target
from crosslane.guest.cpu_check import require_cpu
from crosslane.guest.hardware import Board, Hardware
from crosslane.guest.sites import qemu_of
from crosslane.subjects import kleidiai
from crosslane.subjects.kinds.ggml import CMAKE_OPTIONS, Ggml
from crosslane.subjects.snapshot import read_tree
from crosslane.support.console import say
from crosslane.support.errors import BuildError, InputError
from crosslane.support.files import digest
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options, recipe_key
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.mirror import send
from crosslane.tools.board_tests import RELAY, BoardTests

# What a llama.cpp build needs the network for, or does not need for its tests.
_LLAMA_EXTRAS = ("CURL", "OPENSSL", "BUILD_SERVER", "BUILD_EXAMPLES", "BUILD_APP", "BUILD_UI")

# CMake's own emulator setting misses tests that name their program by its path, as llama.cpp's do.
# So CTest reads this file first, and every program of the build goes to the launcher however it is
# named: to QEMU, to `env` on this CPU, or to the relay of a board.
_EMULATING_ADD_TEST = """
function(add_test name program)
  if(name STREQUAL replaced)
    return()
  endif()
  get_filename_component(path "${program}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_LIST_DIR}")
  string(FIND "${path}" "${build}/" at)
  if(at EQUAL 0 AND (IS_ABSOLUTE "${program}" OR EXISTS "${path}"))
    set(command [["${launcher}" "${path}"]])
  elseif(program STREQUAL emulator)
    set(command [["${launcher}"]])
  else()
    set(command [["${program}"]])
  endif()
  foreach(index RANGE ${ARGC})
    if(index GREATER 1 AND index LESS ARGC)
      string(APPEND command " \\"\\${ARGV${index}}\\"")
    endif()
  endforeach()
  cmake_language(EVAL CODE "_add_test(\\"\\${name}\\" ${command} ${extra})")
endfunction()
"""
# llama.cpp builds this test without registering it, and without `-b CPU` it would pass untested.
_BACKEND_OPS = """
add_test(test-backend-ops "${build}/bin/test-backend-ops" -b CPU)
set(replaced test-backend-ops)
"""
MAX_FILE_BYTES = 32 * 2**20  # a checkout often holds models


@dataclass(frozen=True)
class CtestProject:
    folder: Path
    definitions: Mapping[str, str]
    pattern: str  # of the tests' names
    arguments: Sequence[str]  # for every test

    def is_source(self, relative: str) -> bool:
        path = self.folder / relative
        if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
            say(f"Left out, as larger than {MAX_FILE_BYTES >> 20} MiB: {path}")
            return False
        return True

    @property
    def has_backend_ops(self) -> bool:
        source = self.folder / "tests/test-backend-ops.cpp"
        return source.is_file() and Ggml.find(self.folder) is not None

    def options(self, target: Target, compiler: Compiler, emulator: str) -> dict[str, str]:
        if Ggml.find(self.folder):
            options = cross_options(compiler, target.arch) | CMAKE_OPTIONS | dict(target.ggml)
            options.pop(kleidiai.OPTION, None)  # its build has no network to download that
            options |= {"GIT_EXE": "/bin/true"}  # some trees insist on git to number the build
            options |= {f"LLAMA_{extra}": "OFF" for extra in _LLAMA_EXTRAS}
        else:
            options = cross_options(compiler, target.arch, target.flags)
        # Linked as the project likes, shared libraries included.
        options["CMAKE_EXE_LINKER_FLAGS"] = " ".join(compiler.for_arch(target.arch).link_flags)
        options["CMAKE_SHARED_LINKER_FLAGS"] = options["CMAKE_EXE_LINKER_FLAGS"]
        options["CMAKE_CROSSCOMPILING_EMULATOR"] = emulator
        return options | dict(self.definitions)


def guest_environment(target: Target) -> list[str]:
    """The start of a command under which QEMU is the target's CPU, and finds its libraries."""
    return ["env", f"QEMU_CPU={target.cpu}", f"QEMU_LD_PREFIX=/usr/{target.arch.triple}"]


def run_project_tests(
    engine: Engine,
    project: CtestProject,
    target: Target,
    compiler: Compiler,
    on_line: Callable[[str], None],
    site: Hardware | None = None,
) -> dict[str, str]:
    """The status of each test: "run", "fail", "notrun" or "disabled". No site means QEMU."""
    if site:
        require_cpu(engine, site, target, compiler)
    root = project.folder
    files = read_tree(root, "project", project.is_source)
    programs = {name for name in files if os.access(root / name.partition("/")[2], os.X_OK)}
    # For the programs that a build runs itself, wherever the tests will run.
    emulator = qemu_of(engine, target) if Place.QEMU in target.runs_on else "env"
    options = project.options(target, compiler, emulator)
    slot = f"ctest-{digest(bytes(root.resolve()))}-{recipe_key(engine, compiler, options)}"
    folder = engine.work / slot
    build, driver = folder / "build", folder / "driver"
    launcher = guest_environment(target)
    ctest = [*launcher, "ctest", "--test-dir", str(driver), "-R", project.pattern]

    with open_build_folder(engine, slot, launcher) as built:
        starter = driver / "relay" if isinstance(site, Board) else "env" if site else emulator
        script = _driver(build, emulator, project, str(starter))
        send(engine, driver, {"CTestTestfile.cmake": script.encode(), "relay": RELAY}, ["relay"])
        try:
            built.configure(files, "project", options, programs)
            goals = _programs_needed(engine, ctest, build) if project.pattern != "." else []
            built.build(f"Building for {target.name}", goals)
        except BuildError as error:
            raise BuildError(error.cause.replace(f"{folder}/src/project", str(root))) from error
        junit = str(driver / "junit.xml")
        engine.check(["rm", "-f", junit])
        ctest += ["--output-on-failure", "--output-junit", junit]
        if isinstance(site, Board):
            ran = BoardTests(engine, site, folder, target, compiler).run([*ctest, "-j1"], on_line)
        else:
            ran = engine.run(ctest, on_line=on_line)
        report = engine.run(["cat", junit]).stdout
    if not report:
        raise InputError(f"CTest ran no test of {root}: {ran.stderr.strip()}")
    tests = ElementTree.XML(report).iter("testcase")
    return {test.get("name", ""): _status(test) for test in tests}


def _status(test: ElementTree.Element) -> str:
    """CTest calls a test skipped when it could not start, too."""
    skipped = test.find("skipped")
    if skipped is not None and not skipped.get("message", "").startswith(("SKIP_", "Disabled")):
        return "fail"
    return test.get("status", "fail")


def _driver(build: PurePosixPath, emulator: str, project: CtestProject, launcher: str) -> str:
    def quoted(text: object) -> str:
        return '"' + "".join(f"\\{c}" if c in '\\"$' else c for c in str(text)) + '"'

    extra = " ".join(map(quoted, project.arguments))
    settings = {"build": build, "extra": extra, "replaced": ""}
    settings |= {"emulator": emulator, "launcher": launcher}
    lines = [f"set({name} {quoted(value)})" for name, value in settings.items()]
    lines += [
        _EMULATING_ADD_TEST,
        _BACKEND_OPS if project.has_backend_ops else "",
        'subdirs("${build}")',
    ]
    return "\n".join(lines)


def _programs_needed(engine: Engine, ctest: Sequence[str], build: PurePosixPath) -> list[str]:
    """Those that the chosen tests run; none, which builds everything, if that is not plain."""
    listing = engine.run([*ctest, "--show-only=json-v1"])
    if listing.status:
        raise InputError(f"CTest cannot list the tests: {listing.stderr.strip()}")
    commands = [test.get("command", []) for test in json.loads(listing.stdout)["tests"]]
    programs = [PurePosixPath(command[1] if command[1:] else "") for command in commands]
    if not all(program.is_relative_to(build) for program in programs):
        return []
    return sorted({str(program.relative_to(build)) for program in programs})
