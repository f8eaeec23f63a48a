"""Fetching the toolchain, the host engine, doctor, and installing outside the checkout."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from crosslane.engines.debian import bubblewrap
from crosslane.paths import cache_dir
from support import COMMAND, ROOT, crosslane, environment, run_test, wait_until

FEW = "riscv-vl256", "-k", "vec_dot-q6_K-random"


def test_doctor_says_what_is_missing_and_how_to_mend_it(engine, tmp_path):
    assert (
        "Ready, with the rootfs engine"
        in crosslane("doctor", "--engine", "rootfs", expect=0).stdout
    )
    done = crosslane("doctor", "--engine", "host", PATH=tmp_path, expect=3)
    assert "qemu-riscv64" in done.stdout
    assert "sudo apt-get install" in done.stdout
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/no.sock"}
    assert (
        "MISSING  docker" in crosslane("doctor", "--engine", "docker", expect=3, **nowhere).stdout
    )
    assert (
        "--engine rootfs"
        in crosslane("test", "--engine", "docker", "--out", tmp_path, expect=3, **nowhere).stderr
    )
    done = crosslane("test", *FEW, "--out", tmp_path, expect=0, **nowhere)
    assert "Engine: rootfs (no Docker engine answers)" in done.stderr


def test_the_host_engine_uses_the_tools_on_path(engine, tmp_path):
    """Each tool is a script that enters the toolchain, as this machine's own may be too old."""
    work = cache_dir() / "work/host"
    work.mkdir(parents=True, exist_ok=True)
    enter = [bubblewrap(), "--die-with-parent", "--ro-bind", engine.root, "/", "--dev", "/dev"]
    enter += ["--proc", "/proc", "--tmpfs", "/tmp", *_mounts_for(cache_dir(), engine.root)]
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in (
        "cmake",
        "ninja",
        "qemu-riscv64",
        *(f"riscv64-linux-gnu-{x}" for x in ("gcc", "objdump")),
    ):
        words = " ".join(f"'{word}'" for word in [*enter, "--setenv", "PATH", "/usr/bin", tool])
        (tools / tool).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (tools / tool).chmod(0o755)
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    _, on_host = run_test(tmp_path / "höst", *FEW, engine="host", expect=0, PATH=path)
    _, in_rootfs = run_test(tmp_path / "rootfs", *FEW, expect=0)
    one, other = (results["targets"]["riscv-vl256"] for results in (on_host, in_rootfs))
    assert one["environment"]["engine"] == "host"
    assert one["cases"] == other["cases"]
    assert one["environment"]["runner"] == other["environment"]["runner"]


def _mounts_for(folder, root):
    """The toolchain is read-only, so the folder's mount point needs a file system of its own."""
    top = folder.parents[-2]
    assert (root / top.name).is_dir(), (
        f"the test needs a cache under /home, /root or /tmp, not {top}"
    )
    return ["--tmpfs", top, "--bind", folder, folder]


@pytest.mark.slow
def test_a_killed_download_leaves_a_cache_that_heals(tmp_path):
    cache = tmp_path / "a cäche"
    command = [*COMMAND, "test", *FEW, "--engine", "rootfs", "--out", tmp_path / "out"]
    run = subprocess.Popen(command, env=environment(CROSSLANE_CACHE=cache), process_group=0)
    wait_until(lambda: any(cache.glob("toolchains/*/var/cache/apt/archives/*.deb")))
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    run_test(tmp_path / "out", *FEW, expect=0, CROSSLANE_CACHE=cache)
    assert [path.name[:4] for path in (cache / "toolchains").iterdir()] == ["core"]
    shutil.rmtree(cache)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_when_installed_and_without_a_compiler(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    venv = tmp_path / "a vénv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q"]
    subprocess.run([*pip, requirement], check=True, env=clean)
    (tmp_path / "bin").mkdir()
    for tool in filter(None, map(shutil.which, ["bwrap", "true"])):
        (tmp_path / "bin" / Path(tool).name).symlink_to(tool)
    command = [venv / "bin/crosslane", "test", "riscv-vl256", "--engine", "rootfs"]
    subprocess.run(command, cwd=tmp_path, env=clean | {"PATH": str(tmp_path / "bin")}, check=True)
    results = json.loads((tmp_path / "reports/results.json").read_text())
    assert len(results["targets"]["riscv-vl256"]["cases"]) >= 2000
