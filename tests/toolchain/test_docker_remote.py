"""A real Docker engine behind TLS and behind a real sshd, both on loopback."""

import os
import shutil
import socket
import subprocess
import sys

import docker
import pytest

from support import crosslane, environment, need, run_test, wait_until

# Large input and output at once, the end of input, the exit status; then it waits to be killed.
SESSION = """
import os, sys, threading
from crosslane.toolchain.engines import choose_engine
from crosslane.toolchain.engines.base import finish
with choose_engine("docker") as engine:
    data = os.urandom(3_000_000)
    with engine.sandbox(["cat"]).start(sys.stderr.buffer) as echo:
        threading.Thread(target=echo.send_last, args=(data,)).start()
        assert echo.stdout.read() == data
    late = finish(engine.sandbox(["sh", "-c", "wc -c; echo after >&2; exit 7"]), stdin=data)
    assert (late.status, late.text, late.stderr) == (7, "3000000\\n", "after\\n"), late
    many = [engine.sandbox(["cat"]).start(sys.stderr.buffer) for _ in range(11)]
    print(engine.sandbox([]).container, flush=True)
    input()
"""


@pytest.fixture
def over_ssh(own_dockerd, board):
    need(shutil.which("docker"), "the docker command")
    address = own_dockerd[0]["DOCKER_HOST"]
    return board.environment | {"DOCKER_HOST": f"ssh://board{address.removeprefix('unix://')}"}


@pytest.fixture
def over_tls(own_dockerd):
    # requests would let this variable replace the engine's own authority.
    return own_dockerd[1] | {"REQUESTS_CA_BUNDLE": os.devnull}


@pytest.fixture(params=["over_tls", "over_ssh"])
def remote(request, own_dockerd):
    return request.getfixturevalue(request.param)


def as_context(remote, folder):
    """The same engine as a context, which the real `docker` command writes."""
    need(shutil.which("docker"), "the docker command")
    endpoint = f"host={remote['DOCKER_HOST']}"
    if certificates := remote.get("DOCKER_CERT_PATH"):
        endpoint += "".join(f",{one}={certificates}/{one}.pem" for one in ("ca", "cert", "key"))
    create = ["docker", "--config", folder, "context", "create", "far", "--docker", endpoint]
    subprocess.run(create, check=True, capture_output=True)
    unset = dict.fromkeys(["DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"], "")
    return remote | unset | {"DOCKER_CONFIG": folder, "DOCKER_CONTEXT": "far"}


def test_bytes_arrive_whole_and_a_kill_ends_the_container(remote, own_dockerd):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", SESSION], env=environment(**remote), **pipes
    ) as run:
        container = run.stdout.readline().strip()
        api = docker.from_env(version="auto", environment=own_dockerd[0]).api
        assert api.inspect_container(container)["State"]["Running"]
        run.kill()
    wait_until(lambda: not api.containers(all=True, filters={"id": container}))


def test_a_run_passes_in_a_context(remote, tmp_path):
    few = "riscv-vl256", "-k", "vec_dot-q6_K-random"
    context = as_context(remote, tmp_path / "config")
    _, results = run_test(tmp_path / "out", *few, engine="docker", expect=0, **context)
    assert len(results["targets"]["riscv-vl256"]["cases"]) > 5


def complaint(**settings):
    said = crosslane("doctor", "--engine", "docker", expect=3, **settings).stdout
    assert "docker.io" not in said
    assert "systemctl" not in said
    return said


def test_doctor_names_what_is_wrong_with_tls(over_tls, tmp_path):
    own = over_tls["DOCKER_CERT_PATH"]
    assert "certificate verify failed" in complaint(**over_tls | {"DOCKER_CERT_PATH": tmp_path})
    shutil.copy(f"{own}/ca.pem", tmp_path)
    assert "cert.pem is missing" in complaint(**over_tls | {"DOCKER_CERT_PATH": tmp_path})


def test_doctor_names_what_is_wrong_with_ssh(board):
    settings = board.environment | {"DOCKER_HOST": f"ssh://board{board.folder}/no.sock"}
    board.configure("PubkeyAuthentication no\nKbdInteractiveAuthentication no")
    assert "Permission denied" in complaint(**settings)


def test_doctor_names_a_closed_port_and_a_lost_context(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = complaint(DOCKER_HOST=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert "(DOCKER_HOST): [Errno 111] Connection refused" in said
    said = complaint(DOCKER_HOST="", DOCKER_CONFIG=tmp_path, DOCKER_CONTEXT="gone")
    assert "context 'gone'): the context does not exist" in said
