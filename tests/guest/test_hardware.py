"""--native, and --ssh against a real sshd on loopback."""

import json
import platform
import subprocess
import sys

import pytest

from crosslane.guest.hardware import Machine
from support import crosslane, environment, run_test

OWN, FOREIGN = "arm-neon" if platform.machine() == "aarch64" else "x86-avx2", "riscv-vl256"
FEW = ("-k", "vec_dot-q4_0-random")


def digests(results):
    return {case["id"]: case["digest"] for case in results["targets"][OWN]["cases"]}


def test_silicon_gives_the_bits_that_qemu_gives(tmp_path, board):
    _, emulated = run_test(tmp_path / "qemu", OWN, *FEW, expect=0)
    assert len(digests(emulated)) > 5
    for site in ["--native"], ["--ssh", "board"]:
        _, real = run_test(tmp_path / "real", OWN, *FEW, *site, expect=0, **board.environment)
        assert digests(real) == digests(emulated)
        environment = real["targets"][OWN]["environment"]
        assert environment["qemu"] is None
        assert environment["cpu"] != emulated["targets"][OWN]["environment"]["cpu"]
        assert real["arguments"][-len(site) :] == site
    assert not board.leftovers


def test_a_report_sets_silicon_beside_qemu(tmp_path, matrix):
    own = matrix.targets[OWN]
    twin = {"arch": own.arch.name, "cpu": own.cpu, "tier": own.tier, "features": own.features}
    (tmp_path / "board.yaml").write_text(json.dumps({"targets": {"silicon": twin}}))
    run_test(tmp_path / "qemu", OWN, *FEW, expect=0)
    _, real = run_test(
        tmp_path / "real", "--matrix", tmp_path / "board.yaml", "--native", *FEW, expect=0
    )
    count = len(real["targets"]["silicon"]["cases"])
    merged = crosslane("report", "qemu", "real", "--out", "both", cwd=tmp_path, expect=0)
    assert f"{count}/{count} outputs are identical" in merged.stdout


def test_the_default_targets_narrow_to_the_architecture(tmp_path):
    (tmp_path / "matrix.yaml").write_text(f"default: [{FOREIGN}, {OWN}]\n")
    _, results = run_test(tmp_path, "--native", *FEW, expect=0, cwd=tmp_path)
    assert list(results["targets"]) == [OWN]


@pytest.mark.parametrize("site", [["--native"], ["--ssh", "board"]], ids=["native", "ssh"])
def test_a_cpu_that_is_not_the_target_is_refused(tmp_path, board, matrix, site):
    own = matrix.targets[OWN]
    richer = {"arch": own.arch.name, "cpu": own.cpu, "tier": own.tier, "features": ["zvfh"]}
    foreign = {"arch": "riscv64", "cpu": "rv64", "tier": "generic"}
    file = tmp_path / "matrix.yaml"
    file.write_text(json.dumps({"targets": {"richer": richer, "foreign": foreign}}))
    arguments = "richer", "foreign", "--matrix", file, *site
    done, results = run_test(tmp_path, *arguments, expect=3, **board.environment)
    assert "the CPU lacks zvfh" in done.stdout
    assert f"is {own.arch.name} Linux, and foreign needs riscv64 Linux" in done.stdout
    assert not any(run["cases"] for run in results["targets"].values())
    assert not board.leftovers


def test_a_dropped_connection_keeps_the_results_so_far(tmp_path, board):
    board.cut_after = 40_000
    arguments = OWN, "-k", "vec_dot and q4_0", "--ssh", "board"
    _, results = run_test(tmp_path, *arguments, expect=3, **board.environment)
    run = results["targets"][OWN]
    assert 0 < len(run["cases"]) < run["selected"]
    assert {case["verdict"] for case in run["cases"]} <= {"exact", "within"}
    assert "cases did not run" in run["error"]
    board.daemon.wait()
    assert not board.leftovers


MANY_CORES = """
import sys
from crosslane.cli import main
from crosslane.audit.suites import session
session.usable_cores, session._CASES_PER_WORKER = lambda: 64, 1
sys.exit(main())
"""


@pytest.mark.parametrize("count", [3, 10])
def test_many_workers_and_targets_share_one_login(tmp_path, board, matrix, count):
    """A session that sshd refuses would log in again, and so ask for the password again."""
    own = matrix.targets[OWN]
    twin = {"arch": own.arch.name, "cpu": own.cpu, "tier": own.tier, "features": own.features}
    targets = {f"twin{index}": twin for index in range(count)}
    (tmp_path / "matrix.yaml").write_text(json.dumps({"targets": targets}))
    types = "q4_0 or q8_0 or q4_K or q6_K" if count < 8 else "q4_0"
    cases = f"vec_dot and ({types}) and random[k=512,m=2]"
    arguments = "test", "-k", cases, "--engine", "rootfs", "--ssh", "board"
    command = [sys.executable, "-c", MANY_CORES, *arguments]
    subprocess.run(command, cwd=tmp_path, env=environment(**board.environment), check=True)
    assert board.connections == 1
    assert "no more sessions" not in (board.folder / "log").read_text()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("PubkeyAuthentication no\nKbdInteractiveAuthentication no", "Permission denied"),
        ('ForceCommand echo Welcome; eval "$SSH_ORIGINAL_COMMAND"', "text of its own: Welcome"),
    ],
    ids=["no login", "talkative shell"],
)
def test_an_unusable_board_is_explained(tmp_path, board, setting, message):
    board.configure(setting)
    arguments = "test", OWN, "--engine", "rootfs", "--ssh", "board", "--out", tmp_path
    assert message in crosslane(*arguments, expect=3, **board.environment).stderr
    assert not board.leftovers


@pytest.mark.parametrize("host", ["-V", "", "two words"])
def test_a_host_that_ssh_would_misread_is_refused(host):
    assert "is no host" in crosslane("test", f"--ssh={host}", expect=2).stderr


def test_the_cpu_is_named_from_cpuinfo():
    arm = ["Linux", "aarch64", "processor\t: 0", "CPU implementer\t: 0x41", "CPU part\t: 0xd0b"]
    assert Machine.parse("pi", arm) == Machine("pi", "Linux", "aarch64", "0x41 0xd0b")
    assert Machine.parse("mac", ["Darwin", "arm64"]).model == "arm64"


@pytest.mark.slow
def test_a_board_gives_real_time_for_its_own_target_and_counts_for_others(tmp_path, board):
    options = "--ssh", "board", "--engine", "rootfs", "--out", tmp_path
    chosen = OWN, FOREIGN, "-k", "vec_dot[q8_0]"
    done = crosslane("bench", *chosen, *options, expect=0, **board.environment)
    rows = json.loads((tmp_path / "bench.json").read_text())["rows"]
    assert [row["metric"] for row in rows] == ["nanoseconds", "weighted_instructions"]
    assert f"No real time for {FOREIGN}" in done.stderr

    _, results = run_test(
        tmp_path, OWN, "-k", "q8_0-fast", *options[:2], expect=0, **board.environment
    )
    assert all(case["executed"]["path"] != "scalar" for case in results["targets"][OWN]["cases"])
    assert not board.leftovers
