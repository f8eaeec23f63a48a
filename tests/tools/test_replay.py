"""Bundles from planted faults: what they hold, and what `crosslane repro` does with them."""

import os
import pty
import select
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from replay_support import (
    FAULTS,
    manifest_of,
    members_of,
    plant,
    shapes_of,
    with_fields,
    write_zip,
)
from support import COMMAND, commit_all, copy_library, crosslane, environment, run_test

# Only large cases, so that all that is small about a bundle comes from shrinking.
LARGE_CASES = " or ".join(
    [
        "vec_dot-q4_0-every-scale[k=288",
        "vec_dot-q8_0-every-code",
        "vec_dot-q6_K-random[k=1280",
        "silu-f32-random[k=4096",
        "rms_norm-f32-random[k=4096",
    ]
)
CTRL_C = b"\x03"


@dataclass
class Run:
    library: Path
    out: Path
    results: dict

    def bundle(self, kernel):
        (path,) = self.out.glob(f"failures/*{kernel}*")
        return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    top = tmp_path_factory.mktemp("replay")
    library = copy_library(top / "checkout")
    commit_all(top / "checkout")
    source = plant(library, "x86", "avx2", FAULTS)
    source.write_text(source.read_text() + '#include "new one.h"\n')
    (library / "kernels/x86/unread.h").write_text("// a secret")
    (library / "kernels/x86/new one.h").write_text("// untracked\n// and no last newline")
    (library / ".env").write_text("a secret")
    arguments = "x86-avx2", "--kernels", library, "-k", LARGE_CASES
    return Run(library, top / "out", run_test(top / "out", *arguments, expect=1)[1])


def repro(*arguments, expect, **more):
    return crosslane("repro", *arguments, "--engine", "rootfs", expect=expect, **more)


def test_each_finding_has_one_bundle_that_the_results_name(run):
    cases = run.results["targets"]["x86-avx2"]["cases"]
    named = {case["failure"].get("bundle") for case in cases if "failure" in case} - {None}
    assert {run.out / name for name in named} == set(run.out.glob("failures/*"))
    assert len(named) == len(FAULTS)


@pytest.mark.parametrize(
    ("kernel", "symptom", "shapes"),
    [
        ("q4_0", "wrong-value", [(1, 96), (1, 96)]),
        ("q8_0", "wrong-value", [(1, 32), (1, 32)]),
        ("q6_K", "bits-differ", [(1, 256), (1, 256)]),
        ("silu", "out-of-bounds-read", [(1, 5)]),
        ("rms_norm", "hang", [(1, 4096)]),
    ],
)
def test_a_case_shrinks_as_far_as_its_fault_allows(run, kernel, symptom, shapes):
    assert manifest_of(run.bundle(kernel))["failure"]["symptom"] == symptom
    (rows, elements), *_ = found = shapes_of(run.bundle(kernel))
    assert found == shapes or (symptom == "hang" and rows == 1 and 4000 < elements < 4096)


def test_blocks_that_play_no_part_are_zeroed(run):
    weights = members_of(run.bundle("q4_0"))["inputs/0.bin"]
    assert weights[:36] == bytes(36)
    assert any(weights[36:])


def test_the_revision_and_the_diff_give_back_the_sources(run, tmp_path):
    manifest, members = manifest_of(run.bundle("q4_0")), members_of(run.bundle("q4_0"))
    subprocess.run(["git", "clone", "-q", run.library.parent, tmp_path], check=True)
    subprocess.run(["git", "checkout", "-q", manifest["revision"]], cwd=tmp_path, check=True)
    subprocess.run(["git", "apply"], input=members["uncommitted.diff"], cwd=tmp_path, check=True)
    for name in "kernels/x86/install.c", "kernels/x86/new one.h":
        assert (tmp_path / "native" / name).read_bytes() == (run.library / name).read_bytes()
    assert not any(b"a secret" in content for content in members.values())
    recorded = manifest["environment"]
    assert "gcc" in recorded["compiler"] and "qemu-x86_64" in recorded["qemu"]
    assert recorded["cpu"] == "Haswell-v4"
    assert recorded["options"]["CMAKE_C_FLAGS"] == "-g -fstack-protector-strong"
    assert len(members["expected.bin"]) == 4 and members["expected.bin"] != members["actual.bin"]


def test_an_artifact_fails_as_recorded_until_the_source_is_mended(run, tmp_path):
    artifact = shutil.make_archive(tmp_path / "artifact", "zip", run.out)
    shown = repro(artifact, expect=1, cwd=tmp_path).stdout
    assert shown.count("as recorded") == len(FAULTS)
    assert "expected" in shown and "actual" in shown and "differs" not in shown
    still = repro(run.out, "-k", "q4_0", "--rebuild", "--kernels", run.library, expect=1)
    assert "as recorded" in still.stdout
    mended = repro(run.out, "--rebuild", expect=0, cwd=tmp_path).stdout
    assert mended.count("PASS") == len(FAULTS)
    assert "differs   sources" in mended


def test_differences_of_the_environment_are_named(run, tmp_path):
    changes = {"environment.qemu": "qemu 7.2\x1b[2J\nPASS", "environment.engine": "docker"}
    older = write_zip(tmp_path / "b", with_fields(members_of(run.bundle("q4_0")), changes))
    shown = repro(older, expect=1).stdout
    assert "engine: recorded docker; here rootfs" in shown
    assert "qemu: recorded qemu 7.2\ufffd[2J PASS; here qemu-x86_64" in shown


def test_rebuild_takes_no_flags_from_the_bundle(run, tmp_path):
    changes = {"environment.options.CMAKE_C_FLAGS": "-fno-such-flag"}
    bundle = write_zip(tmp_path / "b", with_fields(members_of(run.bundle("q4_0")), changes))
    assert "recorded -fno-such-flag; here -g" in repro(bundle, "--rebuild", expect=0).stdout


def test_only_stale_bundles_are_removed(run, tmp_path):
    failures = shutil.copytree(run.out, tmp_path / "out") / "failures"
    shutil.copy(run.bundle("q4_0"), failures / "keep this.zip")
    write_zip(failures / "photos.zip", {"a": b"b"})
    (failures / "notes.txt").write_text("mine")
    (failures / run.bundle("silu").name).write_text("mine too")
    run_test(tmp_path / "out", "x86-avx2", "-k", "silu-f32-random[k=4096", expect=0)
    kept = {"keep this.zip", "photos.zip", "notes.txt", run.bundle("silu").name}
    assert {path.name for path in failures.iterdir()} == kept


def test_gdb_takes_a_script_and_loads_nothing_from_the_bundle(run, tmp_path):
    script = "show auto-load python-scripts\ncontinue\nbacktrace 1\n"
    command = [*COMMAND, "repro", run.bundle("silu"), "--gdb", "--engine", "rootfs"]
    members = members_of(run.bundle("silu")) | {"sources/.gdbinit": b"echo LOADED"}
    command[4] = write_zip(tmp_path / "b.zip", members)
    done = subprocess.run(
        command, input=script, env=environment(), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert "Breakpoint 1, reads_too_far (" in done.stdout
    assert "SIGSEGV" in done.stdout and "(const volatile float *)x" in done.stdout
    assert "Python scripts is off" in done.stdout and "LOADED" not in done.stdout
    assert "Choose one" in repro(run.out, "--gdb", expect=2).stderr


def converse(bundle, engine, steps, patience=60, **env):
    """On a terminal: wait for each text, then type its answer."""
    terminal, far_end = pty.openpty()
    command = [*COMMAND, "repro", bundle, "--gdb", "--engine", engine]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    with subprocess.Popen(command, env=environment(**env), **streams) as process:
        try:
            typed = b""
            for awaited, answer in steps:
                seen, deadline = b"", time.monotonic() + patience
                while awaited not in seen:
                    assert time.monotonic() < deadline, seen.decode()
                    if select.select([terminal], [], [], 2)[0]:
                        seen += os.read(terminal, 65536)
                    elif typed == CTRL_C:  # it came before the guest ran
                        os.write(terminal, typed)
                os.write(terminal, typed := answer)
            return process.wait(timeout=60)
        finally:
            process.terminate()
            os.close(terminal)
            os.close(far_end)


HANG_SESSION = [
    (b"(gdb) ", b"print epsil\t\r"),  # the tab completes
    (b"$1 = ", b"continue\r"),
    (b"Continuing", CTRL_C),
    (b"left > 4000", b"quit\r"),
]


def test_gdb_is_interactive_and_interrupts_a_hang(run):
    assert converse(run.bundle("rms_norm"), "rootfs", HANG_SESSION) == 1


@pytest.mark.slow
def test_gdb_is_interactive_on_docker(run, docker_env):
    assert converse(run.bundle("rms_norm"), "docker", HANG_SESSION, 900, **docker_env) == 1


def test_the_lost_iq4_nl_block_shrinks_to_one_block_and_replays_alone(tmp_path, llama_cpp):
    arguments = "riscv-vl256", "--ggml", llama_cpp, "-k", "vec_dot-iq4_nl-every-scale[k=288"
    run_test(tmp_path / "out", *arguments, expect=1)
    (tmp_path / "empty").mkdir()
    (written,) = (tmp_path / "out/failures").iterdir()
    bundle = written.rename(tmp_path / "empty/bundle.zip")
    assert shapes_of(bundle) == [(1, 32), (1, 32)]
    assert members_of(bundle)["actual.bin"] == bytes(4)
    shown = repro(bundle.name, "--gdb", expect=1, cwd=bundle.parent).stdout
    assert "wrong-value, as recorded" in shown
    assert "Breakpoint 1, ggml_vec_dot_iq4_nl_q8_0 (n=32" in shown
    assert "Add --ggml" in repro(bundle, "--rebuild", expect=2, cwd=bundle.parent).stderr


def test_gdb_survives_the_locals_of_an_rvv_gemm(tmp_path, llama_cpp):
    case = "mul_mat_repack-iq4_nl-strided[k=32,m=16,n=4,"
    run_test(tmp_path, "riscv-vl256", "--ggml", llama_cpp, "-k", case, expect=1)
    script = "next\ninfo locals\ninfo args ^nr\necho PRINTING\\n\nprint values\nprint $vlenb\n"
    command = [*COMMAND, "repro", tmp_path, "--gdb", "--engine", "rootfs"]
    done = subprocess.run(command, input=script, env=environment(), capture_output=True, text=True)
    listed, _, printed = done.stdout.partition("PRINTING")
    assert "ncols_interleaved = 16\n" in listed
    assert "values = <vint8mf2_t" in listed
    assert "(gdb) nr = 4\n(gdb)" in listed
    assert "internal-error" not in listed
    assert " = 32\n" in printed
