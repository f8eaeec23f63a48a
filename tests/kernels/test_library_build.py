"""The ways to build the library: with CMake for C programs, and on first use for Python."""

import ctypes
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from crosslane.kernels import _build
from crosslane.support.errors import BuildError, ToolchainError
from crosslane.support.paths import native_dir
from crosslane.toolchain.engines import choose_engine
from crosslane.toolchain.mirror import send

REPOSITORY = Path(__file__).parents[2]


def documented_program(language):
    manual = (REPOSITORY / "docs/kernels.md").read_text()
    return manual.split(f"```{language}\n")[1].split("```")[0]


CONSUMER = {
    "consumer/CMakeLists.txt": b"""
cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(crosslane 0.1 REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE crosslane::kernels)
""",
    "consumer/main.c": documented_program("c").encode(),
}


def portable_sources():
    """Without the vector tiers, which take most of the time to compile."""
    sources = _build.read_sources(native_dir())
    return {
        name: text for name, text in sources.items() if name.count("/") < 2 or "generic" in name
    }


def test_tables_are_those_of_gguf():
    script = [sys.executable, REPOSITORY / "scripts/generate_tables.py"]
    assert subprocess.check_output(script) == (native_dir() / "kernels/tables.c").read_bytes()


def test_the_documented_c_program_links_against_the_installed_package(tmp_path):
    files = {**portable_sources(), **CONSUMER}
    for name in ("CMakeLists.txt", "crosslane-config.cmake"):
        files[name] = (native_dir() / name).read_bytes()
    options = ["-GNinja", f"-DCMAKE_C_COMPILER={platform.machine()}-linux-gnu-gcc"]
    with choose_engine(None) as engine:
        root = engine.check(["mktemp", "-d", "-p", str(engine.work), "with space.XXXXXX"]).text[:-1]
        try:
            send(engine, root, files)
            engine.check(["cmake", "-S", root, "-B", f"{root}/build", *options])
            engine.check(["cmake", "--build", f"{root}/build", "-j2"])
            engine.check(["cmake", "--install", f"{root}/build", "--prefix", f"{root}/prefix"])
            engine.check(["rm", "-r", f"{root}/build", f"{root}/include"])
            options.append(f"-DCMAKE_PREFIX_PATH={root}/prefix")
            engine.check(["cmake", "-S", f"{root}/consumer", "-B", f"{root}/app", *options])
            engine.check(["cmake", "--build", f"{root}/app"])
            assert engine.check([f"{root}/app/consumer"]).text == "4064 -4064\n"
        finally:
            engine.run(["rm", "-rf", root])


def test_the_documented_python_program_runs():
    names = {}
    exec(documented_program("python"), names)
    assert names["y"].shape == (16, 64)


def tiny_sources(answer):
    """The real recipe, around one function."""
    return {
        "kernels/tiers.json": (native_dir() / "kernels/tiers.json").read_bytes(),
        "kernels/answer.c": f"int answer(void) {{ return {answer}; }}".encode(),
    }


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("these builds use the compiler of the host")
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path / "caché dir"))
    monkeypatch.delenv("CC", raising=False)
    return tmp_path / "caché dir"


def test_callers_share_one_build_for_each_state_of_the_sources(own_cache, capsys):
    with ThreadPoolExecutor(4) as callers:
        files = list(callers.map(_build.shared_library, map(tiny_sources, [1, 1, 1, 2])))
    assert [ctypes.CDLL(str(file)).answer() for file in files] == [1, 1, 1, 2]
    assert capsys.readouterr().err.count("Building") == 2
    assert set((own_cache / "kernels").iterdir()) == set(files)


def test_a_compile_error_shows_the_message_and_caches_nothing(own_cache):
    with pytest.raises(BuildError, match="no_such_name"):
        _build.shared_library(tiny_sources("no_such_name"))
    assert not list(own_cache.glob("kernels/*"))


def test_a_missing_compiler_is_named(own_cache, monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc -O1")
    with pytest.raises(ToolchainError, match="CC names `no-such-cc`"):
        _build.shared_library(tiny_sources(1))


def test_without_a_compiler_the_toolchain_builds_for_any_glibc(tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(_build, "_HOST_COMPILERS", ())
    file = tmp_path / "library.so"
    with _build.locked("kernels"):
        file.write_bytes(_build._build(portable_sources()))
    with file.open("rb") as stream:
        assert ELFFile(stream).get_section_by_name(".gnu.version_r") is None
    loaded = ctypes.CDLL(str(file))  # resolves every symbol
    loaded.cl_release_threads()
    assert loaded.cl_select_tier(b"generic") == 0
