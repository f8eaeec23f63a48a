"""Nothing private gets into a report, and no command or crash takes a report away."""

import json
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from crosslane.audit.suites.worker import Worker
from crosslane.cli import main
from functions_support import copy_example, write_files
from replay_support import members_of
from results_support import case, results, save, target
from review_support import Repository
from support import ROOT, crosslane, environment

ON = "x86-avx2", "--engine", "rootfs"
PROJECT = {
    "functions.yaml": """\
version: 1
cmake: {path: ., target: bytes}
headers: [bytes.h]
functions:
  invert:
    reference: invert_c
    variants: [invert_fast]
    arguments: ["out u8 y[n]", "in u8 x[n]", "size n 0..40"]
  twice:
    reference: twice_c
    variants: [twice_fast]
    arguments: ["out u8 y[n]", "in u8 x[n]", "size n 0..40"]
""",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.20)
project(bytes C)
file(STRINGS FACTOR factor)
file(GLOB sources src/*.c)
add_library(bytes ${sources})
target_include_directories(bytes PUBLIC include)
target_compile_definitions(bytes PRIVATE FACTOR=${factor})
add_executable(tool tool.c)
""",
    "FACTOR": "2\n",
    "include/bytes.h": """\
#include <stddef.h>
#include <stdint.h>
#define KERNEL(name) void name(uint8_t *y, const uint8_t *x, size_t n)
KERNEL(invert_c); KERNEL(invert_fast); KERNEL(twice_c); KERNEL(twice_fast);
""",
    "src/bytes.c": """\
#include "bytes.h"
#include "config.h"
KERNEL(invert_c) { while (n--) y[n] = 255 - x[n]; }
KERNEL(invert_fast) {
    while (n--) y[n] = x[n] ^ MASK;
}
KERNEL(twice_c) { while (n--) y[n] = x[n] + x[n]; }
KERNEL(twice_fast) { while (n--) y[n] = FACTOR * x[n]; }
""",
    "src/old.c": "int old;\n",
    "src/config.h": "#define MASK 255\n",
    "tool.c": "int main(void) { return 0; }\n",
    "docs/plans.md": "Plans\n",
    "src/deep/gone.c": "// private: once committed\n",
    ".gitignore": "config.h\n*.env\nprivate-copy/\nreports/\n",
}
PRIVATE = {
    "private.env": "private: ignored\n",
    "private-notes.txt": "private: untracked\n",
    "private-draft.c": "int private_draft;\n",
    "private-remarks.c": "// private: no code\n",
    "private-copy/bytes.c": "int private_namesake;\n",
}


def make_project(folder):
    write_files(folder, PROJECT)
    repository = Repository(folder, folder / "reports").commit()
    write_files(folder, PRIVATE)
    return repository


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leaks(folder):
    files = {str(path): content for path, content in contents(folder).items()}
    for bundle in folder.rglob("*.zip"):
        files |= members_of(bundle)
    marks = b"private:", b"private-", b"private.env", b"private_draft", b"private_namesake"
    return [
        name
        for name, content in files.items()
        if any(mark in name.encode() + content for mark in marks)
    ]


def paste(command, folder, expect):
    return crosslane(*shlex.split(command)[1:], cwd=folder, expect=expect)


def rerun_in(folder):
    text = (folder / "summary.md").read_text()
    return text[text.index("crosslane test ") :].partition("`")[0].partition("\n")[0]


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """Two faults: one in a new header, and one in a file that only CMake opens."""
    project = make_project(tmp_path_factory.mktemp("project"))
    folder = project.folder
    changes = {"FACTOR": "3\n", "src/né w.h": "#define BIAS 1\n", "second.c": "// private: new\n"}
    write_files(folder, changes | {"docs/plans.md": "private: edited\n"})
    project.edit("tool.c", "0;", "0; /* private: in another program */")
    project.edit("CMakeLists.txt", "tool.c", "tool.c second.c")
    project.edit("src/bytes.c", '"config.h"', '"config.h"\n#include "né w.h"')
    project.edit("src/bytes.c", "^ MASK", "^ MASK ^ BIAS")
    for name in "src/old.c", "src/deep/gone.c":
        (folder / name).unlink()
    crosslane("test", *ON, "--functions", "functions.yaml", cwd=folder, expect=1)
    bundles = sorted(project.out.glob("failures/*.zip"))
    assert len(bundles) == 2
    return SimpleNamespace(folder=folder, out=project.out, bundle=bundles[0])


def test_a_bundle_holds_what_the_build_read_and_nothing_else(failed):
    assert not leaks(failed.out)
    start = "sources/functions/"
    held = {name.removeprefix(start) for name in members_of(failed.bundle) if start in name}
    assert held - {"crosslane-calls.c"} == {
        *("functions.yaml", "CMakeLists.txt", "FACTOR", "include/bytes.h"),
        *("src/bytes.c", "src/config.h", "src/né w.h"),
    }


def test_its_diff_gives_back_the_same_build(failed, tmp_path):
    subprocess.run(["git", "clone", "-q", failed.folder, tmp_path], check=True)
    diff = members_of(failed.bundle)["uncommitted.diff"]
    subprocess.run(["git", "apply"], input=diff, cwd=tmp_path, check=True)
    assert not (tmp_path / "src/old.c").exists()
    done = crosslane("repro", failed.out, "--rebuild", *ON[1:], cwd=tmp_path, expect=1)
    assert done.stdout.count("as recorded") == 2


def test_a_rerun_leaves_every_report_and_is_no_shard(failed, tmp_path):
    report = failed.out
    for number in 1, 2:  # the second time, from the report of the first rerun
        before = contents(failed.out)
        paste(rerun_in(report), failed.folder, expect=1)
        assert before.items() <= contents(failed.out).items()
        report = failed.out / f"reruns/{number}"
    shutil.copytree(failed.out, tmp_path / "parts/whole")
    shutil.copytree(report, tmp_path / "parts/reports")  # as beside a run with its own --out
    assert main(["report", str(tmp_path / "parts"), "--out", str(tmp_path / "merged")]) == 1
    assert json.loads((tmp_path / "merged/results.json").read_text())["parts"] == 1


def test_a_stopped_run_loses_no_finding(failed, tmp_path):
    out = shutil.copytree(failed.out, tmp_path / "out")
    assert main(["test", "no-such-target", "--out", str(out)]) == 2
    assert not (out / "summary.md").exists()
    assert main(["report", str(out / "results.json.previous"), "--out", str(out)]) == 1
    assert len(list(out.glob("failures/*.zip"))) == (out / "summary.md").read_text().count(".zip")
    assert (out / "failures" / failed.bundle.name).exists()


def test_a_review_of_new_files_shows_no_other_and_survives_what_follows(tmp_path):
    project = make_project(tmp_path)
    assert project.review("HEAD", ON[0], expect=0)["lines"] == []
    assert not leaks(project.out)

    write_files(tmp_path, dict.fromkeys(["src/bias.h", "private-old/bias.h"], "int bias(void);\n"))
    write_files(tmp_path, {"src/found.c": "int bias(void) {\n    return 1;\n}\n"})
    project.edit("src/bytes.c", '"config.h"', '"config.h"\n#include "bias.h"')
    project.edit("src/bytes.c", "^ MASK", "^ MASK ^ bias()")
    review = project.review("HEAD", ON[0], expect=1)
    assert [one["kernel"] for one in review["findings"]] == ["invert/invert_fast"]
    assert {one["file"] for one in review["lines"]} == {"src/bytes.c", "src/bias.h", "src/found.c"}
    assert not leaks(project.out)

    before = contents(project.out)
    paste(review["command"], tmp_path, expect=1)
    assert before.items() <= contents(project.out).items()

    project.edit("functions.yaml", "version: 1", "version: [")
    crosslane("review", "HEAD", *ON, cwd=tmp_path, expect=2)
    assert {path.name for path in project.out.glob("review.*")} == {"review.json.previous"}
    assert (project.out / review["findings"][0]["bundle"]).exists()


def test_a_review_without_code_shows_no_untracked_remark(tmp_path):
    write_files(tmp_path, PROJECT)
    project = Repository(tmp_path, tmp_path / "reports").commit()
    write_files(tmp_path, {"private-remarks.c": "// private: no code\n"})
    project.review("HEAD", expect=0, CROSSLANE_CACHE=tmp_path / ".cache")
    assert not leaks(project.out)


def test_a_baseline_and_a_comparison_take_a_new_header_and_an_ignored_one(tmp_path):
    project = make_project(tmp_path)
    write_files(tmp_path, {"src/bias.h": "#define BIAS 0\n"})
    project.edit("src/bytes.c", '"config.h"', '"config.h"\n#include "bias.h"')
    project.edit("src/bytes.c", "^ MASK", "^ MASK ^ BIAS")
    options = *ON, "--functions", "functions.yaml"
    done = crosslane("test", *options, "--baseline", "HEAD", cwd=tmp_path, expect=0)
    assert "The baseline has no result" not in done.stderr
    crosslane("compare", "HEAD", ".", *options, cwd=tmp_path, expect=0)
    assert not leaks(project.out)


def test_a_new_source_for_another_target_is_still_untested(tmp_path):
    pixels = Repository(copy_example(tmp_path), tmp_path / "out").commit()
    write_files(pixels.folder, {"src/more.c": "int more(void) {\n    return 1;\n}\n"})
    pixels.edit("functions.yaml", "sources:\n", "sources:\n  - {path: src/more.c, needs: [neon]}\n")
    pixels.review("HEAD", ON[0], "-k", "energy", expect=4)
    assert pixels.line("src/more.c", "return 1")["state"] == "not-compiled"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("test", "results"),
        ("review", "review"),
        ("compare a b", "compare"),
        ("bench", "bench"),
        ("coverage", "coverage"),
        ("mutate", "mutation"),
        ("drift", "drift"),
    ],
)
def test_a_bad_matrix_leaves_no_older_verdict_and_no_loss(tmp_path, command, name):
    text = "summary.md" if name == "results" else f"{name}.md"
    old = '{"generator": "crosslane"} PASS'
    write_files(tmp_path, {f"out/{name}.json": old, f"out/{text}": old, "matrix.yaml": "["})
    (tmp_path / "out/junit.xml").write_text("The user's own")
    options = ["--matrix", str(tmp_path / "matrix.yaml"), "--out", str(tmp_path / "out")]
    assert main([*command.split(), *options]) == 2
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        f"{name}.json.previous": old,
        "junit.xml": "The user's own",
    }


def test_an_internal_error_exits_3_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("crosslane.cli.commands.report.merge", lambda *_: {}["planted"])
    part = save(tmp_path, results({"x86": target([case(1)])}))
    assert main(["report", str(part), "--out", str(tmp_path / "out")]) == 3
    said = capsys.readouterr().err
    assert "internal error: KeyError: 'planted'" in said and "commands/report.py:" in said


@pytest.mark.parametrize(
    "start",
    [
        ["-m", "crosslane", "list"],
        ["-m", "crosslane.github", "prepare"],
        ["-m", "nox", "-f", ROOT / "noxfile.py", "-s", "test"],
    ],
    ids=["command", "action", "nox"],
)
def test_a_damaged_installation_exits_3(tmp_path, start):
    write_files(tmp_path, {f"{name}.py": "1 / 0" for name in ("yaml", "rich")})
    path = f"{ROOT / 'ci'}:{tmp_path}"
    done = subprocess.run(
        [sys.executable, *start], env=environment(PYTHONPATH=path), capture_output=True, text=True
    )
    assert done.returncode == 3 and "internal error: ZeroDivisionError" in done.stderr


def test_a_worker_that_fails_after_its_last_case_gives_no_verdict(tmp_path, monkeypatch, capsys):
    check = Worker.check
    monkeypatch.setattr(Worker, "check", lambda *both: (check(*both), {}["planted"]))
    options = "--functions", str(ROOT / "examples/pixels"), "-k", "energy", "--out", str(tmp_path)
    monkeypatch.setattr("crosslane.audit.suites.session._MAX_WORKERS", 1)
    assert main(["test", *ON, *options]) == 3
    assert "planted" in capsys.readouterr().out
