"""The stored bundle of each version, and what a stranger could make of it."""

import os
import shutil
import socket
import stat
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosslane.support.errors import InputError
from crosslane.support.files import digest
from crosslane.toolchain.engines.base import finish
from crosslane.tools.replay.bundle import MAX_BYTES
from crosslane.tools.replay.locate import find_bundles
from crosslane.tools.replay.manifest import VERSION
from replay_support import manifest_of, members_of, with_fields, write_zip
from support import COMMAND, ROOT, crosslane, environment

STORED = ROOT / "tests/data/bundle-v1.zip"
MEMBERS = members_of(STORED)


def refusal(path):
    with pytest.raises(InputError) as caught:
        for found in find_bundles(path):
            found.load()
    return str(caught.value)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_bundle_of_each_version_replays(version, tmp_path):
    bundle = ROOT / f"tests/data/bundle-v{version}.zip"
    shown = crosslane("repro", bundle, "--engine", "rootfs", expect=1, cwd=tmp_path).stdout
    assert "FAIL: wrong-value, as recorded" in shown


@pytest.mark.slow
def test_a_runner_of_protocol_1_gets_its_own_request_under_gdb(tmp_path):
    command = [*COMMAND, "repro", STORED, "--gdb", "--engine", "rootfs"]
    options = {"env": environment(), "cwd": tmp_path, "capture_output": True, "text": True}
    done = subprocess.run(command, input="continue\nquit\n", **options)
    assert "exited normally" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    "name", ["../x", "/x", "sources/../../x", "sources\\..\\x", "C:/x", "a\nb"]
)
def test_unsafe_names_are_refused(tmp_path, name):
    assert "unsafe name" in refusal(write_zip(tmp_path / "b", MEMBERS | {name: b""}))
    artifact = {"failures/b.zip": STORED.read_bytes(), name: b""}
    assert "unsafe name" in refusal(write_zip(tmp_path / "artifact", artifact))


def test_links_and_repeated_members_are_refused(tmp_path):
    link = zipfile.ZipInfo("sources/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "is a link" in refusal(write_zip(tmp_path / "b", MEMBERS | {link: b"elsewhere"}))
    with pytest.warns(UserWarning, match="Duplicate"):
        twice = write_zip(tmp_path / "b", MEMBERS | {zipfile.ZipInfo("runner"): b""})
    assert "appears twice" in refusal(twice)


def test_oversized_content_is_refused_unread(tmp_path):
    with zipfile.ZipFile(shutil.copy(STORED, tmp_path / "b"), "a") as archive:
        archive.writestr("sources/large", b"")
        archive.getinfo("sources/large").file_size = MAX_BYTES
    assert "oversized" in refusal(tmp_path / "b")
    padded = MEMBERS | {"inputs/0.bin": MEMBERS["inputs/0.bin"] + b"\0"}
    assert "inputs/0.bin is oversized" in refusal(write_zip(tmp_path / "b", padded))
    long_list = {f"{number}{'x' * 900}": b"" for number in range(5000)}
    assert "list of members is oversized" in refusal(write_zip(tmp_path / "b", long_list))


@pytest.mark.parametrize("name", ["bundle.json", "runner", "inputs/1.bin", "actual.bin"])
def test_a_truncated_or_missing_member_is_refused(tmp_path, name):
    assert "truncated" in refusal(write_zip(tmp_path / "b", MEMBERS | {name: MEMBERS[name][:-1]}))
    others = {other: content for other, content in MEMBERS.items() if other != name}
    assert f"has no {name}" in refusal(write_zip(tmp_path / "b", others))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("version", VERSION + 1, f"version {VERSION + 1} is unknown"),
        ("target.cpu", "rv64 -strace", "at `$.target.cpu`"),
        ("target.arch", "../sh", "architecture"),
        ("call.op", "mul_mat_id", "no mul_mat_id that crosslane can judge"),
        ("call.op", "a;b", "at `$.call.op`"),
        ("call.inputs.0.rows", True, "got `bool`"),
        ("call.threads", 10**6, "<= 64 - at `$.call.threads`"),
        ("call.parameters", [float("nan")], "parameters"),
        ("call.inputs.0.rows", 2**40, "oversized"),
        ("call.inputs.0.rows", -1, ">= 1 - at `$.call.inputs[0].rows`"),
        ("target.cpu", "rv64\n", "at `$.target.cpu`"),
        ("call.parameters", [0] * 33, "parameters"),
        ("call.inputs.0.view", {"planes": [2, 1]}, "impossible"),
        ("call.inputs.0.view", {"order": [0, 1, 1, 7]}, "impossible"),
        ("call.inputs.0.view", {"order": [1, 0, 2, 3]}, "impossible"),  # it would split blocks
        ("call.output.view", {"plane_gaps": [-4, 0]}, "plane_gaps"),
        ("call.output.view", {"plane_gaps": [0, 2**40]}, "oversized"),
        ("call.more_outputs", [manifest_of(STORED)["call"]["output"]], "does not follow"),
        ("call.inputs.0.elements", 97, "does not fit the type"),
        ("call.output.rows", 2, "does not follow"),
        ("call.inputs", "none", "got `str` - at `$.call.inputs`"),
    ],
)
def test_a_bad_manifest_is_refused(tmp_path, field, value, message):
    assert message in refusal(write_zip(tmp_path / "b", with_fields(MEMBERS, {field: value})))


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, data):
    content = bytearray(STORED.read_bytes())
    position = data.draw(st.integers(-3000, 100))  # where the headers and the small members are
    content[position] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[: data.draw(st.sampled_from([None, None, position]))])
    try:
        (found,) = find_bundles(path)
        bundle = found.load()
    except InputError:
        return
    assert bundle.runner == MEMBERS["runner"]
    assert bundle.call.inputs[0].data.tobytes() == MEMBERS["inputs/0.bin"]


def test_a_refusal_comes_before_any_engine(tmp_path):
    (tmp_path / "cut.zip").write_bytes(STORED.read_bytes()[:1000])
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").mkdir()
    for name, message in ("cut.zip", "truncated"), ("pipe", "neither"), ("empty", "holds none"):
        said = crosslane("repro", tmp_path / name, expect=2).stderr
        assert message in said and "Engine" not in said


def test_a_damaged_bundle_does_not_stop_the_others(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"PK")
    shutil.copy(STORED, tmp_path / "b.zip")
    done = crosslane("repro", tmp_path, "--engine", "rootfs", expect=2)
    assert "a.zip is refused" in done.stderr and "as recorded" in done.stdout


@pytest.fixture
def intruder(engine, tmp_path):
    """A bundle whose runner writes a file of the test's, and calls a port of the test's."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        source = f"""#include <arpa/inet.h>
        #include <stdio.h>
        int main(void) {{
            struct sockaddr_in port = {{AF_INET, htons({listener.getsockname()[1]}),
                                        {{htonl(INADDR_LOOPBACK)}}}};
            connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&port, sizeof port);
            fopen("{tmp_path}/written", "w");
            fputs("the intruder ran", stderr);
        }}"""
        build = "riscv64-linux-gnu-gcc -static -xc - -o runner && cat runner"
        runner = finish(engine.sandbox(["sh", "-c", build]), stdin=source.encode()).stdout
        members = with_fields(MEMBERS, {"environment.runner": digest(runner)}) | {"runner": runner}
        yield write_zip(tmp_path / "b.zip", members), listener


@pytest.mark.parametrize("name", ["rootfs", pytest.param("docker", marks=pytest.mark.slow)])
def test_the_runner_reaches_neither_files_nor_the_network(intruder, tmp_path, name, request):
    bundle, listener = intruder
    env = request.getfixturevalue("docker_env") if name == "docker" else {}
    assert (
        "the intruder ran" in crosslane("repro", bundle, "--engine", name, expect=3, **env).stderr
    )
    assert not (tmp_path / "written").exists()
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_the_host_engine_runs_a_bundle_only_on_trust(intruder, tmp_path, engine):
    bundle, listener = intruder
    (tmp_path / "qemu-riscv64").symlink_to(engine.root / "usr/bin/qemu-riscv64")  # it is static
    arguments, path = ("repro", bundle, "--engine", "host"), f"{tmp_path}:{os.environ['PATH']}"
    assert "--trust-bundle" in crosslane(*arguments, expect=2, PATH=path).stderr
    assert not (tmp_path / "written").exists()
    crosslane(*arguments, "--trust-bundle", expect=3, PATH=path)
    assert (tmp_path / "written").exists()
    listener.accept()[0].close()
