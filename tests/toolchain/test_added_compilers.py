"""A compiler that is fetched when a target first needs it."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from crosslane.arch import ARCHITECTURES
from crosslane.support.paths import cache_dir
from crosslane.toolchain.cmake import compiling_packages, toolchain_key
from crosslane.toolchain.engines import rootfs
from crosslane.toolchain.engines.additions import SIMDE
from crosslane.toolchain.engines.base import core_architectures, listed_packages
from crosslane.toolchain.engines.docker import DockerEngine
from crosslane.toolchain.engines.docker_host import docker_api
from crosslane.toolchain.engines.inventory import part_inventory
from crosslane.toolchain.engines.probe import compiled, try_program
from crosslane.toolchain.engines.rootfs import RootfsEngine
from support import crosslane, run_test

Z = ARCHITECTURES["s390x"]


def test_the_first_run_fetches_three_compilers_and_no_other():
    compilers = [name for name in listed_packages(["core", "llvm"]) if name.startswith("g++")]
    assert compilers == [arch.packages[0] for arch in core_architectures()]
    assert list(map(str, core_architectures())) == ["x86_64", "aarch64", "riscv64"]


@pytest.fixture
def downloads(engine, monkeypatch):
    """A cache whose toolchain lacks that compiler. A download links the real toolchain's files."""
    engine.provide(Z)
    asked = []

    def unpack(packages, root, _):
        asked.append(packages)
        subprocess.run(["cp", "-alT", engine.root, root], check=True)
        (root / f"{Z}.versions.txt").replace(root / "versions.txt")

    with tempfile.TemporaryDirectory(dir=cache_dir(), prefix="test-") as folder:
        root = Path(folder, "toolchains", engine.root.name)
        root.parent.mkdir()
        subprocess.run(["cp", "-alT", engine.root, root], check=True)
        Path(folder, "tools").symlink_to(cache_dir() / "tools")
        for part in (*root.glob("*.inventory.json"), root / "usr/bin" / Z.tool("gcc")):
            part.unlink()
        monkeypatch.setenv("CROSSLANE_CACHE", folder)
        monkeypatch.setattr(rootfs, "_unpack", unpack)
        yield asked


def test_it_is_fetched_once_mended_alone_and_outdates_no_build(downloads, matrix):
    gcc, own = matrix.compiler("gcc"), core_architectures()[0]
    assert RootfsEngine.is_fetched(own, llvm=True) and not RootfsEngine.is_fetched(Z)
    assert (
        "s390x-vxe"
        in crosslane("doctor", "--engine", "rootfs", expect=0)
        .stdout.partition(": not tried: the compiler")[0]
        .splitlines()[-1]
    )
    with RootfsEngine() as engine:
        before = compiling_packages(engine, gcc, own)
        assert not downloads
        assert toolchain_key(engine, gcc, Z)
        assert "libc6-dev-s390x-cross" in compiling_packages(engine, gcc, Z)
        assert compiling_packages(engine, gcc, own) == before
        assert downloads == [list(Z.packages)] and RootfsEngine.is_fetched(Z)

    for lost in None, engine.root / "usr/bin" / Z.tool("as"), part_inventory(engine.root, Z.name):
        downloads.clear()
        if lost:
            lost.unlink()
        with RootfsEngine() as engine:
            engine.provide(Z)
            assert "GNU assembler" in engine.version(Z.tool("as"))
        assert [asked[0] for asked in downloads] == ([Z.packages[0]] if lost else [])


@pytest.mark.slow
def test_docker_adds_simde_and_a_newer_qemu(docker_env, monkeypatch):
    for name, value in docker_env.items():
        monkeypatch.setenv(name, value)
    docker_api.cache_clear()
    with DockerEngine() as engine:
        engine.check(["test", "-e", f"{engine.addition(SIMDE).path}/x86/avx512.h"])
        qemu = engine.qemu(ARCHITECTURES["aarch64"], ["sme2"])
        assert "version 10." not in engine.version(qemu)
        assert "version 10." in engine.version(engine.qemu(ARCHITECTURES["aarch64"], ["sve"]))


@pytest.mark.slow
def test_docker_adds_s390x_vxe_to_a_running_engine(docker_env, matrix, monkeypatch, tmp_path):
    for name, value in docker_env.items():
        monkeypatch.setenv(name, value)
    docker_api.cache_clear()
    for image in docker_api().images("crosslane"):
        for tag in (tag for tag in image["RepoTags"] if f".{Z}-" in tag):
            docker_api().remove_image(tag)
    gcc, own = matrix.compiler("gcc"), core_architectures()[0]
    with DockerEngine() as engine, compiled(engine, [own.tool("gcc")]) as earlier:
        assert not DockerEngine.is_fetched(Z)
        before = compiling_packages(engine, gcc, own)
        try_program(engine, [own.qemu], earlier)
        engine.provide(Z)
        try_program(engine, [own.qemu], earlier)  # it is still staged
        assert DockerEngine.is_fetched(Z) and compiling_packages(engine, gcc, own) == before

    arguments = "s390x-vxe", "-k", "q6_K and vec_dot"
    one, other = (
        run_test(tmp_path / name, *arguments, engine=name, expect=0)[1]["targets"]["s390x-vxe"]
        for name in ("docker", "rootfs")
    )
    assert one["cases"] == other["cases"] != []
    if one["environment"]["packages"] != other["environment"]["packages"]:
        pytest.skip("the two toolchains were fetched at different times, and differ")
    assert one["environment"]["runner"] == other["environment"]["runner"]
