"""Fetching the toolchain, the host engine, doctor, and installing outside the checkout."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from crosslane.support.files import locked
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines import apt
from crosslane.toolchain.engines.debian import KEYRING, bubblewrap, find_tool, mirror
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
    assert "no.sock (DOCKER_HOST): [Errno 2]" in done.stderr


def tools_on_path(engine, folder, names):
    """Each tool is a script that enters the toolchain, as this machine's own may be too old."""
    enter = [bubblewrap(), "--die-with-parent", "--ro-bind", engine.root, "/", "--dev", "/dev"]
    enter += ["--proc", "/proc", "--bind", "/tmp", "/tmp", *_mounts_for(cache_dir(), engine.root)]
    folder.mkdir()
    for tool in "cmake", "ninja", *names:
        words = " ".join(f"'{word}'" for word in [*enter, "--setenv", "PATH", "/usr/bin", tool])
        (folder / tool).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (folder / tool).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.slow
def test_the_host_engine_uses_the_tools_on_path(engine, tmp_path):
    names = "qemu-riscv64", "riscv64-linux-gnu-gcc", "riscv64-linux-gnu-objdump"
    path = tools_on_path(engine, tmp_path / "bin", names)
    _, on_host = run_test(tmp_path / "höst", *FEW, engine="host", expect=0, PATH=path)
    _, in_rootfs = run_test(tmp_path / "rootfs", *FEW, expect=0)
    one, other = (results["targets"]["riscv-vl256"] for results in (on_host, in_rootfs))
    assert one["environment"]["engine"] == "host"
    assert one["cases"] == other["cases"]
    assert one["environment"]["runner"] == other["environment"]["runner"]


@pytest.fixture(scope="module")
def qemu_7():
    """The folder with Debian 12's static QEMU."""
    folder = cache_dir() / "test-data/qemu-bookworm"
    with locked("test-data"):
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            source = f"deb [signed-by={find_tool(KEYRING)}] {mirror()} bookworm main"
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                apt.unpack(
                    apt.download(["qemu-user-static"], Path(scratch), source=source), Path(scratch)
                )
                (kept := Path(scratch, "kept")).mkdir()
                Path(scratch, "usr/bin/qemu-riscv64-static").rename(kept / "qemu-riscv64")
                kept.rename(folder)
    return folder


def test_an_old_qemu_is_named_and_runs_the_targets_that_it_can(engine, qemu_7, matrix, tmp_path):
    compilers = [f"riscv64-linux-gnu-{name}" for name in ("gcc", "g++", "objdump")]
    path = f"{qemu_7}{os.pathsep}{tools_on_path(engine, tmp_path / 'bin', compilers)}"
    vector = {"arch": "riscv64", "tier": "rvv", "features": ["rvv", "zvfh"], "vlen": 256}
    targets = {
        "vector": vector | {"cpu": matrix.targets["riscv-vl256"].cpu},
        # A CPU that this QEMU accepts, as 8.2 does the one above.
        "untold": vector | {"cpu": "rv64,v=true,vlen=256"},
        "scalar": {"arch": "riscv64", "cpu": "rv64", "tier": "generic"},
    }
    (tmp_path / "matrix.yaml").write_text(json.dumps({"targets": targets}))
    said = crosslane("doctor", "--engine", "host", cwd=tmp_path, PATH=path, expect=3).stdout
    assert re.search(r"MISSING +targets vector: qemu-riscv64 version 7\.2.*zfh' not found", said)
    assert re.search(r"MISSING +targets untold: .* zvfh before QEMU 9", said)
    assert re.search(r"ok +targets scalar: compiled and ran", said)
    assert "Ready" not in said

    _, results = run_test(tmp_path, *FEW[1:], engine="host", cwd=tmp_path, PATH=path, expect=3)
    assert "--engine rootfs" in results["targets"]["vector"]["error"]
    assert results["targets"]["scalar"]["cases"]
    assert "error" not in results["targets"]["scalar"]


def test_doctor_is_not_ready_if_the_compiler_only_answers_to_its_name(engine, tmp_path):
    path = tools_on_path(engine, tmp_path / "bin", ["qemu-riscv64"])
    (tmp_path / "bin/riscv64-linux-gnu-gcc").touch(0o755)
    (tmp_path / "bin/riscv64-linux-gnu-gcc").write_text("#!/bin/sh\necho no cc1 >&2; exit 1\n")
    scalar = {"arch": "riscv64", "cpu": "rv64", "tier": "generic"}
    (tmp_path / "matrix.yaml").write_text(json.dumps({"targets": {"scalar": scalar}}))
    said = crosslane("doctor", "--engine", "host", cwd=tmp_path, PATH=path, expect=3).stdout
    assert "`riscv64-linux-gnu-gcc` does not work: no cc1" in said


def _mounts_for(folder, root):
    """The toolchain is read-only, so the folder's mount point needs a file system of its own."""
    top = folder.parents[-2]
    assert (root / top.name).is_dir(), (
        f"the test needs a cache under /home, /root or /tmp, not {top}"
    )
    own = [] if top == Path("/tmp") else ["--tmpfs", top]
    return [*own, "--bind", folder, folder]


@pytest.mark.slow
def test_a_killed_download_leaves_a_cache_that_heals(tmp_path):
    cache = tmp_path / "a cäche"
    command = [*COMMAND, "test", *FEW, "--engine", "rootfs", "--out", tmp_path / "out"]
    run = subprocess.Popen(command, env=environment(CROSSLANE_CACHE=cache), process_group=0)
    wait_until(lambda: any(cache.glob("toolchains/*/root/var/cache/apt/archives/*.deb")))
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
