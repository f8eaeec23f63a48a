import os
import signal
import subprocess

import docker
import pytest

from support import COMMAND, crosslane, environment, run_test, wait_until

SOME_CASES = "q6_K and (vec_dot or repack)"


@pytest.fixture
def containers(docker_env):
    """Lists the containers of crosslane that appear during the test."""
    client = docker.from_env(version="auto", environment=os.environ | docker_env)

    def ids():
        return {
            one["Id"] for one in client.api.containers(all=True, filters={"label": "crosslane"})
        }

    before = ids()
    return lambda: [client.api.inspect_container(one) for one in ids() - before]


def test_docker_and_rootfs_build_the_same_runner(tmp_path, docker_env, containers):
    arguments = "riscv-vl256", "-k", SOME_CASES
    _, in_docker = run_test(tmp_path / "a b", *arguments, engine="docker", expect=0, **docker_env)
    _, in_rootfs = run_test(tmp_path / "rootfs", *arguments, expect=0)
    one, other = (results["targets"]["riscv-vl256"] for results in (in_docker, in_rootfs))
    assert one["environment"]["engine"] == "docker"
    assert one["cases"] == other["cases"]
    assert containers() == []
    if one["environment"]["packages"] != other["environment"]["packages"]:
        pytest.skip("the two toolchains were fetched at different times, and differ")
    assert one["environment"]["runner"] == other["environment"]["runner"]


def test_doctor_runs_a_program_in_the_image(tmp_path, docker_env):
    (tmp_path / "matrix.yaml").write_text(
        "targets:\n  real: {arch: riscv64, cpu: rv64, tier: generic}\n"
        "  unreal: {arch: riscv64, cpu: rv65, tier: generic}\n"
    )
    (tmp_path / "empty.c").write_text("int main(void) {}")  # so that there is an image
    crosslane("run", "real", "--", "empty.c", cwd=tmp_path, expect=0, **docker_env)
    said = crosslane("doctor", cwd=tmp_path, expect=3, **docker_env).stdout
    assert "real: compiled and ran a program" in said
    assert "unreal: `qemu-riscv64` does not run a small program" in said
    assert "The docker engine is not ready" in said


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_container_and_no_report(
    tmp_path, docker_env, containers, ending
):
    run = subprocess.Popen(
        [*COMMAND, "test", "riscv-vl256", "--out", tmp_path],
        env=environment(TMPDIR=tmp_path.parent, **docker_env),
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )
    assert "Engine: docker\n" in run.stderr  # the default, since an engine answers
    assert any(line.endswith(" cases ...\n") for line in run.stderr)
    wait_until(lambda: any(one["ExecIDs"] for one in containers()))
    for container in containers():
        assert container["HostConfig"]["NetworkMode"] == "none"
        assert not container["HostConfig"]["Privileged"]
        assert all(mount["Type"] != "bind" for mount in container["Mounts"])
    os.killpg(run.pid, ending)
    assert "Traceback" not in run.stderr.read()
    assert run.wait() == (130 if ending == signal.SIGINT else -signal.SIGKILL)
    wait_until(lambda: not _any_left(containers))
    assert list(tmp_path.iterdir()) == []


def _any_left(containers):
    try:
        return bool(containers())
    except docker.errors.NotFound:  # it went while we looked
        return True
