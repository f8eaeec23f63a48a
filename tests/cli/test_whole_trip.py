"""From a red check in the workflow to the same failure in a debugger, and on to the fix."""

import json
import shutil

from crosslane.support.paths import cache_dir
from replay_support import manifest_of, plant, shapes_of
from support import commit_all, copy_library, crosslane, edit
from workflow_support import run_workflow


def test_from_a_red_check_to_a_passing_rebuild(tmp_path, engine, docker_env):
    checkout = tmp_path / "checkout"
    library = copy_library(checkout)
    source = plant(library, "riscv", "rvv", ["dot[CL_Q4_0]"])
    commit_all(checkout)

    inputs = {"targets": "riscv-vl256", "select": "vec_dot-q4_0-random", "compare": "false"}
    run = run_workflow(
        checkout, tmp_path / "ci", env=docker_env, shards=2, engine="docker", **inputs
    )
    assert len(run.jobs["audit"]) == 2
    assert run.jobs["report"][0].status == 1, run.jobs["report"][0].log
    report = run.artifacts / "crosslane-report"
    assert json.loads((report / "results.json").read_text())["parts"] == 2

    # The laptop has the toolchain and one file: no checkout, no build and no report.
    laptop, cache = tmp_path / "laptop", tmp_path / "cache"
    laptop.mkdir()
    cache.mkdir()
    for kept in "toolchains", "tools":
        if (cache_dir() / kept).exists():
            (cache / kept).symlink_to(cache_dir() / kept)
    (written,) = (report / "failures").iterdir()
    bundle = written.rename(laptop / written.name)
    shutil.rmtree(tmp_path / "ci")
    assert manifest_of(bundle)["revision"]
    assert shapes_of(bundle) == [(1, 96), (1, 96)]

    def repro(*arguments, expect):
        command = "repro", bundle.name, "--engine", "rootfs", *arguments
        return crosslane(*command, cwd=laptop, expect=expect, CROSSLANE_CACHE=cache).stdout

    checkout.rename(tmp_path / "away")
    replayed = repro(expect=1)
    assert "FAIL: wrong-value, as recorded" in replayed
    assert "engine: recorded docker; here rootfs" in replayed
    debugged = repro("--gdb", expect=1)
    assert "Breakpoint 1, drops_an_odd_block (" in debugged
    assert "n > 64 ? n / 64 * 64 : n" in debugged
    assert not (cache / "runners").exists()

    (tmp_path / "away").rename(checkout)
    edit(source, "n > 64 ? n / 64 * 64 : n", "n")
    assert "PASS" in repro("--rebuild", "--kernels", checkout, expect=0)
