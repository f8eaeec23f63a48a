"""The cache heals itself, and says so when it cannot be written."""

import os
import subprocess
import sys

import pytest

from crosslane.subjects import build, default_subject
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines.debian import bubblewrap
from support import COMMAND, environment

DAMAGE = {
    "truncated": lambda path: os.truncate(path, 100),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"ELF", b"FLE")),
    "not executable": lambda path: path.chmod(0o644),
}


def test_only_a_whole_runner_is_used(engine, matrix, tmp_path, monkeypatch):
    job = engine, default_subject(), matrix.targets["x86-avx2"], matrix.compiler("gcc")
    sound = build.build_runner(*job).path
    content = sound.read_bytes()
    monkeypatch.setattr(build, "cache_dir", lambda: tmp_path)
    damaged = tmp_path / "runners" / sound.name
    damaged.parent.mkdir()
    damaged.write_bytes(content[:-1] + b"?")
    damaged.chmod(0o755)

    healed = build.build_runner(*job).path
    assert healed == damaged
    assert healed.read_bytes() == content
    monkeypatch.delattr(build, "built_folder")
    assert build.build_runner(*job).path == healed


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_library_is_built_again(damage, tmp_path, monkeypatch):
    from crosslane.kernels import _build

    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path))
    monkeypatch.setattr(_build, "_build", lambda sources: b"\x7fELF" + bytes(200))
    path = _build.shared_library({})
    DAMAGE[damage](path)
    assert _build.shared_library({}) == path
    assert path.read_bytes() == b"\x7fELF" + bytes(200)
    assert os.access(path, os.X_OK)


def on_a_disk(cache, mount, command):
    """Run with the real toolchain, and the rest of the cache on a disk of its own."""
    links = [
        word
        for name in ("toolchains", "tools")
        if (cache_dir() / name).exists()
        for word in ("--symlink", cache_dir() / name, cache / name)
    ]
    before, after = mount
    enter = [bubblewrap(), "--dev-bind", "/", "/", *before, "--tmpfs", cache, *links]
    enter += ["--dir", cache / "work/rootfs", "--dir", cache / "locks", *after]
    cache.mkdir()
    env = environment(CROSSLANE_CACHE=cache)
    return subprocess.run([*enter, *command], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("user", ["test", "kernels"])
@pytest.mark.parametrize("cause", ["Read-only file system", "No space left on device"])
def test_an_unwritable_cache_is_named_before_any_build(engine, tmp_path, cause, user):
    cache = tmp_path / "cache"
    mount = ([], ["--remount-ro", cache]) if "only" in cause else (["--size", str(2**20)], [])
    command = {
        "test": [*COMMAND, "test", "x86-avx2", "--engine", "rootfs", "--out", tmp_path / "out"],
        "kernels": [sys.executable, "-c", "from crosslane import kernels; kernels.tier()"],
    }[user]
    done = on_a_disk(cache, mount, command)
    assert done.returncode == (3 if user == "test" else 1)
    assert f"Cannot write to the cache in {cache}: {cause}" in done.stderr
    assert "Building" not in done.stderr


def test_a_cache_that_fills_up_is_no_compile_error(engine, tmp_path):
    project, cache = tmp_path / "project", tmp_path / "cache"
    project.mkdir()
    (project / "CMakeLists.txt").write_text("project(large C)\nadd_library(large large.c)")
    (project / "large.c").write_text("char large[30 << 20] = {1};")
    command = [*COMMAND, "ctest", project, "x86-avx2", "--engine", "rootfs"]
    done = on_a_disk(cache, (["--size", str(20 * 2**20)], []), command)
    assert done.returncode == 3, done.stderr
    assert f"Cannot write to the cache in {cache}: No space left on device" in done.stderr
    assert "does not compile" not in done.stderr
