"""A target says where it can run."""

import json
import platform
import shlex
from dataclasses import replace

import pytest

from crosslane.cli import main
from crosslane.cli.commands import doctor
from crosslane.cli.commands.site_options import counted_targets
from crosslane.config.matrix import Place, load_matrix
from crosslane.guest.sites import Emulator
from crosslane.results.findings import rerun_command
from crosslane.support.errors import InputError
from support import ROOT, run_test

OWN = "arm-neon" if platform.machine() == "aarch64" else "x86-avx2"
FEW = ("-k", "vec_dot-q4_0-fast-path or vec_dot-q4_0-random")


@pytest.fixture
def folder(tmp_path, matrix, monkeypatch):
    own = matrix.targets[OWN]
    twin = {"arch": own.arch.name, "cpu": own.cpu, "tier": own.tier, "features": own.features}
    twin["vlen"] = own.vlen
    targets = {
        "emulated": twin | {"runs_on": "qemu"},
        "real": twin | {"runs_on": "hardware"},
        "either": twin | {"runs_on": ["hardware", "qemu"]},
        "foreign": {"arch": "riscv64", "cpu": "rv64", "tier": "generic", "runs_on": "hardware"},
        "confused": twin | {"tier": "rvv"},
    }
    file = {"targets": targets, "default": ["emulated", "real", "either"]}
    (tmp_path / "matrix.yaml").write_text(json.dumps(file))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_one_run_mixes_qemu_and_this_cpu(folder):
    done, results = run_test(folder / "out", *FEW, expect=0, cwd=folder)
    runs = results["targets"]
    on_qemu = [name for name, run in runs.items() if run["environment"]["qemu"]]
    traced = [name for name, run in runs.items() if any("executed" in c for c in run["cases"])]
    assert (on_qemu, traced) == (["emulated"], ["emulated", "either"])
    assert "Not traced on real" in done.stdout
    [digests] = {tuple(case["digest"] for case in run["cases"]) for run in runs.values()}
    assert len(digests) > 5
    assert "--native" not in shlex.split(rerun_command(results, "real", runs["real"]["cases"][0]))


def test_a_target_that_cannot_run_where_it_is_sent_says_why(folder):
    arguments = "emulated", "foreign", "confused", "--native"
    _, results = run_test(folder / "out", *arguments, expect=3, cwd=folder)
    emulated, foreign, confused = (run["error"] for run in results["targets"].values())
    assert "emulated runs only under QEMU" in emulated
    assert "foreign needs riscv64 Linux" in foreign
    assert f"has the tier rvv, which {platform.machine()} does not have" in confused


def test_bench_times_its_real_layers_and_counts_nothing(folder):
    assert main(["bench", "real", "-k", "q4_0 and attention and n=1/ and threads=1"]) == 0
    bench = json.loads((folder / "reports/bench.json").read_text())
    assert (len(bench["layers"]), bench["rows"]) == (1, [])


@pytest.mark.parametrize("command", ["mutate real", "bench real --no-layers", "compare a b real"])
def test_a_command_that_needs_qemu_refuses_a_named_target(folder, command, capfd):
    assert main(command.split()) == 2
    assert "needs QEMU, and real runs only on hardware" in capfd.readouterr().err


def test_it_is_left_out_of_a_glob_and_qemu_never_starts_it(folder, capfd):
    matrix = load_matrix()
    assert [one.name for one in counted_targets(matrix, [])] == ["emulated", "either"]
    assert "Left out: real" in capfd.readouterr().err
    with pytest.raises(InputError, match="only on hardware"):
        counted_targets(matrix, ["rea*"])
    with pytest.raises(InputError, match="only on hardware"):
        Emulator(None).launch(folder, matrix.targets["real"])


def test_doctor_says_that_it_did_not_try_it(folder, engine):
    matrix = load_matrix()
    alone = replace(matrix, targets={"real": matrix.targets["real"]})
    [check] = doctor._trials(engine, alone, matrix.compiler("gcc"))
    assert check.state.startswith("real: not tried") and not check.remedy


@pytest.mark.parametrize(("value", "message"), [("[]", "is empty"), ("quemu", "mean 'qemu'")])
def test_a_bad_place_is_refused(tmp_path, value, message):
    entry = f"{{arch: riscv64, cpu: rv64, tier: generic, runs_on: {value}}}"
    (tmp_path / "matrix.yaml").write_text(f"targets:\n  one: {entry}\n")
    with pytest.raises(InputError, match=message):
        load_matrix(tmp_path / "matrix.yaml")


def test_inside_a_clone_the_matrix_is_the_clones(tmp_path, monkeypatch):
    for name in "ci/crosslane", "native/kernels":
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "native/kernels")
    assert load_matrix().path == ROOT / "matrix.yaml"
    (tmp_path / "matrix.yaml").write_text("default: arm-neon\n")
    [target] = load_matrix().select([])
    assert (target.name, target.runs_on) == ("arm-neon", (Place.QEMU, Place.HARDWARE))
