"""--out: whose sources a verdict is of, and that no run loses one or leaves an old one standing."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from crosslane.cli import main
from crosslane.reports.folder import claim, publish
from crosslane.reports.results_files import REPORT_FILES
from crosslane.subjects import at_revision, default_subject
from crosslane.support.console import printable
from crosslane.support.paths import native_dir
from crosslane.toolchain.engines.debian import bubblewrap
from results_support import HOSTILE, case, hostile_results, results, save, target
from support import COMMAND, commit_all, copy_library, edit, environment, need

FEW = "x86-avx2", "-k", "vec_dot-q8_0-random", "--engine", "rootfs"
COMMANDS = {
    "test": REPORT_FILES,
    "compare": ("compare.json", "summary.md", "index.html"),
    "drift": ("drift.json", "summary.md", "index.html"),
    "bench": ("bench.json", "bench.md"),
    "mutate": ("mutation.json", "mutation.md"),
}


def write(out, command, verdict):
    claim(out, COMMANDS[command])
    publish(out, dict.fromkeys(COMMANDS[command], f"written by crosslane: {verdict}"))


def holding(out, verdict):
    return {path.name for path in out.iterdir() if path.is_file() and verdict in path.read_text()}


def make_clone(folder):
    (folder / "ci/crosslane").mkdir(parents=True)
    return copy_library(folder)


def in_namespace(mounts, script, *arguments, cwd=None):
    need(os.geteuid() == 0, "root, to nest one sandbox in another")
    command = [bubblewrap(), "--dev-bind", "/", "/", *mounts, "sh", "-c", script, "sh", *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A wrong kernel, tested from inside a clone, onto a PASS on a disk too small for a bundle."""
    top = tmp_path_factory.mktemp("cramped")
    library, out, kept = make_clone(top / "clone"), top / "out", top / "kept"
    commit_all(library.parent)
    dot = library / "kernels/x86/q8_0.c"
    edit(dot, "return ", "return 1.0f + ", after="float cl_dot_q8_0_")
    passed = save(top / "passed", results({"x86": target([case(1)])}))
    assert main(["report", str(passed), "--out", str(passed)]) == 0
    script = f'cp {passed}/* {out}; "$@"; status=$?; cp -r {out} {kept}; exit $status'
    small = "--size", str(200 * 1024), "--tmpfs", out
    done = in_namespace(small, script, *COMMAND, "test", *FEW, "--out", out, cwd=dot.parent)
    return SimpleNamespace(done=done, out=kept, library=library)


def test_no_room_for_a_bundle_loses_no_finding(cramped):
    assert cramped.done.returncode == 1, cramped.done.stderr
    assert "vec_dot/q8_0: wrong-value" in cramped.done.stdout
    assert "No space left on device" in cramped.done.stderr
    assert holding(cramped.out, "vec_dot") == set(REPORT_FILES)
    assert holding(cramped.out, "FAIL: ") == {"summary.md", "index.html"}
    assert not holding(cramped.out, ".zip") and ".zip" not in cramped.done.stdout


def test_every_report_names_the_sources(cramped):
    stored = json.loads((cramped.out / "results.json").read_text())
    assert (stored["folder"], stored["uncommitted"]) == (str(cramped.library), True)
    origin = f"{cramped.library} at {stored['revision'][:12]}, with uncommitted changes"
    assert origin in cramped.done.stdout
    assert holding(cramped.out, origin) == {"summary.md", "junit.xml", "index.html"}


def test_only_a_clone_replaces_the_bundled_library(tmp_path, monkeypatch):
    library = copy_library(tmp_path)
    monkeypatch.chdir(library)
    assert default_subject().folder == native_dir()
    (tmp_path / "ci/crosslane").mkdir(parents=True)
    assert default_subject().origin == f"{library}, which has no git revision"
    commit_all(tmp_path)
    clean = default_subject()
    write(library / "reports", "test", "PASS")
    assert default_subject().source_digest == clean.source_digest
    assert clean.revision and not default_subject().uncommitted
    (library / "kernels/new.c").write_text("")
    assert default_subject().uncommitted
    assert at_revision(default_subject(), "HEAD").origin == clean.origin


@pytest.mark.parametrize(
    ("baseline", "out"),
    [
        ("reports", []),
        ("reports/results.json", ["--out", "./reports/"]),
        ("link", ["--out", "new/../reports"]),
        ("reports", ["--out", "link"]),
        ("link.json", []),
        ("reports", ["--out", "linking"]),
        ("reports/results.json.previous", []),
    ],
)
def test_a_run_never_replaces_its_baseline(tmp_path, monkeypatch, capsys, baseline, out):
    monkeypatch.chdir(tmp_path)
    stored = results({"x86-avx2": target([case(1)])}, subject="native")
    path = save(tmp_path / "reports", stored) / "results.json"
    shutil.copy(path, f"{path}.previous")
    (tmp_path / "link").symlink_to("reports")
    (tmp_path / "link.json").symlink_to(path)
    (tmp_path / "linking").mkdir()
    (tmp_path / "linking/results.json").symlink_to(path)
    assert main(["test", *FEW, "--baseline", baseline, *out]) == 2
    assert "would replace its own baseline" in capsys.readouterr().err
    assert json.loads(path.read_text()) == stored


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unfinished_run_leaves_no_older_verdict(tmp_path, command):
    write(tmp_path, command, "old")
    assert holding(tmp_path, "old") >= set(COMMANDS[command])
    claim(tmp_path, COMMANDS[command])
    assert [path.name for path in tmp_path.iterdir()] == [f"{COMMANDS[command][0]}.previous"]
    write(tmp_path, command, "new")
    assert not holding(tmp_path, "old")


@pytest.mark.parametrize("order", [[*COMMANDS], [*COMMANDS][::-1]])
def test_the_commands_share_a_folder(tmp_path, order):
    for command in order:
        write(tmp_path, command, command)
    assert holding(tmp_path, "test") == set(REPORT_FILES)
    for command in "compare", "drift":
        assert holding(tmp_path, command) == {f"{command}.{end}" for end in ("json", "md", "html")}
    for command in "bench", "mutate":
        assert holding(tmp_path, command) == set(COMMANDS[command])


def test_a_comparison_of_the_first_release_survives_a_test(tmp_path):
    for name in COMMANDS["compare"]:
        (tmp_path / name).write_text("written by crosslane: compare")
    write(tmp_path, "test", "test")
    assert holding(tmp_path, "compare") == {"compare.json", "compare.md", "compare.html"}


@pytest.mark.parametrize("cause", ["Read-only file system", "No space left on device"])
def test_an_unusable_folder_is_named_before_the_run(tmp_path, cause):
    mounts = ["--size", "8192", "--tmpfs", tmp_path]
    if cause.startswith("Read"):
        mounts += ["--remount-ro", tmp_path]
    done = in_namespace(mounts, '"$@"', *COMMAND, "test", *FEW, "--out", tmp_path)
    assert (done.returncode, done.stdout) == (3, "")
    assert f"--out {tmp_path} cannot be written: {cause}" in done.stderr
    assert "Running" not in done.stderr


def test_junit_keeps_text_as_text(tmp_path):
    assert main(["report", str(save(tmp_path, hostile_results())), "--out", str(tmp_path)]) == 3
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert root[0].get("name") == printable(HOSTILE)
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == [*"3111"]


def test_junit_has_times_and_fails_whenever_the_run_does(tmp_path):
    loss = {"kernel": "vec_dot/q6_K", "cause": "is gone", "cases": ["a"], "accepted": False}
    runs = {"x86": target([case(1)], lost=[loss]), "arm": target([case(1, "unsupported")])}
    assert main(["report", str(save(tmp_path, results(runs))), "--out", str(tmp_path)]) == 1
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert {one.get("time") for one in root.iter() if one.tag.startswith("test")} == {"0"}
    assert (root.get("failures"), root.get("errors")) == ("1", "1")
    assert holding(tmp_path, "vec_dot/q6_K") == set(REPORT_FILES)
