"""One CMake target of a whole project, as a static program with debug information."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from crosslane.config.matrix import Compiler, Target
from crosslane.guest.sites import qemu_of
from crosslane.subjects.checkout import checked_out
from crosslane.subjects.history import commit_in
from crosslane.subjects.kinds.ggml import Ggml
from crosslane.subjects.snapshot import executable_among, home_of, read_tree
from crosslane.support.errors import BuildError, InputError, suggestion
from crosslane.support.files import digest, write_whole
from crosslane.toolchain.build_folder import open_build_folder
from crosslane.toolchain.cmake import cross_options, recipe_key
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.mirror import survey
from crosslane.tools.compare.sides import WORK_TREE
from crosslane.tools.ctest import CtestProject, guest_environment

SOURCES = "project"  # what debug information calls the project's folder
_GOAL = "crosslane-program"
_NAME = re.compile(r"[\w.+-]{1,100}(::[\w.+-]{1,100})?", re.A)
_UNKNOWN = re.compile(r"crosslane-targets:(.*?):end", re.S)
# Tracking variables would make the build half as slow again, and nothing here reads them.
_FLAGS = {"gcc": "-g -fno-var-tracking", "clang": "-g"}
# A library is linked whole into an empty program, so that its calls resolve as they really do.
_SCRIPT = """
function(crosslane_targets folder result)
  get_property(found DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  get_property(inner DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(one IN LISTS inner)
    crosslane_targets("${one}" more)
    list(APPEND found ${more})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

function(crosslane_program wanted)
  if(TARGET ${wanted})
    get_target_property(kind ${wanted} TYPE)
  endif()
  if(kind MATCHES "STATIC_LIBRARY|OBJECT_LIBRARY")
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    set(main "${CMAKE_BINARY_DIR}/crosslane-main.c")
    if("CXX" IN_LIST languages)
      string(APPEND main pp)
    endif()
    file(WRITE "${main}" "int main(void) { return 0; }\\n")
    add_executable(crosslane-whole "${main}")
    set_target_properties(crosslane-whole PROPERTIES LINK_OPTIONS -Wl,--no-gc-sections)
    if(kind STREQUAL OBJECT_LIBRARY)
      target_link_libraries(crosslane-whole PRIVATE ${wanted})
    else()
      target_link_libraries(crosslane-whole PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${wanted}>")
    endif()
    set(wanted crosslane-whole)
  elseif(NOT kind MATCHES "EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY")
    crosslane_targets("${CMAKE_SOURCE_DIR}" all)
    message(FATAL_ERROR "crosslane-targets:${all}:end")
  endif()
  add_custom_target(crosslane-program COMMAND "${CMAKE_COMMAND}" -E copy
    "$<TARGET_FILE:${wanted}>" "${CMAKE_BINARY_DIR}/crosslane-program.out" DEPENDS ${wanted})
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL crosslane_program "@wanted@")
"""


@dataclass(frozen=True)
class Tree:
    folder: Path
    files: Mapping[str, bytes]
    executable: frozenset[str]

    @staticmethod
    def read(folder: Path, shown_as: Path | None = None) -> "Tree":
        files = read_tree(folder, SOURCES, CtestProject(folder, {}, "", ()).is_source)
        if f"{SOURCES}/CMakeLists.txt" not in files:
            raise InputError(f"{shown_as or folder} is no CMake project: it has no CMakeLists.txt")
        return Tree(shown_as or folder, files, executable_among(folder, files))


def project_around(folder: Path) -> Path:
    """llama.cpp for its ggml/ folder."""
    is_inner = folder.name == "ggml" and (folder.parent / "CMakeLists.txt").is_file()
    return folder.parent if is_inner else folder


def load_tree(name: str, repository: Path | None) -> Tree:
    """`name` is a folder, or a revision of `repository` or else of the one that the user is in."""
    folder = Path(name).expanduser()
    if (folder / "CMakeLists.txt").is_file():
        return Tree.read(project_around(folder.resolve()))
    here = Path.cwd()
    home = repository or (here if (here / "CMakeLists.txt").is_file() else home_of(here) or here)
    home = project_around(home.resolve())
    if repository and name == WORK_TREE:
        return Tree.read(home)
    if not commit_in(home, name):
        raise InputError(f"it is no folder with a CMakeLists.txt, and no revision of {home}")
    with checked_out(home, name) as copy:
        return Tree.read(copy, home)


def check_target_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"'{name[:200]}' is no name of a CMake target")


@dataclass(frozen=True)
class BuiltProgram:
    path: Path
    objects: Mapping[str, str]  # the digest of each

    def differing_sources(self, other: "BuiltProgram") -> set[str]:
        """The file names of the units that compiled to something else."""
        names = self.objects.keys() | other.objects.keys()
        differing = (name for name in names if self.objects.get(name) != other.objects.get(name))
        return {basename(name).removesuffix(".o") for name in differing}


def build_program(
    engine: Engine,
    tree: Tree,
    wanted: str,
    target: Target,
    compiler: Compiler,
    path: Path,
    *,
    stripped: bool = False,
) -> BuiltProgram:
    """Both sides share a build folder, so the second compiles only what differs."""
    check_target_name(wanted)
    options = CtestProject(tree.folder, {}, "", ()).options(
        target, compiler, qemu_of(engine, target)
    )
    options |= {"BUILD_SHARED_LIBS": "OFF"}
    static = cross_options(compiler, target.arch)["CMAKE_EXE_LINKER_FLAGS"]
    options |= {"CMAKE_EXE_LINKER_FLAGS": static}
    # Trees of one project start alike, wherever they lie.
    kind = "ggml" if Ggml.find(tree.folder) else digest(tree.folder.name.encode())[:8]
    slot = f"program-{kind}-{recipe_key(engine, compiler, options)}"
    sources = engine.work / slot / "src"
    debug = _FLAGS["clang" if "clang" in compiler.c else "gcc"]
    for language in "C", "CXX":
        options[f"CMAKE_{language}_FLAGS"] += f" {debug} -ffile-prefix-map={sources}/="
    options["CMAKE_PROJECT_TOP_LEVEL_INCLUDES"] = str(sources / "program.cmake")
    files = {**tree.files, "program.cmake": _SCRIPT.replace("@wanted@", wanted).encode()}
    with open_build_folder(engine, slot, guest_environment(target)) as folder:
        try:
            folder.configure(files, SOURCES, options, tree.executable)
            folder.build(f"Building {wanted} for {target.name}", [_GOAL])
        except BuildError as error:
            if known := _UNKNOWN.search(error.cause):
                raise InputError(
                    f"{tree.folder} has no library or program '{wanted}'",
                    suggestion(wanted, "".join(known[1].split()).split(";")),
                ) from error
            raise BuildError(
                error.cause.replace(f"{sources}/{SOURCES}", str(tree.folder))
            ) from error
        built = str(folder.path / "build" / f"{_GOAL}.out")
        if stripped:
            engine.check([target.arch.tool("strip"), "--strip-debug", built])
        write_whole(path, engine.check(["cat", built]).stdout, mode=0o777)
        contents = survey(engine, folder.path).contents
    return BuiltProgram(
        path, {name: mark for name, mark in contents.items() if name.endswith(".o")}
    )
