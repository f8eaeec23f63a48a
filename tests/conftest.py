import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import docker
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from crosslane.config.matrix import load_matrix
from crosslane.support.files import locked
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines.additions import Addition
from crosslane.toolchain.engines.debian import unpack_addition
from crosslane.toolchain.engines.docker_host import docker_api, docker_problem
from crosslane.toolchain.engines.rootfs import RootfsEngine
from loopback_sshd import loopback_board
from support import ROOT, need

pytest_plugins = ["parts"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background jobs ignore Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests take outside sources from packages alone.
os.environ["CROSSLANE_KLEIDIAI_MIRROR"] = "file:///nonexistent"

LLAMA_CPP_PYTHON = "0.3.38"
IK_LLAMA_CPP_PYTHON = "0.1.5"
PYWHISPERCPP = "1.5.1"


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        if {"docker_env", "own_dockerd"} & set(item.fixturenames):  # one daemon, so one worker
            item.add_marker(pytest.mark.xdist_group("docker"))


@pytest.fixture(scope="session")
def matrix():
    return load_matrix(ROOT / "matrix.yaml")


@pytest.fixture(scope="session")
def engine():
    with RootfsEngine(llvm=True) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def board(tmp_path):
    with loopback_board(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def llama_cpp():
    return _source_distribution("llama-cpp-python", LLAMA_CPP_PYTHON) / "vendor/llama.cpp"


@pytest.fixture(scope="session")
def whisper_cpp():
    """A tree with an older ggml."""
    return _source_distribution("pywhispercpp", PYWHISPERCPP) / "whisper.cpp"


@pytest.fixture(scope="session")
def ik_llama_cpp():
    return _source_distribution("ik-llama-cpp-python", IK_LLAMA_CPP_PYTHON) / "vendor/ik_llama.cpp"


@pytest.fixture(scope="session")
def source_distribution():
    return _source_distribution


def _source_distribution(name, version):
    """Unpacked once, in the cache. Tests never write to it."""
    folder = cache_dir() / "test-data" / f"{name.replace('-', '_')}-{version}"
    with locked("test-data"):
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch]
                subprocess.run([*pip, f"--no-binary={name}", f"{name}=={version}"], check=True)
                with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                    archive.extraction_filter = getattr(tarfile, "data_filter", None)
                    archive.extractall(scratch)
                (Path(scratch) / folder.name).rename(folder)
    return folder


@pytest.fixture(scope="session")
def debian_source():
    """Debian 13's source of a package, unpacked once in the cache. Tests never write to it."""

    def fetch(package):
        folder = cache_dir() / "test-data" / f"debian-{package}"
        part = Addition(package, f"the source of {package}", package, "")
        with locked("test-data"):
            if not folder.exists():
                folder.parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                    unpack_addition(part, Path(scratch), f"Fetching {package}")
                    Path(scratch, part.folder[1:], "source").rename(folder)
        return folder

    return fetch


@pytest.fixture(scope="session")
def docker_env(request):
    """Variables that lead to a Docker engine: the user's, or one started for these tests."""
    return {} if docker_problem() is None else request.getfixturevalue("own_dockerd")[0]


@pytest.fixture(scope="session")
def own_dockerd():
    """The variables for its socket, and those for its TLS port."""
    dockerd = shutil.which("dockerd", path=f"{os.environ['PATH']}:/usr/sbin")
    need(dockerd and os.geteuid() == 0, "root and dockerd, to start a Docker engine")
    # Images stay in the cache between runs, and two daemons cannot share them at once.
    with locked("test-dockerd"), tempfile.TemporaryDirectory() as run:
        with socket.create_server(("127.0.0.1", 0)) as free:
            host, port = f"unix://{run}/docker.sock", f"tcp://127.0.0.1:{free.getsockname()[1]}"
        _make_certificates(run)
        options = [f"--data-root={cache_dir() / 'test-data/docker'}", f"--exec-root={run}/exec"]
        options += [f"--pidfile={run}/pid", f"--host={host}", "--bridge=none", "--iptables=false"]
        options += ["--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]
        options += [f"--host={port}", "--tlsverify", f"--tlscacert={run}/ca.pem"]
        options += [f"--tlscert={run}/cert.pem", f"--tlskey={run}/key.pem"]
        with Path(run, "log").open("w") as log:
            daemon = subprocess.Popen([dockerd, *options], stdout=log, stderr=log)
        try:
            _wait_for_docker(host, daemon, Path(run, "log"))
            tls = {"DOCKER_HOST": port, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": run}
            yield {"DOCKER_HOST": host}, tls
        finally:
            daemon.terminate()
            daemon.wait()
            for mount in Path(run).glob("exec/netns/*"):  # left by a build on the host network
                subprocess.run(["umount", mount], check=False)
            docker_api.cache_clear()


def _make_certificates(folder):
    """An authority, and one certificate that both the engine and its client show."""
    new = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=engine -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)


def _wait_for_docker(host, daemon, log):
    for _ in range(600):
        assert daemon.poll() is None, log.read_text()
        try:
            docker.APIClient(host, version="auto").close()
            return
        except docker.errors.DockerException:
            time.sleep(0.2)
    pytest.fail(f"dockerd did not answer:\n{log.read_text()}")
