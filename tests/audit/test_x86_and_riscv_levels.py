"""x86-avx, x86-sse42, riscv-nozvfh, and x86-avx512 on this machine's own CPU."""

import json
import subprocess
from pathlib import Path

import pytest

from crosslane.cli import main
from crosslane.config.matrix import Place, load_matrix
from crosslane.guest import hardware
from crosslane.ops.description import Description
from crosslane.results.findings import find_findings
from crosslane.support.errors import InputError
from ggml_faults import AN_AVX2_INSTRUCTION, ONLY_WITH_AVX512
from replay_support import manifest_of, shapes_of
from support import COMMAND, copy_ggml, copy_library, edit, environment, run_test

FEW = "-k", "vec_dot-q4_0-random"
AVX512 = ["avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"]
# Not `need`: a machine that runs everything else may well lack it.
with_avx512 = pytest.mark.skipif(
    not {*AVX512} <= {*Path("/proc/cpuinfo").read_text().split()}, reason="this CPU has no AVX-512"
)


def digests(run):
    return {case["id"]: case["digest"] for case in run["cases"]}


def debugged(bundle, script):
    command = [*COMMAND, "repro", bundle, "--gdb", "--engine", "rootfs"]
    done = subprocess.run(command, input=script, env=environment(), capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "chosen", [FEW, pytest.param((), marks=pytest.mark.slow)], ids=["few", "all"]
)
def test_the_library_gives_the_bits_of_an_old_target(tmp_path, chosen):
    targets = "x86-avx2", "x86-avx", "x86-sse42", "riscv-nozvfh", "x86-avx5?2", "x86-avx512v*"
    runs = run_test(tmp_path, *targets, *chosen, expect=0)[1]["targets"]
    tiers = [run["environment"]["tier"] for run in runs.values()]
    expected = ["avx2", "generic", "generic", "generic", "avx512", "avx512vnni"]
    assert tiers == expected[: max(len(runs), 4)]
    assert len(digests(runs["x86-avx2"])) > 5
    assert all(digests(run) == digests(runs["x86-avx2"]) for run in runs.values())


@with_avx512
def test_avx2_is_what_runs_natively_on_a_cpu_that_has_more(tmp_path):
    runs = run_test(tmp_path, "x86-avx2", "--native", *FEW, expect=0)[1]["targets"]
    assert runs["x86-avx2"]["environment"]["tier"] == "avx2"


def test_a_cpu_without_avx512_is_exit_3_by_name_and_left_out_of_a_glob(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(hardware, "_DESCRIBE", f"{hardware._DESCRIBE} | sed 's/avx512[a-z_]*//g'")
    common = *FEW, "--engine", "rootfs", "--out", str(tmp_path)
    assert main(["test", "x86-avx512", *common]) == 3
    assert "Building" not in capfd.readouterr().err
    results = json.loads((tmp_path / "results.json").read_text())
    assert "x86-avx512 needs" in results["targets"]["x86-avx512"]["error"]

    assert main(["test", "x86-avx*2", *common]) == 0
    assert list(json.loads((tmp_path / "results.json").read_text())["targets"]) == ["x86-avx2"]
    assert "Left out: x86-avx512" in (tmp_path / "summary.md").read_text()


def target_of(tmp_path, entry):
    (tmp_path / "m.yaml").write_text(f"targets:\n  one: {{arch: x86_64, cpu: max, {entry}}}\n")
    return load_matrix(tmp_path / "m.yaml").targets["one"]


def test_a_feature_that_qemu_lacks_sends_a_target_to_hardware(tmp_path):
    entry = "tier: avx512, features: [avx, avx512f, avx512vnni]"
    assert target_of(tmp_path, entry).runs_on == (Place.HARDWARE,)
    with pytest.raises(InputError, match="QEMU has no avx512f"):
        target_of(tmp_path, f"{entry}, runs_on: qemu")


@pytest.mark.parametrize(
    ("entry", "found", "tier", "problem"),
    [
        ("tier: generic, features: [f16c]", "sse42 avx f16c", "avx", ""),  # an older matrix file
        ("tier: avx, features: [avx]", "sse42", "avx", "the CPU lacks avx"),
        ("tier: avx, features: [avx]", "sse42 avx avx2", "avx", "the CPU has avx2"),
        ("tier: avx, features: [avx]", "sse42 avx", "sse42", "chose its sse42 kernels, not avx"),
    ],
)
def test_a_runner_must_be_on_the_level_that_its_target_names(tmp_path, entry, found, tier, problem):
    said = {"subject": "ggml", "arch": "x86_64", "features": found, "vlen": 0, "tier": tier}
    description = Description.parse(json.dumps(said | {"same_bits": False, "types": {}}))
    differences = description.differences(target_of(tmp_path, entry))
    assert problem in "".join(differences) and bool(problem) == bool(differences)


@pytest.mark.slow
def test_an_avx2_instruction_in_the_portable_tier_is_caught_on_avx(tmp_path):
    library = copy_library(tmp_path)
    planted = '{\n#ifdef __x86_64__\n__asm__ volatile("vpabsb %ymm15, %ymm15");\n#endif\n'
    edit(library / "kernels/generic/q8_0.c", "{", planted, after="cl_dot_q8_0_generic(")
    arguments = "x86-avx", "x86-avx2", "--kernels", library, "-k", "vec_dot-q8_0-random"
    [finding] = find_findings(run_test(tmp_path / "out", *arguments, expect=1)[1])
    assert (finding.symptom, finding.failing_targets) == ("illegal-instruction", ["x86-avx"])
    [bundle] = tmp_path.glob("out/failures/*.zip")
    assert shapes_of(bundle) == [(1, 32), (1, 32)]
    shown = debugged(bundle, "continue\nx/i $pc\n")
    assert "SIGILL" in shown and "vpabsb" in shown.rpartition("=>")[2]


def planted_in_ggml(fault, llama_cpp, folder):
    """It must fail on the fault's target alone, and shrink to one block."""
    fault.plant(ggml := copy_ggml(llama_cpp, folder))
    chosen = "-k", f"{fault.kernel.replace('/', '-')}-random"
    done, results = run_test(
        folder / "out", fault.target, "x86-avx2", "--ggml", ggml, *chosen, expect=1
    )
    [finding] = find_findings(results)
    assert (finding.kernel, finding.symptom) == (fault.kernel, fault.symptom)
    assert finding.failing_targets == [fault.target]
    [bundle] = folder.glob("out/failures/*.zip")
    assert shapes_of(bundle) == [(1, 32), (1, 32)]
    return done, results, bundle


@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_an_avx2_instruction_in_ggml_is_caught_on_avx(llama_cpp, tmp_path):
    _, _, bundle = planted_in_ggml(AN_AVX2_INSTRUCTION, llama_cpp, tmp_path)
    shown = debugged(bundle, "continue\nx/i $pc\n")
    assert "Breakpoint 1, ggml_vec_dot_q8_0_q8_0 (" in shown
    assert "SIGILL" in shown and "vpabsb" in shown.rpartition("=>")[2]


@with_avx512
@pytest.mark.slow
@pytest.mark.xdist_group("ggml")
def test_a_fault_in_avx512_code_replays_on_the_cpu_that_found_it(llama_cpp, tmp_path):
    done, results, bundle = planted_in_ggml(ONLY_WITH_AVX512, llama_cpp, tmp_path)
    real, emulated = (run["environment"] for run in results["targets"].values())
    assert (real["tier"], real["qemu"], emulated["tier"]) == ("avx512", None, "avx2")
    assert sorted({*real["extensions"]} - {*emulated["extensions"]}) == AVX512
    assert "x86-avx512 ran the avx512 tier" in done.stdout
    assert "the code for SpacemiT, xtheadvector, WebAssembly" in done.stdout
    assert manifest_of(bundle)["target"]["needs"] == AVX512
    shown = debugged(bundle, "print $zmm31.v16_int32\n")
    assert "the environment is the recorded one" in shown and "wrong-value, as recorded" in shown
    assert "Breakpoint 1, ggml_vec_dot_q8_0_q8_0 (" in shown and "$1 = {" in shown
