"""`crosslane test` on the bundled library: a pass that is not empty, and nothing left half done."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import psutil
import pytest

from crosslane.subjects import default_subject
from crosslane.subjects.build import build_runner
from support import (
    COMMAND,
    ROOT,
    copy_library,
    crosslane,
    edit,
    environment,
    is_alive,
    run_test,
    wait_until,
)

TEN = "x86-avx2", "arm-i8mm", "arm-dotprod", "arm-neon", "riscv-vl*", "*-scalar"
FEW = "riscv-vl256", "-k", "vec_dot-q6_K-random"


def assert_all_pass_with_the_same_bits(results, targets, least):
    runs = list(results["targets"].values())
    assert len(runs) == targets
    outputs = [
        {c["id"]: (c["input_digest"], c["digest"]) for c in run["cases"] if c["digest"]}
        for run in runs
    ]
    assert len(outputs[0]) >= least
    assert all(one == outputs[0] for one in outputs)
    assert {case["verdict"] for run in runs for case in run["cases"]} == {"exact", "within"}


def test_bare_nox_runs_the_default_four_and_writes_one_report(tmp_path):
    out = tmp_path / "my repörts"
    nox = [sys.executable, "-m", "nox", "--", "--engine", "rootfs", "--out", out]
    done = subprocess.run(nox, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads((out / "results.json").read_text())
    assert_all_pass_with_the_same_bits(results, targets=4, least=2000)
    chosen = {name: run["environment"]["tier"] for name, run in results["targets"].items()}
    assert list(chosen.values()) == ["avx2", "i8mm", "rvv", "rvv"]
    total = sum(len(run["cases"]) for run in results["targets"].values())
    assert f"PASS: {total:,} passed" in done.stdout
    assert "identical on all targets" in (out / "summary.md").read_text()
    assert ElementTree.parse(out / "junit.xml").getroot().get("tests") == str(total)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_all_ten_targets_give_the_same_bits(tmp_path, seed):
    _, results = run_test(tmp_path, *TEN, "--seed", seed, expect=0)
    assert_all_pass_with_the_same_bits(results, targets=10, least=2000)


@pytest.mark.slow
def test_clang_gives_the_same_bits_as_gcc(tmp_path):
    arguments = "-k", "random or shapes or ties", "--compiler"
    _, by_clang = run_test(tmp_path / "clang", *arguments, "clang", expect=0)
    _, by_gcc = run_test(tmp_path / "gcc", "x86-avx2", *arguments, "gcc", expect=0)
    assert "clang" in by_clang["targets"]["riscv-vl256"]["environment"]["compiler"]
    by_clang["targets"]["gcc"] = by_gcc["targets"]["x86-avx2"]
    assert_all_pass_with_the_same_bits(by_clang, targets=5, least=1000)


@pytest.mark.parametrize("target", ["x86-avx2", "arm-i8mm", "riscv-vl256"])
def test_the_c_sources_compile_without_a_warning(engine, matrix, target):
    strict = replace(matrix.compiler("gcc"), flags=("-Werror",))
    assert build_runner(engine, default_subject(), matrix.targets[target], strict).path.is_file()


def test_the_seed_changes_every_input_and_a_filter_changes_none(tmp_path):
    def inputs(*arguments):
        cases = run_test(tmp_path, *arguments, expect=0)[1]["targets"]["riscv-vl256"]["cases"]
        assert all(case["digest"] == case["portable_digest"] for case in cases if case["digest"])
        return {case["input_digest"] for case in cases if case["digest"]}

    first = inputs(*FEW)
    assert inputs("riscv-vl256", "-k", "vec_dot-q6_K-random and k=512") < first
    assert not inputs(*FEW, "--seed", "1") & first


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("cpu: 'rv64,v=true,vlen=128,zfh=true,zvfh=true'", "vector length is 128 bits, not 256"),
        ("cpu: rv64", "the CPU lacks rvv"),
        ("cpu: no-such-cpu", "unable to find CPU model"),
    ],
)
def test_a_guest_on_the_wrong_cpu_is_no_pass(tmp_path, entry, complaint):
    matrix = tmp_path / "matrix.yaml"
    target = f"{{arch: riscv64, tier: rvv, vlen: 256, features: [rvv, zvfh], {entry}}}"
    matrix.write_text(f"targets: {{mine: {target}}}")
    assert complaint in run_test(tmp_path, "--matrix", matrix, expect=3)[0].stdout


def test_a_dispatcher_that_falls_back_is_no_pass(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/tiers.json", "^riscv64$", "^nothing$")
    done, _ = run_test(tmp_path / "out", *FEW, "--kernels", library, expect=3)
    assert "chose its generic kernels, not rvv" in done.stdout


def test_nothing_selected_is_an_error(tmp_path):
    arguments = "test", "riscv-vl256", "--engine", "rootfs", "-k", "q6_Z", "--out", tmp_path
    assert "No case is selected" in crosslane(*arguments, expect=2).stderr


def test_a_compile_error_shows_the_compilers_message_and_then_heals(tmp_path):
    library = copy_library(tmp_path)
    source = library / "kernels/types.c"
    right, then = source.read_text(), source.stat().st_mtime
    source.write_text("int broken = ;\n" + right)
    done, _ = run_test(tmp_path / "out", *FEW, "--kernels", library, expect=3)
    assert f"{source}:1:14: error: expected expression" in done.stdout
    source.write_text(right + "// mended\n")
    os.utime(source, (then - 3600, then - 3600))
    run_test(tmp_path / "out", *FEW, "--kernels", library, expect=0)


def test_the_users_files_in_the_out_folder_survive(tmp_path):
    mine = [tmp_path / "notes.txt", tmp_path / "failures/mine.zip"]
    mine[1].parent.mkdir()
    for path in mine:
        path.write_text("mine")
    run_test(tmp_path, *FEW, expect=0)
    run_test(tmp_path, *FEW, expect=0)
    mine.append(tmp_path / "summary.md")
    mine[-1].write_text("mine")
    assert "not written by crosslane" in crosslane("test", "--out", tmp_path, expect=2).stderr
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_two_runs_at_once_share_a_cache(tmp_path):
    library = copy_library(tmp_path)
    edit(library / "kernels/types.c", "#include", f"// {tmp_path}\n#include")
    command = [*COMMAND, "test", *FEW, "--engine", "rootfs", "--kernels", library]
    command += ["--out", tmp_path]
    runs = [subprocess.Popen(command, env=environment()) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert json.loads((tmp_path / "results.json").read_text())["targets"]["riscv-vl256"]["cases"]


def test_ctrl_c_leaves_no_process_and_no_report(tmp_path):
    run = subprocess.Popen(
        [*COMMAND, "test", "--engine", "rootfs", "--out", tmp_path],
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )
    assert any(line.endswith(" cases ...\n") for line in run.stderr)
    wait_until(lambda: len(psutil.Process(run.pid).children(recursive=True)) > 6)
    family = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    said = run.stderr.read()  # a line of progress may come first
    assert said.endswith("crosslane: interrupted\n") and "Traceback" not in said
    assert run.wait() == 130
    wait_until(lambda: not any(map(is_alive, family)))
    assert list(tmp_path.iterdir()) == []


def test_it_tells_its_version():
    assert re.fullmatch(r"crosslane \d+\.\d+\.\d+\n", crosslane("--version", expect=0).stdout)
