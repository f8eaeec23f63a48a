"""What release 0.1 offers keeps working, and what it stored opens whole."""

import json
import lzma
import platform
import tarfile

import pytest
import yaml

import promised
from crosslane.config.matrix import load_matrix
from crosslane.kernels._build import read_sources, shared_library
from crosslane.results.known import entry_of
from crosslane.support.paths import native_dir
from crosslane.toolchain.engines.base import finish
from support import ROOT, crosslane, run_test

STORED = ROOT / "tests/data/release-0.1"
OFFERS = yaml.safe_load((STORED / "offers.yaml").read_text())
RESULTS = lzma.decompress((STORED / "results.json.xz").read_bytes())
TARGET = "x86-avx2"


def assert_keeps(new, old, where="it"):
    """Mappings may have gained keys. All else is as it was."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), f"{where} lost {old.keys() - new.keys()}"
        for key in old:
            assert_keeps(new[key], old[key], f"{where}/{key}")
    else:
        assert new == old, where


def cases_of(results):
    return {case["id"]: case for case in results["targets"][TARGET]["cases"]}


@pytest.fixture(scope="module")
def old_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(STORED / "native.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder / "native"


def test_the_matrix_file_loads_whole():
    written = yaml.safe_load((STORED / "matrix.yaml").read_text())
    listing = crosslane("list", "--json", "--matrix", STORED / "matrix.yaml", expect=0).stdout
    listed = {row["name"]: row for row in json.loads(listing)}
    assert list(listed) == list(written["targets"])
    for name, entry in written["targets"].items():
        ggml = {key: {True: "ON", False: "OFF"}.get(on, on) for key, on in entry["ggml"].items()}
        assert_keeps(listed[name], entry | {"ggml": ggml, "default": name in written["default"]})

    matrix = load_matrix(STORED / "matrix.yaml")
    for name, entry in written["compilers"].items():
        assert_keeps(json.loads(json.dumps(vars(matrix.compiler(name)))), entry)
    known = [
        {"when": [], **entry, "target": target}
        for entry in written["known_failures"]
        for target in entry["target"]
    ]
    assert len(known) > 10
    assert list(map(entry_of, matrix.known_failures)) == known


def test_the_results_go_through_report_whole(tmp_path):
    (tmp_path / "results.json").write_bytes(RESULTS)
    shown = crosslane("report", "results.json", "--out", "out", cwd=tmp_path, expect=1).stdout
    assert "vec_dot/q4_0: wrong-value" in shown and "silu/f32: out-of-bounds-read" in shown
    old, new = json.loads(RESULTS), json.loads((tmp_path / "out/results.json").read_text())
    for case in cases_of(old).values():  # the bundles are not stored, so nothing may point to them
        case.get("failure", {}).pop("bundle", None)
    for results in old, new:
        results["targets"][TARGET]["cases"] = cases_of(results)
    assert_keeps(new, old)
    assert (tmp_path / "out/junit.xml").read_text().count("<failure") > 0


def test_the_results_serve_as_a_baseline(tmp_path):
    (tmp_path / "old.json").write_bytes(RESULTS)
    old = json.loads(RESULTS)
    arguments = TARGET, "-k", old["expression"], "--baseline", tmp_path / "old.json"
    _, new = run_test(tmp_path / "out", *arguments, expect=0)
    run, now = new["targets"][TARGET], cases_of(new)
    assert "lost" not in run
    assert set(run["fixed"]) == {name for name, case in cases_of(old).items() if "failure" in case}
    passed = [case for case in cases_of(old).values() if "failure" not in case]
    # A case may get sharper data, and only the same input must give the same bits.
    same = [case for case in passed if now[case["id"]]["input_digest"] == case["input_digest"]]
    assert len(same) > len(passed) / 2
    assert [now[case["id"]]["digest"] for case in same] == [case["digest"] for case in same]


def test_the_bundle_replays_and_rebuilds(tmp_path):
    command = "repro", ROOT / "tests/data/bundle-v1.zip", "--engine", "rootfs"
    assert "wrong-value, as recorded" in crosslane(*command, expect=1, cwd=tmp_path).stdout
    crosslane(*command, "--rebuild", "--kernels", native_dir(), expect=0, cwd=tmp_path)


def test_the_old_library_passes(tmp_path, old_library):
    arguments = TARGET, "--kernels", old_library, "-k", "fast-path"
    _, results = run_test(tmp_path, *arguments, expect=0)
    assert cases_of(results).keys() >= {n for n in cases_of(json.loads(RESULTS)) if "fast" in n}


def test_every_command_and_flag_is_still_there():
    commands = promised.commands()
    for name, flags in OFFERS["commands"].items():
        assert flags.keys() <= commands[name].keys(), name
        for flag, now in commands[name].items():
            old = flags.get(flag, now | {"required": False})
            assert (now["values"], now["default"]) == (old["values"], old["default"]), (name, flag)
            assert now["required"] <= old["required"], (name, flag)
            assert not now["choices"] or set(old["choices"]) <= set(now["choices"]), (name, flag)


def test_every_nox_session_and_action_input_is_still_there():
    assert set(OFFERS["sessions"]) <= set(promised.nox_sessions(ROOT))
    action = promised.action(ROOT)
    # `auto` is the old default, rootfs, wherever that can work.
    assert_keeps(action["inputs"], OFFERS["action"]["inputs"] | {"engine": "auto"})
    assert set(OFFERS["action"]["outputs"]) <= set(action["outputs"])


def test_the_python_api_takes_the_same_calls():
    signatures = promised.signatures()
    for name, old in OFFERS["signatures"].items():
        new = signatures[name]
        by_place = [one for one in old if one[1] != "KEYWORD_ONLY"]
        assert new[: len(by_place)] == by_place, name
        assert all(one in new for one in old), name
        assert all(one in old or one[2] is not None for one in new), f"{name} requires more"


def test_the_python_api_returns_the_same_bits():
    assert_keeps(promised.bits(), OFFERS["bits"])


@pytest.mark.parametrize("header", ["old", "new"])
def test_a_c_program_gets_the_same_bits(engine, old_library, header):
    """With the old header, it is a binary that meets a newer library."""
    folder = old_library if header == "old" else native_dir()
    include = engine.stage(folder / "include/crosslane_kernels.h")
    library = engine.stage(shared_library(read_sources(native_dir())))
    script = '"$0" -Wall -Werror -I"${1%/*}" "$2" "$3" -o /tmp/program && /tmp/program'
    words = f"{platform.machine()}-linux-gnu-gcc", include, engine.stage(STORED / "program.c")
    ran = finish(engine.sandbox(["sh", "-c", script, *words, library]))
    assert (ran.stderr, ran.text) == ("", (STORED / "program.txt").read_text())
