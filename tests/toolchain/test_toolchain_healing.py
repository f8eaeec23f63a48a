"""A damaged toolchain is noticed and replaced; an old keyring is completed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from crosslane.support.errors import ToolchainError
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines import debian, keyring, rootfs
from crosslane.toolchain.engines.debian import KEYRING, bubblewrap, find_tool
from crosslane.toolchain.engines.inventory import INVENTORY, damage
from support import crosslane, environment, need

PARTS = [
    "usr/bin/qemu-x86_64",
    "versions.txt",
    "usr/bin/riscv64-linux-gnu-gcc",
    "usr/libexec/gcc*/aarch64-linux-gnu/*/cc1",
    "usr/aarch64-linux-gnu/include/stdio.h",
    "usr/aarch64-linux-gnu/lib/libc.a",
    "usr/lib/*/libz.so.1.*",
]


def link_tree(source, destination):
    destination.parent.mkdir(exist_ok=True)
    subprocess.run(["cp", "-alT", source.resolve(), destination], check=True)


def spoil(file, how):
    """Never in place: the file is a hard link to the real toolchain's."""
    with file.open("rb") as whole:
        start = whole.read(min(file.stat().st_size // 2, 2**16))
    mode = file.stat().st_mode
    file.unlink()
    if how == "truncated":
        file.write_bytes(start)
        file.chmod(mode)


@pytest.fixture(scope="module")
def own_cache(engine):
    with tempfile.TemporaryDirectory(dir=cache_dir(), prefix="test-") as folder:
        link_tree(engine.root, Path(folder, "toolchains", engine.root.name))
        if (cache_dir() / "tools").exists():
            link_tree(cache_dir() / "tools", Path(folder, "tools"))
        yield Path(folder)


@pytest.fixture
def root(engine, own_cache, monkeypatch):
    """The copy. Any download fails the test, unless the test provides for it."""
    monkeypatch.setenv("CROSSLANE_CACHE", str(own_cache))
    monkeypatch.setattr(rootfs, "_unpack", lambda *_: pytest.fail("it downloads"))
    return own_cache / "toolchains" / engine.root.name


def put_back(engine, root, file):
    file.unlink(missing_ok=True)
    os.link(engine.root / file.relative_to(root), file, follow_symlinks=False)


@pytest.mark.parametrize("how", ["lost", "truncated"])
@pytest.mark.parametrize("part", PARTS)
def test_damage_is_noticed(engine, root, part, how):
    file = next(root.glob(part))
    spoil(file, how)
    found = damage(root)
    put_back(engine, root, file)
    assert found.startswith(f"{file.relative_to(root)} ")


@pytest.mark.parametrize("lost", ["usr/bin/qemu-x86_64", INVENTORY])
def test_a_damaged_toolchain_is_replaced(engine, root, monkeypatch, lost):
    monkeypatch.setattr(rootfs, "_unpack", lambda _, to, __: link_tree(engine.root, to))
    spoil(root / lost, "lost")
    with rootfs.RootfsEngine() as healed:
        assert healed.root == root and (root / lost).exists()
        assert "version" in healed.version("qemu-x86_64")
    assert list(root.parent.iterdir()) == [root]


def test_the_fetched_tools_heal(tmp_path, monkeypatch):
    if Path("/usr/bin/mmdebstrap").exists():
        pytest.skip("this system has its own mmdebstrap, so none is fetched")
    sound = debian._tool("usr/bin/mmdebstrap")
    shutil.copytree(cache_dir() / "tools", tmp_path / "tools", symlinks=True)
    monkeypatch.setenv("CROSSLANE_CACHE", str(tmp_path))
    for name in "bwrap", "mmdebstrap":
        spoil(tmp_path / "tools/usr/bin" / name, "truncated")
    assert debian._tool("usr/bin/mmdebstrap").stat().st_size > sound.stat().st_size * 0.9
    subprocess.run([bubblewrap(), "--version"], check=True)


@pytest.mark.slow
def test_doctor_heals_by_a_real_download(root, own_cache):
    spoil(root / "usr/bin/qemu-x86_64", "truncated")
    done = crosslane("doctor", "--engine", "rootfs", CROSSLANE_CACHE=own_cache, expect=0)
    assert "is damaged: usr/bin/qemu-x86_64" in done.stderr
    assert done.stderr.count("Fetching the toolchain again") > 1  # progress, in a log


@pytest.fixture
def old_keyring(engine):
    """Debian 11's keys, which are the newest that Ubuntu 22.04 has."""
    files = list(debian._tool(KEYRING).parent.glob("debian-archive-bullseye-*.gpg"))
    need(files, "the keys of Debian 11")
    return b"".join(file.read_bytes() for file in files)


FETCH_ONE_PACKAGE = """
import sys, pathlib
from crosslane.toolchain.engines.debian import mmdebstrap
options = ["--mode=chrootless", "--variant=extract", "--skip=check/chrootless"]
mmdebstrap([*options, "--include=debian-archive-keyring"], pathlib.Path(sys.argv[1]), "Fetching")
"""


@pytest.mark.slow
def test_a_keyring_without_the_keys_of_debian_13_will_do(old_keyring, tmp_path):
    assert not keyring.pinned_keys(old_keyring)
    (tmp_path / "old.gpg").write_bytes(old_keyring)
    aged = ["--dev-bind", "/", "/", "--ro-bind", tmp_path / "old.gpg", find_tool(KEYRING).resolve()]
    fetch = [sys.executable, "-c", FETCH_ONE_PACKAGE, tmp_path / "root"]
    subprocess.run([bubblewrap(), *aged, *fetch], env=environment(), check=True)
    assert (tmp_path / "root/usr/share/keyrings").is_dir()


def test_only_the_pinned_keys_are_taken_from_a_mirror(old_keyring, monkeypatch):
    whole = find_tool(KEYRING).read_bytes()
    wanted = keyring.pinned_keys(whole)
    need(wanted, "the keys of Debian 13")
    monkeypatch.setattr(keyring, "_offered_files", lambda _: [b"text", whole, old_keyring])
    assert keyring.completed(b"", "mirror", "trixie") == b"".join(wanted.values())
    assert all(key in whole and old_keyring[:400] not in key for key in wanted.values())

    altered = [key[:30] + bytes([key[30] ^ 1]) + key[31:] for key in wanted.values()]
    monkeypatch.setattr(keyring, "_offered_files", lambda _: altered)
    with pytest.raises(ToolchainError, match=r"keyring lacks the keys of Debian trixie"):
        keyring.completed(old_keyring, "mirror", "trixie")
